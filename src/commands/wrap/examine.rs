//! After a job has exited well: reading what it left, and judging that.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use sha2::{Digest, Sha256};

use super::{Environment, Run};
use crate::inspect::{Observation, Output, Reading, Watch};
use crate::judge::learned::{
    Evidence, Judged, Memory, Moment, Setting, column_hash, judge_learned, without_history,
};
use crate::judge::{
    Check, CheckName, CheckOptions, Clock, Declared, Metrics, Outcome, judge_outputs,
    output_metrics,
};
use crate::ledger::Snapshot;
use crate::ledger::record::{Finish, OutputRecord, Start};
use crate::supervise::{Ended, Stopped, Stream, StreamReport};

/// An output with more files than this is recorded as one entry.
const MOST_FILES_LISTED: usize = 10_000;

/// The outputs as they were before the job.
pub struct Prepared {
    /// For each of the job's outputs; standard output has no watch.
    outputs: Vec<(Option<Watch>, Reading)>,
    bytes_written: Option<u64>,
}

#[derive(Default)]
pub struct Examined {
    pub checks: Vec<Check>,
    /// To be written with the finish.
    pub snapshot: Option<Snapshot>,
}

impl Prepared {
    pub(super) fn new(run: &Run, start: &Start) -> Prepared {
        let zone = || run.job.zone.clone();
        let prepare = |(output, path): (&crate::job::OutputSpec, &std::path::PathBuf)| {
            let reading = run
                .job
                .options
                .checks
                .with(output.checks.as_ref())
                .reading(Clock { now: start.at, zone: &zone });
            ((!output.is_stdout()).then(|| Watch::start(path, run.recorder.root())), reading)
        };
        let outputs: Vec<_> = run.job.outputs.iter().zip(&run.paths).map(prepare).collect();
        Prepared { bytes_written: (!outputs.is_empty()).then(bytes_written).flatten(), outputs }
    }

    pub fn stdout_reading(&self) -> Option<Reading> {
        self.outputs.iter().find(|(watch, _)| watch.is_none()).map(|(_, reading)| reading.clone())
    }
}

/// By this process and the children that it has reaped. Only Linux tells.
fn bytes_written() -> Option<u64> {
    let counters = std::fs::read_to_string("/proc/self/io").ok()?;
    let written = counters.lines().find_map(|line| line.strip_prefix("wchar: "))?;
    written.parse().ok()
}

impl Run<'_> {
    /// Fills in the finish's outputs, metrics and lesson.
    pub(super) fn examine(
        &mut self,
        prepared: Prepared,
        ended: &mut Ended<Output>,
        environment: &Environment,
        finish: &mut Finish,
    ) -> Result<Examined, Stopped> {
        let (job, start) = (self.job, environment.start);
        let options = &job.options;
        let written =
            prepared.bytes_written.and_then(|before| bytes_written()?.checked_sub(before));
        let outputs = self.read_outputs(prepared.outputs, ended.read.take())?;
        let mut own_checks = stream_checks(
            &options.fail_on,
            &ended.streams,
            job.outputs.iter().any(|it| it.is_stdout()),
        );
        own_checks.extend(self.run_hooks(environment, &outputs, &mut finish.metrics)?);

        let mut baselines = options.baseline.clone();
        let measured = output_metrics(&outputs);
        if finish.metrics.contains_key("rows")
            && !measured.contains_key("rows")
            && !baselines.iter().any(|it| it == "rows")
        {
            baselines.push("rows".into());
        }
        finish.metrics.extend(measured);
        own_checks.extend(
            options.backlog.iter().filter(|name| !finish.metrics.contains_key(*name)).map(|name| {
                Check::new(
                    CheckName::Metric,
                    Outcome::Fail,
                    format!("--backlog watches {name}, and this run has no such metric"),
                )
            }),
        );
        options.checks.soften(&mut own_checks);

        let declared: Vec<Declared> = outputs
            .iter()
            .zip(&job.outputs)
            .map(|(output, spec)| (output, spec.checks.as_ref()))
            .collect();
        let has_lesson = !outputs.is_empty() || !baselines.is_empty();
        let recalled = has_lesson.then(|| self.recorder.recall()).flatten();
        let local = self.recorder.local();
        let kept_names =
            local.as_ref().filter(|_| has_lesson).map(|it| it.column_names()).unwrap_or_default();
        let setting = Setting {
            moment: Moment::of(start.slot.unwrap_or(start.at), &job.zone),
            has_slot: start.slot.is_some(),
            by_hand: start.trigger.is_by_hand(),
        };
        let zone = || job.zone.clone();
        let case = Case {
            outputs: &declared,
            options: &options.checks,
            baselines: &baselines,
            bytes_written: written,
            clock: Clock { now: start.at, zone: &zone },
        };
        let (mut checks, judged) = match &recalled {
            Some(recalled) => {
                let (checks, judged) = judge_with_history(
                    &case,
                    &mut finish.metrics,
                    (&recalled.snapshot.memory, setting),
                    kept_names.clone(),
                );
                (checks, Some(judged))
            }
            None => {
                let mut checks =
                    judge_outputs(&declared, &options.checks, &finish.metrics, case.clock);
                checks.extend(without_history(&case.merged(), &options.checks, &options.baseline));
                (checks, None)
            }
        };
        checks.extend(own_checks);

        // Names that are gone stay known for as long as a run may be compared with them.
        let mut names = column_names(&declared);
        if names.keys().any(|hash| !kept_names.contains_key(hash)) {
            let room = names.len().max(1000);
            names.extend(kept_names.into_iter().take(room));
            let _ = local.map(|local| local.keep_column_names(&names));
        }
        finish.lesson = judged.map(|judged| judged.lesson);
        finish.outputs = outputs.iter().flat_map(output_records).collect();
        if !finish.outputs.is_empty() {
            finish.directory =
                std::env::current_dir().ok().map(|it| it.to_string_lossy().into_owned());
        }
        Ok(Examined { checks, snapshot: recalled.filter(|it| it.is_due).map(|it| it.snapshot) })
    }

    fn read_outputs(
        &mut self,
        prepared: Vec<(Option<Watch>, Reading)>,
        mut stdout: Option<Output>,
    ) -> Result<Vec<Output>, Stopped> {
        if prepared.is_empty() {
            return Ok(Vec::new());
        }
        self.supervisor.attend(move || {
            let read = |(watch, reading): &(Option<Watch>, Reading)| match watch {
                Some(watch) => watch.read(reading),
                None => {
                    stdout.take().unwrap_or_else(|| Output::read_stream(std::io::empty(), reading))
                }
            };
            prepared.iter().map(read).collect()
        })
    }
}

/// What is to be judged, and by what.
pub struct Case<'a> {
    pub outputs: &'a [Declared<'a>],
    pub options: &'a CheckOptions,
    pub baselines: &'a [String],
    pub bytes_written: Option<u64>,
    pub clock: Clock<'a>,
}

impl Case<'_> {
    fn merged(&self) -> Vec<(&Output, CheckOptions)> {
        self.outputs.iter().map(|&(output, own)| (output, self.options.with(own))).collect()
    }
}

/// Every check of the outputs and metrics, to which it adds `added`. `names` are those of earlier columns.
pub fn judge_with_history(
    case: &Case,
    metrics: &mut Metrics,
    (memory, setting): (&Memory, Setting),
    mut names: BTreeMap<String, String>,
) -> (Vec<Check>, Judged) {
    names.extend(column_names(case.outputs));
    let evidence = Evidence {
        outputs: &case.merged(),
        options: case.options,
        metrics,
        baselines: case.baselines,
        bytes_written: case.bytes_written,
        column_names: &names,
    };
    let mut judged = judge_learned(&evidence, setting, memory);
    metrics.extend(judged.added.map(|added| ("added".to_owned(), added)));
    let mut checks = judge_outputs(case.outputs, case.options, metrics, case.clock);
    let is_excused = |check: &&mut Check| {
        check.name == CheckName::Nonempty
            && check.output.as_ref().is_some_and(|it| judged.may_be_empty.contains(it))
    };
    for check in checks.iter_mut().filter(is_excused) {
        (check.result, check.detail) =
            (Outcome::Pass, "empty, as accepted for this weekday and hour".into());
        check.private_detail = None;
    }
    checks.append(&mut judged.checks);
    (checks, judged)
}

fn column_names(outputs: &[Declared]) -> BTreeMap<String, String> {
    let mut files: Vec<_> =
        outputs.iter().flat_map(|(output, _)| &output.files).map(Observation::columns).collect();
    files.dedup_by(|a, b| a.iter().map(|it| &it.name).eq(b.iter().map(|it| &it.name)));
    files
        .into_iter()
        .take(100)
        .flatten()
        .map(|column| (column_hash(&column.name), column.name.clone()))
        .collect()
}

fn stream_checks(
    needles: &[String],
    streams: &[StreamReport],
    is_stdout_output: bool,
) -> Vec<Check> {
    let fail_on = |(index, needle): (usize, &String)| match streams
        .iter()
        .any(|report| report.found.contains(&index))
    {
        true => Check::new(
            CheckName::FailOn,
            Outcome::Fail,
            format!("the job printed the text of --fail-on number {}", index + 1),
        )
        .privately(format!("the job printed {needle:?}")),
        false => Check::new(CheckName::FailOn, Outcome::Pass, "not printed"),
    };
    // The bare command would have met this error itself. A reader such as `head` may leave early.
    let lost = streams
        .iter()
        .filter(|report| report.stream == Stream::Stdout)
        .find_map(|report| report.write_error.as_ref());
    let lost = lost.filter(|error| is_stdout_output || error.kind() != ErrorKind::BrokenPipe).map(
        |error| {
            Check::new(
                CheckName::Whole,
                Outcome::Fail,
                format!("standard output couldn't all be written: {error}"),
            )
        },
    );
    needles.iter().enumerate().map(fail_on).chain(lost).collect()
}

fn output_records(output: &Output) -> Vec<OutputRecord> {
    let files = output.files.iter().filter(|file| !file.sha256.is_empty());
    if output.files.len() <= MOST_FILES_LISTED {
        let record = |file: &Observation| OutputRecord {
            path: file.name(),
            bytes: file.bytes,
            sha256: file.sha256.clone(),
            format: file.format.clone(),
            rows: file.rows,
            files: None,
        };
        return files.map(record).collect();
    }
    let listing = files.clone().fold(Sha256::new(), |listing, file| {
        listing
            .chain_update(&file.sha256)
            .chain_update("  ")
            .chain_update(file.path.as_os_str().as_encoded_bytes())
            .chain_update("\n")
    });
    vec![OutputRecord {
        path: output.name(),
        bytes: files.clone().map(|file| file.bytes).sum(),
        sha256: hex::encode(listing.finalize()),
        format: "listing".into(),
        rows: output_metrics([output]).get("rows").map(|rows| *rows as u64),
        files: Some(files.count() as u64),
    }]
}
