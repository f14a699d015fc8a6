//! Diagnoses, for a terminal.

use std::collections::HashMap;
use std::io::{self, Write};

use super::{Diagnosis, Listing};
use crate::report::table::{Cell, Table};
use crate::report::terminal::{BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, inert, styled};
use crate::scheduler::entry::{Finding, Severity};
use crate::units::counted;

const WIDEST_CELL: usize = 44;

/// A table of the entries, then the wrapped form of those that aren't watched.
pub fn write_entries(out: &mut impl Write, diagnoses: &[Diagnosis]) -> io::Result<()> {
    let entries: Vec<_> =
        diagnoses.iter().filter_map(|it| Some((it, it.entry.as_ref()?))).collect();
    if entries.is_empty() {
        return writeln!(out, "no scheduled entries");
    }
    let mut table = Table::with_headings(&["STATE", "JOB OR COMMAND", "SCHEDULE", "WHERE"]);
    entries.iter().for_each(|(diagnosis, entry)| table.push(row(diagnosis, entry)));
    table.write(out)?;
    for (diagnosis, entry) in &entries {
        let Some(wrapped) = &entry.wrapped else { continue };
        let source = diagnosis.source.as_deref().unwrap_or_default();
        writeln!(out, "\n{}", styled(DIM, format_args!("to watch {source}, write:")))?;
        for line in wrapped.lines() {
            writeln!(out, "  {}", line.split('\t').map(inert).collect::<Vec<_>>().join("\t"))?;
        }
    }
    let watched = entries.iter().filter(|(_, entry)| entry.watched).count();
    let findings = diagnoses.iter().filter(|diagnosis| !diagnosis.is_healthy()).count();
    let faulty = if findings == 0 {
        "no problems".to_owned()
    } else {
        format!("problems in {}", counted(findings as u64, "place"))
    };
    writeln!(
        out,
        "\n{}",
        styled(BOLD, format_args!("{watched} of {} watched; {faulty}", entries.len()))
    )
}

fn row(diagnosis: &Diagnosis, entry: &Listing) -> [Cell; 4] {
    let (style, state) = match entry {
        Listing { loaded: false, .. } if diagnosis.is_healthy() => (DIM, "off"),
        Listing { loaded: false, .. } => (BAD, "not loaded"),
        Listing { watched: true, .. } => (GOOD, "watched"),
        Listing { monitors: true, .. } => (PLAIN, "monitor"),
        _ => (CAUTION, "unwatched"),
    };
    let jobs: Vec<&str> = diagnosis.jobs.iter().map(|job| job.as_str()).collect();
    let what = if jobs.is_empty() { entry.command.clone() } else { jobs.join(", ") };
    let schedules: Vec<&str> = entry.schedules.iter().map(|timing| timing.text.as_str()).collect();
    let schedules = if schedules.is_empty() { "no slots".to_owned() } else { schedules.join("; ") };
    let source = diagnosis.source.as_deref().unwrap_or_default();
    [
        Cell::styled(style, state),
        Cell::plain(shortened(&what)),
        Cell::plain(shortened(&schedules)),
        Cell::styled(DIM, source),
    ]
}

fn shortened(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match text.chars().nth(WIDEST_CELL) {
        Some(_) => text.chars().take(WIDEST_CELL - 1).chain(['…']).collect(),
        None => text,
    }
}

/// Advice, then problems, which so stay on the screen. What many entries share is said once.
pub fn write_findings(
    out: &mut impl Write,
    diagnoses: &[Diagnosis],
    with_advice: bool,
) -> io::Result<()> {
    let kinds = [(Severity::Advice, CAUTION, "advice:"), (Severity::Problem, BAD, "problem:")];
    let found = || {
        diagnoses.iter().flat_map(|it| it.findings.iter().map(|one| (one, it.source.as_deref())))
    };
    let mut sources = HashMap::<&Finding, Vec<&str>>::new();
    found().for_each(|(finding, source)| sources.entry(finding).or_default().extend(source));
    for (severity, style, label) in kinds.into_iter().skip(usize::from(!with_advice)) {
        for (finding, _) in found().filter(|(finding, _)| finding.severity == severity) {
            let Some(sources) = sources.remove(finding) else { continue };
            let cause = places(sources) + &finding.cause;
            writeln!(out, "{} {}", styled(style, label), inert(&cause))?;
            writeln!(out, "  {} {}", styled(DIM, "cure:"), inert(&finding.cure))?;
        }
    }
    Ok(())
}

/// Such as `crontab:5,6; other:2: `.
fn places(mut sources: Vec<&str>) -> String {
    sources.dedup();
    let mut text = String::new();
    let mut last_file = None;
    for source in sources {
        let split = source.rsplit_once(':').filter(|(_, line)| line.parse::<usize>().is_ok());
        match split {
            Some((file, line)) if last_file == Some(file) => text.extend([",", line]),
            _ => text.extend([if text.is_empty() { "" } else { "; " }, source]),
        }
        last_file = split.map(|(file, _)| file);
    }
    if text.is_empty() { text } else { text + ": " }
}
