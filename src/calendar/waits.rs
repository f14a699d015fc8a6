//! How long a schedule leaves work waiting.

use jiff::civil::Time;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::Schedule;

/// Enough for a year of slots a minute apart.
const MOST_SLOTS: usize = 600_000;
/// Takes in a leap year, and every weekday of each date.
const HORIZON: SignedDuration = SignedDuration::from_hours(8 * 366 * 24);
const DAYS_SAMPLED: usize = 62;

/// The wait of an item that falls due at one time of day, and is served by the first later slot.
pub struct Due {
    pub shortest: SignedDuration,
    pub longest: SignedDuration,
    /// A slot fires in the very minute, so chance decides whether that one serves it.
    pub races: bool,
}

impl Schedule {
    /// The longest time between two certain slots in the years to come, and when it first begins.
    pub fn longest_wait(&self, after: Timestamp) -> Option<(Timestamp, SignedDuration)> {
        let mut slots = self.slots_after(after).filter(|slot| !slot.optional).map(|slot| slot.at);
        let first = slots.next()?;
        let mut previous = first;
        let mut longest = None;
        for slot in slots.take(MOST_SLOTS) {
            let wait = slot.duration_since(previous);
            if longest.is_none_or(|(_, longest)| wait > longest) {
                longest = Some((previous, wait));
            }
            if slot.duration_since(first) > HORIZON {
                break;
            }
            previous = slot;
        }
        longest
    }

    /// Over the coming two months, by the wall clock.
    pub fn due(&self, time: Time, after: Timestamp) -> Option<Due> {
        if let Some(interval) = self.interval() {
            let longest = interval.try_into().ok()?;
            return Some(Due { shortest: SignedDuration::ZERO, longest, races: false });
        }
        let mut waits = Vec::new();
        let mut races = false;
        for date in self.zone.to_datetime(after).date().series(1.day()).take(DAYS_SAMPLED) {
            let due = self.zone.to_timestamp(date.to_datetime(time)).ok()?;
            let Some(slot) = self.slots_after(due).find(|slot| !slot.optional) else { break };
            waits.push(self.zone.to_datetime(slot.at).duration_since(self.zone.to_datetime(due)));
            races |= self
                .latest_slot(due)
                .is_some_and(|slot| due.duration_since(slot.at).as_mins() == 0);
        }
        waits.retain(|wait| wait.is_positive());
        Some(Due { shortest: *waits.iter().min()?, longest: *waits.iter().max()?, races })
    }
}
