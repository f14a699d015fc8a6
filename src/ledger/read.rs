//! Finding and reading the chains of one or more state directories.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::{ControlFlow, Range};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, bail};

use super::chain::{self, ChainFile};
use super::line::{Line, VERSION};
use super::local::Local;
use super::note::Noted;
use super::{Month, Store, lines, private};
use crate::job::JobName;
use crate::report::terminal::nearest;
use crate::units::counted;

/// One or more state directories, read as one.
pub struct Ledger {
    stores: Vec<Store>,
    origin: Option<String>,
    skipped: Arc<Skipped>,
}

/// Lines that readers passed over.
#[derive(Default)]
struct Skipped {
    bad: AtomicU64,
    newer: AtomicU64,
}

impl Ledger {
    pub fn open(dirs: &[PathBuf]) -> Result<Ledger> {
        let stores = match dirs {
            [] => vec![Store::locate(dirs)?],
            _ => dirs.chunks(1).map(Store::locate).collect::<Result<_>>()?,
        };
        if let Some(absent) = stores.iter().find(|store| stores.len() > 1 && !store.exists()) {
            bail!("there is no ledger in {}", absent.root().display());
        }
        Ok(Ledger { stores, origin: None, skipped: Arc::default() })
    }

    pub fn of(store: &Store) -> Ledger {
        Ledger { stores: vec![store.clone()], origin: None, skipped: Arc::default() }
    }

    /// Keeps the runs of one origin, given whole or by its host name.
    pub fn narrowed_to(self, origin: Option<String>) -> Ledger {
        Ledger { origin, ..self }
    }

    pub fn stores(&self) -> &[Store] {
        &self.stores
    }

    /// Where this ledger is, for a message.
    pub fn place(&self) -> String {
        let roots: Vec<_> =
            self.stores.iter().map(|store| store.root().to_string_lossy()).collect();
        let origin = self.origin.as_ref().map(|origin| format!(" from the origin {origin}"));
        roots.join(", ") + &origin.unwrap_or_default()
    }

    pub fn job_names(&self) -> Result<BTreeSet<JobName>> {
        let mut names = BTreeSet::new();
        for store in &self.stores {
            let entries = chain::entries(&store.ledger_dir())?;
            names.extend(entries.iter().filter_map(|(name, _)| name.parse::<JobName>().ok()));
        }
        Ok(names)
    }

    /// Every job that has a record.
    pub fn jobs(&self) -> Result<Vec<History>> {
        let mut jobs = Vec::new();
        for name in self.job_names()? {
            jobs.extend(Some(self.job(&name)?).filter(|job| !job.is_empty()));
        }
        Ok(jobs)
    }

    /// A job's history, which is empty if it never ran.
    pub fn job(&self, name: &JobName) -> Result<History> {
        let mut chains: BTreeMap<_, ChainFile> = BTreeMap::new();
        for store in &self.stores {
            for (origin, folder) in chain::entries(&store.ledger_dir().join(name.as_str()))? {
                for file in chain::list(&folder, &origin)? {
                    let key = (file.month, file.origin.clone(), file.writer.clone());
                    // Of two copies of one chain, the longer is the later.
                    let length = |file: &ChainFile| file.path.metadata().map_or(0, |it| it.len());
                    if chains.get(&key).is_none_or(|other| length(other) < length(&file)) {
                        chains.insert(key, file);
                    }
                }
            }
        }
        let (notes, mut runs): (Vec<_>, Vec<_>) =
            chains.into_values().partition(ChainFile::holds_notes);
        runs.retain(|file| self.includes(&file.origin));
        Ok(History {
            job: name.clone(),
            narrowed: self.origin.clone(),
            runs,
            notes,
            stores: self.stores.clone(),
            skipped: self.skipped.clone(),
        })
    }

    /// The history of a job that a person named, which must have a record.
    pub fn known_job(&self, name: &JobName) -> Result<History> {
        Some(self.job(name)?).filter(|job| !job.is_empty()).with_context(|| self.unknown_job(name))
    }

    pub fn unknown_job(&self, name: &JobName) -> String {
        let names = self.job_names().unwrap_or_default();
        let others = names.iter().filter(|other| *other != name).map(JobName::as_str);
        let hint = nearest(name.as_str(), others).map(|near| format!("; did you mean {near}?"));
        format!("no job named {name} is recorded in {}{}", self.place(), hint.unwrap_or_default())
    }

    /// The origin that it is narrowed to.
    pub fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    pub fn includes(&self, origin: &str) -> bool {
        is_origin(self.origin.as_deref(), origin)
    }

    /// What the readers had to pass over, if anything.
    pub fn skipped(&self) -> Option<String> {
        let (bad, newer) = (self.skipped.bad.load(Relaxed), self.skipped.newer.load(Relaxed));
        let bad = (bad > 0).then(|| format!("{} (see runwatch verify)", counted(bad, "bad line")));
        let newer =
            (newer > 0).then(|| format!("{} of a newer runwatch", counted(newer, "record")));
        let parts: Vec<_> = [bad, newer].into_iter().flatten().collect();
        (!parts.is_empty()).then(|| format!("skipped {}", parts.join(" and ")))
    }
}

fn is_origin(wanted: Option<&str>, origin: &str) -> bool {
    wanted.is_none_or(|wanted| {
        origin == wanted || origin.rsplit_once('-').is_some_and(|(host, _)| host == wanted)
    })
}

/// The chains of one job.
pub struct History {
    pub job: JobName,
    narrowed: Option<String>,
    /// Oldest month first.
    pub(super) runs: Vec<ChainFile>,
    pub(super) notes: Vec<ChainFile>,
    pub(super) stores: Vec<Store>,
    skipped: Arc<Skipped>,
}

pub(super) enum Direction {
    Forward,
    /// Forward, through the lines that begin in this range of bytes.
    Within(Range<u64>),
    Backward,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && !self.notes.iter().any(|file| self.includes(&file.origin))
    }

    /// The `--dir` options that a suggested command needs.
    pub fn dir_options(&self) -> String {
        match &self.stores[..] {
            [only] => only.as_option(),
            // Beside another, the usual directory must be named too.
            several => {
                let option = |store: &Store| {
                    format!(" --dir {}", shell_words::quote(&store.root().to_string_lossy()))
                };
                several.iter().map(option).collect()
            }
        }
    }

    /// The job's `local/` folder in each state directory.
    pub fn locals(&self) -> impl Iterator<Item = Local> {
        self.stores.iter().map(|store| store.local(&self.job))
    }

    /// Whether `--origin` keeps this origin. Notes that name their target count from any origin.
    pub fn includes(&self, origin: &str) -> bool {
        is_origin(self.narrowed.as_deref(), origin)
    }

    pub fn run_chains(&self) -> &[ChainFile] {
        &self.runs
    }

    pub fn chains(&self) -> impl Iterator<Item = &ChainFile> {
        self.runs.iter().chain(&self.notes)
    }

    /// The chains of runs, a month at a time.
    pub fn months(&self) -> impl DoubleEndedIterator<Item = (Month, &[ChainFile])> {
        self.runs.chunk_by(|a, b| a.month == b.month).map(|files| (files[0].month, files))
    }

    /// Every note with the origin that wrote it, oldest first.
    pub fn notes(&self) -> Result<Vec<(&str, Noted)>> {
        let mut notes = Vec::new();
        for file in &self.notes {
            self.read(file, Direction::Forward, |line| {
                notes.extend(line.record().map(|noted: Noted| (file.origin.as_str(), noted)));
                ControlFlow::Continue(())
            })?;
        }
        notes.sort_by_key(|(_, noted)| noted.at);
        Ok(notes)
    }

    /// Visits the sound lines of a chain, and counts the others.
    pub(super) fn read(
        &self,
        chain: &ChainFile,
        direction: Direction,
        mut visit: impl FnMut(&Line) -> ControlFlow<()>,
    ) -> Result<()> {
        self.read_text(chain, direction, |text| {
            match Line::parse(text) {
                Some(line) if line.version == VERSION => return visit(&line),
                Some(_) => self.skipped.newer.fetch_add(1, Relaxed),
                None => self.skipped.bad.fetch_add(1, Relaxed),
            };
            ControlFlow::Continue(())
        })
    }

    /// Visits the sound lines that hold `needle`, without hashing the rest.
    pub(super) fn search(
        &self,
        chain: &ChainFile,
        needle: &str,
        mut visit: impl FnMut(&Line),
    ) -> Result<()> {
        let finder = memchr::memmem::Finder::new(needle);
        self.read_text(chain, Direction::Forward, |text| {
            if let Some(line) = finder.find(text).and_then(|_| Line::parse(text)) {
                visit(&line);
            }
            ControlFlow::Continue(())
        })
    }

    fn read_text(
        &self,
        chain: &ChainFile,
        direction: Direction,
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        let read = |file: File| match direction {
            Direction::Forward => lines::forward(file, visit),
            Direction::Within(bytes) => lines::within(file, bytes, visit),
            Direction::Backward => lines::backward(&file, |text, _| visit(text)),
        };
        match private::open_to_read(&chain.path).and_then(read) {
            // `prune` got there first.
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.map(drop).map_err(|error: io::Error| {
                anyhow::anyhow!("can't read {}: {error}", chain.path.display())
            }),
        }
    }
}
