//! When a schedule was changed, since nobody says so at the time.

use jiff::{SignedDuration, Timestamp};

use super::{DEFAULT_TOLERANCE, slot_of_run, slots_around};
use crate::calendar::Schedule;
use crate::job::Trigger;

const SECOND: SignedDuration = SignedDuration::from_secs(1);

pub struct Change<'a> {
    pub old: &'a [Schedule],
    pub new: &'a [Schedule],
    /// The old schedule held then.
    pub after: Timestamp,
    /// A file's modification time may be that of a later edit, and a user can't see their crontab's.
    pub edited: Option<Timestamp>,
}

impl Change<'_> {
    /// The edit's time if the runs agree with it, else the time since which the new schedule
    /// explains them all. `starts` are the scheduled runs since `after`, in order.
    pub fn time(&self, starts: &[Timestamp], now: Timestamp) -> Timestamp {
        let by = self.edited.unwrap_or(now);
        let mut since = by - DEFAULT_TOLERANCE;
        let mut is_early = false;
        let mut floor = self.after;
        for &start in starts.iter().rev().filter(|start| **start <= by) {
            let slot = timely_slot(self.new, start);
            let is_next = slot.is_some_and(|slot| self.slot_before(since) <= Some(slot));
            let Some(slot) = slot.filter(|_| is_next) else {
                floor = floor.max(start);
                break;
            };
            since = since.min(slot);
            is_early |= timely_slot(self.old, start).is_none();
        }
        match self.edited {
            Some(edited) if !is_early => edited,
            _ => (self.slot_before(since).map_or(floor, |unfilled| unfilled.max(floor)) + SECOND)
                .min(by),
        }
    }

    fn slot_before(&self, at: Timestamp) -> Option<Timestamp> {
        slots_around(self.new, at - SECOND).0
    }
}

fn timely_slot(schedules: &[Schedule], start: Timestamp) -> Option<Timestamp> {
    slot_of_run(schedules, (start, &Trigger::Unknown), DEFAULT_TOLERANCE)
}
