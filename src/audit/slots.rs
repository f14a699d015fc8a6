//! The slots that follow from what is expected.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::placing::takes_coming_slot;
use super::{Entry, Expectation, Seconds, Slot, SlotState, Window, instant};
use crate::calendar::Schedule;

/// Nine years of a slot each minute.
const MOST_SLOTS: usize = 5_000_000;

/// The slots of a window in order, and one before and after, to which nearby runs may belong.
pub(super) fn of(expectation: &Expectation, window: &Window, runs: &[Entry]) -> Result<Vec<Slot>> {
    let mut slots = Vec::new();
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (schedule, span) in spans(expectation, window) {
        let (earlier, later) = match schedule.interval() {
            Some(interval) => {
                let beat = Beat {
                    period: interval.as_secs() as Seconds,
                    tolerance: expectation.tolerance,
                };
                beat.add_slots(&span, runs, &mut slots)?
            }
            None => add_calendar_slots(schedule, &span, &mut slots)?,
        };
        before.extend(earlier.filter(|_| span.start == window.start));
        // The next slot of a schedule that has ended serves only when there is no other.
        after.extend(later.map(|at| (span.end < window.end, at)));
    }
    slots.sort_unstable_by_key(|slot| (slot.at, slot.state == SlotState::Optional));
    slots.dedup_by_key(|slot| slot.at);
    let last = slots.last().map_or(Seconds::MIN, |slot| slot.at);
    let after = after.into_iter().filter(|(_, at)| *at > last).min().map(|(_, at)| at);
    let outside = |at| Slot::new(at, SlotState::Outside);
    slots.splice(..0, before.into_iter().max().map(outside));
    slots.extend(after.map(outside));
    Ok(slots)
}

/// Each schedule with the part of the window in which it held.
fn spans<'a>(expectation: &'a Expectation, window: &Window) -> Vec<(&'a Schedule, Range<Seconds>)> {
    let mut spans: Vec<(&Schedule, Range<Seconds>)> = Vec::new();
    for term in &expectation.terms {
        let Some(from) = term.from else { continue };
        let end = term.until.map_or(window.end, |until| window.end.min(until + 1));
        let span = from.max(window.start)..end;
        if span.is_empty() {
            continue;
        }
        // The config file, an entry and the runs often declare the same.
        let is_same = |(other, known): &&mut (&Schedule, Range<Seconds>)| {
            (other.text(), other.zone()) == (term.schedule.text(), term.schedule.zone())
                && known.start <= span.end
                && span.start <= known.end
        };
        match spans.iter_mut().find(is_same) {
            Some((_, known)) => *known = known.start.min(span.start)..known.end.max(span.end),
            None => spans.push((&term.schedule, span)),
        }
    }
    spans
}

/// The slots just before and after a span.
type Neighbours = (Option<Seconds>, Option<Seconds>);

fn add_calendar_slots(
    schedule: &Schedule,
    span: &Range<Seconds>,
    slots: &mut Vec<Slot>,
) -> Result<Neighbours> {
    let just_before = instant(span.start - 1);
    let before = schedule.latest_slot(just_before).map(|slot| slot.at.as_second());
    for slot in schedule.slots_after(just_before) {
        let at = slot.at.as_second();
        if at >= span.end {
            return Ok((before, Some(at)));
        }
        add(slots, at, if slot.optional { SlotState::Optional } else { SlotState::Missed })?;
    }
    Ok((before, None))
}

fn add(slots: &mut Vec<Slot>, at: Seconds, state: SlotState) -> Result<()> {
    ensure!(
        slots.len() < MOST_SLOTS,
        "the window holds more than 5,000,000 slots; choose a shorter one"
    );
    slots.push(Slot::new(at, state));
    Ok(())
}

/// An interval has no phase of its own: each run sets the time of the next.
struct Beat {
    period: Seconds,
    tolerance: Seconds,
}

impl Beat {
    fn add_slots(
        &self,
        span: &Range<Seconds>,
        runs: &[Entry],
        slots: &mut Vec<Slot>,
    ) -> Result<Neighbours> {
        let first_attempts = runs.iter().filter(|run| run.is_scheduled && !run.is_retry);
        let mut starts = first_attempts.map(|run| run.at).peekable();
        let phase = starts.peek().copied().unwrap_or(span.start);
        let mut due = phase.min(span.start + (phase - span.start).rem_euclid(self.period));
        let mut before = due - self.period;
        while due < span.end {
            if due < span.start {
                before = due;
            } else {
                add(slots, due, SlotState::Missed)?;
            }
            let mut filled = None;
            while let Some(at) = starts.next_if(|&at| !self.is_in_time_for(due + self.period, at)) {
                if filled.is_none() && self.is_in_time_for(due, at) {
                    filled = Some(at);
                }
            }
            due = self.next_due(due, filled, starts.peek().copied());
        }
        Ok((Some(before), Some(due)))
    }

    /// Whether a run isn't too early for a slot.
    fn is_in_time_for(&self, slot: Seconds, run: Seconds) -> bool {
        takes_coming_slot(slot - run, Some(self.period), self.tolerance)
    }

    /// One late run doesn't move a timer that keeps its own beat, as the next run shows.
    fn next_due(
        &self,
        due: Seconds,
        filled: Option<Seconds>,
        next_run: Option<Seconds>,
    ) -> Seconds {
        let (on_beat, moved) = (due + self.period, filled.unwrap_or(due) + self.period);
        match next_run {
            Some(run) if run.abs_diff(on_beat) < run.abs_diff(moved) => on_beat,
            _ => moved,
        }
    }
}
