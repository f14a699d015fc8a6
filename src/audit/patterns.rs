//! What the misses have in common.

use std::collections::BTreeMap;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{DAY, Entries, Seconds, Slot, SlotState, instant};
use crate::calendar::Schedule;
use crate::units::{counted, duration};

/// The share of a group's slots that must be missed, or of the runs that must be off.
const MOST: f64 = 0.75;
/// The offsets of the world's zones are multiples of this, but for a few.
const ZONE_STEP: Seconds = 1800;
const RUNS_SAMPLED: usize = 50;

pub(super) fn findings(
    slots: &[Slot],
    entries: &Entries,
    schedules: &[&Schedule],
    zone: &TimeZone,
) -> Vec<String> {
    let is_missed = |slot: &&Slot| slot.lateness().is_none() && slot.state != SlotState::Snoozed;
    let missed = slots.iter().filter(is_missed).count();
    let is_off = slots.iter().filter(|slot| slot.state == SlotState::Late).count() + missed > 0;
    if let Some(finding) = is_off.then(|| constant_offset(entries, schedules)).flatten() {
        return vec![finding];
    }
    let local = |slot: &Slot| zone.to_datetime(instant(slot.at));
    let mut findings = Vec::new();
    let trailing = slots.iter().rev().take_while(is_missed).count();
    let (earlier, silent) = slots.split_at(slots.len() - trailing);
    let shared = |slots: &[Slot], key: &dyn Fn(DateTime) -> i32| -> Option<DateTime> {
        let mut misses = slots.iter().filter(is_missed).map(local);
        let first = misses.next()?;
        let (mut count, mut last) = (1, first);
        for miss in misses {
            (count, last) = (count + 1, Some(miss).filter(|miss| key(*miss) == key(first))?);
        }
        let group = slots.iter().filter(|slot| key(local(slot)) == key(first)).count();
        let is_telling = last.date() != first.date()
            && group < slots.len()
            && f64::from(count) >= MOST * group as f64;
        is_telling.then_some(first)
    };
    // One miss at the end is as likely part of a pattern as the start of a silence.
    let patterned = if trailing >= 2 { earlier } else { slots };
    let by_weekday = |slots| shared(slots, &|at| at.weekday().to_monday_zero_offset().into());
    if let Some(at) = shared(patterned, &|at| i32::from(at.hour()) * 60 + i32::from(at.minute())) {
        findings.push(format!(
            "every miss is the {} slot; the scheduler may be firing only some of an entry's times, so give each slot its own entry",
            at.strftime("%H:%M")
        ));
    } else if let Some(at) = by_weekday(slots).or_else(|| by_weekday(patterned)) {
        findings.push(format!(
            "every miss is on a {}; is the machine off then, or the weekday field wrong?",
            at.strftime("%A")
        ));
    }
    match (earlier, silent) {
        ([], [_, ..]) => findings.push("no slot ran at all; `runwatch doctor` says whether a scheduler has the job".into()),
        (_, [first, _, ..]) => findings.push(format!(
            "every slot since {} is missed; `runwatch doctor` says whether a scheduler still has the job",
            local(first).strftime("%Y-%m-%d %H:%M")
        )),
        _ => {}
    }
    findings
}

/// Runs that all start a whole number of hours from their slots.
fn constant_offset(entries: &Entries, schedules: &[&Schedule]) -> Option<String> {
    let runs =
        entries.list.iter().rev().filter(|run| !entries.trigger(run).is_by_hand() && !run.is_retry);
    let (mut offsets, mut count) = (BTreeMap::new(), 0.0);
    for run in runs.take(RUNS_SAMPLED) {
        // A scheduler starts a job a little late, or a few seconds early.
        let latest =
            schedules.iter().filter_map(|it| it.latest_slot(instant(run.at + 60))).max()?;
        let offset = run.at + 60 - latest.at.as_second();
        let slack = if offset % 3600 < ZONE_STEP { 12 * 60 } else { 3 * 60 };
        if offset % ZONE_STEP < slack {
            let next = schedules.iter().filter_map(|it| it.slots_after(latest.at).next()).min()?;
            let (after, period) =
                (offset - offset % ZONE_STEP, next.at.as_second() - latest.at.as_second());
            *offsets
                .entry(if after > DAY / 2 + 2 * 3600 { after - period } else { after })
                .or_insert(0.0) += 1.0;
        }
        count += 1.0;
    }
    let is_constant = |&(offset, runs): &(Seconds, f64)| {
        offset != 0 && offset.abs() < DAY && runs >= 2.0 && runs >= MOST * count
    };
    let (offset, _) = offsets.into_iter().find(is_constant)?;
    let apart = if offset % 3600 == 0 {
        counted(offset.unsigned_abs() / 3600, "hour")
    } else {
        duration(offset.abs() as f64)
    };
    let zone = schedules.first()?.zone().iana_name().unwrap_or("this machine's");
    let side = if offset > 0 { "after" } else { "before" };
    Some(format!(
        "the runs start {apart} {side} their slots, so the time zone ({zone}) is probably wrong; set it with --tz"
    ))
}
