//! What the ledger's lines say about runs. `docs/ledger.md` is the specification.
//! A field may be added, with a default; none may be removed or change its meaning.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::RunId;
use crate::calendar::Dialect;
use crate::job::Trigger;
use crate::judge::learned::Lesson;
use crate::judge::{Check, Metrics, Outcome};
use crate::supervise::Usage;

/// The body of a line.
pub trait Record: Serialize + serde::de::DeserializeOwned {
    /// The line's `type`.
    const TYPE: &'static str;
}

/// Synced before the job is spawned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub run: RunId,
    pub at: Timestamp,
    pub trigger: Trigger,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<Timestamp>,
    /// `slot` was given by a person or the scheduler, not worked out from the time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slot_stated: bool,
    /// Set on the later attempts under `--retry`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub github: Option<GithubRun>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_s: Option<f64>,
    /// The program's name, never its arguments. A summary reader stops here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// What this run's options say about when the job should run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
}

impl Record for Start {
    const TYPE: &'static str = "start";
}

impl Start {
    pub fn new(run: RunId, at: Timestamp, trigger: Trigger) -> Start {
        Start {
            run,
            at,
            trigger,
            slot: None,
            slot_stated: false,
            program: None,
            retry: None,
            github: None,
            imported: false,
            timeout_s: None,
            plan: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Retry {
    /// The first attempt.
    pub of: RunId,
    /// From 2 up.
    pub attempt: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GithubRun {
    pub id: u64,
    pub attempt: u32,
}

/// When a job should run, and what its audit holds it to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub schedules: Vec<Planned>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_gap_s: Option<f64>,
    /// The metric whose slope is watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backlog: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Planned {
    pub expr: String,
    /// The zone given, else the machine's at that time, if that has a name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tz: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// What the scheduler is known to add to each start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delay_s: Option<u32>,
}

/// Synced after the checks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finish {
    pub run: RunId,
    pub at: Timestamp,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_s: Option<f64>,
    /// A summary reader stops here, or at `usage`.
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    pub metrics: Metrics,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The job's own note.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// What runwatch noticed about the process, such as why it couldn't be started.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// Where the outputs' relative paths begin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<OutputRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lesson: Option<Lesson>,
}

impl Record for Finish {
    const TYPE: &'static str = "finish";
}

impl Finish {
    /// The names of the checks that failed.
    pub fn failures(&self) -> impl Iterator<Item = &str> {
        self.checks.iter().filter(|check| check.result == Outcome::Fail).map(|check| &*check.name)
    }

    pub fn new(run: RunId, at: Timestamp, verdict: Verdict) -> Finish {
        Finish {
            run,
            at,
            verdict,
            exit_code: None,
            signal: None,
            duration_s: None,
            metrics: Metrics::new(),
            usage: None,
            note: None,
            remarks: Vec::new(),
            directory: None,
            outputs: Vec::new(),
            checks: Vec::new(),
            lesson: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputRecord {
    pub path: String,
    pub bytes: u64,
    pub sha256: String,
    pub format: String,
    pub rows: Option<u64>,
    /// Set when this one entry stands for more files than a record lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckRecord {
    /// Text, since a later release may know more checks.
    pub name: String,
    pub result: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    #[serde(default)]
    pub detail: String,
}

impl From<&Check> for CheckRecord {
    fn from(check: &Check) -> CheckRecord {
        let (output, detail) = (check.output.clone(), check.detail.clone());
        CheckRecord { name: check.name.to_string(), result: check.result, output, detail }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    Wrong,
    Failed,
    Timeout,
    Killed,
    Skipped,
    /// Never written: a start with no finish, whose process is alive.
    Running,
    /// Never written: a start with no finish, whose process is gone.
    Lost,
    /// Imported, with its outcome unknown.
    Ran,
}

impl Verdict {
    /// The run ended, and not well.
    pub fn is_failure(self) -> bool {
        use Verdict::*;
        matches!(self, Wrong | Failed | Timeout | Killed | Lost)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}
