//! One word for how a job is doing, with the reason and the next command.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Subject;
use super::auditing::USUAL_SPAN;
use crate::audit::{Audit, DAY, Health, Problem, Rhythm, Seconds, SlotState, State};
use crate::ledger::record::Verdict;
use crate::ledger::{Depth, Run};
use crate::report::audit::{describe_problem, slot_time};
use crate::report::runs::reason;
use crate::units::{counted, duration};
use crate::when;

/// A silence is measured against this much of the past, which holds two weekends.
const RHYTHM_SPAN: Seconds = 15 * DAY;
/// A run that makes others skip is hung once it has taken this many times the longest before it.
const BLOCKING_FACTOR: f64 = 1.5;

pub(super) struct Evidence<'a> {
    subject: &'a Subject,
    audit: &'a Audit,
    /// The latest, oldest first.
    runs: &'a [Run<'a>],
    zone: TimeZone,
    now: Seconds,
}

impl<'a> Evidence<'a> {
    pub fn new(subject: &'a Subject, audit: &'a Audit, runs: &'a [Run<'a>]) -> Evidence<'a> {
        let zone = audit.zone().cloned().unwrap_or_else(when::machine_zone);
        Evidence { subject, audit, runs, zone, now: subject.now.as_second() }
    }

    /// The first of these that applies.
    pub fn health(&self, was_scheduled: bool) -> Result<Health> {
        if let Some(health) = self.subject.excuse(&self.zone).or_else(|| self.stuck()) {
            return Ok(health);
        }
        let calm = if was_scheduled {
            for trouble in [Self::failure, Self::problem, Self::locked_out, Self::overdue] {
                if let Some(health) = trouble(self)? {
                    return Ok(health);
                }
            }
            let calm = match self.runs {
                [] => Health::new(State::Waiting, "for its next run; all before were pruned"),
                _ => Health::new(State::Ok, ""),
            };
            self.late().unwrap_or(calm)
        } else {
            self.without_scheduled_run()
        };
        Ok(match self.running() {
            Some(run) if calm.healthy => {
                Health::new(State::Running, format!("running for {}", self.age(run)))
            }
            _ => calm,
        })
    }

    fn running(&self) -> Option<&Run<'a>> {
        self.runs.iter().find(|run| run.verdict == Verdict::Running)
    }

    fn age(&self, run: &Run) -> String {
        duration((self.now - run.start.at.as_second()).max(0) as f64)
    }

    fn stuck(&self) -> Option<Health> {
        let running = self.running().filter(|run| !run.start.imported)?;
        let age = self.subject.now.duration_since(running.start.at).as_secs_f64();
        let good = self.runs.iter().filter(|run| self.subject.is_good(run));
        let durations: Vec<f64> = good.filter_map(|run| run.finish.as_ref()?.duration_s).collect();
        // Someone who tries the job by hand during a scheduled run has shown nothing.
        let skipped = (self.runs.iter().rev())
            .take_while(|run| run.verdict == Verdict::Skipped)
            .filter(|run| !run.start.trigger.is_by_hand() || running.start.trigger.is_by_hand())
            .count();
        let what = if skipped > 0 && durations.iter().all(|usual| age > usual * BLOCKING_FACTOR) {
            format!(
                "held the lock for {}, with {} skipped",
                self.age(running),
                counted(skipped as u64, "later run")
            )
        } else {
            let (longest, _) =
                Rhythm::of_durations(&durations).filter(|(_, limit)| age > *limit as f64)?;
            format!(
                "been going for {}; recent runs took at most {}",
                self.age(running),
                duration(longest)
            )
        };
        let id = running.start.run;
        Some(
            Health::new(State::Stuck, format!("run {} has {what}", id.short()))
                .then(self.subject.suggest.show(id)),
        )
    }

    fn without_scheduled_run(&self) -> Health {
        let (subject, expectation) = (self.subject, &self.audit.expectation);
        let slot_after = |at| expectation.next_slot(at, subject.expected_since);
        let due = subject.expected_since.and_then(|since| match slot_after(since) {
            Some(slot) => Some(slot.as_second() + expectation.tolerance),
            None => Some(since.as_second() + expectation.max_gap? as Seconds),
        });
        if let Some(due) = due
            && (self.now <= due || self.audit.problems().is_empty())
        {
            let since = subject.expected_since.filter(|_| self.now <= due).unwrap_or(subject.now);
            let awaited = match slot_after(since) {
                Some(slot) => format!("slot, at {}", slot_time(slot.as_second(), &self.zone)),
                None => "run".into(),
            };
            return Health::new(State::Waiting, format!("for its first {awaited}"));
        }
        let is_expected = due.is_some() || subject.is_declared || self.audit.has_schedule();
        let so_far = match self.runs {
            [] => "it has no run at all",
            _ if is_expected => "its only runs were by hand, or outside its slots",
            _ => return Health::new(State::Unscheduled, "only ever run by hand"),
        };
        Health::new(State::NeverRan, format!("no scheduler has ever run it: {so_far}"))
            .then(subject.suggest.doctor())
    }

    /// The latest run that ended went badly, or another machine's latest did. Under a deadline,
    /// machines stand in for each other.
    fn failure(&self) -> Result<Option<Health>> {
        let has_ended = |run: &&Run| !matches!(run.verdict, Verdict::Running | Verdict::Skipped);
        let newest = self.runs.iter().map(time_of).max();
        let ended = self.runs.iter().rev().filter(has_ended);
        let mut ended = ended.filter(|run| !self.is_for_old_slot(run, newest));
        let last = ended.next();
        let mut origins = HashSet::<_>::from_iter(last.map(|run| &run.chain.origin));
        let others = ended.filter(|run| {
            self.audit.expectation.max_gap.is_none()
                && self.audit.window.contains(&time_of(run).as_second())
                && !run.start.trigger.is_by_hand()
                && origins.insert(&run.chain.origin)
        });
        let is_failure = |run: &&Run| {
            self.subject.timeline.verdict(run).is_failure()
                && ![run.start.at, time_of(run)]
                    .iter()
                    .any(|at| self.audit.expectation.is_excused(at.as_second()))
        };
        last.into_iter()
            .chain(others)
            .find(is_failure)
            .map(|run| self.about(run, State::of_verdict(run.verdict)))
            .transpose()
    }

    /// A rerun speaks for its slot, which may not be the newest that has a run.
    fn is_for_old_slot(&self, run: &Run, newest: Option<Timestamp>) -> bool {
        let Some(slot) = run.start.slot.filter(|_| run.start.slot_stated) else { return false };
        match self.audit.expectation.next_slot(slot, Some(slot)) {
            Some(next) => Some(next) <= newest,
            None => newest.is_some_and(|newest| newest.as_second() - slot.as_second() >= DAY),
        }
    }

    fn about(&self, run: &Run, state: State) -> Result<Health> {
        let in_full = self.subject.history.run(run.start.run, self.subject.now)?;
        let mut reason = reason(in_full.as_ref().unwrap_or(run));
        if self.runs.iter().any(|other| other.chain.origin != run.chain.origin) {
            reason = format!("on {}: {reason}", run.chain.origin);
        }
        Ok(Health::new(state, reason).then(self.subject.suggest.show(run.start.run)))
    }

    fn problem(&self) -> Result<Option<Health>> {
        // With no slots to fill, a later good run is all that a failed one needs.
        let is_present = |problem: &Problem| !matches!(problem, Problem::Runs { .. });
        let Some(problem) = self.audit.problems().into_iter().find(is_present) else {
            return Ok(None);
        };
        let mut reason = describe_problem(&problem, self.audit, &self.zone);
        let state = match problem {
            Problem::Slots { state, latest, .. } => {
                if let Some(run) = self.culprit(state, latest) {
                    reason =
                        format!("{reason}: {}", self.about(run, State::of_slot(state))?.reason);
                }
                State::of_slot(state)
            }
            Problem::Gap => State::Overdue,
            Problem::Growing => State::Growing,
            Problem::NoBacklog | Problem::Runs { .. } => State::Wrong,
        };
        let from = Some(self.audit.window.start).filter(|from| self.now - from > USUAL_SPAN);
        Ok(Some(
            Health { healthy: false, ..Health::new(state, reason) }
                .then(self.subject.suggest.audit(from)),
        ))
    }

    /// The run that left a slot in this state.
    fn culprit(&self, state: SlotState, slot: Seconds) -> Option<&Run<'a>> {
        let next =
            self.audit.slots.iter().map(|it| it.at).find(|at| *at > slot).unwrap_or(Seconds::MAX);
        self.runs.iter().rfind(|run| {
            let verdict = self.subject.timeline.verdict(run);
            (slot..next).contains(&time_of(run).as_second())
                && verdict.is_failure()
                && SlotState::of(verdict) == state
        })
    }

    /// Skipped, though no run of the job was going: something else holds its lock.
    fn locked_out(&self) -> Result<Option<Health>> {
        let Some(last) = self.runs.last().filter(|run| run.verdict == Verdict::Skipped) else {
            return Ok(None);
        };
        let was_going = |run: &Run| {
            run.verdict != Verdict::Skipped
                && run
                    .finish
                    .as_ref()
                    .map_or(run.verdict == Verdict::Running, |it| it.at >= last.start.at)
        };
        let is_explained = self.runs.iter().any(was_going)
            || self.audit.expectation.is_excused(last.start.at.as_second());
        (!is_explained).then(|| self.about(last, State::Skipped)).transpose()
    }

    /// For a job with neither a schedule nor a deadline.
    fn overdue(&self) -> Result<Option<Health>> {
        let subject = self.subject;
        if !self.audit.expectation.current().is_empty() || self.audit.expectation.max_gap.is_some()
        {
            return Ok(None);
        }
        let reason = match (self.silence(self.runs), subject.timeline.pruned_before) {
            (Some((_, last)), _) => {
                // The last few runs may not have shown a night or a weekend.
                let is_enough = |at: Timestamp| at.as_second() < last - RHYTHM_SPAN;
                let longer = subject
                    .history
                    .latest(Depth::Summary, subject.now, |start, _| is_enough(start.at))?;
                let runs = if longer.len() > self.runs.len() { &longer } else { self.runs };
                let Some((usual, _)) = self.silence(runs) else { return Ok(None) };
                format!(
                    "silent for {}, and it usually runs every {}",
                    duration((self.now - last) as f64),
                    duration(usual as f64)
                )
            }
            (None, Some(before)) if self.runs.is_empty() => {
                format!(
                    "silent since {} or earlier; its runs before then were pruned",
                    slot_time(before.as_second(), &self.zone)
                )
            }
            _ => return Ok(None),
        };
        let reason = format!("{reason}; if it is gone for good: {}", subject.suggest.retire());
        Ok(Some(Health::new(State::Overdue, reason).then(subject.suggest.doctor())))
    }

    /// The usual time between these runs and the start of the last, if that is too long ago.
    fn silence(&self, runs: &[Run]) -> Option<(Seconds, Seconds)> {
        let scheduled =
            runs.iter().filter(|run| !run.start.trigger.is_by_hand() && run.start.retry.is_none());
        let starts: Vec<_> =
            scheduled.map(|run| run.start.at.as_second()).filter(|at| *at <= self.now).collect();
        let (usual, limit) = Rhythm::of_starts(&starts)?;
        let last = *starts.last()?;
        let excuses = self.audit.expectation.excused.iter().map(|period| period.end);
        let expected_since = excuses.filter(|end| *end <= self.now).fold(last, Seconds::max);
        (self.now - expected_since > limit).then_some((usual, last))
    }

    fn late(&self) -> Option<Health> {
        let late =
            self.audit.slots.last().filter(|slot| slot.state == SlotState::Late)?.lateness()?;
        let causes: String = self.audit.findings().iter().map(|it| format!("; {it}")).collect();
        Some(Health::new(
            State::Late,
            format!("its last run started {} late{causes}", duration(late as f64)),
        ))
    }
}

/// The time that a run speaks for.
fn time_of(run: &Run) -> Timestamp {
    run.start.slot.unwrap_or(run.start.at)
}
