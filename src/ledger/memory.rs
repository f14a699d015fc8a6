//! The learned checks' memory, kept in the ledger itself: a snapshot now and then, and the runs since.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::note::Note;
use super::read::{Direction, History};
use super::record::{Finish, Record, Verdict};
use super::{Month, RunId, Writer};
use crate::judge::learned::{Acceptance, Lesson, Memory};

/// A snapshot is due once the lines since the last one outweigh it, and these many bytes.
const LEAST_BYTES_BETWEEN: usize = 16 << 10;
/// Begins the name of a writer that holds only snapshots, of any origin.
const PRUNER: &str = "prune";
const ACCEPTS_REMEMBERED: usize = 100;

#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// Whose runs it holds.
    origin: String,
    /// It holds the runs that had finished by then.
    through: Timestamp,
    /// The latest accepts that it holds. A merge may bring one that is older than `through`.
    accepts: Vec<(Timestamp, RunId)>,
    pub memory: Memory,
}

impl Record for Snapshot {
    const TYPE: &'static str = "learned";
}

/// The part of a finish record that teaches.
#[derive(Serialize, Deserialize)]
struct Taught {
    at: Timestamp,
    verdict: Verdict,
    lesson: Lesson,
}

impl Record for Taught {
    const TYPE: &'static str = Finish::TYPE;
}

enum Event {
    Run { was_ok: bool },
    Accept(Acceptance),
}

pub struct Recalled {
    pub snapshot: Snapshot,
    /// Writing it now would keep the next recall short.
    pub is_due: bool,
}

impl History {
    /// This machine's origin, if the job has run here.
    pub fn own_origin(&self) -> Option<String> {
        let mut origins =
            self.stores.iter().filter_map(|store| Some(store.identity().ok()?.origin));
        origins.find(|origin| self.run_chains().iter().any(|chain| chain.origin == *origin))
    }

    /// Writes what each origin has learned into the present month, so that earlier ones can go.
    pub fn preserve_memories(&self, writer: &Writer, now: Timestamp) -> Result<()> {
        let mut origins: BTreeSet<String> =
            self.run_chains().iter().map(|it| it.origin.clone()).collect();
        for chain in self.run_chains().iter().filter(|it| it.writer.starts_with(PRUNER)) {
            self.read(chain, Direction::Forward, |line| {
                origins.extend(line.record().map(|snapshot: Snapshot| snapshot.origin));
                ControlFlow::Continue(())
            })?;
        }
        let mut writer = writer.apart(PRUNER);
        for origin in origins {
            let Recalled { snapshot, .. } = self.recall(&origin, now)?;
            if snapshot.through != Timestamp::UNIX_EPOCH {
                writer.append(Month::of(now), &snapshot)?;
            }
        }
        Ok(())
    }

    /// What one origin's runs have taught by `now`.
    pub fn recall(&self, origin: &str, now: Timestamp) -> Result<Recalled> {
        let mut latest: Option<(Snapshot, usize)> = None;
        let (mut events, mut bytes_read) = (Vec::new(), 0);
        // A month that is yet to come was written under a wrong clock.
        for (_, chains) in self.months().rev().filter(|(month, _)| *month <= Month::of(now)) {
            for chain in chains.iter().filter(|it| {
                it.origin == origin && !it.writer.starts_with("import-")
                    || it.writer.starts_with(PRUNER)
            }) {
                self.read(chain, Direction::Backward, |line| {
                    if let Some(snapshot) = line
                        .record::<Snapshot>()
                        .filter(|it| it.origin == origin && it.through <= now)
                    {
                        if latest
                            .as_ref()
                            .is_none_or(|(other, _)| other.through <= snapshot.through)
                        {
                            latest = Some((snapshot, line.bytes.len()));
                        }
                        return ControlFlow::Break(());
                    }
                    bytes_read += line.bytes.len();
                    if let Some(Taught { at, verdict, lesson }) = line.record() {
                        events.push((at, Event::Run { was_ok: verdict == Verdict::Ok }, lesson));
                    }
                    ControlFlow::Continue(())
                })?;
            }
            if latest.is_some() {
                break;
            }
        }
        let empty = Snapshot {
            origin: origin.to_owned(),
            through: Timestamp::UNIX_EPOCH,
            accepts: Vec::new(),
            memory: Memory::default(),
        };
        let (mut snapshot, snapshot_bytes) = latest.unwrap_or((empty, 0));
        events.retain(|(at, ..)| *at > snapshot.through);
        events.reverse();
        let runs_through = events.iter().map(|(at, ..)| *at).filter(|at| *at <= now).max();

        let forgotten_until = snapshot
            .accepts
            .first()
            .filter(|_| snapshot.accepts.len() >= ACCEPTS_REMEMBERED)
            .map(|it| it.0);
        for (_, noted) in self.notes()? {
            if let Note::Accept { run, origin: taught, how, lesson: Some(lesson) } = noted.note
                && taught == origin
                && forgotten_until.is_none_or(|until| noted.at > until)
                && !snapshot.accepts.contains(&(noted.at, run))
            {
                snapshot.accepts.push((noted.at, run));
                events.push((noted.at, Event::Accept(how), lesson));
            }
        }
        snapshot.accepts.sort();
        snapshot.accepts.drain(..snapshot.accepts.len().saturating_sub(ACCEPTS_REMEMBERED));

        events.sort_by_key(|(at, ..)| *at);
        for (_, event, lesson) in &events {
            match *event {
                Event::Run { was_ok } => snapshot.memory.observe(lesson, was_ok),
                Event::Accept(how) => snapshot.memory.accept(lesson, how),
            }
        }
        // Runs that lie ahead of the clock would be taken in again, on top of this snapshot.
        let is_settled =
            events.iter().all(|(at, event, _)| *at <= now || matches!(event, Event::Accept(_)));
        snapshot.through = runs_through.unwrap_or(snapshot.through);
        Ok(Recalled {
            snapshot,
            is_due: is_settled && bytes_read > snapshot_bytes.max(LEAST_BYTES_BETWEEN),
        })
    }
}
