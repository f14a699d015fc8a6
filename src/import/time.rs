//! Times as logs and exports spell them.

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{Offset, TimeZone};

/// Each may be followed by a time of day.
const DATES: [&str; 9] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%b/%Y",
    "%d-%b-%Y",
    "%a, %d %b %Y",
    "%d %b %Y",
    "%b %d, %Y",
];
const CLOCKS: [&str; 6] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%H%M%S", ""];
/// What `date` prints, with its zone's abbreviation taken out.
const DATE_COMMAND: &str = "%a %b %e %H:%M:%S";
/// From 2001 to 2100; other numbers aren't times.
const UNIX_SECONDS: std::ops::Range<f64> = 1e9..4.1e9;

pub struct Times {
    zone: Option<TimeZone>,
    /// The order of `01/02/2027`, if some date in the file settles it.
    slashed: Option<&'static str>,
    previous: Option<Timestamp>,
}

impl Times {
    pub fn new(zone: Option<TimeZone>, text: &str) -> Times {
        let order = |word: &str| {
            let parts: Vec<u32> =
                word.split('/').map(|part| part.parse().ok()).collect::<Option<_>>()?;
            match parts[..] {
                [13..=31, ..=12, 1970..=9999] => Some("%d/%m/%Y"),
                [..=12, 13..=31, 1970..=9999] => Some("%m/%d/%Y"),
                _ => None,
            }
        };
        let words =
            text.split(|c: char| !c.is_ascii_digit() && c != '/').filter(|word| word.contains('/'));
        Times {
            zone,
            slashed: text.contains('/').then(|| words.into_iter().find_map(order)).flatten(),
            previous: None,
        }
    }

    /// The first of these that is a time.
    pub fn first_of<'a>(
        &mut self,
        texts: impl Iterator<Item = &'a str>,
    ) -> Result<Option<Timestamp>> {
        for text in texts {
            // `gh` prints the year 1 for a time that it lacks.
            if let Some(at) = self.read(text, true)?.filter(|at| at.as_second() > 0) {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    pub fn at_start_of(&mut self, line: &str) -> Result<Option<Timestamp>> {
        Ok(self.read(line.trim_start_matches(['[', '"']), false)?.filter(|at| at.as_second() > 0))
    }

    fn read(&mut self, text: &str, may_be_date: bool) -> Result<Option<Timestamp>> {
        let word = text.split([' ', '\t', ']', '"', ';']).next().unwrap_or(text);
        if let Ok(instant) = word.parse() {
            return Ok(Some(instant));
        }
        if let Ok(number) = word.parse::<f64>() {
            let seconds = [1.0, 1e3, 1e6]
                .map(|unit| number / unit)
                .into_iter()
                .find(|it| UNIX_SECONDS.contains(it));
            return Ok(seconds
                .and_then(|seconds| Timestamp::from_millisecond((seconds * 1e3) as i64).ok()));
        }
        let Some((local, has_clock, rest)) = self.civil(text)? else { return Ok(None) };
        let zone = match (offset_at_start_of(rest), &self.zone) {
            _ if !has_clock && !(may_be_date && rest.is_empty()) => return Ok(None),
            (Some(offset), _) => offset.to_time_zone(),
            (None, Some(zone)) => zone.clone(),
            // A bare date has no time of day to misplace.
            (None, None) if !has_clock => crate::when::machine_zone(),
            (None, None) => bail!(
                "the time {local} has no offset, and a guessed zone would invent gaps; give its zone with --tz"
            ),
        };
        let candidates = zone.to_ambiguous_timestamp(local);
        let Ok(earlier) = candidates.compatible() else { return Ok(None) };
        // In the hour that repeats in autumn, a log that runs forward has reached the second pass.
        let later = candidates
            .later()
            .ok()
            .filter(|later| self.previous.is_some_and(|it| earlier <= it && it < *later));
        self.previous = Some(later.unwrap_or(earlier));
        Ok(self.previous)
    }

    /// The date and time with which a text begins, whether it has a time of day, and what follows.
    fn civil<'a>(&self, text: &'a str) -> Result<Option<(DateTime, bool, &'a str)>> {
        let prefix = |format: &str, text: &'a str| {
            let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
            Some((parsed, text.get(length..)?))
        };
        if let Some((mut parsed, rest)) = prefix(DATE_COMMAND, text) {
            let year = rest
                .split([' ', ']', ':'])
                .filter(|it| !it.is_empty())
                .take(2)
                .find_map(|word| word.parse().ok());
            return Ok(parsed
                .set_year(year)
                .and_then(|()| parsed.to_datetime())
                .ok()
                .map(|local| (local, true, rest)));
        }
        let date_in = |format| {
            prefix(format, text).and_then(|(parsed, rest)| {
                Some((parsed.to_date().ok().filter(|it| it.year() >= 1000)?, rest))
            })
        };
        let found = DATES.into_iter().chain(self.slashed).chain(["%Y%m%d"]).find_map(date_in);
        let (date, rest) = match (found, date_in("%d/%m/%Y"), date_in("%m/%d/%Y")) {
            (Some(found), ..) => found,
            (None, Some(one), Some(other)) if one == other => one,
            (None, Some(_), Some((_, rest))) => {
                bail!(
                    "{} could be day/month or month/day; write the dates as YYYY-MM-DD",
                    &text[..text.len() - rest.len()]
                )
            }
            _ => return Ok(None),
        };
        let clock = rest.trim_start_matches([' ', '\t', 'T', 't', '_', ':', ',']);
        let time_in = |format: &str| match format {
            "" => Some((Time::midnight(), rest)),
            _ => prefix(format, clock)
                .and_then(|(parsed, rest)| Some((parsed.to_time().ok()?, rest))),
        };
        Ok(CLOCKS
            .into_iter()
            .find_map(time_in)
            .map(|(time, after)| (date.to_datetime(time), after.len() < rest.len(), after)))
    }
}

/// `Z`, `UTC`, `+0900` or `+09:00`, maybe after Python's `,123` of milliseconds.
fn offset_at_start_of(text: &str) -> Option<Offset> {
    let text = text
        .strip_prefix(',')
        .map_or(text, |it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
    let is_apart = text.starts_with(' ');
    let word =
        text.trim_start().split([' ', '\t', ']', '"', ',', ';']).next()?.trim_end_matches(':');
    match word {
        "Z" | "UTC" | "GMT" => Some(Offset::UTC),
        // A lone `-1` after a time is more likely part of the message.
        _ if is_apart && word.len() < 5 => None,
        _ => ["%:z", "%z", "%:::z"]
            .into_iter()
            .find_map(|format| BrokenDownTime::parse(format, word).ok()?.offset()),
    }
}
