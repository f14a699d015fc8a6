//! One run beside the last good one, as `show` prints it.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::message::{about, advice, headline};
use super::runs::{Listed, verdict_style};
use super::table::{Cell, Table};
use super::terminal::{BAD, BOLD, CAUTION, DIM, GOOD, inert, styled};
use crate::judge::Outcome;
use crate::ledger::record::{Finish, Verdict};
use crate::{units, when};

const MOST_OUTPUTS_SHOWN: usize = 20;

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

impl Listed<'_> {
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
