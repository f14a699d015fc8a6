//! Checking a whole ledger: its files, the links between them, and a checkpoint.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Ledger;
use super::chain::{self};
use super::line::ChainHead;
use super::note::Note;
use super::walk::Walk;
use crate::job::JobName;
use crate::parallel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Soundness {
    Intact,
    /// A crash left torn bytes, which a later record declares.
    Recovered,
    Damaged,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub state: Soundness,
    pub file: String,
    pub line: Option<u64>,
    pub detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.file, self.detail)
    }
}

#[derive(Debug, Default)]
pub struct Verification {
    pub files: u64,
    pub records: u64,
    /// Those that a newer runwatch wrote: chained and hashed like the rest, and not understood.
    pub newer: u64,
    /// Those that the checkpoint vouches for.
    pub covered: u64,
    pub findings: Vec<Finding>,
}

impl Verification {
    pub fn state(&self) -> Soundness {
        self.findings.iter().map(|finding| finding.state).max().unwrap_or(Soundness::Intact)
    }

    /// The first damage among the files of one job and origin.
    pub fn damage_in(&self, job: &JobName, origin: &str) -> Option<&Finding> {
        let folder = Path::new(job.as_str()).join(origin);
        let is_in_folder =
            |file: &str| Path::new(file).parent().is_some_and(|it| it.ends_with(&folder));
        self.findings.iter().find(|it| it.state == Soundness::Damaged && is_in_folder(&it.file))
    }

    fn damage(&mut self, file: impl fmt::Display, line: Option<u64>, detail: String) {
        self.findings.push(Finding {
            state: Soundness::Damaged,
            file: file.to_string(),
            line,
            detail,
        });
    }
}

impl Ledger {
    /// Of these jobs, else of all.
    pub fn verify(
        &self,
        jobs: Option<&[JobName]>,
        checkpoint: &[ChainHead],
    ) -> Result<Verification> {
        let is_wanted =
            |job: &str| jobs.is_none_or(|jobs| jobs.iter().any(|it| it.as_str() == job));
        let checkpoint: Vec<_> = checkpoint
            .iter()
            .filter(|it| is_wanted(it.chain.split('/').next().unwrap_or_default()))
            .collect();
        let mut walks = Vec::new();
        for store in self.stores() {
            for (_, job) in
                chain::entries(&store.ledger_dir())?.iter().filter(|(job, _)| is_wanted(job))
            {
                for (_, origin) in chain::entries(job)? {
                    // A copy that a sync tool set aside is a second version of its chain.
                    let files = chain::entries(&origin)?
                        .into_iter()
                        .filter(|(name, _)| name.contains(".jsonl"));
                    walks.extend(files.map(|(_, path)| Walk::begin(path)));
                }
            }
        }
        let links: Vec<_> = walks
            .iter()
            .filter_map(|walk| Some((walk.follows.clone()?, walk.path.clone())))
            .collect();
        let mut copies: HashMap<String, Vec<usize>> = HashMap::new();
        walks
            .iter()
            .enumerate()
            .for_each(|(index, walk)| copies.entry(walk.chain.clone()).or_default().push(index));
        let mut asked: Vec<_> = links
            .iter()
            .map(|(link, _)| link)
            .chain(checkpoint.iter().copied())
            .map(|it| (it.chain.clone(), it.seq))
            .collect();
        for walk in walks.iter().filter(|walk| copies[&walk.chain].len() > 1) {
            asked.extend(
                super::append::head_at(&walk.path)
                    .ok()
                    .flatten()
                    .map(|head| (walk.chain.clone(), head.seq)),
            );
        }
        for (chain, seq) in asked {
            for &index in copies.get(&chain).into_iter().flatten() {
                walks[index].hashes.insert(seq, None);
            }
        }
        parallel::for_each(walks.iter_mut(), Walk::run);

        let mut all = Verification::default();
        for walk in &mut walks {
            all.findings.append(&mut walk.found.findings);
        }
        let longest: HashMap<&str, &Walk> = copies
            .iter()
            .filter_map(|(chain, copies)| {
                Some((
                    chain.as_str(),
                    copies
                        .iter()
                        .map(|&index| &walks[index])
                        .max_by_key(|it| it.head.map(|head| head.seq))?,
                ))
            })
            .collect();
        for walk in &walks {
            let fullest = longest[walk.chain.as_str()];
            let (seq, hash) = walk.head.map_or((0, None), |head| (head.seq, Some(head.hash)));
            if std::ptr::eq(walk, fullest) {
                all.files += 1;
                all.records += walk.found.records;
                all.newer += walk.found.newer;
            } else if fullest.hashes.get(&seq).is_some_and(|there| *there != hash) {
                all.damage(
                    walk.path.display(),
                    None,
                    format!("two versions of one chain: this one and {}", fullest.path.display()),
                );
            }
        }

        let pruned = self.pruned()?;
        let fault = |place: &ChainHead| -> Option<&str> {
            let walk = longest.get(place.chain.as_str());
            let was_pruned =
                |it: &ChainHead| it.chain == place.chain && (it.seq > place.seq || it == place);
            match walk.map(|walk| (walk.hashes.get(&place.seq).copied().flatten(), walk.head)) {
                Some((Some(hash), _)) if hash == place.hash => None,
                _ if pruned.iter().any(was_pruned) => None,
                None => Some("is missing"),
                Some((None, head)) if head.is_none_or(|head| head.seq < place.seq) => {
                    Some("has been shortened")
                }
                Some(_) => Some("has been rewritten"),
            }
        };
        for (link, path) in &links {
            if let Some(fault) = fault(link) {
                all.damage(
                    path.display(),
                    Some(1),
                    format!("it follows record {} of {}, which {fault}", link.seq, link.chain),
                );
            }
        }
        let mut covered: HashMap<&str, u64> = HashMap::new();
        for place in checkpoint {
            let walk = longest.get(place.chain.as_str());
            if let Some(fault) = fault(place) {
                let file = walk.map_or(place.chain.clone(), |walk| walk.path.display().to_string());
                all.damage(
                    file,
                    walk.map(|_| place.seq),
                    format!("the checkpoint has its record {}, but the chain {fault}", place.seq),
                );
                continue;
            }
            // A head vouches for all that it rests on, also in earlier files.
            let chain = std::iter::successors(Some(place), |it| {
                longest.get(it.chain.as_str())?.follows.as_ref()
            });
            for place in
                chain.take(longest.len()).filter(|it| longest.contains_key(it.chain.as_str()))
            {
                let seq = covered.entry(&place.chain).or_default();
                *seq = place.seq.max(*seq);
            }
        }
        all.covered = covered.values().sum();
        Ok(all)
    }

    fn pruned(&self) -> Result<Vec<ChainHead>> {
        let mut pruned = Vec::new();
        for history in self.jobs()? {
            for (_, noted) in history.notes()? {
                if let Note::Pruned { chains, .. } = noted.note {
                    pruned.extend(chains);
                }
            }
        }
        Ok(pruned)
    }
}
