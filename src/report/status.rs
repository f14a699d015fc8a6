//! Every job on one screen.

use std::io::{self, Write};

use anstyle::Style;
use jiff::Timestamp;
use serde::Serialize;

use super::runs::verdict_style;
use super::table::{Cell, Table};
use super::terminal::{BAD, CAUTION, DIM, GOOD, inert};
use crate::audit::{Health, Seconds, State};
use crate::job::JobName;
use crate::ledger::RunId;
use crate::ledger::record::Verdict;
use crate::units;

/// The length of the strip of recent runs.
pub const RECENT_RUNS: usize = 12;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Glimpse {
    pub run: RunId,
    pub started: Timestamp,
    /// `ok` for a run that a person accepted.
    pub verdict: Verdict,
}

/// How one job stands now.
#[derive(Debug, Serialize)]
pub struct Standing {
    pub job: JobName,
    #[serde(flatten)]
    pub health: Health,
    pub last_run: Option<Glimpse>,
    pub last_good: Option<Glimpse>,
    pub next_slot: Option<Timestamp>,
    /// With no further run by then, the job turns red.
    pub deadline: Option<Timestamp>,
    /// Oldest first.
    pub recent: Vec<Verdict>,
    /// In the time that `status` judges.
    #[serde(skip)]
    pub missed: usize,
    #[serde(skip)]
    pub max_gap_s: Seconds,
}

impl Standing {
    pub fn new(job: JobName, health: Health) -> Standing {
        Standing {
            job,
            health,
            last_run: None,
            last_good: None,
            next_slot: None,
            deadline: None,
            recent: Vec::new(),
            missed: 0,
            max_gap_s: 0,
        }
    }

    /// Sorts the worst first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.health.healthy, self.health.state, self.job.clone())
    }

    fn style(&self) -> Style {
        match self.health.state {
            _ if !self.health.healthy => BAD,
            State::Ok => GOOD,
            State::Unscheduled | State::Retired => DIM,
            _ => CAUTION,
        }
    }
}

/// One character that tells a verdict without colour.
pub fn verdict_mark(verdict: Verdict) -> char {
    match verdict {
        Verdict::Ok | Verdict::Ran => '+',
        Verdict::Wrong => 'W',
        Verdict::Failed => 'F',
        Verdict::Timeout => 'T',
        Verdict::Killed => 'K',
        Verdict::Skipped => 's',
        Verdict::Running => '>',
        Verdict::Lost => '?',
    }
}

pub fn write_table(out: &mut impl Write, standings: &[Standing], now: Timestamp) -> io::Result<()> {
    let distance = |at: Timestamp| units::duration(now.duration_since(at).as_secs().abs() as f64);
    let ago = |glimpse: Option<Glimpse>| {
        glimpse.map_or("never".into(), |it| format!("{} ago", distance(it.started)))
    };
    let mut table =
        Table::with_headings(&["JOB", "STATE", "LAST RUN", "LAST GOOD", "NEXT SLOT", "RECENT", ""]);
    for standing in standings {
        table.push([
            Cell::plain(&standing.job),
            Cell::styled(standing.style(), standing.health.state),
            Cell::plain(ago(standing.last_run)),
            Cell::plain(ago(standing.last_good)),
            Cell::plain(
                standing.next_slot.map_or("-".into(), |slot| format!("in {}", distance(slot))),
            ),
            Cell::joined(
                standing.recent.iter().map(|&it| Cell::styled(verdict_style(it), verdict_mark(it))),
            ),
            Cell::styled(DIM, if standing.health.healthy { &standing.health.reason } else { "" }),
        ]);
    }
    table.write(out)
}

/// Two lines for each job in trouble: why, and what to do next.
pub fn problems(standings: &[Standing]) -> String {
    let describe = |Standing { job, health, .. }: &Standing| {
        let next_step =
            health.next_step.as_ref().map(|command| format!("  look: {}\n", inert(command)));
        format!(
            "{}\n{}",
            inert(&format!("{job}: {}: {}", health.state, health.reason)),
            next_step.unwrap_or_default()
        )
    };
    standings.iter().filter(|standing| !standing.health.healthy).map(describe).collect()
}
