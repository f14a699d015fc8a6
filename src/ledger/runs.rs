//! Starts and finishes, paired into runs.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use memchr::memmem::Finder;

use super::chain::ChainFile;
use super::line::Line;
use super::read::{Direction, History};
use super::record::{Finish, Start, Verdict};
use super::{Ledger, RunId};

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

#[expect(clippy::large_enum_variant, reason = "a box would cost an allocation for each run")]
enum Half {
    Start(Start),
    Finish(Finish),
}

impl Half {
    fn of(line: &Line, depth: Depth) -> Option<Half> {
        static PROGRAM: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","program":""#));
        static METRICS: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","metrics":{"#));
        static USAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","usage":{"#));
        match (line.is::<Start>(), depth) {
            (true, Depth::Full) => line.record().map(Half::Start),
            (true, _) => line.record_before(&PROGRAM).map(Half::Start),
            (false, Depth::Full) => line.record().map(Half::Finish),
            (false, Depth::Metrics) => line.record_before(&USAGE).map(Half::Finish),
            (false, Depth::Summary) => line.record_before(&METRICS).map(Half::Finish),
        }
    }
}

/// Halves of runs that wait for their other half.
#[derive(Default)]
struct Pairs<'a> {
    /// Nearly always the next line completes it, so it is kept out of the map.
    latest: Option<(RunId, Half, &'a ChainFile)>,
    waiting: HashMap<RunId, (Half, &'a ChainFile)>,
}

impl<'a> Pairs<'a> {
    fn add(&mut self, half: Half, chain: &'a ChainFile) -> Option<Run<'a>> {
        let (Half::Start(Start { run: id, .. }) | Half::Finish(Finish { run: id, .. })) = half;
        let latest = self.latest.take_if(|(run, ..)| *run == id).map(|(_, half, at)| (half, at));
        let other = latest.or_else(|| self.waiting.remove(&id));
        match (half, other) {
            (Half::Finish(finish), Some((Half::Start(start), _)))
            | (Half::Start(start), Some((Half::Finish(finish), _))) => {
                Some(Run { start, verdict: finish.verdict, finish: Some(finish), chain })
            }
            (half, _) => {
                if let Some((run, half, chain)) = self.latest.replace((id, half, chain)) {
                    self.waiting.insert(run, (half, chain));
                }
                None
            }
        }
    }

    fn unfinished(self) -> impl Iterator<Item = (Start, &'a ChainFile)> {
        let latest = self.latest.map(|(_, half, chain)| (half, chain));
        self.waiting.into_values().chain(latest).filter_map(|(half, chain)| match half {
            Half::Start(start) => Some((start, chain)),
            Half::Finish(_) => None,
        })
    }
}

impl History {
    /// Visits every run in these chains, which must be all of a month's, in no certain order.
    pub fn scan<'a>(
        &self,
        chains: &'a [ChainFile],
        depth: Depth,
        now: Timestamp,
        mut visit: impl FnMut(Run<'a>),
    ) -> Result<()> {
        let mut pairs = Pairs::default();
        // Two machines may have imported the same runs before their ledgers were merged.
        let mut importers =
            chains.iter().filter(|it| it.writer.starts_with("import-")).map(|it| &it.origin);
        let may_repeat =
            importers.next().is_some_and(|first| importers.any(|other| other != first));
        let mut imported = HashSet::new();
        let mut visit = |run: Run<'a>| {
            if !may_repeat || !run.start.imported || imported.insert(run.start.run) {
                visit(run);
            }
        };
        for chain in chains {
            self.read(chain, Direction::Forward, |line| {
                Half::of(line, depth).and_then(|half| pairs.add(half, chain)).map(&mut visit);
                ControlFlow::Continue(())
            })?;
        }
        pairs.unfinished().try_for_each(|run| self.unfinished(run, now).map(&mut visit))
    }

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
                    let was_start = matches!(half, Half::Start(_));
                    let run = pairs.add(half, chain);
                    let start = match (&run, &pairs.latest) {
                        (Some(run), _) if was_start => Some((&run.start, Some(run.verdict))),
                        (None, Some((_, Half::Start(start), _))) => Some((start, None)),
                        _ => None,
                    };
                    if let Some((start, verdict)) = start {
                        older = if enough(start, verdict) { older + 1 } else { 0 };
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
        runs.sort_by_key(|run| run.start.at);
        Ok(runs)
    }

    /// At least the last `count` runs, oldest first.
    pub fn last(&self, count: usize, depth: Depth, now: Timestamp) -> Result<Vec<Run<'_>>> {
        let mut newest = BinaryHeap::new();
        self.latest(depth, now, |start, _| {
            newest.push(Reverse(start.at));
            newest.len() > count && newest.pop() == Some(Reverse(start.at))
        })
    }

    /// The start of the earliest run that `matches`.
    pub fn first(&self, matches: impl Fn(&Start) -> bool) -> Result<Option<Start>> {
        for (_, chains) in self.months() {
            let mut found = Vec::new();
            for chain in chains {
                let mut wanted = OLDER_RUNS_TO_STOP;
                self.read(chain, Direction::Forward, |line| {
                    if let Some(start) = line.record().filter(&matches) {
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
    fn unfinished<'a>(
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
