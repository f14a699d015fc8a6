//! Which of an output's files share a history, and what is measured of them.

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::Sample;
use super::columns::Columns;
use crate::inspect::{Observation, Output, OutputKind};
use crate::job::dates::{MARK, undated};

/// A glob or directory with more kinds of file than this is judged only as a whole.
const MOST_KINDS: usize = 16;

/// Files that have one history between them.
pub struct Part<'a> {
    pub series: String,
    pub name: String,
    files: Vec<&'a Observation>,
    /// It sums up other parts.
    pub is_whole: bool,
}

pub fn parts(output: &Output) -> Vec<Part<'_>> {
    let series = undated(output.name().trim_start_matches("./"));
    // A broken file has failed already, and its numbers mean nothing.
    if output.files.is_empty() || !output.files.iter().all(Observation::is_sound) {
        return Vec::new();
    }
    let is_many = matches!(output.kind, OutputKind::Glob | OutputKind::Directory);
    let mut kinds: BTreeMap<String, Vec<&Observation>> = BTreeMap::new();
    for file in output.files.iter().filter(|file| is_many && (file.is_data || !file.in_directory)) {
        kinds.entry(kind_of(&file.path)).or_default().push(file);
        if kinds.len() > MOST_KINDS {
            kinds.clear();
            break;
        }
    }
    let part = |series: String, files: Vec<_>, is_whole| {
        let name = if let [file] = files[..] { Observation::name(file) } else { output.name() };
        Part { series, name, files, is_whole }
    };
    let mut parts: Vec<_> = kinds
        .into_iter()
        .map(|(kind, files)| part(format!("{series} {kind}"), files, false))
        .collect();
    parts.push(part(series.clone(), output.files.iter().collect(), is_many));
    parts
}

/// A file's name without its dates, part numbers and random ids.
fn kind_of(path: &Path) -> String {
    let name = undated(&path.file_name().unwrap_or_default().to_string_lossy());
    let kind = |word: &str| {
        let letters = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        match letters.contains(|c: char| c.is_ascii_digit()) {
            true if letters.chars().all(|c| c.is_ascii_hexdigit()) => {
                word.replacen(letters, "#", 1)
            }
            _ => word.replace(|c: char| c.is_ascii_digit(), ""),
        }
    };
    name.split_inclusive(|c: char| !c.is_alphanumeric() && c != MARK).map(kind).collect()
}

fn digest<'a>(texts: impl Iterator<Item = &'a [u8]>, bytes: usize) -> String {
    hex::encode(&texts.fold(Sha256::new(), Digest::chain_update).finalize()[..bytes])
}

impl Part<'_> {
    /// Of rows where it has them, else of bytes.
    pub fn sample(&self) -> Sample {
        let rows = self
            .files
            .iter()
            .map(|file| file.rows.filter(|_| !self.is_whole || file.table.is_some()));
        let sample = match rows.sum::<Option<u64>>() {
            Some(rows) => Sample::new(&self.series, "rows", rows as f64),
            None => self.size(),
        };
        Sample { columns: self.columns(), ..sample }
    }

    pub fn has_rows(&self) -> bool {
        self.files.iter().all(|file| file.rows.is_some())
    }

    pub fn size(&self) -> Sample {
        let used = self.files.iter().map(|it| it.unpacked_bytes.saturating_sub(it.unused_bytes));
        Sample::new(&self.series, "bytes", used.sum::<u64>() as f64)
    }

    /// One JSON object is one row, however much it holds.
    pub fn is_document(&self) -> bool {
        self.files
            .iter()
            .all(|file| file.rows == Some(1) && file.format.split('+').next() == Some("json"))
    }

    pub fn content(&self) -> String {
        digest(self.files.iter().map(|file| file.content_digest().as_bytes()), 8)
    }

    pub fn dated_name(&self) -> String {
        digest(self.files.iter().map(|file| file.path.as_os_str().as_encoded_bytes()), 4)
    }

    fn columns(&self) -> Option<Columns> {
        let tables = self.files.iter().filter(|file| !self.is_whole && file.rows != Some(0));
        Columns::of(
            &tables.filter_map(|file| file.table.as_ref().zip(file.rows)).collect::<Vec<_>>(),
        )
    }

    /// A file that has grown was appended to, unless the job wrote enough to have made all of it.
    pub fn was_appended(&self, bytes_written: Option<u64>) -> bool {
        let bytes = self.files.iter().map(|file| file.bytes).sum();
        self.files.iter().all(|file| file.grew)
            && bytes_written.is_none_or(|written| written < bytes)
    }
}
