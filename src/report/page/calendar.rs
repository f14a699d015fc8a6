//! Slots as cells: a calendar for each job, and a strip for its row in the overview.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Span;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use maud::{Html, html};

use super::axes::monday_of;
use super::{icon, moment};
use crate::audit::{Audit, Seconds, SlotState, Window, instant};
use crate::units::count;

const MIXED: &str = "A cell shows its worst slot; pale means fewer than half.";
const STRIP_CELLS: i64 = 30;
/// Past this, a column is a week.
const MOST_DAYS: usize = 62;
/// Past this, the slots of an hour share a cell.
const MOST_TIMES: usize = 12;
/// As many labels as fit across a phone.
const MOST_HEADINGS: usize = 5;

/// The slots, or the runs of a job that has none.
fn events(audit: &Audit) -> impl Iterator<Item = (Seconds, SlotState)> {
    let runs = audit.slots.is_empty().then(|| audit.runs_in_window()).into_iter().flatten();
    let slots = audit.slots.iter().map(|slot| (slot.at, slot.state));
    slots.chain(runs.map(|run| (run.at, SlotState::of(run.verdict))))
}

/// For each state, worst first: how often it came, and when it last did.
#[derive(Clone, Default)]
struct Tally(BTreeMap<SlotState, (u64, Seconds)>);

impl Tally {
    fn add(&mut self, (at, state): (Seconds, SlotState)) {
        let (count, latest) = self.0.entry(state).or_default();
        (*count, *latest) = (*count + 1, at);
    }

    /// The worst state shows, and is paler if most of the cell was otherwise.
    fn cell(&self, zone: &TimeZone) -> Html {
        let Some((&worst, &(of_worst, latest))) = self.0.first_key_value() else {
            return html! { i {} };
        };
        if worst == SlotState::Ok {
            return html! { i.ok {} };
        }
        let all: u64 = self.0.values().map(|(count, _)| count).sum();
        let title = match all {
            1 => format!("{}: {worst}", moment(latest, zone)),
            _ => format!("{of_worst} of {all} {worst}, the last {}", moment(latest, zone)),
        };
        html! { i.(worst).some[of_worst * 2 < all] title=(title) { (icon(worst)) } }
    }
}

pub fn strip(audit: Option<&Audit>, period: &Window, zone: &TimeZone) -> Html {
    let mut cells = vec![Tally::default(); STRIP_CELLS as usize];
    let events = audit.into_iter().flat_map(events);
    for event @ (at, _) in events.filter(|(at, _)| period.contains(at)) {
        let place = (at - period.start) * STRIP_CELLS / (period.end - period.start);
        cells[place as usize].add(event);
    }
    html! { .cells.strip aria-hidden="true" { @for cell in &cells { (cell.cell(zone)) } } }
}

pub fn calendar(audit: &Audit, zone: &TimeZone) -> Html {
    let local = |at| zone.to_datetime(instant(at));
    let Some((began, _)) = events(audit).next() else { return html! {} };
    let (first, last) = (local(began).date(), local(audit.window.end - 1).date());
    let days: Vec<Date> = days_from(first, 1).take_while(|day| *day <= last).collect();
    let grid = if days.len() > MOST_DAYS {
        Grid::of_weeks(audit, zone, first, last)
    } else {
        Grid::of_days(audit, zone, &days)
    };
    let mut total = Tally::default();
    events(audit).for_each(|event| total.add(event));
    let title = if audit.slots.is_empty() { "Runs" } else { "Slots" };
    html! { figure.calendar {
        figcaption { b { (title) } " " (grid.subject) }
        (grid.html(zone))
        ul.legend {
            @for (&state, &(number, _)) in total.0.iter().rev() {
                li { (swatch(state)) (count(number)) " " (state) }
            }
            @if grid.cells.values().any(|cell| cell.0.len() > 1) { li { (MIXED) } }
        }
    } }
}

pub fn strip_legend() -> Html {
    use SlotState::{Failed, Late, Missed, Ok, Wrong};
    html! { ul.legend {
        @for state in [Ok, Late, Missed, Wrong, Failed] { li { (swatch(state)) (state) } }
        li { (MIXED) }
    } }
}

fn swatch(state: SlotState) -> Html {
    html! { span.cells { i.(state) { @if state != SlotState::Ok { (icon(state)) } } } }
}

fn days_from(first: Date, step: i64) -> impl Iterator<Item = Date> {
    std::iter::successors(Some(first), move |day| day.checked_add(Span::new().days(step)).ok())
}

struct Grid {
    subject: &'static str,
    columns: Vec<String>,
    rows: Vec<String>,
    /// By row and column.
    cells: BTreeMap<(usize, usize), Tally>,
}

impl Grid {
    fn of_weeks(audit: &Audit, zone: &TimeZone, first: Date, last: Date) -> Grid {
        let weeks: Vec<_> = days_from(monday_of(first), 7).take_while(|day| *day <= last).collect();
        let format = if weeks.len() > 30 { "%b %Y" } else { "%b %-d" };
        Grid {
            subject: "by day",
            columns: weeks
                .iter()
                .map(|week| first.max(*week).strftime(format).to_string())
                .collect(),
            rows: ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map(String::from).into(),
            cells: tallies(audit, zone, |at| {
                let week = weeks.partition_point(|monday| *monday <= at.date()).saturating_sub(1);
                (at.weekday().to_monday_zero_offset() as usize, week)
            }),
        }
    }

    fn of_days(audit: &Audit, zone: &TimeZone, days: &[Date]) -> Grid {
        let clock = |at: DateTime| (at.hour(), at.minute());
        let mut times: BTreeSet<_> =
            events(audit).map(|(at, _)| clock(zone.to_datetime(instant(at)))).collect();
        let is_hourly = times.len() > MOST_TIMES || audit.slots.is_empty();
        if is_hourly {
            times = times.into_iter().map(|(hour, _)| (hour, 0)).collect();
        }
        let times = Vec::from_iter(times);
        let mut grid = Grid {
            subject: if is_hourly { "by day and hour" } else { "by day and time" },
            columns: days.iter().map(|day| day.strftime("%b %-d").to_string()).collect(),
            rows: times.iter().map(|(hour, minute)| format!("{hour:02}:{minute:02}")).collect(),
            cells: tallies(audit, zone, |at| {
                let time = times.partition_point(|time| *time <= clock(at));
                let day = days.partition_point(|day| *day <= at.date());
                (time.saturating_sub(1), day.saturating_sub(1))
            }),
        };
        // A page has more room across than down.
        if grid.rows.len() > grid.columns.len() {
            std::mem::swap(&mut grid.rows, &mut grid.columns);
            grid.cells = grid.cells.into_iter().map(|((y, x), it)| ((x, y), it)).collect();
        }
        grid
    }

    fn html(&self, zone: &TimeZone) -> Html {
        let (width, is_tall) = (self.columns.len(), self.rows.len() > MOST_TIMES);
        let span = width.div_ceil(MOST_HEADINGS).max(2);
        let nothing = Tally::default();
        html! { .cells.grid.tall[is_tall].wide[width > 40] style={ "--columns:" (width) } {
            @for (row, label) in self.rows.iter().enumerate() {
                span.side { @if !is_tall || row % 3 == 0 { (label) } }
                @for column in 0..width {
                    (self.cells.get(&(row, column)).unwrap_or(&nothing).cell(zone))
                }
            }
            span {}
            @for labels in self.columns.chunks(span) {
                span.foot style={ "grid-column:span " (labels.len()) } {
                    @if labels.len() * 5 > span * 2 || width == 1 { (labels[0]) }
                }
            }
        } }
    }
}

fn tallies(
    audit: &Audit,
    zone: &TimeZone,
    place: impl Fn(DateTime) -> (usize, usize),
) -> BTreeMap<(usize, usize), Tally> {
    let mut cells = BTreeMap::<_, Tally>::new();
    for event @ (at, _) in events(audit) {
        cells.entry(place(zone.to_datetime(instant(at)))).or_default().add(event);
    }
    cells
}
