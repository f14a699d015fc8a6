//! A scheduled entry, in terms common to every scheduler.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::script::Script;
use crate::calendar::{Dialect, Schedule};
use crate::when;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub path: PathBuf,
    pub line: Option<usize>,
}

impl Source {
    pub fn file(path: &Path) -> Source {
        Source { path: path.to_owned(), line: None }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.path.display().fmt(formatter)?;
        self.line.map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

/// A schedule as a scheduler holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Timing {
    pub text: String,
    pub dialect: Dialect,
    /// `None` is the machine's zone.
    pub zone: Option<String>,
}

impl Timing {
    pub fn local(text: impl Into<String>, dialect: Dialect) -> Timing {
        Timing { text: text.into(), dialect, zone: None }
    }

    pub fn schedule(&self) -> Result<Schedule> {
        Schedule::parse(&self.text, Some(self.dialect), when::zone(self.zone.as_deref())?)
    }
}

/// Something wrong or unwise, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub cause: String,
    pub cure: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Problem,
    Advice,
}

impl Finding {
    pub fn problem(cause: impl Into<String>, cure: impl Into<String>) -> Finding {
        Finding { severity: Severity::Problem, cause: cause.into(), cure: cure.into() }
    }

    pub fn advice(cause: impl Into<String>, cure: impl Into<String>) -> Finding {
        Finding { severity: Severity::Advice, ..Finding::problem(cause, cure) }
    }
}

/// An entry's own text: what it takes to rewrite it, and to ask its scheduler about it.
#[derive(Clone, Debug)]
pub enum Native {
    /// The line is these three in a row. `input` begins with its `%`.
    Cron {
        head: String,
        command: String,
        input: String,
    },
    /// `command` is the last `ExecStart`. A `sandboxed` service can't write to its home.
    Systemd {
        timer: String,
        per_user: bool,
        command: String,
        sandboxed: bool,
    },
    Launchd {
        target: String,
        arguments: Vec<String>,
    },
    /// The script of the job's last `run` step.
    Github {
        command: String,
    },
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub source: Source,
    pub native: Native,
    /// Empty for `@reboot` and the like.
    pub timings: Vec<Timing>,
    /// How much later than a slot the scheduler may start it, by its own settings.
    pub delay: Duration,
    pub script: Script,
    /// Where the scheduler itself sends the output.
    pub logs: Vec<PathBuf>,
    /// Why the scheduler would never load it.
    pub unloaded: Option<Finding>,
    pub findings: Vec<Finding>,
}

impl Entry {
    pub fn new(source: Source, native: Native, script: Script) -> Entry {
        Entry {
            source,
            native,
            timings: Vec::new(),
            delay: Duration::ZERO,
            script,
            logs: Vec::new(),
            unloaded: None,
            findings: Vec::new(),
        }
    }

    pub fn scheduler(&self) -> Dialect {
        match self.native {
            Native::Cron { .. } => Dialect::Cron,
            Native::Systemd { .. } => Dialect::Systemd,
            Native::Launchd { .. } => Dialect::Launchd,
            Native::Github { .. } => Dialect::Github,
        }
    }

    pub fn user(&self) -> Option<&str> {
        self.script.commands.first()?.scope.user.as_deref()
    }

    /// The command as written.
    pub fn command(&self) -> String {
        match &self.native {
            Native::Launchd { arguments, .. } => shell_words::join(arguments),
            Native::Cron { command, .. }
            | Native::Systemd { command, .. }
            | Native::Github { command } => command.clone(),
        }
    }
}

/// What reading a set of files found.
#[derive(Debug, Default)]
pub struct Survey {
    pub entries: Vec<Entry>,
    /// The files were named by the user, and may be meant for another machine.
    pub is_given: bool,
    /// Faults of a file or line that gave no entry.
    pub findings: Vec<(Source, Finding)>,
}
