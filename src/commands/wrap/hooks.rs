//! The user's own commands after the job: `--metric` and `--check`.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use super::{Environment, Run, reported};
use crate::inspect::Output;
use crate::judge::{Check, CheckName, Metrics, Outcome};
use crate::report::message::describe_ending;
use crate::supervise::{self, Ending, Handling, Stopped, Streams};

const SHOWN_BYTES: u64 = 400;

/// What a command printed last, and how it failed if it did.
struct Answer {
    stdout: String,
    stderr: String,
    failure: Option<String>,
}

impl Answer {
    fn last_words(&self) -> String {
        let text = [&self.stderr, &self.stdout].map(|text| text.trim()).join("\n");
        text.trim().lines().map(|line| format!("\n    {line}")).collect()
    }
}

impl Run<'_> {
    pub(super) fn run_hooks(
        &mut self,
        environment: &Environment,
        outputs: &[Output],
        metrics: &mut Metrics,
    ) -> Result<Vec<Check>, Stopped> {
        let options = &self.job.options;
        let first_file =
            outputs.iter().flat_map(|output| &output.files).next().map(|file| &file.path);
        let prepare = |command: &mut Command| {
            environment.apply(command);
            command.envs(first_file.map(|path| ("RUNWATCH_OUTPUT", path))).stdin(Stdio::null());
        };
        let mut checks = Vec::new();
        for metric in &options.metric {
            let answer = self.ask(metric.command.as_ref(), &prepare)?;
            let number = reported::number(&answer.stdout).filter(|_| answer.failure.is_none());
            metrics.extend(number.map(|number| (metric.name.clone(), number)));
            if number.is_none() {
                let failure =
                    answer.failure.as_deref().unwrap_or("printed something other than one number");
                let detail = format!("the command of --metric {} {failure}", metric.name);
                checks.push(
                    Check::new(CheckName::Metric, Outcome::Fail, &detail)
                        .privately(detail + &answer.last_words()),
                );
            }
        }
        let is_wanted = !options.checks.skip.contains(&CheckName::Check);
        for (index, script) in options.check.iter().enumerate().filter(|_| is_wanted) {
            let answer = self.ask(script, &prepare)?;
            let (result, ending, words) = match &answer.failure {
                Some(failure) => (Outcome::Fail, failure.as_str(), answer.last_words()),
                None => (Outcome::Pass, "exited 0", String::new()),
            };
            let check = Check::new(
                CheckName::Check,
                result,
                format!("--check number {} {ending}", index + 1),
            );
            checks
                .push(check.privately(format!("the check `{}` {ending}{words}", script.display())));
        }
        Ok(checks)
    }

    /// Each command has the job's timeout afresh.
    fn ask(&mut self, script: &OsStr, prepare: &dyn Fn(&mut Command)) -> Result<Answer, Stopped> {
        let streams = Streams::<()> {
            stdout: Handling::Hold,
            stderr: Handling::Hold,
            apart: true,
            needles: Vec::new(),
            folder: self.recorder.scratch_folder(),
            reader: None,
        };
        let limit = self.job.limit();
        let ended = match self.supervisor.run(&supervise::shell(script), prepare, limit, streams) {
            Ok(ended) => ended,
            Err(error) => {
                let failure = Some(format!("could not be started: {error}"));
                return Ok(Answer { stdout: String::new(), stderr: String::new(), failure });
            }
        };
        if let Some(stopped) = ended.stop_request {
            return Err(stopped);
        }
        let tail = |index: usize| {
            ended.streams[index].kept.as_ref().map(|it| it.tail(SHOWN_BYTES)).unwrap_or_default()
        };
        let is_success = matches!(ended.ending, Ending::Exited(status) if status.success());
        let failure =
            (!is_success).then(|| describe_ending(&ended.ending, limit.map(|it| it.timeout)));
        Ok(Answer { stdout: tail(0), stderr: tail(1), failure })
    }
}
