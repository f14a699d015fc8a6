//! `audit`, `status`, `import`, `rerun`, `snooze` and `retire`.

mod changes;
mod false_alarms;
mod figures;
mod imports;
mod matching;
mod merged;
mod reruns;
mod states;
mod stories;
mod ways_back;

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use jiff::Timestamp;
use serde_json::Value;

use crate::support::{RUNWATCH, Ran, Sandbox, wait_until};

/// Runs the job `j` as cron would, daily at 04:00. Options or a command follow.
const DAILY: &str = "-j j --trigger cron --schedule '0 4 * * *'";

/// `08-10 04:30` is that time of 2026 in UTC. RFC 3339 stays as it is.
fn time(text: &str) -> String {
    let full = if text.ends_with('Z') { text.into() } else { format!("2026-{text}Z") };
    full.parse::<Timestamp>().unwrap().to_string()
}

fn times(texts: &[&str]) -> Value {
    texts.iter().map(|text| time(text)).collect()
}

/// A run that lasts until this is dropped.
struct Held(Child);

impl Drop for Held {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

/// A job's life, at times of a test's choosing.
trait History {
    fn at(&self, when: &str, arguments: &str) -> Ran;
    fn succeeds(&self, whens: &[&str], options: &str);
    fn hold(&self, when: &str, options: &str) -> Held;
    fn import(&self, options: &str, text: &str) -> Ran;
    fn import_starts(&self, options: &str, whens: &[&str]);
    fn audit(&self, when: &str, options: &str) -> Value;
    fn state(&self, when: &str) -> (String, bool);
    fn edit(&self, when: &str, name: &str, text: &str);
    fn set_crontab(&self, when: &str, schedules: &[&str]);
    fn set_config(&self, when: &str, keys: &str);
}

impl History for Sandbox {
    fn at(&self, when: &str, arguments: &str) -> Ran {
        self.run_at(&time(when), arguments)
    }

    #[track_caller]
    fn succeeds(&self, whens: &[&str], options: &str) {
        for when in whens {
            self.at(when, &format!("{options} -- true")).exits(0);
        }
    }

    fn hold(&self, when: &str, options: &str) -> Held {
        let mut command = self.command(&format!("{options} -c 'touch held; cat'"));
        let child = command.env("RUNWATCH_NOW", time(when)).stdin(Stdio::piped()).spawn().unwrap();
        wait_until("the job has started", || self.path("held").exists());
        Held(child)
    }

    fn import(&self, options: &str, text: &str) -> Ran {
        self.write("input", text);
        self.run(&format!("import -j j {options} input"))
    }

    #[track_caller]
    fn import_starts(&self, options: &str, whens: &[&str]) {
        let log: String = whens.iter().map(|when| time(when) + " started\n").collect();
        self.import(options, &log).exits(0);
    }

    #[track_caller]
    fn audit(&self, when: &str, options: &str) -> Value {
        let ran = self.at(when, &format!("audit j --json {options}"));
        let audit = ran.json();
        ran.exits(i32::from(audit["healthy"] == false));
        audit
    }

    /// And whether it is healthy.
    #[track_caller]
    fn state(&self, when: &str) -> (String, bool) {
        let ran = self.at(when, "status j --json");
        let status = ran.json();
        ran.exits(i32::from(status["healthy"] == false));
        (status["state"].as_str().unwrap().into(), status["healthy"] == true)
    }

    fn edit(&self, when: &str, name: &str, text: &str) {
        let file = File::open(self.write(name, text)).unwrap();
        file.set_permissions(Permissions::from_mode(0o644)).unwrap();
        file.set_modified(time(when).parse::<Timestamp>().unwrap().try_into().unwrap()).unwrap();
    }

    fn set_crontab(&self, when: &str, schedules: &[&str]) {
        let state = self.path("state");
        let line = |it| format!("{it} root {RUNWATCH} --dir {} -j j -- true\n", state.display());
        self.edit(when, "root/etc/cron.d/jobs", &schedules.iter().map(line).collect::<String>());
    }

    fn set_config(&self, when: &str, keys: &str) {
        let text = format!("[jobs.j]\ncommand = ['true']\n{keys}\n");
        self.edit(when, ".config/runwatch/runwatch.toml", &text);
    }
}

fn red(state: &str) -> (String, bool) {
    (state.into(), false)
}

fn green(state: &str) -> (String, bool) {
    (state.into(), true)
}

/// Asserts that an object has at least these fields.
#[track_caller]
fn has(object: &Value, fields: Value) {
    for (name, expected) in fields.as_object().unwrap() {
        assert_eq!(&object[name], expected, "{name} in {object}");
    }
}
