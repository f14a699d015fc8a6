//! The jobs that `status`, `audit` and their kin speak of: from the ledger, the config file and
//! the schedulers' entries.

mod auditing;
mod standing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clap::CommandFactory;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Cli, Global};
use crate::audit::Timeline;
use crate::job::{Config, Job, JobName};
use crate::ledger::note::{Note, Noted};
use crate::ledger::record::Plan;
use crate::ledger::{History, Ledger};
use crate::scheduler::{Watched, watched_entries};
pub use auditing::Bounds;

pub struct Survey {
    pub ledger: Ledger,
    pub config: Config,
    pub now: Timestamp,
    /// The entries that write to this ledger.
    entries: BTreeMap<JobName, Vec<Watched>>,
    /// And those that write to another.
    pub elsewhere: Vec<Watched>,
    /// This machine's, if the ledger has it: the store's place among the ledger's, and its origin.
    local: Option<(usize, String)>,
}

/// One job, and what is known about it besides its runs.
pub struct Subject {
    pub history: History,
    pub timeline: Timeline,
    /// The config file or a scheduler's entry has it.
    pub is_declared: bool,
    /// Slots are expected from then on, whether or not it has run.
    pub expected_since: Option<Timestamp>,
    /// When it was retired, unless a scheduler has run it since.
    pub retired: Option<Timestamp>,
    pub now: Timestamp,
}

impl Survey {
    pub fn take(ledger: Ledger, global: &Global, now: Timestamp) -> Result<Survey> {
        let mut origins = ledger
            .stores()
            .iter()
            .enumerate()
            .filter_map(|(place, it)| Some((place, it.identity().ok()?.origin)));
        let local = origins.next();
        // This machine's config and entries say nothing about another's jobs.
        let is_here = ledger.includes(local.as_ref().map_or("", |(_, origin)| origin));
        let config =
            if is_here { Config::load(global.config.as_deref())? } else { Config::default() };
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let roots: Vec<_> = ledger.stores().iter().map(|store| real(store.root())).collect();
        let (mut entries, mut elsewhere) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for entry in is_here.then(|| watched_entries(Cli::command())).into_iter().flatten() {
            match roots.contains(&real(&entry.dir)) {
                true => entries.entry(entry.job.clone()).or_default().push(entry),
                false => elsewhere.push(entry),
            }
        }
        Ok(Survey { ledger, config, now, entries, elsewhere, local })
    }

    /// The job that a person named, else every job. None at all is an error, never health.
    pub fn names(&self, wanted: Option<&JobName>) -> Result<Vec<JobName>> {
        let is_declared =
            |name: &JobName| self.config.jobs.contains_key(name) || self.entries.contains_key(name);
        if let Some(name) = wanted {
            if !is_declared(name) {
                self.ledger.known_job(name)?;
            }
            return Ok(vec![name.clone()]);
        }
        let mut names: BTreeSet<_> = self.ledger.job_names()?;
        if self.ledger.is_narrowed() {
            names = self.ledger.jobs()?.into_iter().map(|history| history.job).collect();
        }
        names.extend(self.config.jobs.keys().chain(self.entries.keys()).cloned());
        let elsewhere: String =
            self.unread(None).iter().map(|line| format!("\n  {line}")).collect();
        ensure!(
            !names.is_empty(),
            "no job is recorded in {}, or declared; is that the right --dir?{elsewhere}",
            self.ledger.place()
        );
        Ok(names.into_iter().collect())
    }

    /// A line for each wrapped entry whose ledger wasn't read.
    pub fn unread(&self, job: Option<&JobName>) -> Vec<String> {
        let line = |entry: &Watched| {
            let user = entry.user.as_ref().map(|user| format!(" as {user}")).unwrap_or_default();
            let dir = shell_words::quote(&entry.dir.to_string_lossy()).into_owned();
            format!(
                "not read: {} runs {}{user}, and records it elsewhere; add --dir {dir}",
                entry.source, entry.job
            )
        };
        self.elsewhere
            .iter()
            .filter(|entry| job.is_none_or(|job| *job == entry.job))
            .map(line)
            .collect()
    }

    pub fn subject(&self, name: &JobName) -> Result<Subject> {
        let declared = match self.config.jobs.get(name) {
            Some(Err(mistake)) => return Err(anyhow!("{mistake:#}")),
            declared => declared.and_then(|job| job.as_ref().ok()),
        };
        let (history, now) = (self.ledger.job(name)?, self.now);
        let mut timeline = Timeline::of(history.notes()?, |origin| history.includes(origin));
        let retired = match timeline.retired.last() {
            Some(&retired) => {
                let since = history
                    .latest(crate::ledger::Depth::Summary, now, |start, _| start.at < retired)?;
                since
                    .iter()
                    .all(|run| run.start.at < retired || run.start.trigger.is_by_hand())
                    .then_some(retired)
            }
            None => None,
        };
        let entries = self.entries.get(name).map_or(&[][..], Vec::as_slice);
        let origin = self.local.as_ref().map_or("", |(_, origin)| origin);
        let plan = configured_plan(declared, entries);
        // An entry that simply vanishes is still expected.
        let has_vanished =
            plan.schedules.is_empty() && timeline.is_configured_with_schedule(origin);
        if retired.is_none()
            && plan != Plan::default()
            && !has_vanished
            && timeline.lacks_configured(origin, &plan)
        {
            let file = declared.and_then(|job| job.declaration.as_ref()).map(|it| &it.file);
            let edited = file
                .and_then(|file| Timestamp::try_from(file.metadata().ok()?.modified().ok()?).ok());
            let note = Note::Configured {
                plan,
                changed: entries.iter().map(|it| it.modified).chain([edited]).max().flatten(),
            };
            if let Some((store, _)) = self.local.as_ref().filter(|_| !history.is_empty()) {
                // Whoever may only read the ledger still gets the right answer for today.
                let _ = self.ledger.stores()[*store]
                    .writer(name)
                    .and_then(|writer| writer.note(now, note.clone()));
            }
            timeline.add(origin, Noted { at: now, note });
        }
        let since = declared
            .and_then(|job| Some(job.declaration.as_ref()?.since?.start(&job.zone, now)))
            .transpose()?;
        let expected_since = since.into_iter().chain(timeline.installed).min();
        Ok(Subject {
            history,
            timeline,
            is_declared: declared.is_some() || !entries.is_empty(),
            expected_since,
            retired,
            now,
        })
    }
}

impl Subject {
    /// The zone in which to read a person's times: the one given, else that of the job's schedule.
    pub fn zone(&self, given: Option<&str>) -> Result<TimeZone> {
        let latest =
            self.timeline.stints.iter().rev().flat_map(|stint| &stint.plan.schedules).next();
        match (given, latest) {
            (None, Some(planned)) => Ok(planned.schedule()?.zone().clone()),
            _ => crate::when::zone(given),
        }
    }
}

/// What the config file and the entries add up to.
fn configured_plan(declared: Option<&Job>, entries: &[Watched]) -> Plan {
    let mut plan = Plan {
        schedules: entries.iter().flat_map(|it| it.schedules.clone()).collect(),
        ..Plan::default()
    };
    let dialect = plan.schedules.first().and_then(|planned| planned.dialect);
    let jobs =
        declared.into_iter().chain(entries.iter().filter_map(|entry| entry.prefixed.as_deref()));
    for own in jobs.filter_map(|job| job.plan(dialect)) {
        plan.schedules.extend(own.schedules);
        plan.tolerance_s = plan.tolerance_s.or(own.tolerance_s);
        plan.max_gap_s = plan.max_gap_s.or(own.max_gap_s);
        plan.backlog = plan.backlog.or(own.backlog);
    }
    plan.schedules.sort();
    plan.schedules.dedup();
    plan
}
