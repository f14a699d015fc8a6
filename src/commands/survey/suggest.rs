//! Commands that a message suggests, with the options that make them work in any shell.

use super::Survey;
use crate::audit::{Seconds, instant};
use crate::ledger::{History, RunId};

pub struct Suggest {
    job: String,
    dirs: String,
    /// A command that writes takes one `--dir`.
    dir: String,
    config: String,
    origin: String,
}

impl Suggest {
    pub(super) fn new(survey: &Survey, history: &History) -> Suggest {
        let origin =
            survey.ledger.origin().map(|it| format!(" --origin {}", shell_words::quote(it)));
        Suggest {
            job: history.job.quoted(),
            dirs: history.dir_options(),
            dir: survey.store_of(&history.job).as_option(),
            config: survey.config_option.clone(),
            origin: origin.unwrap_or_default(),
        }
    }

    pub fn show(&self, run: RunId) -> String {
        format!("runwatch show {}{}", run.short(), self.dirs)
    }

    pub fn log(&self) -> String {
        format!("runwatch log {} -n 20{}{}", self.job, self.origin, self.dirs)
    }

    pub fn audit(&self, from: Option<Seconds>) -> String {
        let from = from.map(|from| format!(" --from {}", instant(from))).unwrap_or_default();
        format!("runwatch audit {}{from}{}{}{}", self.job, self.origin, self.dirs, self.config)
    }

    pub fn doctor(&self) -> String {
        format!("runwatch doctor{}", self.config)
    }

    pub fn rerun_missed(&self, period: Option<(Seconds, Seconds)>) -> String {
        let range = |(from, to)| format!(" --from {} --to {}", instant(from), instant(to));
        self.writing("rerun", &format!(" --missed{}", period.map(range).unwrap_or_default()))
    }

    pub fn snooze(&self, (from, until): (Seconds, Seconds)) -> String {
        self.writing("snooze", &format!(" --from {} --until {}", instant(from), instant(until)))
    }

    pub fn retire(&self) -> String {
        self.writing("retire", "")
    }

    fn writing(&self, subcommand: &str, options: &str) -> String {
        format!("runwatch {subcommand} {}{options}{}{}", self.job, self.dir, self.config)
    }
}
