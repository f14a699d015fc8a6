//! A time by the job's wall clock, which is what its weekly rhythm follows.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

/// Minutes since 1970-01-01 00:00, local time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(i64);

/// One of the week's 168 hours, from Monday 00:00.
pub type WeekHour = u8;

impl Moment {
    /// To the nearest minute, so that a start at 03:59:58 counts as 04:00.
    pub fn of(at: Timestamp, zone: &TimeZone) -> Moment {
        Moment((at.as_second() + i64::from(zone.to_offset(at).seconds()) + 30).div_euclid(60))
    }

    pub(super) fn day(self) -> i64 {
        self.0.div_euclid(24 * 60)
    }

    pub(super) fn hour(self) -> u8 {
        self.0.div_euclid(60).rem_euclid(24) as u8
    }

    /// Monday is 0.
    pub(super) fn weekday(self) -> u8 {
        (self.day() + 3).rem_euclid(7) as u8
    }

    pub(super) fn week_hour(self) -> WeekHour {
        self.weekday() * 24 + self.hour()
    }

    pub(super) fn is_weekend(self) -> bool {
        self.weekday() >= 5
    }

    pub(super) fn weekday_name(self) -> &'static str {
        let names = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
        names[usize::from(self.weekday())]
    }

    pub(super) fn civil(self) -> DateTime {
        let instant = Timestamp::from_second(self.0.saturating_mul(60));
        Offset::UTC.to_datetime(instant.unwrap_or(Timestamp::MAX))
    }

    pub(super) fn minutes_since(self, earlier: Moment) -> i64 {
        self.0.saturating_sub(earlier.0)
    }

    /// Around the clock face.
    pub(super) fn hours_apart(self, other: Moment) -> u8 {
        let apart = self.hour().abs_diff(other.hour());
        apart.min(24 - apart)
    }
}
