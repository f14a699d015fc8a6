//! A run as a row of a table, and as JSON.

use std::collections::BTreeMap;

use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::message::{about, headline};
use super::table::{Cell, Table};
use super::terminal::{BAD, CAUTION, GOOD, PLAIN};
use crate::job::{JobName, Trigger};
use crate::judge::learned::Acceptance;
use crate::judge::{Metrics, Outcome};
use crate::ledger::record::{CheckRecord, OutputRecord, Verdict};
use crate::ledger::{Run, RunId};
use crate::{units, when};

/// A run, with what the ledger says about it elsewhere.
pub struct Listed<'a> {
    pub job: &'a JobName,
    pub run: Run<'a>,
    pub accepted: Option<Acceptance>,
}

#[derive(Serialize)]
pub struct RunJson<'a> {
    run: RunId,
    job: &'a JobName,
    origin: &'a str,
    trigger: &'a Trigger,
    slot: Option<Timestamp>,
    started: Timestamp,
    duration_s: Option<f64>,
    verdict: Verdict,
    accepted: bool,
    attempt: u32,
    exit_code: Option<i32>,
    signal: Option<i32>,
    cpu_s: Option<f64>,
    peak_memory_bytes: Option<u64>,
    note: Option<&'a str>,
    remarks: &'a [String],
    metrics: &'a Metrics,
    outputs: &'a [OutputRecord],
    checks: &'a [CheckRecord],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<RunId>,
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Ok => GOOD,
        Verdict::Ran => PLAIN,
        Verdict::Running | Verdict::Skipped => CAUTION,
        _ => BAD,
    }
}

/// Why a run wasn't ok, in one line; else its note.
pub fn reason(run: &Run) -> String {
    let Some(finish) = &run.finish else {
        return if run.verdict == Verdict::Lost {
            "started, and never finished".into()
        } else {
            String::new()
        };
    };
    let mut worst: Vec<_> = finish.checks.iter().filter(|it| it.result >= Outcome::Warn).collect();
    worst.sort_by_key(|check| std::cmp::Reverse(check.result));
    match (finish.verdict, worst.first()) {
        (Verdict::Ok | Verdict::Wrong, Some(check)) => {
            let label = if check.result == Outcome::Warn { "warning: " } else { "" };
            let more = if worst.len() > 1 {
                format!(" (and {} more)", worst.len() - 1)
            } else {
                String::new()
            };
            format!(
                "{label}{}{more}",
                about(check.output.as_deref(), check.detail.lines().next().unwrap_or_default())
            )
        }
        (Verdict::Ok | Verdict::Ran, _) => finish.note.clone().unwrap_or_default(),
        _ => headline(finish, None),
    }
}

impl<'a> Listed<'a> {
    pub fn json(&'a self) -> RunJson<'a> {
        static NO_METRICS: Metrics = BTreeMap::new();
        let (start, finish) = (&self.run.start, self.run.finish.as_ref());
        let usage = finish.and_then(|it| it.usage);
        RunJson {
            run: start.run,
            job: self.job,
            origin: &self.run.chain.origin,
            trigger: &start.trigger,
            slot: start.slot,
            started: start.at,
            duration_s: finish.and_then(|it| it.duration_s),
            verdict: self.run.verdict,
            accepted: self.is_accepted(),
            attempt: start.retry.map_or(1, |retry| retry.attempt),
            exit_code: finish.and_then(|it| it.exit_code),
            signal: finish.and_then(|it| it.signal),
            cpu_s: usage.map(|it| it.cpu_s),
            peak_memory_bytes: usage.map(|it| it.peak_memory_bytes),
            note: finish.and_then(|it| it.note.as_deref()),
            remarks: finish.map_or(&[], |it| &it.remarks),
            metrics: finish.map_or(&NO_METRICS, |it| &it.metrics),
            outputs: finish.map_or(&[], |it| &it.outputs),
            checks: finish.map_or(&[], |it| &it.checks),
            last_good: None,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.run.verdict == Verdict::Ok || self.accepted.is_some()
    }

    pub fn verdict_text(&self) -> String {
        format!("{}{}", self.run.verdict, if self.accepted.is_some() { " (accepted)" } else { "" })
    }

    fn verdict_cell(&self) -> Cell {
        Cell::styled(
            if self.accepted.is_some() { GOOD } else { verdict_style(self.run.verdict) },
            self.verdict_text(),
        )
    }

    pub(super) fn metric(&self, name: &str) -> String {
        let Some(finish) = &self.run.finish else { return String::new() };
        let value =
            if name == "duration" { finish.duration_s } else { finish.metrics.get(name).copied() };
        value.map_or_else(String::new, |value| match name {
            "duration" => units::duration(value),
            "bytes" => units::size(value as u64),
            _ => units::number(value),
        })
    }

    pub fn log_table() -> Table {
        Table::with_headings(&[
            "RUN", "JOB", "STARTED", "TRIGGER", "VERDICT", ">TOOK", ">ROWS", ">SIZE", "",
        ])
    }

    pub fn log_row(&self, zone: &TimeZone) -> [Cell; 9] {
        let start = &self.run.start;
        [
            Cell::plain(start.run.short()),
            Cell::plain(self.job),
            Cell::plain(when::local(start.at, zone)),
            Cell::plain(&start.trigger),
            self.verdict_cell(),
            Cell::plain(self.metric("duration")),
            Cell::plain(self.metric("rows")),
            Cell::plain(self.metric("bytes")),
            Cell::plain(reason(&self.run)),
        ]
    }
}
