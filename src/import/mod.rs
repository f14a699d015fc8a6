//! Runs that were recorded elsewhere: GitHub's lists, tables with a time in each row, and logs.

mod fields;
mod time;

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use crate::judge::Metrics;
use crate::ledger::record::{GithubRun, Verdict};
use time::Times;

/// A header further down than this is not looked for.
const MOST_TITLE_LINES: usize = 10;
/// A slurped array of pages is three deep.
const MOST_NESTING: usize = 8;

#[derive(Clone, Debug)]
pub struct ImportedRun {
    pub at: Timestamp,
    /// What the data says started it, in its own word.
    pub event: Option<String>,
    pub github: Option<GithubRun>,
    pub is_from_github: bool,
    /// GitHub's id and name for it.
    pub workflow: Option<(String, String)>,
    /// `None` while it is still going.
    pub verdict: Option<Verdict>,
    pub exit_code: Option<i32>,
    pub duration_s: Option<f64>,
    pub metrics: Metrics,
}

#[derive(Default)]
pub struct Import {
    pub runs: Vec<ImportedRun>,
    pub bad_lines: u64,
    pub first_bad_line: Option<usize>,
}

struct Reader {
    times: Times,
    import: Import,
    line: usize,
}

/// An error means that nothing should be imported.
pub fn read(bytes: &[u8], zone: Option<TimeZone>) -> Result<Import> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    };
    let mut reader = Reader { times: Times::new(zone, &text), import: Import::default(), line: 1 };
    let read = match header(&text) {
        Some((skipped, delimiter)) => reader.table(&text, skipped, delimiter),
        None => reader.lines(&text),
    };
    match read {
        Ok(()) => Ok(reader.import),
        Err(error) => bail!("line {}: {error:#}; nothing was imported", reader.line),
    }
}

/// How many lines come before a table's header, and its delimiter.
fn header(text: &str) -> Option<(usize, u8)> {
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let titles = lines
        .take(MOST_TITLE_LINES)
        .take_while(|(_, line)| !line.trim_start().starts_with(['{', '[']));
    titles.into_iter().find_map(|(index, line)| {
        let delimiter =
            [',', '\t', ';', '|'].into_iter().rev().max_by_key(|it| line.matches(*it).count())?;
        let has_time = line.split(delimiter).any(fields::names_time);
        let is_data = line.trim_start_matches(['"', ' ']).starts_with(|c: char| c.is_ascii_digit());
        (has_time && !is_data).then_some((index, delimiter as u8))
    })
}

impl Reader {
    fn keep(&mut self, run: Option<ImportedRun>) {
        match run {
            Some(run) => self.import.runs.push(run),
            None => {
                self.import.bad_lines += 1;
                self.import.first_bad_line.get_or_insert(self.line);
            }
        }
    }

    fn table(&mut self, text: &str, skipped: usize, delimiter: u8) -> Result<()> {
        let table = text.splitn(skipped + 1, '\n').last().unwrap_or_default();
        let mut rows = simd_csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(table.as_bytes());
        let (mut row, mut names) = (simd_csv::ByteRecord::new(), Vec::new());
        self.line = skipped;
        while rows.read_byte_record(&mut row)? {
            self.line += 1;
            let cells = row.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned());
            if names.is_empty() {
                names.extend(cells);
            } else if row.iter().any(|cell| !cell.trim_ascii().is_empty()) {
                // Where semicolons part the fields, a comma is the decimal mark.
                let value = |cell: String| match cell.replace(',', ".") {
                    number if delimiter == b';' && number.parse::<f64>().is_ok() => {
                        Value::String(number)
                    }
                    _ => Value::String(cell),
                };
                let run = fields::run_of(
                    &names.iter().cloned().zip(cells.map(value)).collect(),
                    &mut self.times,
                )?;
                self.keep(run);
            }
        }
        Ok(())
    }

    /// JSON values, which may span lines or share one, and lines of text.
    fn lines(&mut self, mut rest: &str) -> Result<()> {
        while !rest.is_empty() {
            let line = rest.split_inclusive('\n').next().unwrap_or(rest);
            let is_json = line.trim_start().starts_with(['{', '[']);
            let mut values = Deserializer::from_str(rest).into_iter::<&RawValue>();
            let taken = match is_json.then(|| values.next()).flatten() {
                // `[1788220800] done` is a log line.
                Some(Ok(value)) if value.get().contains('{') || value.get() == "[]" => {
                    self.json(value, 0)?;
                    &rest[..values.byte_offset()]
                }
                _ if line.trim_matches([' ', '\t', '\n', ',']).is_empty() => line,
                _ => {
                    let run = fields::run_of_line(line.trim(), &mut self.times)?;
                    self.keep(run);
                    line
                }
            };
            self.line += memchr::memchr_iter(b'\n', taken.as_bytes()).count();
            rest = &rest[taken.len()..];
        }
        Ok(())
    }

    fn json(&mut self, value: &RawValue, depth: usize) -> Result<()> {
        if let (Ok(items), true) =
            (serde_json::from_str::<Vec<&RawValue>>(value.get()), depth < MOST_NESTING)
        {
            return items.into_iter().try_for_each(|item| self.json(item, depth + 1));
        }
        let object: Map<String, Value> = serde_json::from_str(value.get()).unwrap_or_default();
        // A page, such as GitHub's, holds its runs in an array.
        let is_page = !object.keys().any(|key| fields::names_time(key))
            || object.contains_key("workflow_runs");
        match object
            .values()
            .filter_map(Value::as_array)
            .find(|items| is_page && items.iter().all(Value::is_object))
        {
            Some(items) => {
                for item in items.iter().filter_map(Value::as_object) {
                    let run = fields::run_of(item, &mut self.times)?;
                    self.keep(run);
                }
            }
            None => {
                let run = fields::run_of(&object, &mut self.times)?;
                self.keep(run);
            }
        }
        Ok(())
    }
}
