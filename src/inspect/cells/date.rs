//! Dates and times as people and programs write them, to seconds since 1970.

use jiff::Timestamp;
use jiff::civil::{self, Date};
use jiff::tz::TimeZone;

use super::LONGEST_VALUE;
use super::Parsed;

pub const DAY: f64 = 86_400.0;
const EPOCH: Date = civil::date(1970, 1, 1);
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
}

/// The usual date or time, as ISO 8601 has it. `zone` is for one that names none.
#[inline(always)]
pub(super) fn iso(text: &[u8], zone: &TimeZone) -> Option<f64> {
    let (date, rest) = iso_date(text)?;
    instant(date, rest, zone)
}

/// Gives both readings of `01/02/2027`, with the day first.
pub(super) fn parse(text: &[u8], zone: &TimeZone) -> Parsed {
    if let Some(instant) = iso(text, zone) {
        return Parsed::Plain(instant);
    }
    if let Ok(number) = fast_float2::parse(text) {
        return from_number(number, zone).map_or(Parsed::UNREADABLE, Parsed::Plain);
    }
    let spelled = Some(text).filter(|text| text.len() <= LONGEST_VALUE).and_then(spelled_date);
    let Some(([first, second], rest)) = spelled else { return Parsed::UNREADABLE };
    let read = |date: Option<Date>| instant(date?, rest, zone);
    Parsed::either(read(first), read(second))
}

pub(super) fn is_date(text: &[u8]) -> bool {
    parse(text, &TimeZone::UTC).is_readable()
}

/// Zero as a date: in UTC, in a zone west of it, or as Go and .NET have it.
pub(super) fn is_epoch(text: &[u8]) -> bool {
    let is_zero =
        |date: Date| [EPOCH, civil::date(1969, 12, 31), civil::date(1, 1, 1)].contains(&date);
    match iso_date(text) {
        Some((date, _)) => is_zero(date),
        None if !(8..=40).contains(&text.len()) => false,
        None if !text.windows(3).any(|it| matches!(it, b"970" | b"969")) => false,
        None => {
            spelled_date(text).is_some_and(|(dates, _)| dates.into_iter().flatten().any(is_zero))
        }
    }
}

/// `20270131`, `20270131043000`, or a count of seconds, milliseconds or less since 1970.
pub(super) fn from_number(number: f64, zone: &TimeZone) -> Option<f64> {
    let compact = |digits: u64| date(digits / 10_000, digits / 100 % 100, digits % 100);
    let digits = number as u64;
    match digits {
        _ if !number.is_finite() || number < 0.0 => None,
        19_000_101..=29_991_231 => instant(compact(digits)?, b"", zone),
        19_000_101_000_000..=29_991_231_235_959 => {
            let clock = digits / 10_000 % 100 * 3600 + digits / 100 % 100 * 60 + digits % 100;
            in_zone(midnight(compact(digits / 1_000_000)?) + clock as f64, zone)
        }
        // Anything from before 1973 is more likely some other number.
        1..100_000_000 => None,
        _ => [1.0, 1e3, 1e6, 1e9].into_iter().map(|unit| number / unit).find(|&it| it < 1e11),
    }
}

/// The instant at which the zone's clocks show this time.
#[inline(always)]
pub(super) fn in_zone(wall_clock: f64, zone: &TimeZone) -> Option<f64> {
    let offset_at = |seconds: f64| {
        // 9999-12-31, the usual "no end", lies just past the last instant.
        let instant = Timestamp::from_second((seconds as i64).min(Timestamp::MAX.as_second()));
        Some(f64::from(zone.to_offset(instant.ok()?).seconds()))
    };
    let guess = offset_at(wall_clock)?;
    Some(wall_clock - if guess == 0.0 { 0.0 } else { offset_at(wall_clock - guess)? })
}

#[inline(always)]
fn iso_date(text: &[u8]) -> Option<(Date, &[u8])> {
    let [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1, ref rest @ ..] = *text else { return None };
    let year = digits(&[y0, y1, y2, y3])?;
    Some((date(year, two_digits(m0, m1)?, two_digits(d0, d1)?)?, rest))
}

/// `2027/1/31`, `31.01.2027`, `1/31/27`, `31-Jan-2027`, `Sunday, January 31st, 2027`; and the rest.
#[cold]
fn spelled_date(text: &[u8]) -> Option<([Option<Date>; 2], &[u8])> {
    let clock_start = text.iter().position(|&byte| byte == b':').map_or(text.len(), |colon| {
        text[..colon].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1)
    });
    let (words, mut rest) = text.split_at(clock_start);
    let (mut numbers, mut month) = (Vec::new(), None);
    for word in words.split(|byte| b" ,./-".contains(byte)).filter(|word| !word.is_empty()) {
        let word = str::from_utf8(word).ok()?.to_ascii_lowercase();
        let number = word.trim_end_matches(char::is_alphabetic);
        let abbreviates = |name: &&str| word.len() >= 3 && name.starts_with(&word);
        match &word[number.len()..] {
            "" | "st" | "nd" | "rd" | "th" | "t" => {
                numbers.push((digits(number.as_bytes())?, number.len()));
            }
            _ if word == "at" || WEEKDAYS.iter().any(abbreviates) => {}
            _ => month = Some(MONTHS.iter().position(abbreviates)? as u64 + 1),
        }
    }
    // `date` puts the year after the time.
    if let ([_], Some((clock, year))) = (&numbers[..], rest.split_last_chunk::<4>()) {
        numbers.push((digits(year)?, 4));
        rest = clock;
    }
    let year = |(year, width): (u64, usize)| match (width, year) {
        (2, ..69) => Some(2000 + year),
        (2, _) => Some(1900 + year),
        _ => (width == 4).then_some(year),
    };
    let dates = match (month, &numbers[..]) {
        (Some(month), &[(year, 4), (day, _)]) | (None, &[(year, 4), (month, _), (day, _)]) => {
            [date(year, month, day); 2]
        }
        (Some(month), &[(day, _), last]) => [date(year(last)?, month, day); 2],
        // Nobody who writes dots puts the month first.
        (None, &[(day, _), (month, _), last]) if words.contains(&b'.') => {
            [date(year(last)?, month, day); 2]
        }
        (None, &[(first, _), (second, _), last]) => {
            [date(year(last)?, second, first), date(year(last)?, first, second)]
        }
        _ => return None,
    };
    Some((dates, rest))
}

/// `rest` is nothing, or such as `T04:30:00.25Z`, `4:30 PM` or `04:30:00 +0100`.
#[inline(always)]
fn instant(date: Date, rest: &[u8], zone: &TimeZone) -> Option<f64> {
    let rest = match rest {
        [] => return in_zone(midnight(date), zone),
        [b'T' | b't' | b' ', rest @ ..] => rest,
        _ => rest,
    };
    let (clock, rest) = clock(rest)?;
    let wall_clock = midnight(date) + clock;
    let rest = rest.trim_ascii();
    match rest.strip_prefix(b"UTC").or(rest.strip_prefix(b"GMT")).unwrap_or(rest) {
        [] if rest.is_empty() => in_zone(wall_clock, zone),
        [] | b"Z" | b"z" => Some(wall_clock),
        [sign @ (b'+' | b'-'), offset @ ..] => {
            let (hours, rest) = offset.split_at_checked(2)?;
            let minutes = rest.strip_prefix(b":").unwrap_or(rest).get(..2).and_then(digits);
            let offset = (digits(hours)? * 3600 + minutes.unwrap_or(0) * 60) as f64;
            Some(if *sign == b'+' { wall_clock - offset } else { wall_clock + offset })
        }
        _ => None,
    }
}

/// Seconds since midnight, and what follows.
#[inline(always)]
fn clock(text: &[u8]) -> Option<(f64, &[u8])> {
    let (hours, rest) = text.split_at_checked(if text.get(1) == Some(&b':') { 1 } else { 2 })?;
    let (minutes, mut rest) = rest.strip_prefix(b":")?.split_at_checked(2)?;
    let (mut hours, minutes, mut seconds) = (digits(hours)?, digits(minutes)?, 0.0);
    if let [b':', tens, ones, after @ ..] = rest {
        (seconds, rest) = (two_digits(*tens, *ones)? as f64, after);
    }
    if let [b'.', b'0'..=b'9', ..] = rest {
        let (fraction, length) = fast_float2::parse_partial::<f64, _>(rest).ok()?;
        (seconds, rest) = (seconds + fraction, &rest[length..]);
    }
    if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', after @ ..] = rest.trim_ascii_start() {
        hours = hours % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
        rest = after;
    }
    let is_valid = hours <= 24 && minutes < 60 && seconds < 61.0;
    is_valid.then(|| ((hours * 3600 + minutes * 60) as f64 + seconds, rest))
}

#[inline(always)]
fn midnight(date: Date) -> f64 {
    date.duration_since(EPOCH).as_secs() as f64
}

#[inline(always)]
fn date(year: u64, month: u64, day: u64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

#[inline(always)]
fn two_digits(tens: u8, ones: u8) -> Option<u64> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u64::from(tens * 10 + ones))
}

/// One to four of them.
#[inline(always)]
fn digits(text: &[u8]) -> Option<u64> {
    match *text {
        [a] => two_digits(b'0', a),
        [a, b] => two_digits(a, b),
        [a, b, c] => Some(two_digits(b'0', a)? * 100 + two_digits(b, c)?),
        [a, b, c, d] => Some(two_digits(a, b)? * 100 + two_digits(c, d)?),
        _ => None,
    }
}
