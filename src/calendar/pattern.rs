//! The wall-clock times that a calendar expression names, whatever its syntax.

use jiff::civil::Date;

use super::Dialect;

pub const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
pub const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// A set of numbers below 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set(u64);

impl FromIterator<u32> for Set {
    fn from_iter<I: IntoIterator<Item = u32>>(values: I) -> Set {
        Set(values.into_iter().fold(0, |bits, value| bits | 1 << value))
    }
}

impl Set {
    pub fn has(self, value: u32) -> bool {
        self.0 >> value & 1 == 1
    }

    pub fn values(self) -> impl Iterator<Item = u32> {
        (0..64).filter(move |&value| self.has(value))
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    fn first_from(self, value: u32) -> Option<u32> {
        let rest = self.0 >> value;
        (rest != 0).then(|| value + rest.trailing_zeros())
    }
}

/// Whether a scheduler fires. `Maybe` stands for behaviour that its maker doesn't document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fires {
    #[default]
    No,
    Maybe,
    Yes,
}

/// What a scheduler does when the clocks change.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClockChange {
    /// At the end of a gap, for a time inside it.
    pub after_gap: Fires,
    /// In the second pass through a repeated hour.
    pub on_repeat: Fires,
}

impl ClockChange {
    /// A schedule is `wildcard` if its minute or hour begins with `*`.
    pub fn of(dialect: Dialect, wildcard: bool) -> ClockChange {
        use Fires::*;
        let (after_gap, on_repeat) = match (dialect, wildcard) {
            (Dialect::Cron | Dialect::Kubernetes, true) => (No, Yes),
            (Dialect::Cron, false) => (Yes, No),
            (Dialect::Kubernetes, false) => (No, Maybe),
            (Dialect::Systemd, _) => (No, No),
            (Dialect::Github, false) => (Yes, Maybe),
            (Dialect::Github, true) | (Dialect::Launchd, _) => (Maybe, Maybe),
        };
        ClockChange { after_gap, on_repeat }
    }
}

/// How far an open-ended step such as `0/7` runs past the end of each field. When that carries
/// through two fields, systemd keeps the excess and so passes over the values below it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overshoot {
    pub second: u32,
    pub minute: u32,
    pub hour: u32,
    pub day: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Pattern {
    pub seconds: Set,
    pub minutes: Set,
    pub hours: Set,
    pub days: Set,
    pub months: Set,
    /// Sunday is 0.
    pub weekdays: Set,
    /// `None` is every year.
    pub years: Option<Vec<u32>>,
    /// Day 1 is the month's last.
    pub days_from_end: bool,
    /// A date needs only its day or its weekday to match.
    pub day_or_weekday: bool,
    pub clock_change: ClockChange,
    pub overshoot: Overshoot,
    /// What the text says that its writer is unlikely to have meant.
    pub traps: Vec<String>,
}

impl Pattern {
    /// The first matching date from this one on.
    pub fn first_date_from(&self, mut date: Date) -> Option<Date> {
        // The rarest date, 29 February on one weekday, comes at least every 40 years.
        let last_year = match &self.years {
            Some(years) => *years.iter().max()? as i16,
            None => date.year() + 40,
        };
        while date.year() <= last_year {
            let in_year = |years: &Vec<u32>| years.contains(&(date.year() as u32));
            if !self.months.has(date.month() as u32) || !self.years.as_ref().is_none_or(in_year) {
                date = date.last_of_month();
            } else if self.has_day(date) {
                return Some(date);
            }
            date = date.tomorrow().ok()?;
        }
        None
    }

    fn has_day(&self, date: Date) -> bool {
        let day =
            if self.days_from_end { date.days_in_month() + 1 - date.day() } else { date.day() };
        let by_day = self.days.has(day as u32);
        let by_weekday = self.weekdays.has(date.weekday().to_sunday_zero_offset() as u32);
        if self.day_or_weekday { by_day || by_weekday } else { by_day && by_weekday }
    }

    /// The first matching second of a day from this one on.
    pub fn first_time_from(&self, time: u32) -> Option<u32> {
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        let in_hour = |hour: u32, from_minute: u32| {
            let minute = self.minutes.first_from(from_minute)?;
            Some(hour * 3600 + minute * 60 + self.seconds.first_from(0)?)
        };
        if self.hours.has(hour) {
            let in_minute = self.seconds.first_from(second).filter(|_| self.minutes.has(minute));
            let found = in_minute.map(|found| time - second + found);
            if let Some(found) = found.or_else(|| in_hour(hour, minute + 1)) {
                return Some(found);
            }
        }
        in_hour(self.hours.first_from(hour + 1)?, 0)
    }

    /// Whether systemd's carry may pass over this match.
    pub fn is_overshot(&self, date: Date, time: u32) -> bool {
        let (hour, minute, second) = (time / 3600, time / 60 % 60, time % 60);
        let over = self.overshoot;
        (second < over.second && minute == 0 && self.minutes.has(59))
            || (minute < over.minute && hour == 0 && self.hours.has(23))
            || (hour < over.hour && date.day() == 1)
            || (date.day() as u32 <= over.day && date.month() == 1 && self.months.has(12))
    }
}
