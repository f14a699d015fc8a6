//! Starts and finishes, paired into runs.

use std::collections::HashMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::chain::ChainFile;
use super::line::Line;
use super::record::{Finish, Start};
use super::{Depth, Run, RunId, summary};

pub(super) enum Half {
    Start(Start),
    Finish(Finish),
}

impl Half {
    pub fn of(line: &Line, depth: Depth) -> Option<Half> {
        static PROGRAM: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","program":""#));
        static METRICS: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","metrics":{"#));
        static USAGE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#","usage":{"#));
        match (line.is::<Start>(), depth) {
            (true, Depth::Full) => line.record().map(Half::Start),
            (true, _) => {
                summary::start(line.bytes).or_else(|| line.record_before(&PROGRAM)).map(Half::Start)
            }
            (false, Depth::Full) => line.record().map(Half::Finish),
            (false, Depth::Metrics) => line.record_before(&USAGE).map(Half::Finish),
            (false, _) if !line.is::<Finish>() => None,
            (false, Depth::Summary) => summary::finish(line.bytes)
                .or_else(|| line.record_before(&METRICS))
                .map(Half::Finish),
        }
    }

    fn run(&self) -> RunId {
        match self {
            Half::Start(start) => start.run,
            Half::Finish(finish) => finish.run,
        }
    }
}

/// Halves of runs that wait for their other half.
#[derive(Default)]
pub(super) struct Pairs<'a> {
    /// Nearly always the next line completes it, so it is kept out of the map.
    latest: Option<(Half, &'a ChainFile)>,
    waiting: HashMap<RunId, (Half, &'a ChainFile)>,
}

impl<'a> Pairs<'a> {
    /// The run that this half completes, if any.
    pub fn add(&mut self, half: Half, chain: &'a ChainFile) -> Option<Run<'a>> {
        let id = half.run();
        let latest = self.latest.take_if(|(other, _)| other.run() == id);
        let other = latest.or_else(|| self.waiting.remove(&id));
        match (half, other) {
            (Half::Finish(finish), Some((Half::Start(start), _)))
            | (Half::Start(start), Some((Half::Finish(finish), _))) => {
                Some(Run { start, verdict: finish.verdict, finish: Some(finish), chain })
            }
            (half, _) => {
                if let Some(earlier) = self.latest.replace((half, chain)) {
                    self.waiting.insert(earlier.0.run(), earlier);
                }
                None
            }
        }
    }

    pub fn halves(self) -> impl Iterator<Item = (Half, &'a ChainFile)> {
        self.waiting.into_values().chain(self.latest)
    }

    pub fn unfinished(self) -> impl Iterator<Item = (Start, &'a ChainFile)> {
        self.halves().filter_map(|(half, chain)| match half {
            Half::Start(start) => Some((start, chain)),
            Half::Finish(_) => None,
        })
    }
}
