//! Checking one file: every line's hash, and their order.

use std::collections::HashMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::PathBuf;

use super::append::lock_soon;
use super::chain::chain_name;
use super::line::{self, ChainHead, Hash, Head, LONGEST_LINE, Line, Torn, VERSION};
use super::verify::{Finding, Soundness, Verification};
use super::{lines, private};
use crate::units::counted;

/// Past this many, a file is simply damaged.
const MOST_FINDINGS: usize = 20;

/// What one file holds.
pub(super) struct Walk {
    pub path: PathBuf,
    /// The name that its first record gives it.
    pub chain: String,
    pub follows: Option<ChainHead>,
    pub head: Option<Head>,
    /// The hash at each place that a link or a checkpoint names.
    pub hashes: HashMap<u64, Option<Hash>>,
    pub found: Verification,
    line: u64,
    /// The bytes since the last record, and their first line.
    stray: Option<(Vec<u8>, u64)>,
}

impl Walk {
    /// Reads only as far as the first record.
    pub fn begin(path: PathBuf) -> Walk {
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

    pub fn run(&mut self) {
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
