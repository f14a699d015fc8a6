//! One word for how a job is doing.

use std::fmt;

use serde::Serialize;

use super::gaps::median;
use super::{DAY, Seconds, SlotState};
use crate::ledger::record::Verdict;

/// Fewer runs than this have no rhythm.
const LEAST_RUNS: usize = 4;
/// However quick or frequent a job is, it may take this much longer.
const SLACK: Seconds = 20 * 60;

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// Its config, schedule or ledger can't be read.
    Broken,
    NeverRan,
    Stuck,
    Lost,
    Failed,
    Timeout,
    Killed,
    Wrong,
    Missed,
    Overdue,
    Skipped,
    Growing,
    Late,
    Running,
    Waiting,
    Snoozed,
    Ok,
    Unscheduled,
    Retired,
}

impl State {
    pub fn of_verdict(verdict: Verdict) -> State {
        match verdict {
            Verdict::Ok | Verdict::Ran => State::Ok,
            Verdict::Wrong => State::Wrong,
            Verdict::Failed => State::Failed,
            Verdict::Timeout => State::Timeout,
            Verdict::Killed => State::Killed,
            Verdict::Skipped => State::Skipped,
            Verdict::Running => State::Running,
            Verdict::Lost => State::Lost,
        }
    }

    pub fn of_slot(state: SlotState) -> State {
        match state {
            SlotState::Missed => State::Missed,
            SlotState::Lost => State::Lost,
            SlotState::Failed => State::Failed,
            SlotState::Wrong => State::Wrong,
            SlotState::Skipped => State::Skipped,
            SlotState::Late => State::Late,
            _ => State::Ok,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Health {
    pub state: State,
    pub healthy: bool,
    pub reason: String,
    /// A command that explains it or mends it.
    pub next_step: Option<String>,
}

impl Health {
    pub fn new(state: State, reason: impl Into<String>) -> Health {
        Health { state, healthy: state >= State::Late, reason: reason.into(), next_step: None }
    }

    pub fn then(self, command: String) -> Health {
        Health { next_step: Some(command), ..self }
    }
}

/// What a job's own past says to expect of it.
pub struct Rhythm;

impl Rhythm {
    /// The usual time between these starts, and the silence after which the job is overdue.
    pub fn of_starts(starts: &[Seconds]) -> Option<(Seconds, Seconds)> {
        let mut gaps: Vec<u32> =
            starts.array_windows().map(|[before, after]| (after - before) as u32).collect();
        let usual = median(&mut gaps).filter(|_| starts.len() >= LEAST_RUNS)? as Seconds;
        let longest = Seconds::from(*gaps.iter().max()?);
        // A job that is hours old hasn't yet shown what it does at night.
        let known_for = starts[starts.len() - 1] - starts[0];
        let unseen = if known_for < DAY { known_for } else { 0 };
        Some((usual, (3 * usual).max(longest * 3 / 2).max(unseen) + SLACK))
    }

    /// The longest of these durations, and the time after which a run is stuck.
    pub fn of_durations(durations: &[f64]) -> Option<(f64, Seconds)> {
        let longest = durations
            .iter()
            .copied()
            .reduce(f64::max)
            .filter(|_| durations.len() >= LEAST_RUNS - 1)?;
        Some((longest, (3.0 * longest) as Seconds + SLACK))
    }
}
