//! One attempt: a start record, the job, its checks and a finish record.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;

use anyhow::{Context, Result};

use super::examine::{Examined, Prepared};
use super::reported::MetricsFile;
use super::{Environment, Run};
use crate::exit::Exit;
use crate::inspect::Output;
use crate::judge::Check;
use crate::ledger::Snapshot;
use crate::ledger::record::{CheckRecord, Finish, Start, Verdict};
use crate::report::message::Conclusion;
use crate::supervise::{Ended, Ending, Handling, Stopped, Stream, StreamReport, Streams, Tap};
use crate::when;

impl Run<'_> {
    pub(super) fn attempt(&mut self, start: &Start) -> Result<Conclusion> {
        self.recorder.start(start);
        let metrics_file = MetricsFile::create(&self.recorder.scratch_folder());
        let environment = Environment {
            job: self.job,
            start,
            date: self.date,
            metrics_file: metrics_file.path(),
        };
        let prepared = Prepared::new(self, start);
        let streams = self.streams(&prepared);
        let ended = self.supervisor.run(
            &self.words,
            &|command| environment.apply(command),
            self.job.limit(),
            streams,
        );
        let mut ended =
            ended.with_context(|| format!("{}: can't set up the job's streams", self.job.name))?;

        let (mut finish, mut exit) = self.how_it_ended(start, &ended);
        let mut examined = Examined::default();
        let (reported, warnings) = metrics_file.read();
        finish.note = reported.note;
        finish.metrics = reported.metrics;
        finish.metrics.insert("duration".into(), finish.duration_s.unwrap_or(0.0));
        if finish.verdict == Verdict::Ok {
            match self.examine(prepared, &mut ended, &environment, &mut finish) {
                Ok(found) => examined = found,
                Err(Stopped(signal)) => {
                    finish
                        .remarks
                        .push("runwatch was stopped before it had checked the result".into());
                    (finish.verdict, finish.signal, exit) =
                        (Verdict::Killed, Some(signal), Exit::Signal(signal));
                }
            }
            examined.checks.extend(warnings);
        }
        if examined.checks.iter().any(Check::failed) {
            (finish.verdict, exit) = (Verdict::Wrong, Exit::Wrong);
        }
        if self.job.options.log {
            self.recorder.keep_log(start, &ended.streams);
        }
        // What has gone down a pipe can't be taken back, and a second go would be appended to it.
        let has_streamed = self.job.outputs.iter().any(|it| it.is_stdout())
            && ended.streams.first().is_some_and(|it| it.bytes > 0);
        let is_final = ended.stop_request.is_some()
            || has_streamed
            || matches!(ended.ending, Ending::NotLaunched(_));
        let was_stopped = finish.verdict == Verdict::Killed
            && !matches!(ended.ending, Ending::Exited(status) if status.signal().is_some());
        let may_retry = finish.verdict.is_failure() && !is_final && !was_stopped;
        let conclusion =
            self.conclude(start, (finish, exit), examined.checks, examined.snapshot.as_ref());
        Ok(Conclusion { may_retry, streams: ended.streams, ..conclusion })
    }

    /// Records that the lock was held.
    pub(super) fn skip(&mut self) -> Conclusion {
        let start = self.start.clone();
        self.recorder.start(&start);
        self.conclude(
            &start,
            (Finish::new(start.run, start.at, Verdict::Skipped), Exit::Skipped),
            Vec::new(),
            None,
        )
    }

    fn conclude(
        &mut self,
        start: &Start,
        (mut finish, exit): (Finish, Exit),
        checks: Vec<Check>,
        snapshot: Option<&Snapshot>,
    ) -> Conclusion {
        finish.at = when::now();
        finish.checks = checks.iter().map(CheckRecord::from).collect();
        let head = self.recorder.finish(start, &finish, &checks, snapshot);
        Conclusion {
            job: self.job.name.clone(),
            dir_option: self.recorder.dir_option(),
            timeout: self.job.limit().map(|limit| limit.timeout),
            finish,
            exit,
            checks,
            head,
            streams: Vec::new(),
            may_retry: false,
        }
    }

    fn streams(&self, prepared: &Prepared) -> Streams<Output> {
        let options = &self.job.options;
        let handling = match (options.quiet, options.log || options.ping_output) {
            (true, _) => Handling::Hold,
            (false, true) => Handling::PassAndKeep,
            (false, false) => Handling::Pass,
        };
        let reading = prepared.stdout_reading();
        Streams {
            // As an output, standard output is the job's product, not its chatter.
            stdout: if reading.is_some() { Handling::Pass } else { handling },
            stderr: handling,
            apart: false,
            needles: options.fail_on.iter().map(|text| text.clone().into_bytes()).collect(),
            folder: self.recorder.scratch_folder(),
            reader: reading.map(|reading| {
                Box::new(move |tap: &mut Tap| Output::read_stream(tap, &reading)) as Box<_>
            }),
        }
    }

    /// The verdict before any check.
    fn how_it_ended(&self, start: &Start, ended: &Ended<Output>) -> (Finish, Exit) {
        let mut finish = Finish::new(start.run, start.at, Verdict::Ok);
        finish.duration_s = Some(ended.duration.as_micros() as f64 / 1e6);
        finish.usage = Some(ended.usage);
        finish.remarks = ended.streams.iter().filter_map(remark).collect();
        if let Ending::Exited(status) | Ending::TimedOut(Some(status)) = ended.ending {
            (finish.exit_code, finish.signal) = (status.code(), status.signal());
        }
        let (verdict, exit) = match (&ended.ending, finish.exit_code.map(|code| code as u8)) {
            (Ending::TimedOut(_), _) => (Verdict::Timeout, Exit::TimedOut),
            (Ending::NotLaunched(error), _) => {
                let exit = if error.not_found { Exit::NotFound } else { Exit::NotExecutable };
                finish.remarks.insert(0, error.reason.clone());
                finish.exit_code = Some(exit.code().into());
                (Verdict::Failed, exit)
            }
            (&Ending::Stopped(Stopped(signal)), _) => {
                finish.signal = Some(signal);
                (Verdict::Killed, Exit::Signal(signal))
            }
            (Ending::Exited(_), Some(code))
                if code == 0 || self.job.options.ok_exit.contains(&code) =>
            {
                (Verdict::Ok, Exit::Job(0))
            }
            (Ending::Exited(_), Some(code)) => (Verdict::Failed, Exit::Job(code)),
            (Ending::Exited(_), None) => {
                (Verdict::Killed, Exit::Signal(finish.signal.unwrap_or(0)))
            }
        };
        (Finish { verdict, ..finish }, exit)
    }
}

fn remark(report: &StreamReport) -> Option<String> {
    let stream = report.stream.name();
    match &report.write_error {
        Some(error) if error.kind() == ErrorKind::BrokenPipe && report.stream == Stream::Stdout => {
            Some(format!("the reader of {stream} went away"))
        }
        Some(error) => Some(format!("{stream} couldn't be written: {error}")),
        None => report
            .left_open
            .then(|| format!("a process that outlived the job still had {stream} open")),
    }
}
