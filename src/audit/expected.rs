//! What an audit holds a job to.

use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;

use super::{DEFAULT_TOLERANCE, Seconds, Timeline, instant};
use crate::calendar::{Dialect, Schedule};
use crate::ledger::record::{Plan, Planned};

/// systemd's default `AccuracySec`.
const SYSTEMD_DELAY: u32 = 60;

/// A schedule, and the time in which it held.
#[derive(Clone, Debug)]
pub struct Term {
    pub schedule: Schedule,
    /// `None` until the job's first scheduled run, which is when its first schedule begins.
    pub from: Option<Seconds>,
    /// Inclusive.
    pub until: Option<Seconds>,
}

#[derive(Clone, Debug, Default)]
pub struct Expectation {
    pub terms: Vec<Term>,
    /// With what the scheduler is known to add.
    pub tolerance: Seconds,
    /// Someone chose the tolerance, so a late run is a failure.
    pub is_strict: bool,
    pub max_gap: Option<f64>,
    pub backlog: Option<String>,
    /// Snoozed or retired.
    pub excused: Vec<Range<Seconds>>,
}

impl Expectation {
    /// `given` is what the command line says. Its schedules replace the job's, for all time.
    pub fn of(timeline: &Timeline, given: &Plan) -> Result<Expectation> {
        let mut periods: Vec<_> =
            given.schedules.iter().map(|planned| (planned, Some(Seconds::MIN), None)).collect();
        for stint in timeline.stints.iter().filter(|_| given.schedules.is_empty()) {
            let [from, until] = [stint.from, stint.until].map(|at| at.map(Timestamp::as_second));
            periods.extend(stint.plan.schedules.iter().map(|planned| (planned, from, until)));
        }
        let delay = periods.iter().map(|(planned, ..)| delay_of(planned)).max().unwrap_or(0);
        let mut terms = Vec::new();
        for (planned, from, until) in periods {
            terms.push(Term { schedule: planned.schedule()?, from, until });
        }
        let plans = || [given].into_iter().chain(timeline.current().map(|stint| &stint.plan));
        let tolerance = plans().find_map(|plan| plan.tolerance_s);
        Ok(Expectation {
            terms,
            tolerance: tolerance
                .map_or(DEFAULT_TOLERANCE.as_secs(), |it| it as Seconds)
                .saturating_add(delay.into()),
            is_strict: tolerance.is_some(),
            max_gap: plans().find_map(|plan| plan.max_gap_s),
            backlog: plans().find_map(|plan| plan.backlog.clone()),
            excused: timeline
                .snoozes
                .iter()
                .map(|it| it.start.as_second()..it.end.as_second())
                .collect(),
        })
    }

    pub fn begin_first_terms(&mut self, at: Option<Seconds>) {
        self.terms.iter_mut().for_each(|term| term.from = term.from.or(at));
    }

    pub fn schedules(&self) -> Vec<Schedule> {
        self.terms.iter().map(|term| term.schedule.clone()).collect()
    }

    /// The schedules in force, each text once.
    pub fn current(&self) -> Vec<&Schedule> {
        let mut current: Vec<_> =
            self.terms.iter().filter(|it| it.until.is_none()).map(|it| &it.schedule).collect();
        current.sort_by_key(|schedule| schedule.text());
        current.dedup_by(|a, b| a.text() == b.text() && a.zone() == b.zone());
        current
    }

    pub fn is_excused(&self, at: Seconds) -> bool {
        self.excused.iter().any(|period| period.contains(&at))
    }

    /// An interval counts from `last_run`.
    pub fn next_slot(&self, now: Timestamp, last_run: Option<Timestamp>) -> Option<Timestamp> {
        let next = |schedule: &&Schedule| match schedule.interval() {
            Some(interval) => {
                let (last, period) = (last_run?.as_second(), interval.as_secs() as Seconds);
                let passed = (now.as_second() - last).max(0) / period;
                Some(instant(last + (passed + 1) * period))
            }
            None => schedule.slots_after(now).find(|slot| !slot.optional).map(|slot| slot.at),
        };
        self.current().iter().filter_map(next).min()
    }

    /// The longest period among the schedules that are intervals.
    pub fn longest_interval(&self) -> Option<Seconds> {
        let intervals = self.terms.iter().filter_map(|term| term.schedule.interval());
        intervals.max().map(|interval| interval.as_secs() as Seconds)
    }

    /// The latest slot that is due by now, or a time before it.
    pub fn latest_due(&self, now: Timestamp) -> Option<Seconds> {
        let due = now.as_second().saturating_sub(self.tolerance).max(0);
        let latest = |term: &Term| {
            if let Some(interval) = term.schedule.interval() {
                return Some(due - 2 * interval.as_secs() as Seconds);
            }
            let slot = term.schedule.latest_slot(instant(due))?.at.as_second();
            (slot >= term.from?).then_some(slot)
        };
        // A schedule that has ended has no say, or its last slot would be judged for ever.
        self.terms.iter().filter(|term| term.until.is_none()).filter_map(latest).max()
    }
}

/// What the scheduler is known to add to each start.
fn delay_of(planned: &Planned) -> u32 {
    let usual = if planned.dialect == Some(Dialect::Systemd) { SYSTEMD_DELAY } else { 0 };
    planned.delay_s.unwrap_or(usual)
}
