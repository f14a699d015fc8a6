//! Reading every run of some months, on one core or on all.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use anyhow::Result;
use jiff::Timestamp;

use super::chain::ChainFile;
use super::pairs::{Half, Pairs};
use super::read::{Direction, History};
use super::{Depth, Month, Run, RunId};
use crate::parallel;

/// A thread reads this much of a file at a time.
const PIECE_BYTES: u64 = 2 << 20;

impl History {
    /// Visits every run in these chains, which must be all of a month's, in no certain order.
    pub fn scan<'a>(
        &self,
        chains: &'a [ChainFile],
        depth: Depth,
        now: Timestamp,
        mut visit: impl FnMut(Run<'a>),
    ) -> Result<()> {
        let (mut pairs, repeats) = (Pairs::default(), Repeats::among(chains));
        let mut visit = |run: Run<'a>| {
            if repeats.is_new(&run) {
                visit(run);
            }
        };
        for chain in chains {
            self.pair_up(chain, 0..u64::MAX, depth, &mut pairs, &mut visit)?;
        }
        pairs.unfinished().try_for_each(|run| self.unfinished(run, now).map(&mut visit))
    }

    /// As [`History::scan`], on all cores, for each month that `depth_of` wants. A thread `add`s
    /// a few thousand runs to a batch of its own, and then hands that over.
    pub fn scan_in_batches<'a, Batch: Default>(
        &'a self,
        depth_of: impl Fn(Month) -> Option<Depth>,
        now: Timestamp,
        add: impl Fn(&mut Batch, Run<'a>) + Sync,
        hand_over: impl Fn(Batch) + Sync,
    ) -> Result<()> {
        let repeats = Repeats::among(&self.runs);
        let add = |batch: &mut Batch, run: Run<'a>| {
            if repeats.is_new(&run) {
                add(batch, run);
            }
        };
        let mut pieces = Vec::new();
        for chain in &self.runs {
            let Some(depth) = depth_of(chain.month) else { continue };
            pieces.extend(pieces_of(chain).map(|bytes| (chain, bytes, depth)));
        }
        let leftovers = parallel::map(&pieces, |(chain, bytes, depth)| {
            let (mut batch, mut pairs) = (Batch::default(), Pairs::default());
            self.pair_up(chain, bytes.clone(), *depth, &mut pairs, |run| add(&mut batch, run))?;
            hand_over(batch);
            anyhow::Ok(pairs.halves().collect::<Vec<_>>())
        });

        let (mut batch, mut pairs) = (Batch::default(), Pairs::default());
        for halves in leftovers {
            for run in halves?.into_iter().filter_map(|(half, chain)| pairs.add(half, chain)) {
                add(&mut batch, run);
            }
        }
        for run in pairs.unfinished() {
            add(&mut batch, self.unfinished(run, now)?);
        }
        hand_over(batch);
        Ok(())
    }

    fn pair_up<'a>(
        &self,
        chain: &'a ChainFile,
        bytes: Range<u64>,
        depth: Depth,
        pairs: &mut Pairs<'a>,
        mut visit: impl FnMut(Run<'a>),
    ) -> Result<()> {
        self.read(chain, Direction::Within(bytes), |line| {
            if let Some(run) = Half::of(line, depth).and_then(|half| pairs.add(half, chain)) {
                visit(run);
            }
            ControlFlow::Continue(())
        })
    }
}

/// The last piece has no end, since the file may be growing.
fn pieces_of(chain: &ChainFile) -> impl Iterator<Item = Range<u64>> {
    let last = chain.path.metadata().map_or(0, |it| it.len()) / PIECE_BYTES;
    (0..=last).map(move |index| {
        index * PIECE_BYTES..if index == last { u64::MAX } else { (index + 1) * PIECE_BYTES }
    })
}

/// Two machines may have imported the same runs before their ledgers were merged.
struct Repeats(Option<Mutex<HashSet<RunId>>>);

impl Repeats {
    fn among(chains: &[ChainFile]) -> Repeats {
        let imports = chains.iter().filter(|chain| chain.writer.starts_with("import-"));
        let origins: HashSet<_> = imports.map(|chain| &chain.origin).collect();
        Repeats((origins.len() > 1).then(Mutex::default))
    }

    fn is_new(&self, run: &Run) -> bool {
        match &self.0 {
            Some(seen) if run.start.imported => parallel::lock(seen).insert(run.start.run),
            _ => true,
        }
    }
}
