//! Runs that were recorded elsewhere: GitHub's lists, tables with a time in each row, and logs.

mod fields;
mod reader;
mod time;

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::inspect::DateOrder;
use crate::job::Trigger;
use crate::judge::Metrics;
use crate::ledger::record::{GithubRun, Verdict};
use reader::Reader;
use time::Times;

#[derive(Clone, Debug)]
pub struct ImportedRun {
    pub at: Timestamp,
    /// What the data says started it.
    pub trigger: Option<Trigger>,
    pub is_from_github: bool,
    pub github: Option<GithubRun>,
    pub workflow: Option<Workflow>,
    /// `None` while it is still going.
    pub verdict: Option<Verdict>,
    pub exit_code: Option<i32>,
    pub duration_s: Option<f64>,
    pub metrics: Metrics,
}

#[derive(Clone, Debug)]
pub struct Workflow {
    pub id: String,
    pub name: String,
}

#[derive(Default)]
pub struct Import {
    pub runs: Vec<ImportedRun>,
    pub bad_lines: u64,
    pub first_bad_line: Option<usize>,
}

impl ImportedRun {
    fn at(at: Timestamp) -> ImportedRun {
        ImportedRun {
            at,
            trigger: None,
            is_from_github: false,
            github: None,
            workflow: None,
            verdict: Some(Verdict::Ran),
            exit_code: None,
            duration_s: None,
            metrics: Metrics::new(),
        }
    }
}

/// An error means that nothing should be imported.
pub fn read(bytes: &[u8], zone: Option<TimeZone>, order: Option<DateOrder>) -> Result<Import> {
    let (mut text, ..) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!text.trim().is_empty(), "it is empty");
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    // Python writes it by default, and serde_json would refuse the whole record.
    if text.contains("\": NaN") {
        text = text.replace("\": NaN", "\": null").into();
    }
    let mut reader = Reader::new(&text, Times::new(&text, zone, order));
    reader
        .read()
        .map_err(|error| anyhow!("line {}: {error:#}; nothing was imported", reader.line()))?;
    Ok(reader.import)
}
