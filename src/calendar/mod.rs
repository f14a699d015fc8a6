//! Cron, `OnCalendar` and intervals to instants. Pure.

mod cron;
mod on_calendar;
mod pattern;
mod slots;
mod translate;
mod traps;
mod waits;

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::job::Trigger;
use crate::{units, when};
use pattern::Pattern;
pub use slots::{Slot, Slots};
pub use translate::{Difference, difference};
pub use waits::Due;

/// The scheduler whose rules a schedule is read by.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Cron,
    Systemd,
    Launchd,
    Github,
    Kubernetes,
}

impl Dialect {
    /// The scheduler behind a trigger, if it names one.
    pub fn of(trigger: &Trigger) -> Option<Dialect> {
        match trigger {
            Trigger::Cron => Some(Dialect::Cron),
            Trigger::Systemd => Some(Dialect::Systemd),
            Trigger::Launchd => Some(Dialect::Launchd),
            Trigger::Github => Some(Dialect::Github),
            Trigger::Kubernetes => Some(Dialect::Kubernetes),
            _ => None,
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug)]
pub struct Schedule {
    text: String,
    zone: TimeZone,
    rule: Rule,
}

#[derive(Clone, Debug)]
enum Rule {
    Every(Duration),
    Calendar(Pattern),
}

impl Schedule {
    /// Tells the syntax from the text. With no dialect, cron is read as Debian runs it and
    /// `OnCalendar` as systemd does. A zone at the end of an `OnCalendar` text overrides `zone`.
    pub fn parse(text: &str, dialect: Option<Dialect>, zone: TimeZone) -> Result<Schedule> {
        let (rule, own_zone) = parse_rule(text, dialect)?;
        let zone = match own_zone {
            Some(name) => when::zone(Some(name)).with_context(|| format!("schedule {text:?}"))?,
            None => zone,
        };
        Ok(Schedule { text: text.trim().to_owned(), zone, rule })
    }

    /// Whether some scheduler would take this text. Looks up no zone.
    pub fn check_syntax(text: &str) -> Result<()> {
        parse_rule(text, None).map(drop)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The period of `every 90m`, which has no fixed phase.
    pub fn interval(&self) -> Option<Duration> {
        match self.rule {
            Rule::Every(interval) => Some(interval),
            Rule::Calendar(_) => None,
        }
    }

    /// The slots strictly after an instant, in order. An interval counts from that instant.
    pub fn slots_after(&self, after: Timestamp) -> Slots<'_> {
        Slots::new(self, after)
    }

    /// The latest slot at or before an instant. An interval has none.
    pub fn latest_slot(&self, instant: Timestamp) -> Option<Slot> {
        if self.interval().is_some() {
            return None;
        }
        // Bisection: no slot lies in `high + 1 ..= instant`.
        let (mut low, mut high) = (-1, instant.as_second());
        let mut latest = None;
        while low < high {
            let middle = if latest.is_some() { low.midpoint(high - 1) } else { low };
            match self.slots_after(Timestamp::from_second(middle).ok()?).next() {
                Some(slot) if slot.at <= instant => {
                    (low, latest) = (slot.at.as_second(), Some(slot))
                }
                _ => high = middle,
            }
        }
        latest
    }
}

/// The rule, and the zone that the text itself names.
fn parse_rule(text: &str, dialect: Option<Dialect>) -> Result<(Rule, Option<&str>)> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let parse = || {
        let first = words.first().context("it is empty")?;
        if first.trim_start_matches('@').eq_ignore_ascii_case("every") {
            let interval = units::parse_duration(&words[1..].join(" "))?;
            ensure!(text.trim_end().ends_with(char::is_alphabetic), "give a unit, as in every 90m");
            ensure!(interval.as_secs() > 0, "an interval must be at least a second");
            return Ok((Rule::Every(interval), None));
        }
        if is_cron(text) {
            return Ok((Rule::Calendar(cron::parse(&words, dialect)?), None));
        }
        let (pattern, zone) = on_calendar::parse(&words, dialect)?;
        Ok((Rule::Calendar(pattern), zone))
    };
    parse().with_context(|| format!("schedule {text:?}"))
}

/// Whether a text is meant as a cron expression, well formed or not.
pub fn is_cron(text: &str) -> bool {
    let is_field = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit() || c == '*');
    let words: Vec<&str> = text.split_whitespace().collect();
    match words[..] {
        [] => false,
        [word] => word.strip_prefix('@').is_some_and(|name| name.starts_with(char::is_alphabetic)),
        _ => !text.contains(':') && (words.len() > 3 || words.iter().all(is_field)),
    }
}
