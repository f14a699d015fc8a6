//! Which slot a run is for. One run fills one slot.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{Entries, Entry, Expectation, Seconds, Window};
use crate::calendar::Schedule;
use crate::job::Trigger;
use crate::ledger::record::Verdict;

pub const DEFAULT_TOLERANCE: SignedDuration = SignedDuration::from_mins(20);

/// Whether a run that starts `early` seconds before a slot takes it, rather than the one before.
pub(super) fn takes_coming_slot(early: i64, period: Option<i64>, tolerance: i64) -> bool {
    early <= tolerance && period.is_none_or(|period| early * 10 <= period)
}

/// The latest slot at or before an instant, and the first after it. An interval has neither.
pub fn slots_around(
    schedules: &[Schedule],
    at: Timestamp,
) -> (Option<Timestamp>, Option<Timestamp>) {
    let calendars = || schedules.iter().filter(|schedule| schedule.interval().is_none());
    let before = calendars().filter_map(|it| it.latest_slot(at)).map(|slot| slot.at).max();
    let coming = calendars().filter_map(|it| it.slots_after(at).next()).map(|slot| slot.at).min();
    (before, coming)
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
    let (before, coming) = slots_around(schedules, at);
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

    pub fn of(verdict: Verdict) -> SlotState {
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

    /// A wrong rerun has overwritten whatever good result there was.
    fn redo(&mut self, run: &Entry) {
        match run.verdict {
            Verdict::Ok => self.is_recovered = true,
            Verdict::Wrong => {
                self.is_recovered = false;
                if self.state == SlotState::Ok {
                    self.state = SlotState::Wrong;
                }
            }
            _ => {}
        }
    }

    /// Once all runs are placed.
    fn conclude(&mut self, expectation: &Expectation, now: Seconds) {
        let is_late = self.lateness().is_some_and(|late| late > expectation.tolerance);
        self.state = match self.state {
            state if state.needs_rerun() && self.is_recovered => SlotState::Recovered,
            SlotState::Missed if now - self.at <= expectation.tolerance => SlotState::Pending,
            SlotState::Ok if is_late => SlotState::Late,
            state => state,
        };
        if self.state <= SlotState::Late && expectation.is_excused(self.at) {
            self.state = SlotState::Snoozed;
        }
    }
}

/// Fills the slots, which are in order, and keeps those of the window that are due or filled.
/// Calls `count` with each run that belongs to the window.
pub(super) fn place(
    slots: &mut Vec<Slot>,
    entries: &mut Entries,
    expectation: &Expectation,
    (window, now): (&Window, Seconds),
    mut count: impl FnMut(&Entry, &Trigger),
) {
    let mut placer = Placer { slots, tolerance: expectation.tolerance, coming: 0, previous: None };
    for index in 0..entries.list.len() {
        let run = entries.list[index];
        let is_unknown = *entries.trigger(&run) == Trigger::Unknown;
        let placed = placer.place(&run, is_unknown);
        if placed == Placed::Nowhere && is_unknown && !expectation.terms.is_empty() {
            entries.list[index].is_scheduled = false;
        }
        if placed == Placed::First || placed != Placed::Outside && window.contains(&run.at) {
            count(&entries.list[index], entries.trigger(&run));
        }
    }
    slots.iter_mut().for_each(|slot| slot.conclude(expectation, now));
    slots.retain(|slot| slot.state < SlotState::Pending);
}

#[derive(Clone, Copy, PartialEq)]
enum Placed {
    /// It is the first to fill a slot of the window.
    First,
    /// It is on time for a slot next to the window.
    Outside,
    /// It adds nothing to the coverage of its slot.
    Spare,
    Nowhere,
}

/// Takes runs in the order of their starts.
struct Placer<'a> {
    slots: &'a mut [Slot],
    tolerance: Seconds,
    /// The first slot after the latest run.
    coming: usize,
    /// The slot of the latest scheduled run.
    previous: Option<usize>,
}

impl Placer<'_> {
    fn place(&mut self, run: &Entry, is_unknown: bool) -> Placed {
        let Some(place) = self.slot_for(run) else { return Placed::Nowhere };
        let slot = &mut self.slots[place];
        let is_timely = run.at - slot.at <= self.tolerance;
        // Nothing says that a scheduler started an unknown run, so it must land in the slot.
        let fills = run.is_scheduled
            && (is_timely || !is_unknown || run.is_retry && slot.lateness().is_some());
        if run.is_scheduled {
            self.previous = fills.then_some(place);
        }
        if !fills {
            if run.stated_slot().is_some() {
                slot.redo(run);
            }
            return Placed::Nowhere;
        }
        if slot.state == SlotState::Outside {
            return if is_timely { Placed::Outside } else { Placed::Spare };
        }
        let was_empty = slot.lateness().is_none();
        slot.fill(run);
        if was_empty { Placed::First } else { Placed::Spare }
    }

    fn slot_for(&mut self, run: &Entry) -> Option<usize> {
        let slots = &*self.slots;
        let find = |stated| slots.binary_search_by_key(&stated, |slot| slot.at).ok();
        match run.stated_slot() {
            stated if run.is_retry && run.is_scheduled => {
                return stated.and_then(find).or(self.previous);
            }
            Some(stated) => return find(stated),
            None => {}
        }
        self.coming += slots[self.coming..].iter().take_while(|slot| slot.at <= run.at).count();
        let before = self.coming.checked_sub(1);
        let is_early = slots.get(self.coming).is_some_and(|coming| {
            let period = before.map(|before| coming.at - slots[before].at);
            takes_coming_slot(coming.at - run.at, period, self.tolerance)
        });
        if is_early { Some(self.coming) } else { before }
    }
}
