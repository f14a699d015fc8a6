//! Telling the outside world how a run went. Nothing here changes its status.

use std::process::Command;

use anyhow::Result;

use super::{Environment, Run};
use crate::commands::notify::{News, notify};
use crate::job::Trigger;
use crate::ledger::Depth;
use crate::ledger::record::{Start, Verdict};
use crate::report::message::Conclusion;
use crate::report::ping::{FinalPing, LARGEST_BODY, PingUrl, Pinger};
use crate::report::terminal::say;
use crate::units::counted;
use crate::when;

/// A longer run of failures is counted as this long, so that an outage doesn't slow the job.
const LONGEST_STREAK: usize = 1000;

impl Run<'_> {
    /// A rerun of an old slot says nothing about the present, and a person is watching it.
    fn has_alerts(&self) -> bool {
        self.start.trigger != Trigger::Rerun
    }

    /// A skipped run doesn't start, or the monitor would wait for its end.
    pub(super) fn begin_pings(&self, will_start: bool) -> Option<Pinger> {
        let declared = self
            .job
            .declaration
            .iter()
            .flat_map(|it| &it.env)
            .rfind(|(name, _)| name == PingUrl::VARIABLE);
        let given =
            self.job.options.alerts.ping.clone().or(declared.map(|(_, url)| url.clone().into()));
        let url = PingUrl::chosen(given.as_ref()).filter(|_| self.has_alerts())?;
        Some(Pinger::begin(url, will_start.then_some(self.start.run)))
    }

    pub(super) fn alert(&mut self, pinger: Option<Pinger>, conclusion: &Conclusion) {
        let (verdict, code) = (conclusion.finish.verdict, conclusion.exit.code());
        if let Some(pinger) = pinger {
            let kept = conclusion
                .streams
                .iter()
                .filter(|_| self.job.options.ping_output)
                .filter_map(|it| it.kept.as_ref());
            let mut ping = Some(FinalPing {
                exit_code: (verdict != Verdict::Skipped).then_some(code),
                message: format!("{verdict} (exit status {code})\n{}", conclusion.public_message()),
                checkpoint: conclusion
                    .head
                    .as_ref()
                    .map_or("this run is not in the ledger".into(), ToString::to_string),
                output: kept.map(|kept| kept.tail(LARGEST_BODY as u64)).collect(),
            });
            if let Ok(Some(Err(error))) =
                self.supervisor.attend(move || ping.take().map(|ping| pinger.end(ping)))
            {
                say(format_args!("{}: {error:#}", self.job.name));
            }
        }
        if self.job.options.alerts.notify.is_none()
            || verdict == Verdict::Skipped
            || !self.has_alerts()
        {
            return;
        }
        let failures_before = conclusion.head.as_ref().and_then(|_| self.failures_before().ok());
        let message = match failures_before.filter(|_| verdict == Verdict::Ok) {
            Some(failures) => format!(
                "{}: recovered, and is ok after {}",
                self.job.name,
                counted(failures.into(), "failure")
            ),
            None => conclusion.message(),
        };
        let start = Start { run: conclusion.finish.run, ..self.start.clone() };
        let environment =
            Environment { job: self.job, start: &start, date: self.date, metrics_file: None };
        let prepare = |command: &mut Command| {
            environment.apply(command);
            command
                .env("RUNWATCH_VERDICT", verdict.to_string())
                .env("RUNWATCH_EXIT", code.to_string());
        };
        let news = News {
            has_failed: verdict.is_failure(),
            failures_before,
            message: &message,
            prepare: &prepare,
        };
        notify(self.supervisor, &self.job.options.alerts, news);
    }

    /// From the ledger, which outlives a runner's `local/`. A run's attempts count once.
    fn failures_before(&self) -> Result<u32> {
        let (history, origin) = (self.recorder.history()?, self.recorder.origin()?);
        let first_attempt = |start: &Start| start.retry.map_or(start.run, |retry| retry.of);
        for count in [8, LONGEST_STREAK] {
            let mut runs = history.last(count, Depth::Summary, when::now())?;
            let has_more = runs.len() >= count;
            runs.retain(|run| {
                let is_earlier =
                    first_attempt(&run.start) != self.start.run && run.chain.origin == origin;
                let is_verdict = run.verdict == Verdict::Ok || run.verdict.is_failure();
                is_earlier
                    && is_verdict
                    && !run.start.imported
                    && run.start.trigger != Trigger::Rerun
            });
            runs.reverse();
            runs.dedup_by_key(|run| first_attempt(&run.start));
            let failures = runs.iter().take_while(|run| run.verdict.is_failure()).count();
            if failures < runs.len() || !has_more || count == LONGEST_STREAK {
                return Ok(failures as u32);
            }
        }
        Ok(0)
    }
}
