//! The audit of one job over one window.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use jiff::tz::TimeZone;

use super::gaps::{median, stretches, unexcused};
use super::placing::place;
use super::{
    Backlog, DAY, Entries, Entry, Expectation, Gaps, Seconds, Slot, SlotState, patterns, slots,
};
use crate::job::Trigger;
use crate::ledger::record::Verdict;

const MONTH_DAYS: f64 = 30.0;

pub type Window = Range<Seconds>;

pub struct Audit {
    /// It ends no later than now.
    pub window: Window,
    pub expectation: Expectation,
    /// The window's slots that are due or filled.
    pub slots: Vec<Slot>,
    /// Scheduled runs, by trigger.
    pub delivered: BTreeMap<Trigger, u64>,
    pub by_hand: u64,
    /// Runs of unknown trigger that landed in no slot.
    pub strays: u64,
    /// `None` if no run has a duration.
    pub billable_minutes: Option<u64>,
    pub gaps: Gaps,
    pub backlog: Option<Backlog>,
    pub entries: Entries,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// Slots in this state, and the latest of them.
    Slots {
        state: SlotState,
        count: u64,
        latest: Seconds,
    },
    /// Runs that went badly, of a job that has no slots.
    Runs {
        count: u64,
    },
    Gap,
    Growing,
    NoBacklog,
}

#[derive(Default)]
struct Tally {
    delivered: BTreeMap<Trigger, u64>,
    by_hand: u64,
    strays: u64,
    billable_minutes: Option<u64>,
}

impl Tally {
    fn count(&mut self, run: &Entry, trigger: &Trigger) {
        if run.verdict == Verdict::Skipped {
            return;
        }
        if let Some(duration) = run.duration_s().filter(|_| run.is_scheduled) {
            let minutes = self.billable_minutes.get_or_insert(0);
            *minutes = minutes.saturating_add((duration / 60.0).ceil().max(1.0) as u64);
        }
        if run.is_retry {
            return;
        }
        if trigger.is_by_hand() {
            self.by_hand += 1;
        } else if !run.is_scheduled {
            self.strays += 1;
        } else if let Some(runs) = self.delivered.get_mut(trigger) {
            *runs += 1;
        } else {
            self.delivered.insert(trigger.clone(), 1);
        }
    }
}

impl Audit {
    /// `entries` hold the runs of the window, and those next to it.
    pub fn of(
        expectation: Expectation,
        mut entries: Entries,
        window: Window,
        now: Seconds,
    ) -> Result<Audit> {
        entries.settle();
        let window = window.start.min(now)..window.end.min(now + 1);
        let mut slots = slots::of(&expectation, &window, &entries.list)?;
        let mut tally = Tally::default();
        let count = |run: &Entry, trigger: &Trigger| tally.count(run, trigger);
        place(&mut slots, &mut entries, &expectation, (&window, now), count);
        let Tally { delivered, by_hand, strays, billable_minutes } = tally;
        let samples =
            &entries.backlog[..entries.backlog.partition_point(|(at, _)| *at < window.end)];
        Ok(Audit {
            gaps: Gaps::of(&entries.list, window.clone(), &expectation),
            backlog: expectation.backlog.as_ref().and_then(|metric| Backlog::of(metric, samples)),
            window,
            expectation,
            slots,
            delivered,
            by_hand,
            strays,
            billable_minutes,
            entries,
        })
    }

    pub fn has_schedule(&self) -> bool {
        !self.expectation.terms.is_empty()
    }

    /// The slots that the scheduler owed: not those that were snoozed and left empty.
    pub fn expected(&self) -> u64 {
        self.slots
            .iter()
            .filter(|slot| slot.state != SlotState::Snoozed || slot.lateness().is_some())
            .count() as u64
    }

    /// The slots with a timely run.
    pub fn ran(&self) -> u64 {
        self.slots
            .iter()
            .filter_map(Slot::lateness)
            .filter(|late| *late <= self.expectation.tolerance)
            .count() as u64
    }

    /// A skipped run fills nothing, so its slot is among these.
    pub fn missed(&self) -> impl Iterator<Item = &Slot> + Clone {
        self.slots
            .iter()
            .filter(|slot| matches!(slot.state, SlotState::Missed | SlotState::Skipped))
    }

    pub fn late(&self) -> impl Iterator<Item = &Slot> + Clone {
        self.slots
            .iter()
            .filter(|slot| slot.lateness().is_some_and(|late| late > self.expectation.tolerance))
    }

    /// As a share of the expected slots.
    pub fn share(&self, count: u64) -> Option<f64> {
        Some(self.expected())
            .filter(|expected| *expected > 0)
            .map(|expected| count as f64 / expected as f64)
    }

    pub fn runs(&self) -> u64 {
        self.delivered.values().sum()
    }

    pub fn per_day(&self, count: u64) -> Option<f64> {
        let days = (self.window.end - self.window.start) as f64 / DAY as f64;
        (days > 0.0).then(|| count as f64 / days)
    }

    pub fn minutes_per_month(&self) -> Option<f64> {
        Some((self.per_day(self.billable_minutes?)? * MONTH_DAYS).round())
    }

    /// The median and the worst.
    pub fn lateness(&self) -> Option<(f64, Seconds)> {
        let mut all: Vec<i32> =
            self.slots.iter().filter_map(Slot::lateness).map(|late| late as i32).collect();
        Some((median(&mut all)?, (*all.iter().max()?).into()))
    }

    /// How many slots are in each state, and the latest of them.
    pub fn states(&self) -> BTreeMap<SlotState, (u64, Seconds)> {
        let mut states = BTreeMap::new();
        for alike in self.slots.chunk_by(|a, b| a.state == b.state) {
            let (count, latest) = states.entry(alike[0].state).or_insert((0, 0));
            (*count, *latest) = (*count + alike.len() as u64, alike[alike.len() - 1].at);
        }
        states
    }

    pub fn runs_in_window(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.list.iter().filter(|run| self.window.contains(&run.at))
    }

    /// Each stretch with no working run.
    pub fn stretches(&self) -> impl Iterator<Item = Range<Seconds>> {
        stretches(&self.entries.list, self.window.clone()).map(|(stretch, _)| stretch)
    }

    pub fn backlog_samples(&self) -> &[(Seconds, f64)] {
        &self.entries.backlog
    }

    /// Worst first.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = match self.expectation.max_gap {
            Some(deadline) => {
                Vec::from_iter((self.gaps.max as f64 > deadline).then_some(Problem::Gap))
            }
            None if self.has_schedule() => self.slot_problems(),
            None => Vec::from_iter(self.run_problem()),
        };
        problems.extend(self.backlog_problem());
        problems
    }

    /// From the first slot, run or gap that is a problem until just after the last.
    pub fn troubled_period(&self) -> Option<(Seconds, Seconds)> {
        if let Some(deadline) = self.expectation.max_gap {
            let too_long =
                |gap: &Range<Seconds>| unexcused(gap, &self.expectation.excused) as f64 > deadline;
            let gaps: Vec<_> = self.stretches().filter(too_long).collect();
            return Some((gaps.first()?.start, gaps.last()?.end));
        }
        if !self.has_schedule() {
            let runs = self.bad_runs();
            return Some((*runs.first()?, runs.last()? + 1));
        }
        let slots = || self.slots.iter().filter(|slot| self.is_problem(slot.state));
        Some((slots().next()?.at, slots().next_back()?.at + 1))
    }

    fn is_problem(&self, state: SlotState) -> bool {
        state.needs_rerun() || state == SlotState::Late && self.expectation.is_strict
    }

    fn slot_problems(&self) -> Vec<Problem> {
        let states = self.states().into_iter().filter(|(state, _)| self.is_problem(*state));
        states.map(|(state, (count, latest))| Problem::Slots { state, count, latest }).collect()
    }

    /// The scheduled runs whose last attempt went badly, and that nobody excused.
    pub fn bad_runs(&self) -> Vec<Seconds> {
        let mut runs = self.runs_in_window().filter(|run| run.is_scheduled).peekable();
        let mut bad = Vec::new();
        while let Some(run) = runs.next() {
            let was_retried = runs.peek().is_some_and(|next| next.is_retry);
            if run.verdict.is_failure() && !was_retried && !self.expectation.is_excused(run.at) {
                bad.push(run.at);
            }
        }
        bad
    }

    fn run_problem(&self) -> Option<Problem> {
        let count = self.bad_runs().len() as u64;
        (count > 0).then_some(Problem::Runs { count })
    }

    fn backlog_problem(&self) -> Option<Problem> {
        if self.expectation.backlog.is_none() || self.expectation.is_excused(self.window.end - 1) {
            return None;
        }
        match &self.backlog {
            Some(backlog) => backlog.growing.then_some(Problem::Growing),
            None => self
                .runs_in_window()
                .any(|run| run.verdict != Verdict::Running)
                .then_some(Problem::NoBacklog),
        }
    }

    /// The zone in which its slots are best read.
    pub fn zone(&self) -> Option<&TimeZone> {
        self.expectation.terms.last().map(|term| term.schedule.zone())
    }

    pub fn findings(&self) -> Vec<String> {
        let schedules: Vec<_> = self.expectation.current().into_iter().cloned().collect();
        self.zone().map_or_else(Vec::new, |zone| {
            patterns::findings(&self.slots, &self.entries, &schedules, zone)
        })
    }
}
