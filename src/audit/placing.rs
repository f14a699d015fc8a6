//! Which slot a run is for. One run fills one slot.

use jiff::{SignedDuration, Timestamp};

use crate::calendar::Schedule;
use crate::job::Trigger;

pub const DEFAULT_TOLERANCE: SignedDuration = SignedDuration::from_mins(20);

/// Whether a run that starts `early` seconds before a slot takes it, rather than the one before.
pub(super) fn takes_coming_slot(early: i64, period: Option<i64>, tolerance: i64) -> bool {
    early <= tolerance && period.is_none_or(|period| early * 10 <= period)
}

/// The slot of a run that starts at `at`, if it has one.
pub fn slot_of_run(
    schedules: &[Schedule],
    (at, trigger): (Timestamp, &Trigger),
    tolerance: SignedDuration,
) -> Option<Timestamp> {
    if trigger.is_by_hand() {
        return None;
    }
    let calendars = || schedules.iter().filter(|schedule| schedule.interval().is_none());
    let before = calendars().filter_map(|it| it.latest_slot(at)).map(|slot| slot.at).max();
    let coming = calendars().filter_map(|it| it.slots_after(at).next()).map(|slot| slot.at).min();
    let is_early = |coming: &Timestamp| {
        let period = before.map(|before| coming.as_second() - before.as_second());
        takes_coming_slot(coming.as_second() - at.as_second(), period, tolerance.as_secs())
    };
    // Nothing says that a scheduler started an unknown run, so it must land in the slot.
    let lands = |before: &Timestamp| {
        *trigger != Trigger::Unknown || at.duration_since(*before) <= tolerance
    };
    coming.filter(is_early).or(before.filter(lands))
}
