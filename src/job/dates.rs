//! Dates in names: filling in `{date}`, and taking dates out so that a name keeps its history.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use anyhow::{Context, Result};
use jiff::Span;
use jiff::civil::{Date, DateTime};

/// Stands where a date or time was.
pub const MARK: char = '#';

const CALENDAR_WORDS: &str = "monday tuesday wednesday thursday friday saturday sunday january \
    february march april may june july august september october november december";

/// Fills in `{date}`, `{date-1d}` and `{date-1d:%Y%m%d}`. Other braces stay, as does a shell's `${date}`.
pub fn expand(text: &OsStr, date: Date) -> Result<OsString> {
    let (mut expanded, mut rest) = (Vec::new(), text.as_bytes());
    while let Some(start) = memchr::memmem::find(rest, b"{date") {
        let (before, after) = (&rest[..start], &rest[start + 5..]);
        let is_ours = !before.ends_with(b"$") && after.first().is_some_and(|c| b"}+-:".contains(c));
        expanded.extend(before);
        match memchr::memchr(b'}', after).filter(|_| is_ours) {
            Some(end) => {
                let inside = String::from_utf8_lossy(&after[..end]);
                expanded.extend(fill(&inside, date).with_context(|| {
                    format!("can't read {{date{inside}}}; expected {{date}}, {{date-1d}} or {{date:%Y%m%d}}")
                })?.bytes());
                rest = &after[end + 1..];
            }
            None => {
                expanded.extend(b"{date");
                rest = after;
            }
        }
    }
    expanded.extend(rest);
    Ok(OsString::from_vec(expanded))
}

fn fill(inside: &str, date: Date) -> Option<String> {
    let (shift, format) = inside.split_once(':').unwrap_or((inside, "%Y-%m-%d"));
    let date =
        if shift.is_empty() { date } else { date.checked_add(shift.parse::<Span>().ok()?).ok()? };
    jiff::fmt::strtime::format(format, date).ok()
}

/// The name with a [`MARK`] for each date, time, weekday and month in it.
pub fn undated(name: &str) -> String {
    let mut plain = String::new();
    let mut copied = 0;
    for dated in dated_ranges(name) {
        plain.extend([&name[copied..dated.start], "#"]);
        copied = dated.end;
    }
    plain + &name[copied..]
}

/// Whether a name differs from an earlier one only by this time's place in a rotation, as
/// `date +%d` gives it.
pub fn rotates(earlier: &str, name: &str, at: DateTime) -> bool {
    let places = at.strftime("%d %u %w %j %m%d %d%m %V %m %H").to_string();
    let is_place = |token: &[u8]| places.split(' ').any(|place| place.as_bytes() == token);
    let [earlier, name] = [earlier, name].map(|text| {
        Vec::from_iter(text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()))
    });
    let follows = |(old, new): (&&[u8], &&[u8])| {
        old == new || old[0].is_ascii_digit() && old.len() == new.len() && is_place(new)
    };
    earlier.len() == name.len() && earlier.iter().zip(&name).all(follows)
}

/// Each calendar day that a text names, as `2027-01-31` or `20270131` or the like.
pub fn days_in(text: &str) -> Vec<Date> {
    let day = |range: Range<usize>| {
        let digits: String = text[range].chars().filter(char::is_ascii_digit).take(8).collect();
        let formats = ["%Y%m%d", "%d%m%Y", "%m%d%Y"].into_iter().filter(|_| digits.len() == 8);
        let days = formats.filter_map(|format| Date::strptime(format, &digits).ok());
        days.filter(|day| (1970..2200).contains(&day.year())).collect::<Vec<_>>()
    };
    dated_ranges(text).into_iter().flat_map(day).collect()
}

/// Runs of numbers and calendar words, joined by single separators, that spell a date or time.
fn dated_ranges(text: &str) -> Vec<Range<usize>> {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic() || !byte.is_ascii());
    let mut runs: Vec<Vec<Range<usize>>> = Vec::new();
    let mut end = 0;
    for token in text.as_bytes().chunk_by(|a, b| kind(a) == kind(b)) {
        let range = end..end + token.len();
        end = range.end;
        if !token[0].is_ascii_digit() && !is_calendar_word(&text[range.clone()]) {
            continue;
        }
        let joins = |run: &&mut Vec<Range<usize>>| {
            let (last, between) = (&run[run.len() - 1], &text[run[run.len() - 1].end..range.start]);
            // The 1 of `db1-2027-01-31` belongs to the name.
            let is_part_of_word = run.len() == 1
                && last.len() < 4
                && text[..last.start].ends_with(char::is_alphabetic);
            !is_part_of_word
                && ["", "-", "_", ".", ":", "/", " ", "T", "h", "m", "+", "-W"].contains(&between)
        };
        match runs.last_mut().filter(joins) {
            Some(run) => run.push(range),
            None => runs.push(vec![range]),
        }
    }
    runs.iter().filter_map(|run| dated_part(text, run)).collect()
}

fn dated_part(text: &str, run: &[Range<usize>]) -> Option<Range<usize>> {
    let tokens: Vec<&str> = run.iter().map(|range| &text[range.clone()]).collect();
    let in_range =
        |digits: &str, range: Range<u32>| digits.parse().is_ok_and(|it| range.contains(&it));
    let begins_date = |index: usize| match tokens[index..] {
        [word, ..] if is_calendar_word(word) => true,
        [year, ..] if year.len() == 4 && in_range(year, 1970..2100) => true,
        // 270131, 202701 or 043000; 20270131 and longer, or seconds since 1970.
        [digits, ..] if digits.len() == 6 => {
            in_range(&digits[..2], 0..40) && in_range(&digits[2..4], 0..60)
        }
        [digits, ..] if digits.len() == 8 && in_range(&digits[4..], 1970..2100) => true,
        [digits, ..] if digits.len() >= 8 => in_range(&digits[..2], 15..22),
        [_, month, ..] if is_calendar_word(month) => true,
        [a, b, year, ..] if a.len() <= 2 && b.len() <= 2 && year.len() == 4 => {
            in_range(year, 1970..2100)
        }
        [a, b, ..] => a.len() == 2 && b.len() == 2 && in_range(a, 0..32) && in_range(b, 0..60),
        _ => false,
    };
    let first = (0..tokens.len()).find(|&index| begins_date(index))?;
    let end = run[run.len() - 1].end;
    Some(run[first].start..end + usize::from(text[end..].starts_with('Z')))
}

fn is_calendar_word(word: &str) -> bool {
    let is_spelling =
        |full: &str| word.eq_ignore_ascii_case(full) || word.eq_ignore_ascii_case(&full[..3]);
    word.len() >= 3 && CALENDAR_WORDS.split_whitespace().any(is_spelling)
}
