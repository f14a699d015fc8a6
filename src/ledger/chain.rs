//! The files of a ledger: `JOB/ORIGIN/MONTH.WRITER.jsonl`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::Month;

/// Begins the writer's name in a file of notes.
pub(super) const NOTES: &str = "notes-";

#[derive(Clone, Debug)]
pub struct ChainFile {
    pub path: PathBuf,
    pub origin: String,
    pub month: Month,
    pub writer: String,
}

impl ChainFile {
    pub(super) fn new(folder: &Path, origin: &str, month: Month, writer: &str) -> ChainFile {
        let path = folder.join(format!("{month}.{writer}.jsonl"));
        ChainFile { path, origin: origin.to_owned(), month, writer: writer.to_owned() }
    }

    /// The chain at this path, if it is named like one.
    pub(super) fn at(path: PathBuf, origin: &str) -> Option<ChainFile> {
        let (month, writer) =
            path.file_name()?.to_str()?.strip_suffix(".jsonl")?.split_once('.')?;
        let is_writer = writer.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let (month, writer) = (month.parse().ok().filter(|_| is_writer)?, writer.to_owned());
        Some(ChainFile { path, origin: origin.to_owned(), month, writer })
    }

    /// Notes are few and outlive pruning, so they have chains of their own, which are always read.
    pub fn holds_notes(&self) -> bool {
        self.writer.starts_with(NOTES)
    }

    pub(super) fn was_just_written(&self) -> bool {
        let modified = self.path.metadata().and_then(|metadata| metadata.modified());
        modified.is_ok_and(|at| at.elapsed().unwrap_or_default().as_secs() < 60)
    }

    pub fn name(&self) -> String {
        chain_name(&self.path)
    }
}

/// A file's path below `ledger/`, which stays the same wherever the ledger is copied.
pub fn chain_name(path: &Path) -> String {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    parts[parts.len().saturating_sub(3)..].join("/")
}

/// The chains in an origin's folder, oldest month first.
pub(super) fn list(folder: &Path, origin: &str) -> io::Result<Vec<ChainFile>> {
    let paths = entries(folder)?.into_iter().map(|(_, path)| path);
    Ok(paths.filter_map(|path| ChainFile::at(path, origin)).collect())
}

/// What a folder holds, sorted, without hidden entries such as `.git`. No folder holds nothing.
pub(super) fn entries(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => {
            return Err(io::Error::new(error.kind(), format!("{}: {error}", folder.display())));
        }
        Ok(listing) => listing,
    };
    let mut entries = Vec::new();
    for entry in listing {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            entries.push((name, entry.path()));
        }
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}
