use jiff::{SignedDuration, Timestamp};

use super::{NOW, declare_unrun_and_broken_jobs, week_of_orders};
use crate::support::{Ran, Sandbox};

const CROSS: &str = r##"<use href="#cross""##;

fn page(sandbox: &Sandbox, options: &str) -> Ran {
    sandbox.run_at(NOW, &format!("report -o - {options}")).exits(0).never_says("NaN")
}

/// Imports runs that end at `NOW`. `fields` gives each one's JSON, by how many steps ago it was.
fn import(sandbox: &Sandbox, runs: i32, step: SignedDuration, fields: impl Fn(i32) -> String) {
    let now: Timestamp = NOW.parse().unwrap();
    let line = |ago| format!("{{\"started\":\"{}\",{}}}\n", now - step * ago, fields(ago));
    sandbox.write("runs.jsonl", (1..=runs).rev().map(line).collect::<String>());
    sandbox.run_at(NOW, "import -j feed --trigger cron runs.jsonl").exits(0);
}

#[test]
fn it_tells_a_wrong_runs_story() {
    page(&week_of_orders(), "")
        .says("This job needs attention")
        .says("rows of orders-#.csv")
        .says("learned limit")
        .says("<title>Jan 7, 04:00: 12</title>")
        .says("6 ok")
        .says("1 wrong")
        .says("Recent failures")
        .says("12 rows; expected at least");
}

#[test]
fn an_accepted_run_is_no_failure() {
    let sandbox = week_of_orders();
    sandbox.run_at(NOW, "accept orders").exits(0);
    page(&sandbox, "").says("7 ok").never_says(CROSS).never_says("Recent failures");
}

#[test]
fn the_worst_job_comes_first() {
    let sandbox = week_of_orders();
    declare_unrun_and_broken_jobs(&sandbox);
    sandbox.run_at(NOW, "-j a-fine-one --trigger cron -- true").exits(0);
    let html = page(&sandbox, "").says("3 of 4 jobs need attention").stdout;
    let place = |job| html.find(&format!("<h2>{job}</h2>")).unwrap();
    assert!(["typo", "inbox", "orders", "a-fine-one"].map(place).is_sorted());
    page(&sandbox, "inbox").says("never-ran").never_says("orders");
}

#[test]
fn it_holds_nothing_private_and_requests_nothing() {
    let sandbox = week_of_orders();
    declare_unrun_and_broken_jobs(&sandbox);
    let noisy =
        "-j noisy --trigger cron --log --check 'echo secret-said; false' -- echo secret-word";
    sandbox.run_at("2027-01-07T04:00:00Z", noisy).exits(123);
    let html = page(&sandbox, "").stdout;
    let home = sandbox.path("").display().to_string();
    for unwanted in ["secret", &home, "runwatch.toml", "<script", "://", "src=", "url("] {
        assert!(!html.contains(unwanted), "{unwanted}");
    }
    for target in html.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        let is_here =
            target.strip_prefix('#').is_some_and(|id| html.contains(&format!("id=\"{id}\"")));
        assert!(is_here || target == "data:,", "{target}");
    }
}

#[test]
fn a_suggested_command_names_no_directory() {
    let sandbox = Sandbox::new();
    import(&sandbox, 30, SignedDuration::from_hours(1), |_| r#""verdict":"ok""#.into());
    for later in ["2027-01-10T00:00:00Z", "2029-01-01T00:00:00Z"] {
        sandbox.run_at(later, "report -o -").exits(0).says("overdue").never_says("--dir");
    }
}

#[test]
fn names_and_notes_stay_text() {
    let sandbox = Sandbox::new();
    sandbox
        .write("job.sh", "echo 1 > '<u>.txt'; echo 'note=<img src=x>\u{202e}' > $RUNWATCH_METRICS");
    let job = r#"-j '"><script>' --trigger cron -o '<u>.txt' --min-size 1MB -- sh job.sh"#;
    sandbox.run_at("2027-01-07T04:00:00Z", job).exits(123);
    page(&sandbox, "")
        .says("&quot;&gt;&lt;script&gt;")
        .says("&lt;img src=x&gt;")
        .says("&lt;u&gt;.txt")
        .never_says("<script")
        .never_says("<img")
        .never_says("<u>")
        .never_says("\u{202e}");
}

#[test]
fn thinning_keeps_the_page_small_and_a_lone_wrong_run_in_sight() {
    let sandbox = Sandbox::new();
    import(&sandbox, 10_000, SignedDuration::from_mins(1), |ago| match ago {
        4321 => r#""verdict":"wrong","rows":777"#.into(),
        _ => format!(r#""verdict":"ok","rows":{}"#, 500 + ago % 600),
    });
    let html =
        page(&sandbox, "").says("<title>Jan 4, 04:09: 777</title>").says("1 of 60 wrong").stdout;
    assert!(html.len() < 100_000, "{}", html.len());
}

#[test]
fn the_period_suits_a_rare_job_unless_it_is_given() {
    let sandbox = Sandbox::new();
    import(&sandbox, 40, SignedDuration::from_hours(7 * 24), |_| r#""verdict":"ok""#.into());
    page(&sandbox, "").says("20 ok");
    page(&sandbox, "--from 2026-12-01 --to 2026-12-17").says("3 ok");
    page(&sandbox, "--to 2020-01-01").says("No run is recorded in this period");
    sandbox.run_at(NOW, "report -o - --from 2027-02-01").exits(2).says("--from must come before");
}

#[test]
fn gaps_are_drawn_against_the_deadline_and_the_backlog_with_its_slope() {
    let sandbox = Sandbox::new();
    for day in [1, 2, 3, 6, 7] {
        let job = format!(
            "-j queue --trigger cron --max-gap 2d --backlog pending \
             -c 'echo pending={day}00 > $RUNWATCH_METRICS'"
        );
        sandbox.run_at(&format!("2027-01-0{day}T04:00:00Z"), &job).exits(0);
    }
    page(&sandbox, "")
        .says("deadline, 2d")
        .says("past the deadline")
        .says("pending is 700, +100 a day")
        .says("the last week's slope");
    page(&sandbox, "--to 2027-01-03").says("deadline, 2d").never_says("past the deadline");
}

#[test]
fn any_number_has_a_place_on_an_axis() {
    for values in [["0", "0"], ["-5", "-0.001"], ["1e-320", "0"], ["1.7e308", "-1.7e308"]] {
        let sandbox = Sandbox::new();
        import(&sandbox, 1000, SignedDuration::from_mins(1), |ago| {
            format!(r#""balance":{}"#, values[usize::from(ago > 500)])
        });
        page(&sandbox, "").says("balance").never_says("inf");
    }
}
