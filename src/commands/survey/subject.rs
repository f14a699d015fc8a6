//! One job, and what is expected of it. This is where a changed schedule is first seen.

use std::ops::Range;

use anyhow::{Result, anyhow};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::Survey;
use super::suggest::Suggest;
use crate::audit::{Change, DEFAULT_TOLERANCE, Health, State, Stint, Timeline};
use crate::calendar::Schedule;
use crate::job::{Job, JobName};
use crate::ledger::note::{Note, Noted};
use crate::ledger::record::{Plan, Planned};
use crate::ledger::{Depth, History};
use crate::scheduler::Watched;
use crate::when;

/// How far back the runs are read to date a change of schedule.
const CHANGE_SPAN: SignedDuration = SignedDuration::from_hours(62 * 24);

pub struct Subject {
    pub history: History,
    pub timeline: Timeline,
    /// The config file or a scheduler's entry has it.
    pub is_declared: bool,
    /// This machine may know a command that `rerun` could run.
    pub has_command: bool,
    /// Slots are expected from then on, whether or not it has run.
    pub expected_since: Option<Timestamp>,
    /// From each `retire` to the next scheduled run or `install`, else to the end of time.
    pub retirements: Vec<Range<Timestamp>>,
    /// Schedules that are still expected, though no entry has them any more.
    pub vanished: Vec<Planned>,
    pub suggest: Suggest,
    pub now: Timestamp,
}

impl Survey {
    pub fn subject(&self, name: &JobName) -> Result<Subject> {
        let declared = match self.config.jobs.get(name) {
            Some(Err(mistake)) => return Err(anyhow!("{mistake:#}")),
            declared => declared.and_then(|job| job.as_ref().ok()),
        };
        let history = self.ledger.job(name)?;
        let timeline = Timeline::narrowed(history.notes()?, |origin| history.includes(origin));
        let since = declared
            .and_then(|job| Some(job.declaration.as_ref()?.since?.start(&job.zone, self.now)))
            .transpose()?;
        let mut subject = Subject {
            is_declared: declared.is_some() || !self.entries(name).is_empty(),
            has_command: declared.is_some() || history.locals().any(|it| it.folder().exists()),
            expected_since: since.into_iter().chain(timeline.installed.first().copied()).min(),
            retirements: retirements(&history, &timeline)?,
            vanished: Vec::new(),
            suggest: Suggest::new(self, &history),
            now: self.now,
            history,
            timeline,
        };
        if subject.retired().is_none() {
            self.note_any_change(&mut subject, declared)?;
        }
        if declared.is_none() && subject.expected_since.is_none() {
            subject.expected_since = self.note_new_entry(&subject)?;
        }
        Ok(subject)
    }

    /// A line that was written by hand waits for its first slot, as an installed one does. The note
    /// keeps a later edit from starting that wait again.
    fn note_new_entry(&self, subject: &Subject) -> Result<Option<Timestamp>> {
        let history = &subject.history;
        let (entries, store) = (self.entries(&history.job), self.store_of(&history.job));
        let edited = last_edit(None, entries).unwrap_or(self.now);
        let since = edited.max(self.now - DEFAULT_TOLERANCE);
        let calendars = configured_plan(None, entries).calendars();
        let is_due = |it: &Schedule| it.slots_after(edited).next().is_none_or(|it| it.at <= since);
        let is_new = store.exists()
            && edited <= self.now
            && entries.iter().all(|entry| entry.loaded)
            && !calendars.is_empty()
            && !calendars.iter().any(is_due)
            && subject.retirements.is_empty()
            && subject.timeline.pruned_before.is_none()
            && history.first(|start| !start.trigger.is_by_hand())?.is_none();
        let note = || store.writer(&history.job)?.note(since, Note::Installed);
        Ok((is_new && note().is_ok()).then_some(since))
    }

    fn note_any_change(&self, subject: &mut Subject, declared: Option<&Job>) -> Result<()> {
        let entries = self.entries(&subject.history.job);
        let store = self.store_of(&subject.history.job);
        let origin = &store.identity().map(|identity| identity.origin).unwrap_or_default();
        let known = subject.timeline.configured(origin);
        let mut plan = configured_plan(declared, entries);
        // An entry that goes with none in its place is as likely an accident as a decision.
        if let Some(known) = known
            && declared.is_none_or(|job| job.options.schedule.is_empty())
            && plan.schedules.iter().all(|planned| known.plan.has(planned))
        {
            subject.vanished =
                known.plan.schedules.iter().filter(|it| !plan.has(it)).cloned().collect();
            if !subject.vanished.is_empty() {
                plan.schedules.clone_from(&known.plan.schedules);
            }
        }
        if !subject.is_declared || known.map_or(plan == Plan::default(), |known| known.plan == plan)
        {
            return Ok(());
        }
        let changed = subject.time_of_change(known, &plan, last_edit(declared, entries))?;
        let note = Note::Configured { plan, changed };
        if !origin.is_empty() && !subject.history.is_empty() {
            // Whoever may only read the ledger still gets the right answer for today.
            let _ =
                store.writer(&subject.history.job).and_then(|it| it.note(self.now, note.clone()));
        }
        subject.timeline.add(origin, Noted { at: self.now, note });
        Ok(())
    }
}

impl Subject {
    /// The zone in which to read a person's times: the one given, else that of the job's schedule.
    pub fn zone(&self, given: Option<&str>) -> Result<TimeZone> {
        match (given, self.latest_schedule()) {
            (None, Some(planned)) => Ok(planned.schedule()?.zone().clone()),
            _ => when::zone(given),
        }
    }

    pub fn latest_schedule(&self) -> Option<&Planned> {
        self.timeline.stints.iter().rev().find_map(|stint| stint.plan.schedules.first())
    }

    /// When it was retired, if it still is.
    pub fn retired(&self) -> Option<Timestamp> {
        self.retirements.iter().find(|period| period.end == Timestamp::MAX).map(|it| it.start)
    }

    /// Retired or snoozed.
    pub fn excuse(&self, zone: &TimeZone) -> Option<Health> {
        if let Some(at) = self.retired() {
            return Some(Health::new(State::Retired, format!("since {}", when::local(at, zone))));
        }
        let snoozes = self.timeline.snoozes.iter().filter(|it| it.contains(&self.now));
        let until = snoozes.map(|it| it.end).max()?;
        Some(Health::new(State::Snoozed, format!("until {}", when::local(until, zone))))
    }

    fn time_of_change(
        &self,
        known: Option<&Stint>,
        plan: &Plan,
        edited: Option<Timestamp>,
    ) -> Result<Option<Timestamp>> {
        let Some(known) = known else {
            return Ok(edited.max(self.retirements.last().map(|period| period.end)));
        };
        let after = known.noted.max(self.now - CHANGE_SPAN);
        let runs = self.history.latest(Depth::Summary, self.now, |start, _| start.at < after)?;
        let starts: Vec<_> = runs
            .iter()
            .map(|run| &run.start)
            .filter(|start| {
                start.at > after && !start.trigger.is_by_hand() && start.retry.is_none()
            })
            .map(|start| start.at)
            .collect();
        let edited = edited.filter(|edited| (known.noted..=self.now).contains(edited));
        let change = Change { old: &known.plan.calendars(), new: &plan.calendars(), after, edited };
        Ok(Some(change.time(&starts, self.now)))
    }
}

pub fn is_retired(history: &History) -> Result<bool> {
    let periods = retirements(history, &Timeline::of(history.notes()?))?;
    Ok(periods.iter().any(|period| period.end == Timestamp::MAX))
}

fn retirements(history: &History, timeline: &Timeline) -> Result<Vec<Range<Timestamp>>> {
    let period = |&retired: &Timestamp| {
        let run = history.first_since(retired, |start| !start.trigger.is_by_hand())?;
        let installed = timeline.installed.iter().copied().find(|at| *at > retired);
        let revived = run.map(|start| start.at).into_iter().chain(installed).min();
        Ok(retired..revived.unwrap_or(Timestamp::MAX))
    };
    timeline.retired.iter().map(period).collect()
}

/// What the config file and the entries add up to.
fn configured_plan(declared: Option<&Job>, entries: &[Watched]) -> Plan {
    let schedules = entries.iter().flat_map(|entry| entry.schedules.clone()).collect();
    let mut plan = Plan { schedules, ..Plan::default() };
    let dialect = plan.schedules.first().and_then(|planned| planned.dialect);
    let prefixed = entries.iter().filter_map(|entry| entry.prefixed.as_deref());
    for own in declared.into_iter().chain(prefixed).filter_map(|job| job.plan(dialect)) {
        plan.schedules.extend(own.schedules);
        plan.tolerance_s = plan.tolerance_s.or(own.tolerance_s);
        plan.max_gap_s = plan.max_gap_s.or(own.max_gap_s);
        plan.backlog = plan.backlog.or(own.backlog);
    }
    plan.schedules.sort();
    plan.schedules.dedup();
    plan
}

/// `None` if any of the files has no time to go by.
fn last_edit(declared: Option<&Job>, entries: &[Watched]) -> Option<Timestamp> {
    let config = declared.and_then(|job| job.declaration.as_ref()).map(|declaration| {
        Timestamp::try_from(declaration.file.metadata().ok()?.modified().ok()?).ok()
    });
    let times: Option<Vec<_>> = entries.iter().map(|entry| entry.modified).chain(config).collect();
    times?.into_iter().max()
}
