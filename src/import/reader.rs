//! Cutting a file into rows: a table's, JSON's objects, or a log's lines.

use anyhow::Result;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use super::fields::{Row, names_time, run_of_line};
use super::time::Times;
use super::{Import, ImportedRun};

/// A header further down than this is not looked for.
const MOST_TITLE_LINES: usize = 10;
/// A slurped array of pages is three deep.
const MOST_NESTING: usize = 8;
/// A document that was cut short is read again from inside, for the runs that are whole. After this
/// many that ran on for more than a few lines, JSON must fit on its line, so that time stays linear.
const MOST_TORN_DOCUMENTS: usize = 16;
const FEW_LINES: usize = 100;

pub(super) struct Reader<'a> {
    text: &'a str,
    /// Where the row at hand begins.
    offset: usize,
    times: Times<'a>,
    torn_documents: usize,
    pub import: Import,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, times: Times<'a>) -> Reader<'a> {
        Reader { text, offset: 0, times, torn_documents: 0, import: Import::default() }
    }

    pub fn read(&mut self) -> Result<()> {
        match header(self.text) {
            Some((offset, delimiter)) => self.table(offset, delimiter),
            None => self.lines(),
        }
    }

    /// The number of the line on which the row at hand begins.
    pub fn line(&self) -> usize {
        let bytes = self.text.as_bytes();
        let rest = bytes.get(self.offset..).unwrap_or_default().trim_ascii_start();
        memchr::memchr_iter(b'\n', &bytes[..bytes.len() - rest.len()]).count() + 1
    }

    fn keep(&mut self, run: Option<ImportedRun>) {
        if let Some(run) = run {
            self.times.previous = Some(run.at);
            return self.import.runs.push(run);
        }
        self.import.bad_lines += 1;
        if self.import.first_bad_line.is_none() {
            self.import.first_bad_line = Some(self.line());
        }
    }

    fn table(&mut self, start: usize, delimiter: u8) -> Result<()> {
        let mut rows = simd_csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.text.as_bytes()[start..]);
        let (mut row, mut names) = (simd_csv::ByteRecord::new(), Vec::new());
        while rows.read_byte_record(&mut row)? {
            let cells =
                row.iter().map(|cell| String::from_utf8_lossy(cell.trim_ascii()).into_owned());
            if names.is_empty() {
                names.extend(cells);
            } else if row.iter().any(|cell| !cell.trim_ascii().is_empty()) {
                // Where semicolons part the fields, a comma is the decimal mark.
                let row = Row::new(names.iter().map(String::as_str).zip(cells), delimiter == b';');
                self.keep(row.run(&self.times)?);
            }
            self.offset = start + rows.position() as usize;
        }
        Ok(())
    }

    /// JSON values, which may span lines or share one, and lines of text.
    fn lines(&mut self) -> Result<()> {
        let mut rest = self.text.trim_start();
        while !rest.is_empty() {
            self.offset = self.text.len() - rest.len();
            let taken = if let Some(value) = self.json_at_start_of(rest) {
                self.json(value, 0)?;
                value.get()
            } else {
                let line = first_line(rest);
                self.keep(run_of_line(line.trim_end(), &self.times)?);
                line
            };
            rest = rest[taken.len()..].trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        }
        Ok(())
    }

    fn json_at_start_of(&mut self, rest: &'a str) -> Option<&'a RawValue> {
        let rest = Some(rest).filter(|rest| rest.starts_with(['{', '[']))?;
        let text = if self.torn_documents < MOST_TORN_DOCUMENTS { rest } else { first_line(rest) };
        match Deserializer::from_str(text).into_iter::<&RawValue>().next()? {
            // `[1788220800] done` is a log line.
            Ok(value) => Some(value)
                .filter(|it| it.get().contains('{') || !it.get().contains(char::is_numeric)),
            Err(error) => {
                self.torn_documents += usize::from(error.line() > FEW_LINES);
                None
            }
        }
    }

    /// A run, or an array or page of them.
    fn json(&mut self, value: &'a RawValue, depth: usize) -> Result<()> {
        let text = value.get();
        self.offset = text.as_ptr().addr() - self.text.as_ptr().addr();
        if let Some(items) = items_of(text).filter(|_| depth < MOST_NESTING) {
            return items.into_iter().try_for_each(|item| self.json(item, depth + 1));
        }
        let object: Map<String, Value> = serde_json::from_str(text).unwrap_or_default();
        self.keep(Row::of_json(&object).run(&self.times)?);
        Ok(())
    }
}

/// The items of an array, or of the array in which a page such as GitHub's holds its runs.
fn items_of(json: &str) -> Option<Vec<&RawValue>> {
    if json.starts_with('[') || !json.contains('[') {
        return serde_json::from_str(json).ok();
    }
    let page: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    if let Some(runs) = page.get("workflow_runs") {
        return serde_json::from_str(runs.get()).ok();
    }
    let lists = page.into_iter().map(|(name, value)| (!names_time(&name)).then_some(value.get()));
    let longest = lists.collect::<Option<Vec<_>>>()?.into_iter().max_by_key(|list| list.len())?;
    serde_json::from_str(longest).ok()
}

fn first_line(text: &str) -> &str {
    text.split('\n').next().unwrap_or(text)
}

/// Where a table's header begins, and its delimiter.
fn header(text: &str) -> Option<(usize, u8)> {
    let mut offset = 0;
    for line in text.split_inclusive('\n').take(MOST_TITLE_LINES) {
        if line.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let delimiter =
            ['|', ';', '\t', ','].into_iter().max_by_key(|it| line.matches(*it).count())?;
        let is_data = line.trim_start_matches(['"', ' ']).starts_with(|c: char| c.is_ascii_digit());
        if !is_data && line.split(delimiter).any(names_time) {
            return Some((offset, delimiter as u8));
        }
        offset += line.len();
    }
    None
}
