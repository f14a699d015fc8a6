//! systemd's `OnCalendar`: `[weekdays] [[year-]month-day] [hour:minute[:second]] [zone]`.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::Dialect;
use super::cron::number;
use super::pattern::{ClockChange, Overshoot, Pattern, Set, WEEKDAYS};

const EXPECTED: &str = "expected cron ('30 4 * * *'), OnCalendar ('Mon..Fri 04:30') or 'every 90m'";

/// The pattern, and the zone that ends the text.
pub fn parse<'a>(
    words: &[&'a str],
    dialect: Option<Dialect>,
) -> Result<(Pattern, Option<&'a str>)> {
    let is_zone = |word: &str| word.starts_with(char::is_uppercase) || word == "utc";
    let (words, zone) = match words {
        [rest @ .., last] if !rest.is_empty() && is_zone(last) => (rest, Some(*last)),
        _ => (words, None),
    };
    let text = words.join(" ").to_ascii_lowercase();
    if let Some(seconds) = text.strip_prefix('@') {
        let instant = Timestamp::from_second(seconds.parse().ok().context(EXPECTED)?)?;
        let text = instant.strftime("%Y-%m-%d %H:%M:%S").to_string();
        return Ok((parse_parts(&text, dialect)?, Some("UTC")));
    }
    let text = match text.as_str() {
        "minutely" => "*:*",
        "hourly" => "*:00",
        "daily" => "00:00",
        "weekly" => "mon",
        "monthly" => "*-01",
        "quarterly" => "1,4,7,10-01",
        "semiannually" | "semi-annually" | "biannually" | "bi-annually" => "1,7-01",
        "yearly" | "annually" => "01-01",
        other => other,
    };
    Ok((parse_parts(text, dialect)?, zone))
}

fn parse_parts(text: &str, dialect: Option<Dialect>) -> Result<Pattern> {
    let mut words = text.split(' ').peekable();
    let weekdays =
        words.next_if(|word| word.starts_with(char::is_alphabetic)).unwrap_or("mon..sun");
    let date = words.next_if(|word| !word.contains(':')).unwrap_or("*-*");
    let time = words.next().unwrap_or("0:0");
    ensure!(words.next().is_none(), EXPECTED);

    let (year_and_month, day) = date.rsplit_once(['-', '~']).context(EXPECTED)?;
    let (year, month) = year_and_month.split_once('-').unwrap_or(("*", year_and_month));
    let (hour, minute, second) = match time.split(':').collect::<Vec<_>>()[..] {
        [hour, minute] => (hour, minute, "0"),
        [hour, minute, second] => (hour, minute, second),
        _ => bail!(EXPECTED),
    };
    let weekdays = parse_weekdays(weekdays)?;
    let days_from_end = date.contains('~') && day != "*";
    let days = Component::parse(if days_from_end { Unit::DayFromEnd } else { Unit::Day }, day)?;
    let hours = Component::parse(Unit::Hour, hour)?;
    let minutes = Component::parse(Unit::Minute, minute)?;
    let seconds = Component::parse(Unit::Second, second)?;
    let dialect = dialect.unwrap_or(Dialect::Systemd);
    let mut pattern = Pattern {
        seconds: seconds.set(),
        minutes: minutes.set(),
        hours: hours.set(),
        days: days.set(),
        months: Component::parse(Unit::Month, month)?.set(),
        weekdays,
        years: (year != "*").then_some(Component::parse(Unit::Year, year)?.values),
        days_from_end,
        clock_change: ClockChange::of(dialect, hours.values.len() == 24 || minute == "*"),
        ..Pattern::default()
    };
    if dialect == Dialect::Systemd {
        pattern.overshoot = Overshoot {
            second: seconds.overshoot,
            minute: minutes.overshoot,
            hour: hours.overshoot,
            day: days.overshoot,
        };
        pattern.traps.extend([seconds, minutes, hours, days].into_iter().filter_map(|c| c.trap));
    }
    Ok(pattern)
}

fn parse_weekdays(text: &str) -> Result<Set> {
    // Here the week runs from Monday, 1, to Sunday, 7.
    let position = |name: &str| {
        let is_named = |day: &u32| {
            let full = WEEKDAYS[*day as usize % 7];
            full.eq_ignore_ascii_case(name) || full[..3].eq_ignore_ascii_case(name)
        };
        (1..=7).find(is_named).context(EXPECTED)
    };
    let mut days = Vec::new();
    for item in text.strip_suffix(',').unwrap_or(text).split(',') {
        let (first, last) = item.split_once("..").or(item.split_once('-')).unwrap_or((item, item));
        let (first, last) = (position(first)?, position(last)?);
        ensure!(first <= last, "{item} runs backwards: systemd's week is Mon..Sun");
        days.extend((first..=last).map(|day| day % 7));
    }
    Ok(days.into_iter().collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Year,
    Month,
    Day,
    DayFromEnd,
    Hour,
    Minute,
    Second,
}

impl Unit {
    fn name_and_range(self) -> (&'static str, RangeInclusive<u32>) {
        match self {
            Unit::Year => ("year", 1970..=2199),
            Unit::Month => ("month", 1..=12),
            Unit::Day => ("day", 1..=31),
            Unit::DayFromEnd => ("day from the month's end", 1..=28),
            Unit::Hour => ("hour", 0..=23),
            Unit::Minute => ("minute", 0..=59),
            Unit::Second => ("second", 0..=59),
        }
    }

    fn value(self, text: &str) -> Result<u32> {
        let whole = match text.split_once('.') {
            Some((whole, fraction)) if self == Unit::Second && number(fraction).is_some() => whole,
            _ => text,
        };
        let value = number(whole).map(|value| match (self, value) {
            (Unit::Year, 0..70) => value + 2000,
            (Unit::Year, 70..100) => value + 1900,
            _ => value,
        });
        let (_, range) = self.name_and_range();
        let value = value.filter(|value| range.contains(value));
        value.with_context(|| format!("expected {} to {}", range.start(), range.end()))
    }
}

#[derive(Default)]
struct Component {
    values: Vec<u32>,
    overshoot: u32,
    trap: Option<String>,
}

impl Component {
    fn parse(unit: Unit, text: &str) -> Result<Component> {
        let (name, range) = unit.name_and_range();
        if text == "*" {
            return Ok(Component { values: range.collect(), ..Component::default() });
        }
        let mut component = Component::default();
        for item in text.split(',') {
            component.add(unit, item).with_context(|| format!("{name} {text}"))?;
        }
        Ok(component)
    }

    fn add(&mut self, unit: Unit, item: &str) -> Result<()> {
        let (low, high) = unit.name_and_range().1.into_inner();
        let (range, step_text) = item.split_once('/').unwrap_or((item, "1"));
        let step = number(step_text).filter(|&step| step > 0);
        let step = step.context("a step must be a whole number from 1 up")?;
        ensure!(range != "*", "systemd needs a start before a step: {low}/{step}");
        let (first, last) = range.split_once("..").unwrap_or((range, range));
        let (first, last) = (unit.value(first)?, unit.value(last)?);
        ensure!(first <= last, "{range} runs backwards");
        if range.contains("..") || range == item {
            self.values.extend((first..=last).step_by(step as usize));
        } else if unit == Unit::DayFromEnd {
            ensure!(step < first, "a step of {step} never repeats");
            self.values.extend((low..=first).rev().step_by(step as usize));
        } else {
            ensure!(step <= high - first, "a step of {step} never repeats");
            self.values.extend((first..=high).step_by(step as usize));
            let overshoot = step - 1 - (high - first) % step;
            self.overshoot = self.overshoot.max(overshoot);
            if first - low < overshoot {
                self.trap = Some(format!(
                    "systemd can skip the first value of {item} after a carry; write {first}..{high}/{step}"
                ));
            }
        }
        Ok(())
    }

    fn set(&self) -> Set {
        self.values.iter().copied().collect()
    }
}
