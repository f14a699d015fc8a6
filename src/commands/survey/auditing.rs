//! Reading the runs that an audit needs, and no others.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Subject;
use crate::audit::{
    Audit, BACKLOG_SPAN, DAY, Entries, Expectation, Seconds, Window, instant, slot_of_run,
};
use crate::job::Trigger;
use crate::ledger::record::{Plan, Start};
use crate::ledger::{Depth, Month};
use crate::parallel;

/// A thread hands its runs over this many at a time, so that none is held twice.
const BATCH: usize = 4096;

/// The window that a person asked for.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// With no `from`, how far back to look: seven days unless given.
    pub span: Option<Seconds>,
}

/// What is expected of a job, and since when.
pub struct Expected {
    pub expectation: Expectation,
    /// The slot or start of the first run that a scheduler started.
    pub first_scheduled: Option<Seconds>,
}

impl Subject {
    pub fn expected(&self, given: &Plan) -> Result<Expected> {
        let mut expectation = Expectation::of(&self.timeline, given)?;
        let schedules = expectation.schedules();
        let is_calendar =
            !schedules.is_empty() && schedules.iter().all(|it| it.interval().is_none());
        let tolerance = SignedDuration::from_secs(expectation.tolerance);
        let slot = |start: &Start| {
            start.slot.or_else(|| slot_of_run(&schedules, (start.at, &start.trigger), tolerance))
        };
        let is_scheduled = |start: &Start| match start.trigger {
            Trigger::Unknown if is_calendar => {
                slot(start).is_some_and(|slot| start.at.duration_since(slot) <= tolerance)
            }
            ref trigger => !trigger.is_by_hand(),
        };
        let first = self.history.first(is_scheduled)?.map(|start| slot(&start).unwrap_or(start.at));
        let first_scheduled = self.timeline.pruned_before.or(first).map(|at| at.as_second());
        expectation.begin_first_terms(
            self.expected_since.map(|at| at.as_second()).into_iter().chain(first_scheduled).min(),
        );
        expectation.excused.extend(self.retired.map(|retired| retired.as_second()..Seconds::MAX));
        Ok(Expected { expectation, first_scheduled })
    }

    /// Nothing is known of pruned time, so no window reaches into it.
    pub(super) fn known_from(&self, from: Seconds) -> Seconds {
        from.max(self.timeline.pruned_before.map_or(Seconds::MIN, |before| before.as_second()))
    }

    pub fn audit(
        &self,
        Expected { expectation, first_scheduled }: Expected,
        bounds: Bounds,
    ) -> Result<Audit> {
        let now = self.now.as_second();
        let to = bounds.to.map_or(now + 1, |to| to.as_second());
        let from = match bounds.from {
            Some(from) => from.as_second(),
            None => {
                // A window shorter than the deadline could never show it broken.
                let span = bounds
                    .span
                    .unwrap_or(7 * DAY)
                    .max(expectation.max_gap.map_or(0, |gap| 2 * gap as Seconds));
                let first_record = self.history.first(|_| true)?.map(|start| start.at.as_second());
                let began = [
                    first_scheduled.or(first_record),
                    self.expected_since.map(|at| at.as_second()),
                ];
                (to.min(now) - span).max(began.into_iter().flatten().min().unwrap_or(Seconds::MIN))
            }
        };
        let window = self.known_from(from).min(to)..to;
        let entries = self.entries(&expectation, &window)?;
        Audit::of(expectation, entries, window, now)
    }

    fn entries(&self, expectation: &Expectation, window: &Window) -> Result<Entries> {
        let end = window.end.min(self.now.as_second() + 1);
        let mut backlog = end..end;
        if expectation.backlog.is_some() {
            backlog.start = window.start.min(end - BACKLOG_SPAN);
        }
        let periods = expectation
            .terms
            .iter()
            .filter_map(|term| term.schedule.interval())
            .map(|it| it.as_secs() as Seconds);
        let lead = expectation.tolerance.max(2 * periods.max().unwrap_or(0));
        // The window's last slot can be filled until the next one, and by a retry even later.
        let next = expectation
            .next_slot(instant(end - 1), Some(instant(end - 1)))
            .map_or(end, |slot| slot.as_second());
        let wanted = window.start.saturating_sub(lead).min(backlog.start)
            ..next.saturating_add(expectation.tolerance).saturating_add(DAY);
        let backfills =
            self.timeline.backfills.iter().filter(|(slot, _)| window.contains(&slot.as_second()));
        let backfilled: HashSet<Month> = backfills.map(|(_, filed)| Month::of(*filed)).collect();
        let overlaps = |month: Month, span: &Window| {
            month.start().as_second() < span.end
                && span.start < month.next().start().as_second()
                && !span.is_empty()
        };
        let has_stated_slots =
            |month: Month| backfilled.contains(&month) || overlaps(month, &wanted);
        let months: Vec<_> =
            self.history.months().filter(|(month, _)| has_stated_slots(*month)).collect();

        let all = Mutex::new(Entries::default());
        let hand_over = |batch: &mut Entries| {
            all.lock().unwrap_or_else(PoisonError::into_inner).take_from(batch)
        };
        let results = parallel::map(&months, |&(month, chains)| {
            let depth = if overlaps(month, &backlog) { Depth::Metrics } else { Depth::Summary };
            let mut batch = Entries::default();
            let scanned = self.history.scan(chains, depth, self.now, |run| {
                let is_stated =
                    run.start.slot.is_some_and(|slot| window.contains(&slot.as_second()));
                if is_stated || wanted.contains(&run.start.at.as_second()) {
                    batch.add(&run, &self.timeline, expectation.backlog.as_deref());
                }
                if batch.count() >= BATCH {
                    hand_over(&mut batch);
                }
            });
            hand_over(&mut batch);
            scanned
        });
        results.into_iter().collect::<Result<()>>()?;
        Ok(all.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}
