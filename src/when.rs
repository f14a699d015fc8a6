//! Times and zones, as people type and read them.

use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};

use crate::units;

/// The present, to the microsecond. Only `commands` reads it, and passes it on.
/// `RUNWATCH_NOW` sets where the clock starts, to replay a month in a test.
pub fn now() -> Timestamp {
    static SHIFT: LazyLock<Option<SignedDuration>> = LazyLock::new(|| {
        let start: Timestamp = std::env::var("RUNWATCH_NOW").ok()?.parse().ok()?;
        Some(start.duration_since(Timestamp::now()))
    });
    let shift = SHIFT.unwrap_or_default();
    let now = Timestamp::now().checked_add(shift).unwrap_or(Timestamp::MAX);
    Timestamp::from_microsecond(now.as_microsecond()).unwrap_or(now)
}

/// A time from the command line, before a zone and the present give it a meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Instant(Timestamp),
    Date(civil::Date),
    Local(civil::DateTime),
    /// This far from now; `now` itself is a span of zero.
    Span(Duration),
}

impl FromStr for When {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<When> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("now") {
            return Ok(When::Span(Duration::ZERO));
        }
        if let Ok(instant) = text.parse() {
            return Ok(When::Instant(instant));
        }
        if let Ok(local) = text.parse::<civil::DateTime>() {
            let has_clock = text.contains(['T', 't', ' ']);
            return Ok(if has_clock { When::Local(local) } else { When::Date(local.date()) });
        }
        match units::parse_duration(text) {
            Ok(span) if text.ends_with(char::is_alphabetic) => Ok(When::Span(span)),
            _ => bail!(
                "expected a time such as 2027-01-31, '2027-01-31 04:30', 2027-01-31T04:30:00Z, now or 7d"
            ),
        }
    }
}

impl When {
    /// The start of a period or a slot: a date is its first instant, and a span lies in the past.
    pub fn start(self, zone: &TimeZone, now: Timestamp) -> Result<Timestamp> {
        Ok(match self {
            When::Instant(instant) => instant,
            When::Date(date) => zone.to_timestamp(date.into())?,
            When::Local(local) => zone.to_timestamp(local)?,
            When::Span(span) => now.checked_sub(span)?,
        })
    }

    /// The exclusive end of a period: a date includes that whole day.
    pub fn end(self, zone: &TimeZone, now: Timestamp) -> Result<Timestamp> {
        match self {
            When::Date(date) => When::Date(date.tomorrow()?).start(zone, now),
            other => other.start(zone, now),
        }
    }

    /// As [`When::end`], but a span lies in the future.
    pub fn until(self, zone: &TimeZone, now: Timestamp) -> Result<Timestamp> {
        match self {
            When::Span(span) => Ok(now.checked_add(span)?),
            other => other.end(zone, now),
        }
    }
}

/// The named zone, else the machine's.
pub fn zone(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(machine_zone()) };
    read_zone(name).or_else(|| TimeZone::get(name).ok()).with_context(|| {
        format!("unknown time zone {name:?}; expected a name such as UTC or Europe/Berlin")
    })
}

/// UTC where none is set, as for every other program on the machine.
pub fn machine_zone() -> TimeZone {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
        let linked = || {
            let target = std::fs::read_link("/etc/localtime").ok()?;
            Some(target.to_str()?.split_once("zoneinfo/")?.1.to_owned())
        };
        let name = std::env::var("TZ").ok().or_else(linked);
        name.and_then(|name| read_zone(&name))
            .or_else(|| TimeZone::try_system().ok())
            .unwrap_or(TimeZone::UTC)
    });
    ZONE.clone()
}

/// jiff lists all of tzdata before its first look-up, which would take a third of a plain run.
fn read_zone(name: &str) -> Option<TimeZone> {
    if matches!(name, "UTC" | "Etc/UTC") {
        return Some(TimeZone::UTC);
    }
    let is_name = name.starts_with(|c: char| c.is_ascii_uppercase()) && !name.contains('.');
    let folder = std::env::var("TZDIR").unwrap_or_else(|_| "/usr/share/zoneinfo".into());
    let data = is_name.then(|| std::fs::read(format!("{folder}/{name}")))?.ok()?;
    TimeZone::tzif(name, &data).ok()
}

/// `2027-01-31 04:30:00`.
pub fn local(instant: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(instant).strftime("%Y-%m-%d %H:%M:%S").to_string()
}
