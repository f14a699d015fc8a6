//! Runs as `log` and `show` print them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::Style;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::message::{about, advice, headline};
use super::table::{Cell, Table};
use super::terminal::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, inert, styled};
use crate::job::{JobName, Trigger};
use crate::judge::learned::Acceptance;
use crate::judge::{Metrics, Outcome};
use crate::ledger::record::{CheckRecord, Finish, OutputRecord, Verdict};
use crate::ledger::{Run, RunId};
use crate::{units, when};

const MOST_OUTPUTS_SHOWN: usize = 20;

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

    fn metric(&self, name: &str) -> String {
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

    /// The run's facts, by their labels.
    fn facts(&self, zone: &TimeZone) -> Vec<(String, String)> {
        let (start, finish) = (&self.run.start, self.run.finish.as_ref());
        let usage = finish.and_then(|it| it.usage);
        let status = finish.and_then(|it| {
            it.signal
                .map(|signal| format!("signal {signal}"))
                .or(it.exit_code.map(|code| format!("exit {code}")))
        });
        let known = [
            ("run", Some(start.run.short())),
            ("verdict", Some(self.verdict_text())),
            ("started", Some(when::local(start.at, zone))),
            ("slot", start.slot.map(|slot| when::local(slot, zone))),
            ("trigger", Some(start.trigger.to_string())),
            (
                "attempt",
                start.retry.map(|retry| format!("{} (first: {})", retry.attempt, retry.of.short())),
            ),
            ("origin", Some(self.run.chain.origin.clone())),
            ("status", status),
            ("duration", finish.and_then(|it| it.duration_s).map(units::duration)),
            ("CPU time", usage.map(|it| units::duration(it.cpu_s))),
            ("peak memory", usage.map(|it| units::size(it.peak_memory_bytes))),
            ("note", finish.and_then(|it| it.note.clone())),
        ];
        let metrics =
            finish.iter().flat_map(|it| it.metrics.keys()).filter(|name| *name != "duration");
        let known =
            known.into_iter().map(|(label, text)| (label.to_owned(), text.unwrap_or_default()));
        known.chain(metrics.map(|name| (name.clone(), self.metric(name)))).collect()
    }
}

/// What `show` prints.
pub struct Explanation<'a> {
    pub listed: &'a Listed<'a>,
    pub last_good: Option<&'a Listed<'a>>,
    /// The command and its directory, if `local/` still has them.
    pub command: Option<(String, String)>,
    pub log: Option<String>,
    pub dir_options: String,
}

impl Explanation<'_> {
    pub fn write(&self, out: &mut impl Write, zone: &TimeZone) -> io::Result<()> {
        let Listed { job, run, .. } = self.listed;
        let headline = match &run.finish {
            Some(finish) => headline(finish, None),
            None if run.verdict == Verdict::Lost => "lost: it started, and never finished. Was runwatch killed, or the machine shut down?".into(),
            None => "running".into(),
        };
        writeln!(out, "{}: {}", styled(BOLD, job), styled(verdict_style(run.verdict), headline))?;
        match (&self.command, &run.start.program) {
            (Some((command, directory)), _) => {
                writeln!(out, "  $ {}\n  in {}", inert(command), inert(directory))?
            }
            (None, Some(program)) => writeln!(out, "  program: {}", inert(program))?,
            (None, None) => {}
        }
        writeln!(out)?;
        self.comparison(zone).write(out)?;
        if let Some(finish) = &run.finish {
            write_findings(out, finish)?;
            if let Some(advice) =
                advice(finish, &self.dir_options).filter(|_| self.listed.accepted.is_none())
            {
                writeln!(out, "\n{}", inert(&advice))?;
            }
        }
        if let Some(log) = &self.log {
            writeln!(out, "\n{}", styled(BOLD, "Log"))?;
            log.lines()
                .try_for_each(|line| writeln!(out, "  {}", inert(&line.replace('\t', "    "))))?;
        }
        Ok(())
    }

    fn comparison(&self, zone: &TimeZone) -> Table {
        let mut facts = self.listed.facts(zone);
        let others = self.last_good.map(|good| good.facts(zone)).unwrap_or_default();
        let only_there: Vec<_> =
            others.iter().filter(|(label, _)| facts.iter().all(|it| it.0 != *label)).collect();
        facts.extend(only_there.into_iter().map(|(label, _)| (label.clone(), String::new())));
        let mut table = match self.last_good {
            Some(_) => Table::with_headings(&["", "THIS RUN", "LAST GOOD RUN"]),
            None => Table::default(),
        };
        for (label, text) in facts {
            let other = others.iter().find(|it| it.0 == label).map_or("", |it| &it.1);
            if !text.is_empty() || !other.is_empty() {
                table.push([Cell::styled(DIM, label), Cell::plain(text), Cell::plain(other)]);
            }
        }
        table.indented(2)
    }
}

fn write_findings(out: &mut impl Write, finish: &Finish) -> io::Result<()> {
    finish.remarks.iter().try_for_each(|remark| writeln!(out, "\n  {}", inert(remark)))?;
    if !finish.outputs.is_empty() {
        writeln!(out, "\n{}", styled(BOLD, "Outputs"))?;
    }
    for output in finish.outputs.iter().take(MOST_OUTPUTS_SHOWN) {
        let rows = output
            .rows
            .map(|rows| format!(", {}", units::counted(rows, "row")))
            .unwrap_or_default();
        let format = match (output.files, output.format.split('+').next()) {
            (Some(files), _) => units::counted(files, "file"),
            (None, Some("unknown")) => {
                format!("format {}: hashed and sized, nothing more was checked", output.format)
            }
            _ => output.format.clone(),
        };
        writeln!(
            out,
            "  {}: {}{rows}, {}",
            inert(&output.path),
            units::size(output.bytes),
            inert(&format)
        )?;
        writeln!(out, "    {}", styled(DIM, format_args!("sha256 {}", output.sha256)))?;
    }
    if let Some(more @ 1..) = finish.outputs.len().checked_sub(MOST_OUTPUTS_SHOWN) {
        writeln!(out, "  and {more} more; --json lists them")?;
    }
    if !finish.checks.is_empty() {
        writeln!(out, "\n{}", styled(BOLD, "Checks"))?;
    }
    let mut table = Table::default().indented(2);
    for check in &finish.checks {
        let style = match check.result {
            Outcome::Pass => GOOD,
            Outcome::Learning => DIM,
            Outcome::Warn => CAUTION,
            Outcome::Fail => BAD,
        };
        let detail = about(check.output.as_deref(), &check.detail);
        let mut lines = detail.lines();
        let result = format!("{:?}", check.result).to_lowercase();
        table.push([
            Cell::styled(style, result),
            Cell::plain(&check.name),
            Cell::plain(lines.next().unwrap_or_default()),
        ]);
        lines.for_each(|line| {
            table.push([Cell::plain(""), Cell::plain(""), Cell::plain(line.trim_start())])
        });
    }
    table.write(out)
}
