//! The checks that learn a job's normal.

mod accepting;
mod amounts;
mod contents;
mod simulation;

use jiff::{Timestamp, ToSpan};

use crate::support::{Ran, Sandbox};

/// A nightly job, whose day 0 is Monday 2026-01-05.
struct Nightly {
    sandbox: Sandbox,
    options: &'static str,
}

fn night(day: i64) -> String {
    ("2026-01-05T04:00:00Z".parse::<Timestamp>().unwrap() + (day * 24).hours()).to_string()
}

/// An hour of day 0 and on.
fn hour(hour: i64) -> String {
    ("2026-01-05T00:00:00Z".parse::<Timestamp>().unwrap() + hour.hours()).to_string()
}

/// A table that differs from day to day.
fn table(day: i64, rows: i64) -> String {
    (1..=rows).fold("id,amount\n".to_owned(), |text, id| text + &format!("{id},{}\n", day + 1))
}

impl Nightly {
    fn new(options: &'static str) -> Nightly {
        Nightly { sandbox: Sandbox::new(), options }
    }

    /// Runs a script, which finds `content` in the file `next`.
    fn runs(&self, day: i64, script: &str, content: impl AsRef<[u8]>) -> Ran {
        self.sandbox.write("next", content);
        let arguments = format!("-j job --trigger cron {} -c '{script}'", self.options);
        self.sandbox.run_at(&night(day), &arguments)
    }

    fn writes(&self, day: i64, content: impl AsRef<[u8]>) -> Ran {
        self.runs(day, "cat next > out.csv", content)
    }

    fn writes_at_hour(&self, at: i64, trigger: &str, content: String) -> Ran {
        self.sandbox.write("next", content);
        let arguments = format!("-j job --trigger {trigger} {} -- cp next out.csv", self.options);
        self.sandbox.run_at(&hour(at), &arguments)
    }

    fn writes_rows(&self, day: i64, rows: i64) -> Ran {
        self.writes(day, table(day, rows))
    }

    #[track_caller]
    fn goes_well(&self, days: std::ops::Range<i64>, rows: impl Fn(i64) -> i64) {
        for day in days {
            self.writes_rows(day, rows(day)).exits(0).is_silent();
        }
    }

    fn accepts(&self, day: i64, how: &str) -> Ran {
        self.sandbox.run_at(&night(day).replace("T04", "T09"), &format!("accept job {how}"))
    }
}
