//! A run from end to end: lock, attempts, and what is said about it.

mod alerts;
mod attempt;
mod examine;
mod hooks;
mod recorder;
mod reported;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use super::Global;
use crate::audit::{DEFAULT_TOLERANCE, slot_of_run};
use crate::calendar::Dialect;
use crate::exit::Exit;
use crate::job::{Job, Trigger, dates};
use crate::ledger::record::{Retry, Start, Verdict};
use crate::ledger::{RunId, Store};
use crate::report::message::Conclusion;
use crate::report::ping::PingUrl;
use crate::report::terminal::say;
use crate::scheduler;
use crate::supervise::{Stopped, Supervisor};
use crate::when;
use recorder::Recorder;

const FIRST_RETRY_WAIT: Duration = Duration::from_secs(1);
const LONGEST_RETRY_WAIT: Duration = Duration::from_mins(10);

/// What stays the same over a run's attempts.
struct Run<'a> {
    job: &'a Job,
    /// The first attempt's; later ones differ only in their id and time.
    start: Start,
    date: Date,
    words: Vec<OsString>,
    /// The job's outputs, with `{date}` filled in.
    paths: Vec<PathBuf>,
    supervisor: &'a mut Supervisor,
    recorder: Recorder,
}

/// `arguments` are runwatch's own, kept for `rerun`. An error means that nothing was run.
pub fn run(job: &Job, global: &Global, arguments: Vec<OsString>) -> Result<Exit> {
    anyhow::ensure!(
        global.dir.len() <= 1,
        "a run writes to the ledger, so it takes only one --dir"
    );
    run_with(&mut Supervisor::install()?, job, Store::locate(&global.dir), arguments)
}

/// A store that can't be found doesn't stop the job.
pub fn run_with(
    supervisor: &mut Supervisor,
    job: &Job,
    store: Result<Store>,
    arguments: Vec<OsString>,
) -> Result<Exit> {
    let mut run = Run::prepare(supervisor, job, store, arguments)?;
    let lock = job.options.lock.then(|| run.recorder.try_lock()).transpose()?;
    let pinger = run.begin_pings(!matches!(lock, Some(None)));
    let conclusion = match lock {
        Some(None) => run.skip(),
        _ => run.attempts()?,
    };
    drop(lock);
    run.tell(&conclusion);
    run.alert(pinger, &conclusion);
    Ok(conclusion.exit)
}

impl<'a> Run<'a> {
    fn prepare(
        supervisor: &'a mut Supervisor,
        job: &'a Job,
        store: Result<Store>,
        arguments: Vec<OsString>,
    ) -> Result<Run<'a>> {
        let recorder = Recorder::new(store, &job.name, arguments);
        if let Some(cwd) = job.declaration.as_ref().and_then(|it| it.cwd.as_ref()) {
            std::env::set_current_dir(cwd)
                .with_context(|| format!("{}: cwd {}", job.name, cwd.display()))?;
        }
        let start = first_start(job, when::now())?;
        let date = job.zone.to_datetime(start.slot.unwrap_or(start.at)).date();
        let paths = job
            .outputs
            .iter()
            .map(|output| dates::expand(output.path.as_os_str(), date).map(PathBuf::from));
        let paths = paths.collect::<Result<_>>()?;
        Ok(Run { job, start, date, words: job.words(date)?, paths, supervisor, recorder })
    }

    fn attempts(&mut self) -> Result<Conclusion> {
        let options = &self.job.options;
        let tries = options.retry.unwrap_or(0).saturating_add(1);
        let mut wait = options.retry_wait.unwrap_or(FIRST_RETRY_WAIT);
        let mut start = self.start.clone();
        for attempt in 1..tries {
            let mut conclusion = self.attempt(&start)?;
            if !conclusion.may_retry {
                return Ok(conclusion);
            }
            if !options.quiet {
                say(conclusion.retry_notice(attempt, tries, wait));
            }
            if let Err(Stopped(signal)) = self.supervisor.pause(wait) {
                conclusion.exit = Exit::Signal(signal);
                return Ok(conclusion);
            }
            wait = (wait * 2).min(LONGEST_RETRY_WAIT.max(wait));
            let at = when::now();
            let retry = Some(Retry { of: self.start.run, attempt: attempt + 1 });
            start = Start { run: RunId::new(at), at, retry, ..start };
        }
        self.attempt(&start)
    }

    fn tell(&self, conclusion: &Conclusion) {
        conclusion.replay_held_output();
        let message = conclusion.message();
        // A job that fails has usually said why. But cron mails nothing about a silent failure.
        let is_scheduled = Dialect::of(&self.start.trigger).is_some();
        let is_own_failure = matches!(conclusion.exit, Exit::Job(1..) | Exit::Signal(_));
        let options = &self.job.options;
        let has_news = match conclusion.finish.verdict {
            Verdict::Ok => conclusion.has_warnings(),
            _ => !is_own_failure || is_scheduled || options.quiet || options.retry.is_some(),
        };
        if has_news {
            say(&message);
        }
        if conclusion.finish.verdict.is_failure() {
            scheduler::annotate_failure(&format!("runwatch: {}", self.job.name), &message);
        }
    }
}

/// What the job and the commands after it are given.
struct Environment<'a> {
    job: &'a Job,
    start: &'a Start,
    date: Date,
    metrics_file: Option<&'a std::path::Path>,
}

impl Environment<'_> {
    fn apply(&self, command: &mut Command) {
        if let Some(declaration) = &self.job.declaration {
            command.envs(declaration.cwd.iter().map(|cwd| ("PWD", cwd)));
            command.envs(declaration.env.iter().cloned());
        }
        command
            // A runwatch inside the job must not answer for this one.
            .env_remove(PingUrl::VARIABLE)
            .env("RUNWATCH_JOB", self.job.name.as_str())
            .env("RUNWATCH_RUN", self.start.run.to_string())
            .env("RUNWATCH_DATE", self.date.to_string())
            .env("RUNWATCH_METRICS", self.metrics_file.unwrap_or("/dev/null".as_ref()));
        match self.start.slot {
            Some(slot) => command.env("RUNWATCH_SLOT", slot.to_string()),
            None => command.env_remove("RUNWATCH_SLOT"),
        };
    }
}

fn first_start(job: &Job, now: Timestamp) -> Result<Start> {
    let (options, detected) = (&job.options, scheduler::detect(now));
    let trigger: Trigger = options.occasion.trigger.clone().unwrap_or(detected.trigger);
    let dialect = Dialect::of(&trigger);
    let stated =
        options.occasion.slot.map(|slot| slot.start(&job.zone, now)).transpose()?.or(detected.slot);
    let tolerance = options.tolerance.map_or(Ok(DEFAULT_TOLERANCE), SignedDuration::try_from)?;
    let schedules = job.schedules(dialect)?;
    Ok(Start {
        slot: stated.or_else(|| slot_of_run(&schedules, (now, &trigger), tolerance)),
        slot_stated: stated.is_some(),
        github: detected.github,
        timeout_s: job.limit().map(|limit| limit.timeout.as_secs_f64()),
        program: Some(job.program()),
        plan: job.plan(dialect),
        ..Start::new(RunId::new(now), now, trigger)
    })
}
