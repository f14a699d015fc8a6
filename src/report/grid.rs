//! Slots as a compact grid of days.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anstyle::Style;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::terminal::{BAD, CAUTION, DIM, GOOD, styled};
use crate::audit::{DAY, Slot, SlotState, instant};

/// The grid shows the last of these many days, or of five times as many where a week is a row.
const MOST_DAYS: i64 = 35;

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

/// A row is a label, and the worst state in each of its cells.
type Row = (Date, Vec<Option<SlotState>>);

pub(super) fn write(out: &mut impl Write, slots: &[Slot], zone: &TimeZone) -> io::Result<()> {
    let Some(last) = slots.last() else { return Ok(()) };
    let local = |slot: &Slot| zone.to_datetime(instant(slot.at));
    let since = |days: i64| &slots[slots.partition_point(|slot| slot.at <= last.at - days * DAY)..];
    let minute_of =
        |slot: &Slot| i16::from(local(slot).hour()) * 60 + i16::from(local(slot).minute());
    let times: Vec<i16> =
        since(MOST_DAYS).iter().map(minute_of).collect::<BTreeSet<_>>().into_iter().collect();
    let is_daily = times.len() == 1;
    let (headings, width, shown): (Vec<String>, _, _) = match times.len() {
        1 => ("Mo Tu We Th Fr Sa Su".split(' ').map(Into::into).collect(), 3, since(5 * MOST_DAYS)),
        2..=10 => (
            times.iter().map(|it| format!("{:02}:{:02}", it / 60, it % 60)).collect(),
            6,
            since(MOST_DAYS),
        ),
        _ => (
            (0..24)
                .map(|hour| if hour % 3 == 0 { format!("{hour:02}") } else { String::new() })
                .collect(),
            2,
            since(MOST_DAYS),
        ),
    };
    let mut rows: Vec<Row> = Vec::new();
    for slot in shown {
        let (at, weekday) = (local(slot), local(slot).weekday().to_monday_zero_offset());
        let (date, column) = match width {
            _ if is_daily => {
                (at.date().saturating_sub(jiff::Span::new().days(weekday)), weekday as usize)
            }
            2 => (at.date(), at.hour() as usize),
            _ => (at.date(), times.partition_point(|time| *time < minute_of(slot))),
        };
        if rows.last().is_none_or(|row| row.0 != date) {
            rows.push((date, vec![None; headings.len()]));
        }
        if let Some(cell) = rows.last_mut().and_then(|row| row.1.get_mut(column)) {
            *cell = Some(cell.map_or(slot.state, |worst| worst.min(slot.state)));
        }
    }

    let headings: String = headings.iter().map(|heading| format!("{heading:width$}")).collect();
    writeln!(out, "\n  {:16}{}", "", styled(DIM, headings.trim_end()))?;
    for (date, cells) in &rows {
        let used = cells.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let cell = |state: &Option<SlotState>| {
            state.map(slot_mark).map_or(" ".into(), |(mark, style)| styled(style, mark))
        };
        let cells: Vec<_> = cells[..used].iter().map(cell).collect();
        writeln!(
            out,
            "  {}  {}",
            styled(DIM, date.strftime("%a %Y-%m-%d")),
            cells.join(&" ".repeat(width - 1))
        )?;
    }
    let states: BTreeSet<_> = rows.iter().flat_map(|row| row.1.iter().flatten()).collect();
    let mut key: Vec<_> =
        states.iter().rev().map(|&&state| format!("{} {state}", slot_mark(state).0)).collect();
    key.extend((times.len() > 24).then(|| "(each hour's worst)".into()));
    key.extend((shown.len() < slots.len()).then(|| "(earlier days left out)".into()));
    writeln!(out, "  {:16}{}", "", styled(DIM, key.join("  ")))
}
