//! Which slot a run is for. One run fills one slot.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{Entries, Entry, Expectation, Seconds};
use crate::calendar::Schedule;
use crate::job::Trigger;
use crate::ledger::record::Verdict;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SlotState {
    // The worst comes first.
    Missed,
    Lost,
    Failed,
    Wrong,
    Skipped,
    Late,
    Recovered,
    Running,
    Snoozed,
    Ok,
    /// Unfilled, and still within its tolerance.
    Pending,
    /// Unfilled, and the scheduler may pass it over.
    Optional,
    /// Next to the window, only to take the runs that are its own.
    Outside,
}

impl SlotState {
    /// A rerun would do it good.
    pub fn needs_rerun(self) -> bool {
        self <= SlotState::Skipped
    }

    fn of(verdict: Verdict) -> SlotState {
        match verdict {
            Verdict::Ok | Verdict::Ran => SlotState::Ok,
            Verdict::Running => SlotState::Running,
            Verdict::Wrong => SlotState::Wrong,
            Verdict::Failed | Verdict::Timeout | Verdict::Killed => SlotState::Failed,
            Verdict::Lost => SlotState::Lost,
            Verdict::Skipped => SlotState::Skipped,
        }
    }
}

impl fmt::Display for SlotState {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub at: Seconds,
    /// From the slot to the start of its first scheduled run, else `i32::MIN`.
    lateness: i32,
    pub state: SlotState,
    is_recovered: bool,
}

impl Slot {
    pub(super) fn new(at: Seconds, state: SlotState) -> Slot {
        Slot { at, lateness: i32::MIN, state, is_recovered: false }
    }

    /// `None` if no scheduled run filled it.
    pub fn lateness(&self) -> Option<Seconds> {
        (self.lateness != i32::MIN).then_some(self.lateness.into())
    }

    /// Of several runs, the best decides.
    fn fill(&mut self, run: &Entry) {
        let state = SlotState::of(run.verdict);
        if run.verdict == Verdict::Skipped {
            self.state = if self.state == SlotState::Missed { state } else { self.state };
        } else if self.lateness().is_some() {
            self.state = self.state.max(state);
        } else {
            self.lateness = (run.at - self.at).clamp(-i64::from(i32::MAX), i32::MAX.into()) as i32;
            self.state = state;
        }
    }
}

/// Fills the slots, which are in order, and calls `filled` with each run that took one of the window's.
/// Only the window's slots that are due or filled remain.
pub(super) fn place(
    slots: &mut Vec<Slot>,
    entries: &mut Entries,
    expectation: &Expectation,
    now: Seconds,
    mut filled: impl FnMut(usize),
) {
    let tolerance = expectation.tolerance;
    let (mut coming, mut previous) = (0, None);
    for index in 0..entries.list.len() {
        let run = entries.list[index];
        coming += slots[coming..].iter().take_while(|slot| slot.at <= run.at).count();
        let stated = run
            .stated_slot()
            .map(|stated| slots.binary_search_by_key(&stated, |slot| slot.at).ok());
        if !run.is_scheduled {
            if let (Some(Some(place)), true) = (stated, SlotState::of(run.verdict) == SlotState::Ok)
            {
                slots[place].is_recovered = true;
            }
            continue;
        }
        let before = coming.checked_sub(1);
        let is_early = slots.get(coming).is_some_and(|slot| {
            takes_coming_slot(slot.at - run.at, before.map(|it| slot.at - slots[it].at), tolerance)
        });
        let by_time = if is_early { Some(coming) } else { before };
        let place = stated.unwrap_or(if run.is_retry { previous } else { by_time });
        let is_unknown = *entries.trigger(&run) == Trigger::Unknown;
        let lands =
            |&place: &usize| !is_unknown || run.is_retry || run.at - slots[place].at <= tolerance;
        let landed = place.filter(lands);
        previous = landed;
        entries.list[index].is_scheduled = landed.is_some() || !is_unknown || slots.is_empty();
        match (landed, place) {
            (Some(place), _) if slots[place].state != SlotState::Outside => {
                slots[place].fill(&run);
                filled(index);
            }
            // Someone named this slot long after it.
            (None, Some(place)) if stated.is_some() => {
                slots[place].is_recovered |= SlotState::of(run.verdict) == SlotState::Ok
            }
            _ => {}
        }
    }
    for slot in slots.iter_mut() {
        slot.state = match slot.state {
            SlotState::Missed if now - slot.at <= tolerance && !slot.is_recovered => {
                SlotState::Pending
            }
            state if state.needs_rerun() && slot.is_recovered => SlotState::Recovered,
            state if state.needs_rerun() && expectation.is_excused(slot.at) => SlotState::Snoozed,
            SlotState::Ok if slot.lateness().is_some_and(|late| late > tolerance) => {
                SlotState::Late
            }
            state => state,
        };
    }
    slots.retain(|slot| slot.state < SlotState::Pending);
}
