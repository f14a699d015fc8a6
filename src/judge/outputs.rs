//! The checks that need no history.

use std::collections::BTreeSet;
use std::slice;

use jiff::Timestamp;

use super::check::{Check, CheckName, Metrics, Outcome};
use super::expect::Judge;
use super::options::{CheckOptions, Clock};
use crate::inspect::{FlawKind, Observation, Output, OutputKind};
use crate::units;

/// Of one check on one output; the rest are counted.
const MOST_FAILURES_LISTED: usize = 5;

/// An output, and the options that it has on top of the job's.
pub type Declared<'a> = (&'a Output, Option<&'a CheckOptions>);

/// Judges `exists`, `fresh`, `nonempty`, `format`, `whole`, `min-rows`, `min-size` and `expect`,
/// with `--skip` and `--warn` applied.
pub fn judge_outputs(
    outputs: &[Declared],
    job: &CheckOptions,
    metrics: &Metrics,
    clock: Clock,
) -> Vec<Check> {
    let all = || outputs.iter().flat_map(|(output, _)| &output.files);
    let job_counts = Counted::among(all());
    let judge = |expectation| Judge::new(expectation, metrics, clock);
    let mut shared: Vec<_> = job.expect.iter().map(|it| (judge(it), false)).collect();
    let mut checks = Vec::new();
    for &(output, own) in outputs {
        let options = job.with(own);
        let mut found = default_checks(output, clock.now);
        let own_floor = own.is_some_and(|own| own.min_rows.is_some());
        let counted = if own_floor { Counted::among(&output.files) } else { job_counts };
        for part in parts(output) {
            if let Some(floor) = options.min_size {
                found.push(min_size(part.bytes(), floor).of(&part.name));
            }
            let rows = counted.rows(part.files);
            if let Some(floor) = options.min_rows.filter(|_| rows.is_some() || own_floor) {
                found.push(min_rows(rows.map(|rows| rows as f64), floor).of(&part.name));
            }
        }
        options.soften(&mut found);
        let is_explained = found.iter().any(explains_absence);
        checks.extend(bounded(found, output));
        let mut report = |mut found| {
            options.soften(&mut found);
            checks.extend(bounded(found, output));
        };
        for (judge, has_subject) in &mut shared {
            let found = judge.output(output, job_counts);
            *has_subject |= !found.is_empty();
            report(found);
        }
        for judge in own.iter().flat_map(|own| &own.expect).map(judge) {
            let found = judge.output(output, Counted::among(&output.files));
            let unknown = || (!is_explained).then(|| judge.unknown(&[output]).of(output.name()));
            report(if found.is_empty() {
                judge.run().or_else(unknown).into_iter().collect()
            } else {
                found
            });
        }
    }
    let is_explained = checks.iter().any(explains_absence);
    let mut of_job = Vec::new();
    if let Some(floor) = job.min_rows.filter(|_| job_counts.rows(all()).is_none()) {
        let reported = metrics.get("rows").copied();
        of_job.extend((reported.is_some() || !is_explained).then(|| min_rows(reported, floor)));
    }
    if job.min_size.is_some() && all().next().is_none() && !is_explained {
        of_job
            .push(fail(CheckName::MinSize, "--min-size has no file to measure; name one with -o"));
    }
    let outputs: Vec<_> = outputs.iter().map(|&(output, _)| output).collect();
    for (judge, _) in shared.iter().filter(|(_, has_subject)| !has_subject) {
        of_job.extend(judge.run().or_else(|| (!is_explained).then(|| judge.unknown(&outputs))));
    }
    job.soften(&mut of_job);
    checks.extend(of_job);
    checks
}

/// An output that is missing or broken has no rows or columns, and has failed for the real cause.
fn explains_absence(check: &Check) -> bool {
    use CheckName::*;
    check.failed() && matches!(check.name, Exists | Fresh | Nonempty | Format | Whole)
}

/// `rows`, `bytes` and `files` of all outputs together.
pub fn output_metrics<'a>(outputs: impl IntoIterator<Item = &'a Output>) -> Metrics {
    let outputs: Vec<_> = outputs.into_iter().collect();
    let files = || outputs.iter().flat_map(|output| &output.files);
    let mut metrics = Metrics::new();
    if let Some(rows) = Counted::among(files()).rows(files()) {
        metrics.insert("rows".into(), rows as f64);
    }
    if !outputs.is_empty() {
        metrics.insert("bytes".into(), files().map(|file| file.bytes).sum::<u64>() as f64);
        metrics.insert("files".into(), files().count() as f64);
    }
    metrics
}

/// What counts as a row. Beside a table, the lines of a log don't.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Counted {
    Records,
    Lines,
}

impl Counted {
    pub fn among<'a>(files: impl IntoIterator<Item = &'a Observation>) -> Counted {
        let has_table = files.into_iter().any(|file| file.table.is_some());
        if has_table { Counted::Records } else { Counted::Lines }
    }

    pub fn rows<'a>(self, files: impl IntoIterator<Item = &'a Observation>) -> Option<u64> {
        let counts = |file: &&Observation| self == Counted::Lines || file.table.is_some();
        files.into_iter().filter(counts).filter_map(|file| file.rows).reduce(|a, b| a + b)
    }
}

/// What a floor applies to: a file that was named or matched, or a directory's files together.
pub(super) struct Part<'a> {
    pub name: String,
    pub files: &'a [Observation],
}

impl Part<'_> {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}

pub(super) fn parts(output: &Output) -> impl Iterator<Item = Part<'_>> {
    output.files.chunk_by(|a, b| a.in_directory && b.in_directory).map(|files| match files {
        [file] if !file.in_directory => Part { name: file.name(), files: slice::from_ref(file) },
        _ => Part { name: output.name(), files },
    })
}

fn default_checks(output: &Output, now: Timestamp) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut passed = Vec::new();
    let files = units::counted(output.files.len() as u64, "file");
    if output.files.is_empty() {
        let absence = absence(output, now);
        passed.extend(
            (absence.name != CheckName::Exists).then(|| (CheckName::Exists, "found".into())),
        );
        checks.push(absence.of(output.name()));
    } else {
        let is_single = matches!(output.kind, OutputKind::File | OutputKind::Stream);
        passed.push((CheckName::Exists, if is_single { "found".into() } else { files }));
        passed.extend(output.watched.then(|| (CheckName::Fresh, "written by this run".into())));
    }
    let sound = || output.files.iter().filter(|file| file.is_sound());
    if sound().next().is_some() {
        let size = || units::size(sound().map(|file| file.bytes).sum());
        let rows = Counted::Records.rows(sound());
        passed.push((CheckName::Nonempty, rows.map_or_else(size, |it| units::counted(it, "row"))));
    }
    let formats: BTreeSet<_> = sound().filter(|it| it.is_data).map(|it| &*it.format).collect();
    if !formats.is_empty() {
        passed.push((CheckName::Format, Vec::from_iter(formats).join(", ")));
        passed.push((CheckName::Whole, "no sign of a cut".into()));
    }
    for file in &output.files {
        checks.extend(faults(file).map(|check| check.of(file.name())));
    }
    // Hadoop and Spark leave a checksum beside each file, also an empty one.
    let is_checksum = |file: &Observation| {
        file.in_directory && file.path.extension().is_some_and(|it| it == "crc")
    };
    let is_hollow =
        |file: &Observation| file.is_sound() && (file.emptiness.is_some() || is_checksum(file));
    if checks.is_empty() && output.files.iter().all(is_hollow) {
        let detail = "every file written there is empty; expected one that holds something";
        checks.push(fail(CheckName::Nonempty, detail).of(output.name()));
    }
    let pass = |(name, detail)| Check::new(name, Outcome::Pass, detail).of(output.name());
    passed.into_iter().map(pass).chain(checks).collect()
}

fn absence(output: &Output, now: Timestamp) -> Check {
    let newest = output.newest_old_file.and_then(|time| Timestamp::try_from(time).ok());
    let age = newest.map_or(0.0, |time| now.duration_since(time).as_secs_f64().max(0.0));
    let age = units::duration(age);
    match (output.kind, output.old_files) {
        (OutputKind::Glob | OutputKind::File, 0) if output.name().contains('{') => fail(
            CheckName::Exists,
            "missing: no such file; braces list no alternatives here, so repeat -o",
        ),
        (OutputKind::Glob, 0) => fail(CheckName::Exists, "no file matches this pattern"),
        (OutputKind::Directory, 0) => fail(CheckName::Nonempty, "empty: a directory with no files"),
        (_, 0) => fail(CheckName::Exists, "missing: there is no such file"),
        (OutputKind::File, _) => fail(
            CheckName::Fresh,
            format!("not written by this run; it is {age} old (if that is fine: --skip fresh)"),
        ),
        (_, old) => fail(
            CheckName::Fresh,
            format!(
                "not written by this run: {}, the newest {age} old (if that is fine: --skip fresh)",
                units::counted(old, "earlier file")
            ),
        ),
    }
}

fn faults(file: &Observation) -> impl Iterator<Item = Check> {
    let quoting = |check: Check, excerpt: &str| {
        let private = format!("{}: {excerpt:?}", check.detail);
        check.privately(private)
    };
    let stray = file.stray_line.as_ref().map(|line| {
        let detail = "a stray line before the dump's header may break a restore";
        quoting(Check::new(CheckName::Format, Outcome::Warn, detail), line)
    });
    let flaw = file.flaw.as_ref().map(|flaw| {
        let name = match flaw.kind {
            FlawKind::Unreadable => CheckName::Exists,
            FlawKind::WrongFormat => CheckName::Format,
            FlawKind::Incomplete => CheckName::Whole,
        };
        flaw.excerpt.iter().fold(fail(name, &flaw.detail), |check, text| quoting(check, text))
    });
    let emptiness = file.emptiness.filter(|_| file.is_data || !file.in_directory);
    let empty = emptiness.map(|what| fail(CheckName::Nonempty, format!("empty: {what}")));
    [stray, flaw, empty].into_iter().flatten()
}

fn min_rows(rows: Option<f64>, floor: u64) -> Check {
    let expected = format!("expected at least {} (--min-rows)", units::count(floor));
    let Some(rows) = rows else {
        let cause = "no rows to count: no output is a table or text, and no `rows` was reported";
        return fail(CheckName::MinRows, format!("{cause}; {expected}"));
    };
    let seen = format!("{} row{}", units::number(rows), if rows == 1.0 { "" } else { "s" });
    verdict(CheckName::MinRows, rows >= floor as f64, format!("{seen}; {expected}"))
}

fn min_size(bytes: u64, floor: u64) -> Check {
    let exact = bytes != floor && units::size(bytes) == units::size(floor);
    let size = |bytes| if exact { units::counted(bytes, "byte") } else { units::size(bytes) };
    let detail = format!("{}; expected at least {} (--min-size)", size(bytes), size(floor));
    verdict(CheckName::MinSize, bytes >= floor, detail)
}

pub(super) fn fail(name: CheckName, detail: impl Into<String>) -> Check {
    Check::new(name, Outcome::Fail, detail)
}

pub(super) fn verdict(name: CheckName, holds: bool, detail: String) -> Check {
    Check::new(name, if holds { Outcome::Pass } else { Outcome::Fail }, detail)
}

/// For each name: the first few problems and a count of the rest, else one pass.
pub(super) fn bounded(mut checks: Vec<Check>, output: &Output) -> Vec<Check> {
    checks.sort_by_key(|check| (check.name as u8, std::cmp::Reverse(check.result)));
    let mut kept = Vec::new();
    for same in checks.chunk_by(|a, b| a.name == b.name) {
        let name = same[0].name;
        let problems = same.iter().take_while(|check| check.result != Outcome::Pass).count();
        kept.extend_from_slice(&same[..problems.min(MOST_FAILURES_LISTED)]);
        if problems > MOST_FAILURES_LISTED {
            let more = units::counted((problems - MOST_FAILURES_LISTED) as u64, "more file");
            let result = same[MOST_FAILURES_LISTED].result;
            kept.push(
                Check::new(name, result, format!("`{name}` also on {more}")).of(output.name()),
            );
        } else if let ([only], 0) = (same, problems) {
            kept.push(only.clone());
        } else if problems == 0 {
            let files = units::counted(same.len() as u64, "file");
            kept.push(Check::new(name, Outcome::Pass, files).of(output.name()));
        }
    }
    kept
}
