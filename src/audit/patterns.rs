//! What the misses have in common.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{DAY, Entries, Seconds, Slot, SlotState, instant, slots_around};
use crate::calendar::Schedule;
use crate::units::{counted, duration};

/// The share of a group's slots that must be missed, or of the runs that must be off.
const MOST: f64 = 0.75;
const HOUR: Seconds = 3600;
/// The offsets of the world's zones are multiples of this, but for a few.
const ZONE_STEP: Seconds = HOUR / 2;
/// No zone is further from UTC.
const WIDEST_OFFSET: Seconds = 14 * HOUR;
const RUNS_SAMPLED: usize = 50;

pub(super) fn findings(
    slots: &[Slot],
    entries: &Entries,
    schedules: &[Schedule],
    zone: &TimeZone,
) -> Vec<String> {
    let is_off = |slot: &Slot| is_missed(slot) || slot.state == SlotState::Late;
    if (slots.is_empty() || slots.iter().any(is_off))
        && let Some(offset) = constant_offset(entries, schedules)
    {
        return vec![wrong_zone(offset, zone)];
    }
    let trailing = slots.iter().rev().take_while(|slot| is_missed(slot)).count();
    let (earlier, silent) = slots.split_at(slots.len() - trailing);
    if let Some(pattern) = pattern(slots, zone).filter(|_| !earlier.is_empty()) {
        return vec![pattern];
    }
    let silence = match (earlier, silent) {
        ([], [_, ..]) => {
            "no slot ran at all; `runwatch doctor` says whether a scheduler has the job".into()
        }
        (_, [first, _, ..]) => format!(
            "every slot since {} is missed; `runwatch doctor` says whether a scheduler still has the job",
            zone.to_datetime(instant(first.at)).strftime("%Y-%m-%d %H:%M")
        ),
        _ => return Vec::new(),
    };
    pattern(earlier, zone)
        .map(|it| format!("at first, {it}"))
        .into_iter()
        .chain([silence])
        .collect()
}

fn is_missed(slot: &Slot) -> bool {
    slot.lateness().is_none() && slot.state != SlotState::Snoozed
}

fn pattern(slots: &[Slot], zone: &TimeZone) -> Option<String> {
    if let Some(miss) = shared(slots, zone, |at| (at.hour(), at.minute())) {
        return Some(format!(
            "every miss is the {} slot; the scheduler may be firing only some of an entry's times, so give each slot its own entry",
            miss.strftime("%H:%M")
        ));
    }
    let weekday = shared(slots, zone, DateTime::weekday)?.strftime("%A");
    Some(format!(
        "every miss is on a {weekday}; is the machine off then, or the weekday field wrong?"
    ))
}

/// The first miss, if all share a key, span several days, and are most of that key's slots since.
fn shared<K: PartialEq>(
    slots: &[Slot],
    zone: &TimeZone,
    key: impl Fn(DateTime) -> K,
) -> Option<DateTime> {
    let local = |slot: &Slot| zone.to_datetime(instant(slot.at));
    let misses = || slots.iter().filter(|slot| is_missed(slot)).map(local);
    let (first, last) = (misses().next()?, misses().next_back()?);
    if first.date() == last.date() || misses().any(|miss| key(miss) != key(first)) {
        return None;
    }
    let has_key = |slot: &&Slot| key(local(slot)) == key(first);
    let group = slots.iter().skip_while(|slot| !is_missed(slot)).filter(has_key).count();
    let is_most = misses().count() as f64 >= MOST * group as f64;
    (is_most && !slots.iter().all(|slot| has_key(&slot))).then_some(first)
}

/// The distance from their slots that most runs share, if a zone could explain it.
fn constant_offset(entries: &Entries, schedules: &[Schedule]) -> Option<Seconds> {
    let runs =
        entries.list.iter().rev().filter(|run| !entries.trigger(run).is_by_hand() && !run.is_retry);
    let sampled: Vec<_> = runs.take(RUNS_SAMPLED).map(|run| offset_of(run.at, schedules)).collect();
    let mut counts = BTreeMap::<Seconds, usize>::new();
    for &offset in sampled.iter().flatten().filter(|offset| (1..DAY).contains(&offset.abs())) {
        *counts.entry(offset).or_default() += 1;
    }
    let is_most = |runs: usize| runs >= 2 && runs as f64 >= MOST * sampled.len() as f64;
    counts.into_iter().find(|(_, runs)| is_most(*runs)).map(|(offset, _)| offset)
}

/// `None` unless the run starts a whole number of half hours from a slot.
fn offset_of(run: Seconds, schedules: &[Schedule]) -> Option<Seconds> {
    // A scheduler starts a job a little late, or a few seconds early.
    let at = run + 60;
    let (before, coming) = slots_around(schedules, instant(at));
    let (before, coming) = (before?.as_second(), coming?.as_second());
    let distance = at - before;
    // Half an hour is also an ordinary delay, so it must be more exact.
    let slack = if distance % HOUR < ZONE_STEP { 12 * 60 } else { 3 * 60 };
    let offset = distance - distance % ZONE_STEP;
    let nearest = if offset > WIDEST_OFFSET { offset - (coming - before) } else { offset };
    (distance % ZONE_STEP < slack).then_some(nearest)
}

fn wrong_zone(offset: Seconds, zone: &TimeZone) -> String {
    let apart = match offset % HOUR {
        0 => counted((offset / HOUR).unsigned_abs(), "hour"),
        _ => duration(offset.abs() as f64),
    };
    let side = if offset > 0 { "after" } else { "before" };
    format!(
        "the runs start {apart} {side} their slots, so the time zone ({}) is probably wrong; give --tz beside --schedule",
        zone.iana_name().unwrap_or("this machine's")
    )
}
