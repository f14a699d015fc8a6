//! Runs, cut down to what an audit needs, so that a million fit in 24 MB.

use std::collections::{BTreeSet, HashSet};
use std::num::NonZeroU64;

use super::{Seconds, Timeline};
use crate::job::Trigger;
use crate::ledger::Run;
use crate::ledger::record::Verdict;

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub at: Seconds,
    /// The slot that the run was said to be for, else `Seconds::MIN`.
    stated_slot: Seconds,
    /// NaN when unknown.
    duration_s: f32,
    trigger: u8,
    /// `ok` for a run that a person accepted.
    pub verdict: Verdict,
    pub is_retry: bool,
    /// A scheduler started it, or may have and it landed in a slot.
    pub is_scheduled: bool,
}

impl Entry {
    pub fn stated_slot(&self) -> Option<Seconds> {
        (self.stated_slot != Seconds::MIN).then_some(self.stated_slot)
    }

    pub fn duration_s(&self) -> Option<f64> {
        (!self.duration_s.is_nan()).then_some(self.duration_s.into())
    }

    /// It did its work, or may yet.
    pub fn is_working(&self) -> bool {
        matches!(self.verdict, Verdict::Ok | Verdict::Ran | Verdict::Running)
    }
}

#[derive(Default)]
pub struct Entries {
    pub(super) list: Vec<Entry>,
    triggers: Vec<Trigger>,
    /// The place in `list` of each run that was imported from GitHub, and its id if the data had one.
    imported: Vec<(usize, Option<NonZeroU64>)>,
    /// GitHub's runs that runwatch itself recorded.
    recorded_ids: HashSet<u64>,
    recorded_starts: BTreeSet<Seconds>,
    /// The backlog's size at each run that reported it.
    pub(super) backlog: Vec<(Seconds, f64)>,
}

impl Entries {
    pub fn add(&mut self, run: &Run, timeline: &Timeline, backlog: Option<&str>) {
        let (start, finish) = (&run.start, run.finish.as_ref());
        // A retry belongs to the slot of its first attempt, however late it comes.
        let stated_slot = start.slot.filter(|_| start.slot_stated || start.retry.is_some());
        let entry = Entry {
            at: start.at.as_second(),
            stated_slot: stated_slot.map_or(Seconds::MIN, |slot| slot.as_second()),
            duration_s: finish.and_then(|it| it.duration_s).map_or(f32::NAN, |it| it as f32),
            trigger: self.place_of(&start.trigger),
            verdict: timeline.verdict(run),
            is_retry: start.retry.is_some(),
            is_scheduled: !start.trigger.is_by_hand(),
        };
        let size = finish.zip(backlog).and_then(|(finish, name)| finish.metrics.get(name));
        self.backlog.extend(size.map(|size| (entry.at, *size)));
        match start.github {
            Some(github) if !start.imported && github.attempt == 1 => {
                self.recorded_ids.insert(github.id);
                self.recorded_starts.insert(entry.at);
            }
            github if start.imported && (github.is_some() || start.trigger == Trigger::Github) => {
                self.imported.push((self.list.len(), github.and_then(|it| NonZeroU64::new(it.id))));
            }
            _ => {}
        }
        self.list.push(entry);
    }

    /// Takes in the runs that another thread has read.
    pub fn extend(&mut self, other: Entries) {
        let offset = self.list.len();
        let places: Vec<u8> = other.triggers.iter().map(|it| self.place_of(it)).collect();
        let moved = |entry: Entry| Entry { trigger: places[usize::from(entry.trigger)], ..entry };
        self.list.extend(other.list.into_iter().map(moved));
        self.imported.extend(other.imported.into_iter().map(|(place, id)| (offset + place, id)));
        self.recorded_ids.extend(other.recorded_ids);
        self.recorded_starts.extend(other.recorded_starts);
        self.backlog.extend(other.backlog);
    }

    /// Puts the runs in order, each of GitHub's once.
    pub(super) fn settle(&mut self) {
        for (place, id) in std::mem::take(&mut self.imported).into_iter().rev() {
            let run = self.list[place];
            let during = run.at..=run.at.saturating_add(run.duration_s.max(0.0) as Seconds);
            let is_recorded = match id {
                Some(id) => self.recorded_ids.contains(&id.get()),
                None => self.recorded_starts.range(during).next().is_some(),
            };
            if is_recorded {
                self.list.swap_remove(place);
            }
        }
        self.list.sort_unstable_by_key(|entry| (entry.at, entry.is_retry));
        self.backlog.sort_by_key(|(at, _)| *at);
    }

    pub fn trigger(&self, entry: &Entry) -> &Trigger {
        &self.triggers[usize::from(entry.trigger)]
    }

    /// Labels past the 256th are counted with that one.
    fn place_of(&mut self, trigger: &Trigger) -> u8 {
        let place = self.triggers.iter().position(|known| known == trigger).unwrap_or_else(|| {
            self.triggers.push(trigger.clone());
            self.triggers.len() - 1
        });
        u8::try_from(place).unwrap_or(u8::MAX)
    }
}
