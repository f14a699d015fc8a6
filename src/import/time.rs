//! Times as logs and exports spell them, and the zone that they leave out.

use std::cell::OnceCell;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::{Offset, TimeZone};

use crate::inspect::{DateOrder, date_readings};
use crate::when;

/// From 1990 to 2100. Anything else is some other number, or `gh`'s year 1 for a time that it lacks.
const PLAUSIBLE: Range<f64> = 6.3e8..4.1e9;
/// `Tue, 1 Sep 2026 09:40` has its clock last.
const MOST_WORDS_TO_CLOCK: usize = 5;

pub struct Times<'a> {
    zone: Option<TimeZone>,
    /// Of `01/02/2027`: given, or settled by some other date in the file.
    order: OnceCell<Option<DateOrder>>,
    file: &'a str,
    /// The start of the run before.
    pub previous: Option<Timestamp>,
}

impl<'a> Times<'a> {
    pub fn new(file: &'a str, zone: Option<TimeZone>, order: Option<DateOrder>) -> Times<'a> {
        let order = if order.is_some() { OnceCell::from(order) } else { OnceCell::new() };
        Times { zone, order, file, previous: None }
    }

    /// The first of these that is a time.
    pub fn first_of<'t>(
        &self,
        texts: impl IntoIterator<Item = &'t str>,
    ) -> Result<Option<Timestamp>> {
        texts.into_iter().find_map(|text| self.read(text).transpose()).transpose()
    }

    pub fn at_start_of(&self, line: &str) -> Result<Option<Timestamp>> {
        let line = line.trim_start_matches(['[', '"']);
        let head = line.split([']', '"', ';', '|']).next().unwrap_or(line);
        let words = head.split_whitespace().map(|word| word.trim_end_matches([':', ',']));
        let mut words: Vec<&str> = words.take(MOST_WORDS_TO_CLOCK + 3).collect();
        let clock = words.iter().take(MOST_WORDS_TO_CLOCK).position(|word| word.contains(':'));
        if let Some(clock) = clock {
            // After a comma come Python's milliseconds, or the next cell of a table with no header.
            words[clock] = words[clock].split(',').next().unwrap_or_default();
            let suffixes = words[clock + 1..].iter().take_while(|it| may_follow_clock(it)).count();
            for last in (clock..=clock + suffixes).rev() {
                if let Some(at) = self.read(&words[..=last].join(" "))? {
                    return Ok(Some(at));
                }
            }
        }
        // Seconds since 1970, or 20270131T043000Z. A bare date begins too many other lines.
        let is_compact = |word: &&str| {
            word.len() >= 10 && !word.contains(['-', '/']) && word.matches('.').count() < 2
        };
        self.first_of(words.first().and_then(|word| word.split(',').next()).filter(is_compact))
    }

    fn read(&self, text: &str) -> Result<Option<Timestamp>> {
        if let Ok(at) = text.parse::<Timestamp>() {
            return Ok(PLAUSIBLE.contains(&(at.as_second() as f64)).then_some(at));
        }
        let text = regular(text);
        let Some(seconds) = self.reading(&text, Offset::UTC)? else { return Ok(None) };
        let as_utc = Timestamp::from_microsecond((seconds * 1e6).round() as i64)?;
        // A time with an offset reads the same in any zone.
        if self.reading(&text, Offset::constant(1))? == Some(seconds) {
            return Ok(Some(as_utc));
        }
        let local = Offset::UTC.to_datetime(as_utc);
        let zone = match &self.zone {
            Some(zone) => zone.clone(),
            // A bare date has no time of day to misplace.
            None if local.time() == Time::midnight() && !text.contains(':') => when::machine_zone(),
            None => bail!(
                "the time {text} has no offset, and a guessed zone would invent gaps; give its zone with --tz"
            ),
        };
        let candidates = zone.to_ambiguous_timestamp(local);
        let (first, second) = (candidates.compatible()?, candidates.later()?);
        // In the hour that repeats in autumn, a log that runs forward has reached the second pass.
        let is_second_pass = self.previous.is_some_and(|it| (first..second).contains(&it));
        Ok(Some(if is_second_pass { second } else { first }))
    }

    fn reading(&self, text: &str, offset: Offset) -> Result<Option<f64>> {
        let seconds = match date_readings(text, &offset.to_time_zone()) {
            [Some(day_first), Some(month_first)] if day_first != month_first => {
                let order = self.order.get_or_init(|| order_in(self.file)).with_context(|| {
                    format!("{text} could be day/month or month/day; give --date-order dmy or mdy")
                })?;
                Some(if order == DateOrder::Dmy { day_first } else { month_first })
            }
            [day_first, month_first] => day_first.or(month_first),
        };
        Ok(seconds.filter(|seconds| PLAUSIBLE.contains(seconds)))
    }
}

/// From the first date that can be read in only one way.
fn order_in(file: &str) -> Option<DateOrder> {
    let words = file.split(|c: char| !c.is_ascii_digit() && c != '/' && c != '-');
    words.filter(|word| word.len() >= 6).find_map(|word| {
        match date_readings(word, &TimeZone::UTC) {
            [Some(_), None] => Some(DateOrder::Dmy),
            [None, Some(_)] => Some(DateOrder::Mdy),
            _ => None,
        }
    })
}

/// `PM`, a zone, a year, or an offset. A lone `-12` is more likely part of the message.
fn may_follow_clock(word: &str) -> bool {
    match word.strip_prefix(['+', '-']) {
        Some(offset) => offset.len() >= 4 && offset.starts_with(['0', '1']),
        None => word.len() <= 4 && word.bytes().all(|byte| byte.is_ascii_alphanumeric()),
    }
}

/// Evens out what only logs write: Apache's `31/Jan/2027:04:30`, a file name's `_`, and a zone's
/// abbreviation, which names no one zone.
fn regular(text: &str) -> String {
    let is_abbreviation = |word: &str| {
        (3..=4).contains(&word.len())
            && word.ends_with('T')
            && word.bytes().all(|byte| byte.is_ascii_uppercase())
            && !["GMT", "SAT", "OCT", "SEPT"].contains(&word)
    };
    let words: Vec<_> = text.split([' ', '_']).filter(|word| !is_abbreviation(word)).collect();
    match words.first().and_then(|word| word.split_once(':')) {
        Some((date, _)) if date.contains('/') => words.join(" ").replacen(':', " ", 1),
        _ => words.join(" "),
    }
}
