//! Checking every line's hash, every chain's order, and the links between files.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::append::lock_soon;
use super::chain::{self, chain_name};
use super::line::{self, ChainHead, Hash, Head, LONGEST_LINE, Line, Torn, VERSION};
use super::note::Note;
use super::{Ledger, lines, private};
use crate::job::JobName;
use crate::parallel;
use crate::units::counted;

/// Past this many, a file is simply damaged.
const MOST_FINDINGS: usize = 20;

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

    fn damage(&mut self, file: impl std::fmt::Display, line: Option<u64>, detail: String) {
        self.findings.push(Finding {
            state: Soundness::Damaged,
            file: file.to_string(),
            line,
            detail,
        });
    }
}

/// What one file holds.
struct Walk {
    path: PathBuf,
    /// The name that its first record gives it.
    chain: String,
    follows: Option<ChainHead>,
    head: Option<Head>,
    /// The hash at each place that a link or a checkpoint names.
    hashes: HashMap<u64, Option<Hash>>,
    found: Verification,
    line: u64,
    /// The bytes since the last record, and their first line.
    stray: Option<(Vec<u8>, u64)>,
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

impl Walk {
    /// Reads only as far as the first record.
    fn begin(path: PathBuf) -> Walk {
        let mut links = line::Links::default();
        let first_record = |text: &[u8]| match Line::parse(text) {
            Some(line) => {
                links = line.links();
                ControlFlow::Break(())
            }
            None => ControlFlow::Continue(()),
        };
        let _ = private::open_to_read(&path).and_then(|file| lines::forward(file, first_record));
        let (chain, follows) = (links.chain.unwrap_or_else(|| chain_name(&path)), links.follows);
        Walk {
            path,
            chain,
            follows,
            head: None,
            hashes: HashMap::new(),
            found: Verification::default(),
            line: 0,
            stray: None,
        }
    }

    fn run(&mut self) {
        if chain_name(&self.path) != self.chain {
            self.find(
                Soundness::Damaged,
                1,
                format!("it is a copy of {}, or was renamed from that", self.chain),
            );
        }
        if let Err(error) = self.read() {
            self.find(Soundness::Damaged, self.line + 1, format!("can't be read: {error}"));
        }
        match self.stray.take() {
            Some((bytes, line)) => self.find_stray(&bytes, line, true),
            None if self.line == 0 => {
                self.find(Soundness::Damaged, 1, "it is empty: its beginning is missing".into())
            }
            None => {}
        }
    }

    fn read(&mut self) -> io::Result<()> {
        let file = private::open_to_read(&self.path)?;
        // Half of an append that is under way is no tear.
        let is_locked = lock_soon(|| file.try_lock_shared()).unwrap_or(false);
        let length = file.metadata()?.len();
        if is_locked {
            file.unlock()?;
        }
        lines::forward(file.take(length), |text| {
            self.take(text);
            ControlFlow::Continue(())
        })
        .map(drop)
    }

    fn take(&mut self, text: &[u8]) {
        self.line += 1;
        let Some(line) = Line::parse(text) else {
            let (stray, _) = self.stray.get_or_insert((Vec::new(), self.line));
            return stray.extend(&text[..text.len().min(LONGEST_LINE.saturating_sub(stray.len()))]);
        };
        let was_damaged = match (self.stray.take(), line.links().torn) {
            (None, None) => false,
            (Some((bytes, at)), Some(torn)) if Torn::of(&bytes) == torn => {
                self.find(
                    Soundness::Recovered,
                    at,
                    format!(
                        "{} torn by a crash, as line {} declares",
                        counted(torn.bytes, "byte"),
                        self.line
                    ),
                );
                false
            }
            (Some((bytes, at)), _) => {
                self.find_stray(&bytes, at, false);
                true
            }
            (None, Some(_)) => {
                self.find(
                    Soundness::Damaged,
                    self.line,
                    "the torn bytes that it declares have been removed".into(),
                );
                false
            }
        };
        let before = self.head.unwrap_or(Head {
            seq: 0,
            hash: self.follows.as_ref().map_or(Hash::NONE, |it| it.hash),
        });
        let seq = line.head.seq;
        if !was_damaged && (Some(seq) != before.seq.checked_add(1) || line.prev != before.hash) {
            let detail = match before.seq {
                0 => format!("its beginning is missing: the first record is number {seq}"),
                last if last.saturating_add(1) == seq => {
                    "it doesn't follow from the line before: one of the two was rewritten".into()
                }
                last if last < seq => {
                    format!("record {seq} follows record {last}: lines were removed or reordered")
                }
                last => format!(
                    "record {seq} follows record {last}: lines were reordered or repeated, or two versions of the chain joined"
                ),
            };
            self.find(Soundness::Damaged, self.line, detail);
        }
        self.head = Some(line.head);
        self.found.records += 1;
        self.found.newer += u64::from(line.version != VERSION);
        if let Some(hash) = self.hashes.get_mut(&seq) {
            *hash = Some(line.head.hash);
        }
        let after = &text[line.bytes.len()..];
        self.stray = (after != b"\n").then(|| (after.to_vec(), self.line));
    }

    fn find_stray(&mut self, bytes: &[u8], line: u64, is_tail: bool) {
        let detail = match bytes {
            b"\r\n" => "its line ending was changed to CRLF",
            _ if bytes.split_inclusive(|byte| *byte == b'\n').any(line::looks_edited) => {
                "edited: the record doesn't match its hash"
            }
            _ if is_tail => {
                "a bad tail that no record declares; if a crash tore it, the job's next run will"
            }
            _ => "bytes that are no record, and that no record declares",
        };
        self.find(Soundness::Damaged, line, detail.into());
    }

    fn find(&mut self, state: Soundness, line: u64, detail: String) {
        if self.found.findings.iter().filter(|it| it.state == state).count() < MOST_FINDINGS {
            self.found.findings.push(Finding {
                state,
                file: self.path.display().to_string(),
                line: Some(line),
                detail,
            });
        }
    }
}
