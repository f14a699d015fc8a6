//! Slots as a compact grid of days.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use anstyle::Style;
use jiff::Span;
use jiff::civil::{Date, DateTime, Time, time};
use jiff::tz::TimeZone;

use super::terminal::{BAD, CAUTION, DIM, GOOD, styled};
use crate::audit::{DAY, Slot, SlotState, instant};

/// The grid shows the last of these many days, or of five times as many where a week is a row.
const MOST_DAYS: i64 = 35;
/// With more times of day than this, a column is an hour.
const MOST_TIMES: usize = 10;

pub fn slot_mark(state: SlotState) -> (char, Style) {
    match state {
        SlotState::Missed => ('x', BAD),
        SlotState::Lost => ('?', BAD),
        SlotState::Failed => ('F', BAD),
        SlotState::Wrong => ('W', BAD),
        SlotState::Skipped => ('s', BAD),
        SlotState::Late => ('l', CAUTION),
        SlotState::Recovered => ('r', CAUTION),
        SlotState::Running => ('>', CAUTION),
        SlotState::Snoozed => ('z', DIM),
        _ => ('+', GOOD),
    }
}

/// What the columns are.
enum Layout {
    /// For one slot a day; a row is then a week.
    Weekdays,
    Times(Vec<Time>),
    Hours,
}

impl Layout {
    fn of(slots: &[Slot], zone: &TimeZone) -> Layout {
        let times: BTreeSet<_> = slots.iter().map(|slot| minute_of(local(slot, zone))).collect();
        match times.len() {
            1 => Layout::Weekdays,
            2..=MOST_TIMES => Layout::Times(times.into_iter().collect()),
            _ => Layout::Hours,
        }
    }

    /// Each is as wide as its column, and a space.
    fn headings(&self) -> Vec<String> {
        let hour = |hour| if hour % 3 == 0 { format!("{hour:02}") } else { "  ".into() };
        match self {
            Layout::Weekdays => {
                "Mo Tu We Th Fr Sa Su".split(' ').map(|day| format!("{day} ")).collect()
            }
            Layout::Times(times) => {
                times.iter().map(|it| it.strftime("%H:%M ").to_string()).collect()
            }
            Layout::Hours => (0..24).map(hour).collect(),
        }
    }

    /// The first day of the row, and the column.
    fn place(&self, at: DateTime) -> (Date, usize) {
        match self {
            Layout::Weekdays => {
                let weekday = at.weekday().to_monday_zero_offset();
                (at.date().saturating_sub(Span::new().days(weekday)), weekday as usize)
            }
            Layout::Times(times) => (at.date(), times.partition_point(|it| *it < minute_of(at))),
            Layout::Hours => (at.date(), at.hour() as usize),
        }
    }
}

fn local(slot: &Slot, zone: &TimeZone) -> DateTime {
    zone.to_datetime(instant(slot.at))
}

fn minute_of(at: DateTime) -> Time {
    time(at.hour(), at.minute(), 0, 0)
}

fn last_days(slots: &[Slot], days: i64) -> &[Slot] {
    let from = slots.last().map_or(0, |last| last.at - days * DAY);
    &slots[slots.partition_point(|slot| slot.at <= from)..]
}

pub(super) fn write(out: &mut impl Write, slots: &[Slot], zone: &TimeZone) -> io::Result<()> {
    if slots.is_empty() {
        return Ok(());
    }
    let layout = Layout::of(last_days(slots, MOST_DAYS), zone);
    let shown =
        last_days(slots, if let Layout::Weekdays = layout { 5 * MOST_DAYS } else { MOST_DAYS });
    let mut rows = BTreeMap::<Date, BTreeMap<usize, SlotState>>::new();
    for slot in shown {
        let (date, column) = layout.place(local(slot, zone));
        let worst = rows.entry(date).or_default().entry(column).or_insert(slot.state);
        *worst = slot.state.min(*worst);
    }

    let headings = layout.headings();
    writeln!(out, "\n  {:16}{}", "", styled(DIM, headings.concat().trim_end()))?;
    for (date, cells) in &rows {
        let mut line = format!("  {}  ", styled(DIM, date.strftime("%a %Y-%m-%d")));
        for (column, heading) in headings.iter().enumerate() {
            let mark = cells.get(&column).copied().map(slot_mark);
            line += &mark.map_or(" ".into(), |(mark, style)| styled(style, mark));
            line += &" ".repeat(heading.len() - 1);
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    let states: BTreeSet<_> = rows.values().flat_map(BTreeMap::values).collect();
    let mut key: Vec<_> =
        states.iter().rev().map(|&&state| format!("{} {state}", slot_mark(state).0)).collect();
    if rows.values().map(BTreeMap::len).sum::<usize>() < shown.len() {
        key.push("(each cell's worst)".into());
    }
    if shown.len() < slots.len() {
        key.push("(earlier days left out)".into());
    }
    writeln!(out, "  {:16}{}", "", styled(DIM, key.join("  ")))
}
