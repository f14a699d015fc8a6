//! Where a schedule does something other than what it seems to say.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::pattern::{Fires, Pattern};
use super::{Rule, Schedule};

impl Schedule {
    pub fn never_fires(&self, now: Timestamp) -> bool {
        self.slots_after(now).next().is_none()
    }

    /// Each trap as a sentence.
    pub fn traps(&self, now: Timestamp) -> Vec<String> {
        let Rule::Calendar(pattern) = &self.rule else { return Vec::new() };
        let mut traps = pattern.traps.clone();
        if self.never_fires(now) {
            let cause = match self.latest_slot(now) {
                Some(_) => "its last date has passed",
                None => "no such date and time ever comes",
            };
            traps.push(format!("it never fires: {cause}"));
        } else if let Some(day) = pattern.days.values().next().filter(|&day| day > 28) {
            let has_short_month = pattern.months.has(2)
                || (day == 31 && [4, 6, 9, 11].iter().any(|&month| pattern.months.has(month)));
            if has_short_month && !pattern.day_or_weekday {
                traps.push(format!("it skips the months that have no day {day}"));
            }
        }
        let changes = self.zone.following(now).take(2);
        traps.extend(changes.filter_map(|change| self.clock_trap(pattern, change.timestamp())));
        traps
    }

    fn clock_trap(&self, pattern: &Pattern, change: Timestamp) -> Option<String> {
        let wall = |second: i64| {
            let offset = self.zone.to_offset(Timestamp::from_second(second).ok()?);
            Some(change.as_second() + i64::from(offset.seconds()))
        };
        let (before, after) = (wall(change.as_second() - 1)?, wall(change.as_second())?);
        let (found, _) = self.slots_after(change).first_wall_time(pattern, before.min(after))?;
        if found >= before.max(after) {
            return None;
        }
        let rules = pattern.clock_change;
        let hourly = pattern.hours.count() == 24;
        let fate = match (before < after, rules.after_gap, rules.on_repeat) {
            (false, _, Fires::No) if hourly => "comes twice, and nothing fires in the second pass",
            _ if hourly => return None,
            (true, Fires::Yes, _) => "falls in a gap, and fires at the gap's end",
            (true, Fires::Maybe, _) => "falls in a gap, and may be skipped",
            (true, Fires::No, _) => "falls in a gap, and is skipped",
            (false, _, Fires::Yes) => "comes twice, and fires twice",
            (false, _, Fires::Maybe) => "comes twice, and may fire twice",
            (false, _, Fires::No) => "comes twice, and fires only the first time",
        };
        let time = Offset::UTC.to_datetime(Timestamp::from_second(found).ok()?);
        Some(format!("daylight saving: {} {fate}", time.strftime("%H:%M on %Y-%m-%d")))
    }
}
