//! Reading the runs that an audit needs, and no others.

use std::collections::HashSet;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::Subject;
use crate::audit::{
    Audit, BACKLOG_SPAN, DAY, Entries, Expectation, Seconds, Window, instant, slot_of_run,
};
use crate::job::Trigger;
use crate::ledger::record::{Plan, Start};
use crate::ledger::{Depth, Month, Run};
use crate::parallel;
use crate::when::When;

pub const USUAL_SPAN: Seconds = 7 * DAY;

/// The window that a person asked for.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// With no `from`, how far back to look: seven days unless given.
    pub span: Option<Seconds>,
}

impl Bounds {
    pub fn asked(
        from: Option<When>,
        to: Option<When>,
        zone: &TimeZone,
        now: Timestamp,
    ) -> Result<Bounds> {
        let from = from.map(|from| from.start(zone, now)).transpose()?;
        let to = to.map(|to| to.end(zone, now)).transpose()?;
        ensure!(
            from.is_none_or(|from| from < to.map_or(now, |to| to.min(now))),
            "--from must come before --to, and before now"
        );
        Ok(Bounds { from, to, span: None })
    }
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
        let first_scheduled = match self.timeline.pruned_before {
            Some(before) => Some(before),
            None => self.first_scheduled(&expectation)?,
        };
        let first_scheduled = first_scheduled.map(Timestamp::as_second);
        expectation.begin_first_terms(self.began(first_scheduled));
        let retired = self.retirements.iter().map(|it| it.start.as_second()..it.end.as_second());
        expectation.excused.extend(retired);
        Ok(Expected { expectation, first_scheduled })
    }

    fn first_scheduled(&self, expectation: &Expectation) -> Result<Option<Timestamp>> {
        let schedules = expectation.schedules();
        let has_fixed_slots = !schedules.is_empty() && expectation.longest_interval().is_none();
        let tolerance = SignedDuration::from_secs(expectation.tolerance);
        let slot = |start: &Start| {
            start.slot.or_else(|| slot_of_run(&schedules, (start.at, &start.trigger), tolerance))
        };
        let first = self.history.first(|start| match &start.trigger {
            Trigger::Unknown if has_fixed_slots => {
                slot(start).is_some_and(|slot| start.at.duration_since(slot) <= tolerance)
            }
            trigger => !trigger.is_by_hand(),
        })?;
        Ok(first.map(|start| slot(&start).unwrap_or(start.at)))
    }

    /// Its first run, or the time from which one was expected, whichever came first.
    pub(super) fn began(&self, first_run: Option<Seconds>) -> Option<Seconds> {
        self.expected_since.map(Timestamp::as_second).into_iter().chain(first_run).min()
    }

    /// Nothing is known of pruned time, so no window reaches into it.
    pub(super) fn known_from(&self, from: Seconds) -> Seconds {
        from.max(self.timeline.pruned_before.map_or(Seconds::MIN, Timestamp::as_second))
    }

    pub fn audit(&self, expected: Expected, bounds: Bounds) -> Result<Audit> {
        let end = bounds.to.map_or(self.now.as_second() + 1, Timestamp::as_second);
        let start = match bounds.from {
            Some(from) => from.as_second(),
            None => self.usual_start(&expected, bounds)?,
        };
        let window = self.known_from(start).min(end)..end;
        let entries = self.entries(&expected.expectation, &window)?;
        Audit::of(expected.expectation, entries, window, self.now.as_second())
    }

    fn usual_start(&self, expected: &Expected, bounds: Bounds) -> Result<Seconds> {
        let expectation = &expected.expectation;
        let end = bounds.to.map_or(self.now, |to| to.min(self.now));
        // A window with no slot in it, or one shorter than the deadline, could never show a problem.
        let deadline = expectation.max_gap.unwrap_or(0.0) as Seconds;
        let start = end.as_second() - bounds.span.unwrap_or(USUAL_SPAN).max(2 * deadline);
        let start = start.min(expectation.latest_due(end).unwrap_or(start));
        let first_run = match expected.first_scheduled {
            None => self.history.first(|_| true)?.map(|start| start.at.as_second()),
            scheduled => scheduled,
        };
        Ok(start.max(self.began(first_run).unwrap_or(start)))
    }

    fn entries(&self, expectation: &Expectation, window: &Window) -> Result<Entries> {
        let end = window.end.min(self.now.as_second() + 1);
        let lead = expectation.tolerance.max(2 * expectation.longest_interval().unwrap_or(0));
        let mut start = window.start - lead;
        if expectation.backlog.is_some() {
            start = start.min(end - BACKLOG_SPAN);
        }
        // The window's last slot can be filled until the next one, and by a retry even later.
        let last = instant(end - 1);
        let next = expectation.next_slot(last, Some(last)).map_or(end, Timestamp::as_second);
        let wanted = start.max(0)..next + expectation.tolerance + DAY;

        let months = Month::of(instant(wanted.start))..=Month::of(instant(wanted.end));
        let backfills =
            self.timeline.backfills.iter().filter(|(slot, _)| window.contains(&slot.as_second()));
        let backfilled: HashSet<Month> = backfills.map(|(_, filed)| Month::of(*filed)).collect();
        let depth = if expectation.backlog.is_some() { Depth::Metrics } else { Depth::Summary };
        let depth_of =
            |month| (months.contains(&month) || backfilled.contains(&month)).then_some(depth);
        let add = |batch: &mut Entries, run: Run| {
            let is_for_window =
                run.start.slot.is_some_and(|slot| window.contains(&slot.as_second()));
            if is_for_window || wanted.contains(&run.start.at.as_second()) {
                batch.add(&run, &self.timeline, expectation.backlog.as_deref());
            }
        };
        let all = Mutex::new(Entries::default());
        let hand_over = |batch| parallel::lock(&all).extend(batch);
        self.history.scan_in_batches(depth_of, self.now, add, hand_over)?;
        Ok(std::mem::take(&mut *parallel::lock(&all)))
    }
}
