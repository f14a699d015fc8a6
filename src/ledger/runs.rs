//! Finding runs without reading all of history: the latest, the first, or one by its id.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::ControlFlow;

use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};

use super::chain::ChainFile;
use super::pairs::{Half, Pairs};
use super::read::{Direction, History};
use super::record::{Finish, Start, Verdict};
use super::{Ledger, Month, RunId};

/// How long another origin's unfinished run counts as running, when it has no timeout.
const LONGEST_UNSEEN_RUN: SignedDuration = SignedDuration::from_hours(24);
/// Added to a timeout, for the kill and the checks.
const TIMEOUT_SLACK: SignedDuration = SignedDuration::from_mins(10);

/// After this many runs in a row from before a time, the rest of a file is taken to be older too.
/// One would do, were it not for clocks that step back.
const OLDER_RUNS_TO_STOP: usize = 4;

#[derive(Clone, Debug)]
pub struct Run<'a> {
    pub start: Start,
    pub finish: Option<Finish>,
    pub verdict: Verdict,
    pub chain: &'a ChainFile,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Times, trigger, verdict and status.
    Summary,
    /// And metrics.
    Metrics,
    Full,
}

/// The latest few of the times that it is shown, in any order.
pub struct Newest {
    count: usize,
    times: BinaryHeap<Reverse<Timestamp>>,
}

impl Newest {
    pub fn new(count: usize) -> Newest {
        Newest { count, times: BinaryHeap::new() }
    }

    /// Whether this time is among them, so far.
    pub fn admits(&mut self, at: Timestamp) -> bool {
        self.times.push(Reverse(at));
        self.times.len() <= self.count || self.times.pop() != Some(Reverse(at))
    }
}

impl History {
    /// The latest runs, oldest first. Each chain is read from its end until `enough` says, of the
    /// runs so far, newest first, that older ones aren't needed.
    pub fn latest(
        &self,
        depth: Depth,
        now: Timestamp,
        mut enough: impl FnMut(&Start, Option<Verdict>) -> bool,
    ) -> Result<Vec<Run<'_>>> {
        let mut runs = Vec::new();
        for (_, chains) in self.months().rev() {
            let mut pairs = Pairs::default();
            let mut is_enough = false;
            for chain in chains {
                let mut older = 0;
                self.read(chain, Direction::Backward, |line| {
                    let Some(half) = Half::of(line, depth) else {
                        return ControlFlow::Continue(());
                    };
                    let start = match &half {
                        Half::Start(start) => Some(start.clone()),
                        Half::Finish(_) => None,
                    };
                    let run = pairs.add(half, chain);
                    if let Some(start) = start {
                        let verdict = run.as_ref().map(|run| run.verdict);
                        older = if enough(&start, verdict) { older + 1 } else { 0 };
                    }
                    runs.extend(run);
                    match older {
                        OLDER_RUNS_TO_STOP => ControlFlow::Break(()),
                        _ => ControlFlow::Continue(()),
                    }
                })?;
                is_enough |= older > 0;
            }
            for run in pairs.unfinished() {
                runs.push(self.unfinished(run, now)?);
            }
            if is_enough {
                break;
            }
        }
        runs.sort_by_key(|run| (run.start.at, run.start.run, run.finish.is_none()));
        // Two machines may have imported the same run.
        runs.dedup_by_key(|run| run.start.run);
        Ok(runs)
    }

    /// At least the last `count` runs, oldest first.
    pub fn last(&self, count: usize, depth: Depth, now: Timestamp) -> Result<Vec<Run<'_>>> {
        let mut newest = Newest::new(count);
        self.latest(depth, now, |start, _| !newest.admits(start.at))
    }

    /// The start of the earliest run that `matches`.
    pub fn first(&self, matches: impl Fn(&Start) -> bool) -> Result<Option<Start>> {
        self.first_since(Timestamp::UNIX_EPOCH, matches)
    }

    pub fn first_since(
        &self,
        since: Timestamp,
        matches: impl Fn(&Start) -> bool,
    ) -> Result<Option<Start>> {
        let matches = |start: &Start| start.at >= since && matches(start);
        for (_, chains) in self.months().filter(|(month, _)| *month >= Month::of(since)) {
            let mut found = Vec::new();
            for chain in chains {
                let mut wanted = OLDER_RUNS_TO_STOP;
                self.read(chain, Direction::Forward, |line| {
                    if let Some(start) = line.record().filter(matches) {
                        found.push(start);
                        wanted -= 1;
                    }
                    if wanted == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                })?;
            }
            if !found.is_empty() {
                return Ok(found.into_iter().min_by_key(|start| start.at));
            }
        }
        Ok(None)
    }

    /// The runs of one month whose ids begin with `prefix`.
    pub fn with_prefix<'a>(
        &self,
        chains: &'a [ChainFile],
        prefix: &str,
        now: Timestamp,
    ) -> Result<Vec<Run<'a>>> {
        let (mut runs, pairs) = self.pair_matches(chains, prefix)?;
        for run in pairs.unfinished() {
            runs.push(self.unfinished(run, now)?);
        }
        Ok(runs)
    }

    /// A run in full, from its id.
    pub fn run(&self, id: RunId, now: Timestamp) -> Result<Option<Run<'_>>> {
        for (_, chains) in self.months().filter(|(month, _)| month.tag() == id.bytes()[0]) {
            if let Some(run) = self.with_prefix(chains, &id.to_string(), now)?.pop() {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn pair_matches<'a>(
        &self,
        chains: &'a [ChainFile],
        prefix: &str,
    ) -> Result<(Vec<Run<'a>>, Pairs<'a>)> {
        let (mut runs, mut pairs) = (Vec::new(), Pairs::default());
        for chain in chains {
            self.search(chain, &format!(r#""run":"{prefix}"#), |line| {
                runs.extend(Half::of(line, Depth::Full).and_then(|half| pairs.add(half, chain)));
            })?;
        }
        Ok((runs, pairs))
    }

    /// Tells `running` from `lost`.
    pub(super) fn unfinished<'a>(
        &self,
        (start, chain): (Start, &'a ChainFile),
        now: Timestamp,
    ) -> Result<Run<'a>> {
        let age = now.duration_since(start.at);
        let is_ours = |store: &&super::Store| {
            store.identity().is_ok_and(|me| chain.writer.starts_with(&me.writer))
        };
        let is_running = if self.locals().any(|local| local.is_running(start.run)) {
            true
        } else if self.stores.iter().any(|store| is_ours(&store)) {
            // It may have finished, and let go of its lock, since the chain was read.
            if chain.was_just_written() {
                let id = start.run.to_string();
                if let Some(run) = self.pair_matches(std::slice::from_ref(chain), &id)?.0.pop() {
                    return Ok(run);
                }
            }
            false
        } else {
            let timeout = start.timeout_s.and_then(|it| SignedDuration::try_from_secs_f64(it).ok());
            age < timeout.map_or(LONGEST_UNSEEN_RUN, |limit| limit.saturating_add(TIMEOUT_SLACK))
        };
        let verdict = match is_running {
            true => Verdict::Running,
            // An import shows how things stood at the time, and the run has ended somehow since.
            false if start.imported => Verdict::Ran,
            false => Verdict::Lost,
        };
        Ok(Run { start, finish: None, verdict, chain })
    }
}

impl Ledger {
    /// The one run whose id begins with what a person typed, or the latest of the job of that name.
    pub fn find_run(&self, typed: &str, now: Timestamp) -> Result<(History, RunId)> {
        let prefix = typed.trim().to_ascii_lowercase().replace('-', "");
        let is_id = prefix.len() >= 4 && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(history) = typed.parse().ok().map(|name| self.job(&name)).transpose()? {
            let latest = history.last(1, Depth::Summary, now)?.last().map(|run| run.start.run);
            if let Some(id) = latest {
                return Ok((history, id));
            }
        }
        ensure!(
            is_id,
            "{typed:?} is neither a job in {} nor a run's id of 4 to 32 hex digits",
            self.place()
        );
        let tag = u8::from_str_radix(&prefix[..2], 16)?;
        let mut found = Vec::new();
        for history in self.jobs()? {
            for (_, chains) in history.months().filter(|(month, _)| month.tag() == tag) {
                let runs = history.with_prefix(chains, &prefix, now)?;
                found.extend(runs.iter().map(|run| (history.job.clone(), run.start.run)));
            }
        }
        match &found[..] {
            [] => bail!("no run {typed} is recorded in {}", self.place()),
            [(job, id)] => Ok((self.job(job)?, *id)),
            several => {
                let ids: Vec<_> = several.iter().take(5).map(|(_, id)| id.short()).collect();
                bail!("{typed} begins {} runs' ids, such as {}", several.len(), ids.join(", "))
            }
        }
    }
}
