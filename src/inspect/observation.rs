//! What was seen in one file.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use twox_hash::XxHash3_128;

use super::cells::{DateOrder, Decimal, Gauge, Probe};
use super::format::Format;
use super::text;

/// How to read an output, where its name and content leave that open.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub format: Option<Format>,
    pub delimiter: Option<u8>,
    pub no_header: bool,
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    pub probes: Vec<Probe>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    /// `-` for a stream.
    pub path: PathBuf,
    pub bytes: u64,
    /// Of the bytes on disk, in hex. Empty if they couldn't be read.
    pub sha256: String,
    /// Such as `csv`, `pg_dump+gzip` or `unknown`.
    pub format: String,
    /// The records of a table, or the lines of text.
    pub rows: Option<u64>,
    pub unpacked_bytes: u64,
    /// Those of them that hold nothing: a database keeps the pages of its deleted rows.
    pub unused_bytes: u64,
    /// Stands in for `sha256` where the bytes hold stamps or packing.
    pub(super) inner_digest: Option<String>,
    pub table: Option<Table>,
    /// The file was there before the run, with the same inode, and is now longer.
    pub grew: bool,
    /// It was found by walking a directory, so nobody named it.
    pub in_directory: bool,
    /// Its name or content is that of a table, archive or database.
    pub is_data: bool,
    /// What it has in place of content, such as `a header and no rows`.
    pub emptiness: Option<&'static str>,
    pub flaw: Option<Flaw>,
    /// A line before a dump's header that is no part of the dump.
    pub stray_line: Option<String>,
}

impl Observation {
    /// Equal for files that differ only in their stamps or packing. In hex.
    pub fn content_digest(&self) -> &str {
        self.inner_digest.as_deref().unwrap_or(&self.sha256)
    }

    /// It was read to its end, and is whole and of the format that its name says.
    pub fn is_sound(&self) -> bool {
        self.flaw.is_none()
    }

    pub fn columns(&self) -> &[Column] {
        self.table.as_ref().map_or(&[], |table| &table.columns)
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// This digest only tells a repeat from a change, so it needn't resist an attacker.
    pub(super) fn set_inner_digest(&mut self, digest: &XxHash3_128) {
        self.inner_digest = Some(format!("{:032x}", digest.finish_128()));
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Columns,
    /// False for JSON.
    pub order_matters: bool,
    /// False when the file has no header, and the columns are named `1`, `2` and so on.
    pub named: bool,
}

/// Shared among files that are alike, of which there may be very many.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns(Arc<[Column]>);

impl From<Vec<Column>> for Columns {
    fn from(columns: Vec<Column>) -> Columns {
        Columns(columns.into())
    }
}

impl std::ops::Deref for Columns {
    type Target = [Column];

    fn deref(&self) -> &[Column] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Columns {
    type Item = &'a Column;
    type IntoIter = std::slice::Iter<'a, Column>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    /// Some value in the whole file is other than blank, null, zero, NaN or 1970-01-01.
    pub has_real_value: bool,
    /// The share of real values in the first thousand rows, from 0 to 1.
    pub density: f64,
    /// Always true outside JSON. False too for a key that may come and go: one inside an array,
    /// one that is itself data (it starts with a digit), or one that was only ever null.
    pub in_every_record: bool,
    /// What the reading's probes found in it.
    pub gauges: Vec<Gauge>,
}

/// Why a file can't be trusted.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub kind: FlawKind,
    /// Holds none of the file's content.
    pub detail: String,
    /// The content that shows it.
    pub excerpt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlawKind {
    Unreadable,
    WrongFormat,
    Incomplete,
}

impl Flaw {
    pub(super) fn unreadable(detail: impl Into<String>) -> Flaw {
        Flaw { kind: FlawKind::Unreadable, detail: detail.into(), excerpt: None }
    }

    pub(super) fn incomplete(detail: impl Into<String>) -> Flaw {
        Flaw { kind: FlawKind::Incomplete, detail: detail.into(), excerpt: None }
    }

    pub(super) fn wrong_format(detail: impl Into<String>) -> Flaw {
        Flaw { kind: FlawKind::WrongFormat, detail: detail.into(), excerpt: None }
    }

    pub(super) fn error_message(content: &[u8]) -> Flaw {
        Flaw::wrong_format("holds an error message; expected data").quoting(content)
    }

    pub(super) fn quoting(self, content: &[u8]) -> Flaw {
        Flaw { excerpt: Some(text::excerpt(content)), ..self }
    }
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Flaw {
        Flaw::unreadable(format!("can't be read: {error}"))
    }
}
