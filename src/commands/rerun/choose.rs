//! Which slots to run.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::{Args, Planner};
use crate::audit::{Audit, Seconds, SlotState, instant, slots_around};
use crate::calendar::Schedule;
use crate::commands::survey::Bounds;
use crate::ledger::record::{Plan, Verdict};
use crate::when::When;

const MOST_SLOTS: usize = 10_000;

impl Planner<'_> {
    /// Oldest first.
    pub(super) fn slots(&self, args: &Args) -> Result<Vec<Timestamp>> {
        let slots = match args.slot {
            Some(slot) => vec![self.named_slot(slot, args.force)?],
            None => self.slots_in_range(args)?,
        };
        ensure!(
            slots.len() <= MOST_SLOTS,
            "that is more than 10,000 slots; choose a shorter range"
        );
        Ok(slots.into_iter().map(instant).collect())
    }

    fn named_slot(&self, named: When, force: bool) -> Result<Seconds> {
        let now = self.subject.now;
        let from = named.start(&self.zone, now)?;
        let to = match named {
            When::Date(_) => named.end(&self.zone, now)?,
            _ => instant(from.as_second() + 1),
        };
        let audit = self.audit(Some(from), Some(to))?;
        let slot = match self.every_slot(&audit, from, to)[..] {
            [slot] => slot,
            // With no fixed slots, any time may be named.
            [] if self.calendars().is_empty() => from.as_second(),
            [] => bail!(
                "{} is not a slot of {}; the nearest are {}",
                self.time(from),
                self.subject.history.job,
                self.nearest(from)
            ),
            ref several @ [first, ..] => bail!(
                "that day has {} slots; give one, such as '{}'",
                several.len(),
                self.time(instant(first))
            ),
        };
        ensure!(
            force || !self.succeeded(&audit).contains(&slot),
            "the slot at {} already succeeded, or is running; give --force to run it again",
            self.time(instant(slot))
        );
        Ok(slot)
    }

    fn slots_in_range(&self, args: &Args) -> Result<Vec<Seconds>> {
        let now = self.subject.now;
        ensure!(
            !self.expectation.terms.is_empty(),
            "no schedule is known for {}, so name each slot with --slot",
            args.job
        );
        let from = args.from.map(|from| from.start(&self.zone, now)).transpose()?;
        let to = args.to.map(|to| to.end(&self.zone, now)).transpose()?;
        let audit = self.audit(from, to)?;
        let mut slots = match from {
            Some(from) if !args.missed => {
                self.every_slot(&audit, from, to.unwrap_or(Timestamp::MAX))
            }
            _ => audit.slots.iter().filter(|it| it.state.needs_rerun()).map(|it| it.at).collect(),
        };
        if !args.force {
            let succeeded = self.succeeded(&audit);
            slots.retain(|slot| !succeeded.contains(slot));
        }
        Ok(slots)
    }

    fn audit(&self, from: Option<Timestamp>, to: Option<Timestamp>) -> Result<Audit> {
        ensure!(from.is_none_or(|from| from <= self.subject.now), "that time is yet to come");
        ensure!(from.zip(to).is_none_or(|(from, to)| from < to), "--from must come before --to");
        self.subject
            .audit(self.subject.expected(&Plan::default())?, Bounds { from, to, span: None })
    }

    /// The audit's slots, and the schedule's before the job's first record or still within tolerance.
    fn every_slot(&self, audit: &Audit, from: Timestamp, to: Timestamp) -> Vec<Seconds> {
        let mut slots: BTreeSet<_> = audit.slots.iter().map(|slot| slot.at).collect();
        let audited = slots.first().copied().zip(slots.last().copied());
        let is_unaudited =
            |at: &Seconds| audited.is_none_or(|(first, last)| !(first..=last).contains(at));
        for schedule in self.calendars() {
            let coming = schedule.slots_after(instant(from.as_second() - 1)).map(|slot| slot.at);
            let due = coming.take_while(|at| *at <= self.subject.now && *at < to);
            slots.extend(due.map(Timestamp::as_second).filter(is_unaudited).take(2 * MOST_SLOTS));
        }
        slots.into_iter().collect()
    }

    /// The slots that succeeded, or may yet.
    fn succeeded(&self, audit: &Audit) -> HashSet<Seconds> {
        use SlotState::{Late, Ok, Recovered, Running};
        let audited =
            audit.slots.iter().filter(|it| matches!(it.state, Ok | Late | Recovered | Running));
        let mut judged = HashSet::new();
        let recorded = self.precedents.iter().filter(|it| {
            matches!(it.verdict, Verdict::Ok | Verdict::Wrong)
                && judged.insert(it.slot)
                && it.verdict == Verdict::Ok
        });
        audited.map(|slot| slot.at).chain(recorded.map(|it| it.slot.as_second())).collect()
    }

    /// The schedules with fixed slots that are in force, or all of a retired job's.
    fn calendars(&self) -> Vec<Schedule> {
        let mut schedules: Vec<_> = self.expectation.current().into_iter().cloned().collect();
        if schedules.is_empty() {
            schedules = self.expectation.schedules();
        }
        schedules.retain(|schedule| schedule.interval().is_none());
        schedules
    }

    fn nearest(&self, asked: Timestamp) -> String {
        let (before, after) = slots_around(&self.calendars(), asked);
        let named = before.into_iter().chain(after).map(|at| format!("'{}' ({at})", self.time(at)));
        named.collect::<Vec<_>>().join(" and ")
    }
}
