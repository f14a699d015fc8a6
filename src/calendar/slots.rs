//! Walks a pattern through a zone, one stretch of constant UTC offset at a time.

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::pattern::{Fires, Pattern};
use super::{Rule, Schedule};

const DAY: i64 = 86_400;
const EPOCH: Date = date(1970, 1, 1);
/// Ends the search for a time that falls in a daylight-saving gap every year.
const MOST_EMPTY_STRETCHES: usize = 1000;

/// An instant at which a schedule should fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub at: Timestamp,
    /// The scheduler may or may not fire here, so no run is no miss.
    pub optional: bool,
}

pub struct Slots<'a> {
    schedule: &'a Schedule,
    after: Timestamp,
    stretch: Stretch,
    /// The date that matched last, and its distance in days from 1970.
    matched: Option<(i64, Date)>,
}

/// The Unix seconds between two changes of a zone's offset.
struct Stretch {
    start: i64,
    end: i64,
    offset: i64,
    previous_offset: i64,
}

impl Stretch {
    fn around(second: i64, zone: &TimeZone) -> Stretch {
        let instant = |second| Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
        let offset_at = |second| i64::from(zone.to_offset(instant(second)).seconds());
        let start = zone.preceding(instant(second + 1)).next().map(|t| t.timestamp().as_second());
        let end = zone.following(instant(second)).next().map(|t| t.timestamp().as_second());
        Stretch {
            start: start.unwrap_or(Timestamp::MIN.as_second()),
            end: end.filter(|&end| end > second).unwrap_or(i64::MAX),
            offset: offset_at(second),
            previous_offset: offset_at(start.map_or(second, |start| start - 1)),
        }
    }
}

impl<'a> Slots<'a> {
    pub(super) fn new(schedule: &'a Schedule, after: Timestamp) -> Slots<'a> {
        let stretch = Stretch::around(after.as_second(), &schedule.zone);
        Slots { schedule, after, stretch, matched: None }
    }

    fn next_match(&mut self, pattern: &Pattern) -> Option<Slot> {
        let change = pattern.clock_change;
        let mut from = self.after.as_second() + 1;
        for _ in 0..MOST_EMPTY_STRETCHES {
            let Stretch { start, end, offset, previous_offset } = self.stretch;
            // The wall clock read this when it was changed.
            let changed_at = start + previous_offset;
            let mut earliest = from + offset;
            if previous_offset > offset && change.on_repeat == Fires::No {
                earliest = earliest.max(changed_at);
            } else if from == start && change.after_gap != Fires::No {
                earliest = earliest.min(changed_at);
            }
            let (wall, overshot) = self.first_wall_time(pattern, earliest)?;
            let second = wall - offset;
            if second >= end {
                (from, self.stretch) = (end, Stretch::around(end, &self.schedule.zone));
                continue;
            }
            let in_doubt = if second < start {
                let gap_end = start + offset;
                change.after_gap == Fires::Maybe
                    && self.first_wall_time(pattern, gap_end).is_none_or(|(next, _)| next > gap_end)
            } else {
                wall < changed_at && change.on_repeat == Fires::Maybe
            };
            let at = Timestamp::from_second(second.max(start)).ok()?;
            return Some(Slot { at, optional: overshot || in_doubt });
        }
        None
    }

    /// The first match from a wall-clock time on, both in seconds since 1970 on that clock,
    /// and whether systemd may pass over it.
    pub(super) fn first_wall_time(&mut self, pattern: &Pattern, from: i64) -> Option<(i64, bool)> {
        let today = from.div_euclid(DAY);
        let (day, time) = match pattern.first_time_from(from.rem_euclid(DAY) as u32) {
            Some(time) => (today, time),
            None => (today + 1, pattern.first_time_from(0)?),
        };
        if self.matched.is_none_or(|(matched, _)| matched != day) {
            let date = EPOCH.checked_add(SignedDuration::from_secs(day * DAY)).ok()?;
            let date = pattern.first_date_from(date)?;
            self.matched = Some((date.duration_since(EPOCH).as_secs() / DAY, date));
        }
        let (matched, date) = self.matched?;
        let time = if matched == day { time } else { pattern.first_time_from(0)? };
        Some((matched * DAY + i64::from(time), pattern.is_overshot(date, time)))
    }
}

impl Iterator for Slots<'_> {
    type Item = Slot;

    fn next(&mut self) -> Option<Slot> {
        let slot = match &self.schedule.rule {
            Rule::Every(interval) => {
                Slot { at: self.after.checked_add(*interval).ok()?, optional: false }
            }
            Rule::Calendar(pattern) => self.next_match(pattern)?,
        };
        self.after = slot.at;
        Some(slot)
    }
}
