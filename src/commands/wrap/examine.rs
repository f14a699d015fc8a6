//! After a job has exited well: reading what it left, and judging that.

use std::io::ErrorKind;

use sha2::{Digest, Sha256};

use super::{Environment, Run};
use crate::inspect::{Observation, Output, Reading, Watch};
use crate::job::Trigger;
use crate::judge::learned::{
    Evidence, Moment, Setting, column_names, judge_learned, without_history,
};
use crate::judge::{Check, CheckName, Clock, Declared, Outcome, judge_outputs, output_metrics};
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

        let measured = output_metrics(&outputs);
        let mut baselines = options.baseline.clone();
        let has_reported_rows =
            finish.metrics.contains_key("rows") && !measured.contains_key("rows");
        if has_reported_rows && !baselines.iter().any(|name| name == "rows") {
            baselines.push("rows".into());
        }
        finish.metrics.extend(measured);
        if let Some(name) =
            options.backlog.as_ref().filter(|name| !finish.metrics.contains_key(*name))
        {
            let detail = format!("--backlog watches {name}, and this run has no such metric");
            own_checks.push(Check::new(CheckName::Metric, Outcome::Fail, detail));
        }
        options.checks.soften(&mut own_checks);

        let declared: Vec<Declared> = outputs
            .iter()
            .zip(&job.outputs)
            .map(|(output, spec)| (output, spec.checks.as_ref()))
            .collect();
        let merged: Vec<_> =
            declared.iter().map(|&(output, own)| (output, options.checks.with(own))).collect();
        let recalled = (!outputs.is_empty() || !baselines.is_empty())
            .then(|| self.recorder.recall())
            .flatten();
        let judged = recalled.as_ref().map(|recalled| {
            let evidence = Evidence {
                outputs: &merged,
                options: &options.checks,
                metrics: &finish.metrics,
                baselines: &baselines,
                bytes_written: written,
                column_names: &self.recorder.with_earlier_names(column_names(&outputs)),
            };
            let moment = Moment::of(start.slot.unwrap_or(start.at), &job.zone);
            let setting = Setting {
                moment,
                has_slot: start.slot.is_some(),
                // Over ssh or from a deploy script, a person leaves no sign.
                by_hand: start.trigger.is_by_hand()
                    || start.trigger == Trigger::Unknown && start.slot.is_none(),
            };
            judge_learned(&evidence, setting, &recalled.snapshot.memory)
        });
        finish.metrics.extend(
            judged.as_ref().and_then(|it| it.added).map(|added| ("added".to_owned(), added)),
        );

        let clock = Clock { now: start.at, zone: &|| job.zone.clone() };
        let mut checks = judge_outputs(&declared, &options.checks, &finish.metrics, clock);
        match judged {
            Some(judged) => finish.lesson = Some(judged.merge_into(&mut checks)),
            None => checks.extend(without_history(&merged, &options.checks, &options.baseline)),
        }
        checks.extend(own_checks);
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
