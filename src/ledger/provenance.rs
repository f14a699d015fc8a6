//! Finding the run that made a file.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::read::Direction;
use super::record::{Finish, OutputRecord, Record, Verdict};
use super::{Ledger, RunId};
use crate::job::JobName;
use crate::parallel;

/// A file as it is now.
pub struct Specimen {
    /// Absolute: as given, and with links followed.
    pub paths: [PathBuf; 2],
    pub sha256: String,
}

/// A run's record of one file.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub job: JobName,
    pub origin: String,
    pub run: RunId,
    pub at: Timestamp,
    pub verdict: Verdict,
    pub path: PathBuf,
    pub sha256: String,
}

/// All that bears on one file.
#[derive(Default)]
pub struct Sightings {
    /// Of its content: the first, and the first by a run that was ok.
    pub by_content: Vec<Sighting>,
    /// At its path: each origin's latest.
    pub by_path: Vec<Sighting>,
}

/// The part of a finish record that names files.
#[derive(Serialize, Deserialize)]
struct Made {
    run: RunId,
    at: Timestamp,
    verdict: Verdict,
    #[serde(default)]
    directory: PathBuf,
    outputs: Vec<OutputRecord>,
}

impl Record for Made {
    const TYPE: &'static str = Finish::TYPE;
}

impl Sightings {
    fn add_by_content(&mut self, new: Sighting) {
        let is_ok = |it: &Sighting| it.verdict == Verdict::Ok;
        match self.by_content.iter_mut().find(|known| is_ok(known) == is_ok(&new)) {
            Some(known) if new.at < known.at => *known = new,
            Some(_) => {}
            None => self.by_content.push(new),
        }
    }

    fn add_by_path(&mut self, new: Sighting) {
        match self.by_path.iter_mut().find(|known| known.origin == new.origin) {
            Some(known) if new.at >= known.at => *known = new,
            Some(_) => {}
            None => self.by_path.push(new),
        }
    }
}

impl Ledger {
    /// In one pass over the ledger, however many files there are.
    pub fn sightings(&self, specimens: &[Specimen]) -> Result<Vec<Sightings>> {
        let (mut by_content, mut by_path) =
            (HashMap::<&str, Vec<usize>>::new(), HashMap::<&Path, Vec<usize>>::new());
        for (index, specimen) in specimens.iter().enumerate() {
            by_content.entry(&specimen.sha256).or_default().push(index);
            specimen.paths.iter().for_each(|path| by_path.entry(path).or_default().push(index));
        }
        let histories = self.jobs()?;
        let chains: Vec<_> = histories
            .iter()
            .flat_map(|history| history.run_chains().iter().map(move |it| (history, it)))
            .collect();
        let in_each_chain = parallel::map(&chains, |&(history, chain)| {
            let mut found = HashMap::<usize, Sightings>::new();
            let read = history.read(chain, Direction::Forward, |line| {
                let Some(Made { run, at, verdict, directory, outputs }) = line.record() else {
                    return ControlFlow::Continue(());
                };
                for OutputRecord { path, sha256, bytes, .. } in outputs {
                    let path = if path == "-" { path.into() } else { directory.join(path) };
                    let sighting = || {
                        let (job, origin) = (history.job.clone(), chain.origin.clone());
                        Sighting {
                            job,
                            origin,
                            run,
                            at,
                            verdict,
                            path: path.clone(),
                            sha256: sha256.clone(),
                        }
                    };
                    // No bytes are the same in any file, and prove nothing.
                    for &index in
                        by_content.get(sha256.as_str()).filter(|_| bytes > 0).into_iter().flatten()
                    {
                        found.entry(index).or_default().add_by_content(sighting());
                    }
                    for &index in by_path.get(path.as_path()).into_iter().flatten() {
                        found.entry(index).or_default().add_by_path(sighting());
                    }
                }
                ControlFlow::Continue(())
            });
            read.map(|()| found)
        });
        let mut all: Vec<Sightings> = specimens.iter().map(|_| Sightings::default()).collect();
        for found in in_each_chain {
            for (index, sightings) in found? {
                sightings.by_content.into_iter().for_each(|it| all[index].add_by_content(it));
                sightings.by_path.into_iter().for_each(|it| all[index].add_by_path(it));
            }
        }
        Ok(all)
    }
}
