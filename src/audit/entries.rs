//! Runs, cut down to what an audit needs, so that a million fit in 24 MB.

use std::collections::HashSet;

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
    /// Imported GitHub runs wait here, since runwatch may have recorded the same ones.
    imported: Vec<(u64, Entry)>,
    recorded: HashSet<u64>,
    /// The backlog's size at each run that reported it.
    pub(super) backlog: Vec<(Seconds, f64)>,
}

impl Entries {
    pub fn add(&mut self, run: &Run, timeline: &Timeline, backlog: Option<&str>) {
        let (start, finish) = (&run.start, run.finish.as_ref());
        let is_accepted = run.verdict.is_failure() && timeline.accepted.contains_key(&start.run);
        // A retry belongs to the slot of its first attempt, however late it comes.
        let stated_slot = start.slot.filter(|_| start.slot_stated || start.retry.is_some());
        let entry = Entry {
            at: start.at.as_second(),
            stated_slot: stated_slot.map_or(Seconds::MIN, |slot| slot.as_second()),
            duration_s: finish.and_then(|it| it.duration_s).map_or(f32::NAN, |it| it as f32),
            trigger: self.place_of(&start.trigger),
            verdict: if is_accepted { Verdict::Ok } else { run.verdict },
            is_retry: start.retry.is_some(),
            is_scheduled: !start.trigger.is_by_hand(),
        };
        let size = finish.zip(backlog).and_then(|(finish, name)| finish.metrics.get(name));
        self.backlog.extend(size.map(|size| (entry.at, *size)));
        match start.github {
            Some(github) if start.imported => return self.imported.push((github.id, entry)),
            Some(github) if github.attempt == 1 => drop(self.recorded.insert(github.id)),
            _ => {}
        }
        self.list.push(entry);
    }

    /// Moves in the runs that another thread has read.
    pub fn take_from(&mut self, other: &mut Entries) {
        let places: Vec<u8> = other.triggers.iter().map(|it| self.place_of(it)).collect();
        let moved = |entry: Entry| Entry { trigger: places[usize::from(entry.trigger)], ..entry };
        self.list.extend(other.list.drain(..).map(moved));
        self.imported.extend(other.imported.drain(..).map(|(id, entry)| (id, moved(entry))));
        self.recorded.extend(other.recorded.drain());
        self.backlog.append(&mut other.backlog);
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// Puts the runs in order, each of GitHub's once.
    pub(super) fn settle(&mut self) {
        let unrecorded = self.imported.drain(..).filter(|(id, _)| self.recorded.insert(*id));
        self.list.extend(unrecorded.map(|(_, entry)| entry));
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
