//! What an audit holds a job to, and the slots that follow from it.

use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::placing::{DEFAULT_TOLERANCE, Slot, SlotState, takes_coming_slot};
use super::{Entry, Seconds, Timeline, instant};
use crate::calendar::{Dialect, Schedule};
use crate::ledger::record::{Plan, Planned};

/// Nine years of a slot each minute.
const MOST_SLOTS: usize = 5_000_000;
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
        let mut terms = Vec::new();
        let mut delay = 0;
        let mut add = |planned: &Planned, from, until: Option<Timestamp>| -> Result<()> {
            let usual_delay = (planned.dialect == Some(Dialect::Systemd)).then_some(SYSTEMD_DELAY);
            delay = delay.max(planned.delay_s.or(usual_delay).unwrap_or(0));
            terms.push(Term {
                schedule: planned.schedule()?,
                from,
                until: until.map(|it| it.as_second()),
            });
            Ok(())
        };
        given.schedules.iter().try_for_each(|planned| add(planned, Some(Seconds::MIN), None))?;
        for stint in timeline.stints.iter().filter(|_| given.schedules.is_empty()) {
            let from = stint.from.map(|from| from.as_second());
            stint.plan.schedules.iter().try_for_each(|planned| add(planned, from, stint.until))?;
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
            Some(_) => schedule.slots_after(last_run?).take(MOST_SLOTS).find(|slot| slot.at > now),
            None => schedule.slots_after(now).find(|slot| !slot.optional),
        };
        self.current().iter().filter_map(next).map(|slot| slot.at).min()
    }

    /// The latest slot that is due by now, or a time before it.
    pub fn latest_due(&self, now: Timestamp) -> Option<Seconds> {
        let due = now.as_second().saturating_sub(self.tolerance).max(0);
        let latest = |term: &Term| {
            let by = due.min(term.until.unwrap_or(due));
            let slot = match term.schedule.interval() {
                Some(interval) => by - 2 * interval.as_secs() as Seconds,
                None => term.schedule.latest_slot(instant(by))?.at.as_second(),
            };
            (slot >= term.from? || term.schedule.interval().is_some()).then_some(slot)
        };
        self.terms.iter().filter_map(latest).max()
    }

    /// The slots of a window in order, and one before and after, to which nearby runs may belong.
    pub(super) fn slots(&self, window: Range<Seconds>, runs: &[Entry]) -> Result<Vec<Slot>> {
        let (mut slots, mut before, mut after) = (Vec::new(), None, None::<Seconds>);
        let mut seen: Vec<(&Schedule, Range<Seconds>)> = Vec::new();
        for term in &self.terms {
            let Some(from) = term.from else { continue };
            let span = from.max(window.start)
                ..term.until.map_or(window.end, |until| window.end.min(until + 1));
            // The config file, an entry and the runs often declare the same.
            let is_covered = |(other, covered): &(&Schedule, Range<Seconds>)| {
                other.text() == term.schedule.text()
                    && other.zone() == term.schedule.zone()
                    && covered.start <= span.start
                    && span.end <= covered.end
            };
            if span.is_empty() || seen.iter().any(is_covered) {
                continue;
            }
            seen.push((&term.schedule, span.clone()));
            let mut add = |at: Seconds, state| {
                ensure!(
                    slots.len() < MOST_SLOTS,
                    "the window holds more than 5,000,000 slots; choose a shorter one"
                );
                slots.push(Slot::new(at, state));
                Ok(())
            };
            let (first, last) = match term.schedule.interval() {
                Some(interval) => {
                    self.interval_slots(interval.as_secs() as Seconds, &span, runs, add)?
                }
                None => {
                    let just_before = instant(span.start - 1);
                    let mut coming = term.schedule.slots_after(just_before).peekable();
                    while let Some(slot) = coming.next_if(|slot| slot.at.as_second() < span.end) {
                        add(
                            slot.at.as_second(),
                            if slot.optional { SlotState::Optional } else { SlotState::Missed },
                        )?;
                    }
                    let second = |slot: crate::calendar::Slot| slot.at.as_second();
                    (term.schedule.latest_slot(just_before).map(second), coming.next().map(second))
                }
            };
            before = [before, first]
                .into_iter()
                .flatten()
                .filter(|at| *at < window.start)
                .max()
                .or(before.into_iter().chain(first).min());
            after = [after, last]
                .into_iter()
                .flatten()
                .filter(|at| *at >= window.end)
                .min()
                .or(after.max(last));
        }
        slots.sort_unstable_by_key(|slot| (slot.at, slot.state == SlotState::Optional));
        slots.dedup_by_key(|slot| slot.at);
        let outside = |at| Slot::new(at, SlotState::Outside);
        let before = before.filter(|at| slots.first().is_none_or(|first| *at < first.at));
        slots.splice(..0, before.map(outside));
        slots.extend(after.filter(|at| slots.last().is_none_or(|last| *at > last.at)).map(outside));
        Ok(slots)
    }

    /// An interval has no phase of its own: each run sets the time of the next.
    fn interval_slots(
        &self,
        period: Seconds,
        span: &Range<Seconds>,
        runs: &[Entry],
        mut add: impl FnMut(Seconds, SlotState) -> Result<()>,
    ) -> Result<(Option<Seconds>, Option<Seconds>)> {
        let mut starts = runs
            .iter()
            .filter(|run| run.is_scheduled && !run.is_retry)
            .map(|run| run.at)
            .peekable();
        let phase = starts.peek().copied().unwrap_or(span.start);
        let mut due = phase.min(span.start + (phase - span.start).rem_euclid(period));
        let mut before = due - period;
        while due < span.end {
            if due < span.start {
                before = due
            } else {
                add(due, SlotState::Missed)?
            }
            let is_for_later =
                |at: Seconds| takes_coming_slot(due + period - at, Some(period), self.tolerance);
            let is_for_this =
                |at: Seconds| takes_coming_slot(due - at, Some(period), self.tolerance);
            let mut filled = None;
            while let Some(at) = starts.next_if(|&at| !is_for_later(at)) {
                filled = filled.or(Some(at).filter(|&at| is_for_this(at)));
            }
            // One late run doesn't move a timer that keeps its own beat.
            let keeps_beat = starts.peek().is_some_and(|at| {
                (at - due - period).abs() < filled.map_or(0, |it| (at - it - period).abs())
            });
            due = filled.filter(|_| !keeps_beat).unwrap_or(due) + period;
        }
        Ok((Some(before), Some(due)))
    }
}
