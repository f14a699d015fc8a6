//! CSV, TSV and other delimited tables.

mod ending;
mod layout;
mod records;

use std::io::BufRead;

use ending::{Ending, Shape};
use layout::Layout;
use records::{Dialect, Index, Quoting, Record, unquote};

use super::cells::{Cell, ColumnScan, Decimal, SAMPLE_ROWS};
use super::format::Format;
use super::observation::{Flaw, Observation, Reading, Table};
use super::text::is_error_message;
use super::window::{WIDEST, Window};
use crate::units;

const MOST_COLUMNS: usize = 100_000;

/// Whether text that no name calls a table is one all the same.
pub fn is_likely(input: &Window) -> bool {
    layout::detect(input.view(), input.reaches_end(), b',', &Reading::default()).is_regular
        || input.reaches_end() && is_lone_header(input.view().trim_ascii())
}

/// `id,name,price` and nothing more, as a query with no rows leaves it.
fn is_lone_header(text: &[u8]) -> bool {
    let is_name = |field: &[u8]| {
        let name = unquote(field);
        name.first().is_some_and(u8::is_ascii_alphabetic)
            && name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    };
    let is_between_names = |mark| text.contains(mark) && text.split(|it| it == mark).all(is_name);
    !text.contains(&b' ') && b",;\t|".iter().any(is_between_names)
}

pub fn read(
    input: &mut Window,
    format: Format,
    reading: &Reading,
    seen: &mut Observation,
) -> Result<(), Flaw> {
    // However wide they are, a title, the header and a row have to be in view.
    while memchr::memchr2_iter(b'\n', b'\r', input.view()).nth(3).is_none() && input.advance() {}
    let usual = if format == Format::Tsv { b'\t' } else { b',' };
    let layout = layout::detect(input.view(), input.reaches_end(), usual, reading);
    if layout.width > MOST_COLUMNS {
        let limit = units::count(MOST_COLUMNS as u64);
        return Err(Flaw::incomplete(format!("has more than the limit of {limit} columns")));
    }
    if !layout.is_regular && is_error_message(input.view()) {
        return Err(Flaw::error_message(input.view()));
    }
    input.consume(layout.data_start);
    let named = layout.names.is_some();
    let mut scan = Scan::new(layout, reading);
    let result = scan.read(input);
    let rows = scan.rows;
    let mut columns: Vec<_> = scan.columns.into_iter().map(|it| it.finish(rows)).collect();
    // A separator at the end of each line makes no column.
    while columns.pop_if(|last| last.name.is_empty() && !last.has_real_value).is_some() {}
    seen.table = Some(Table { columns: columns.into(), order_matters: true, named });
    seen.rows = Some(rows);
    seen.emptiness = (rows == 0).then_some(match named {
        true => "a header and no rows (if that line is data: --no-header)",
        false => "no rows",
    });
    result
}

struct Scan {
    dialect: Dialect,
    columns: Vec<ColumnScan>,
    /// The columns whose values still matter, in order.
    wanted: Vec<usize>,
    rows: u64,
    shape: Shape,
}

impl Scan {
    fn new(layout: Layout, reading: &Reading) -> Scan {
        let Layout { dialect, width, names, .. } = layout;
        let names = names.unwrap_or_else(|| (1..=width).map(|it| it.to_string()).collect());
        let usual = if dialect.delimiter == b';' { Decimal::Comma } else { Decimal::Point };
        let columns = names.into_iter().map(|name| ColumnScan::new(name, reading, usual)).collect();
        let wanted = (0..width).collect();
        Scan { dialect, columns, wanted, rows: 0, shape: Shape::new(width) }
    }

    fn read(&mut self, input: &mut Window) -> Result<(), Flaw> {
        let mut index = Index::default();
        loop {
            let (text, dialect) = (input.view(), self.dialect);
            index.build(text, dialect);
            let last_text = text.iter().rposition(|&byte| !is_padding(byte)).unwrap_or(0);
            let mut used = 0;
            for record in index.records(text) {
                if self.has_stray_quote(record, input.reaches_end()) {
                    self.dialect.quoting = Quoting::None;
                    break;
                }
                // The last record may be cut short or a footer, so it waits for what follows.
                if record.end() > last_text && !is_empty(record) || !record.is_terminated {
                    if input.reaches_end() {
                        return self.last_record(record, index.ends_in_quote);
                    }
                    break;
                }
                self.record(record);
                used = record.end();
            }
            input.consume(used);
            self.wanted.retain(|&column| self.columns[column].wants(self.rows + 1));
            if self.dialect == dialect && !input.advance() {
                let (row, limit) = (units::count(self.rows + 1), WIDEST >> 20);
                return Err(Flaw::incomplete(format!(
                    "row {row} is longer than the limit of {limit} MiB; is a quote left open?"
                )));
            }
        }
    }

    #[inline(always)]
    fn record(&mut self, record: Record) {
        let is_comment = || record.width() != self.columns.len();
        if is_empty(record) || record.text[0] == b'#' && is_comment() {
            return;
        }
        self.rows += 1;
        if self.rows <= SAMPLE_ROWS {
            self.shape.learn(record);
        }
        if self.wanted.is_empty() {
            return;
        }
        let (mut fields, mut next) = (record.fields(), 0);
        for &column in &self.wanted {
            let field = fields.nth(column - next).unwrap_or_default();
            self.columns[column].see(self.rows, Cell::Text(&unquote(field)));
            next = column + 1;
        }
    }

    fn last_record(&mut self, record: Record, ends_in_quote: bool) -> Result<(), Flaw> {
        let (row, width) = (units::count(self.rows + 1), self.columns.len());
        let problem = match self.shape.ending(record, self.rows) {
            _ if ends_in_quote => {
                format!("cut short: the quote that opens in row {row} is never closed")
            }
            Ending::Row => {
                self.record(record);
                return Ok(());
            }
            Ending::Footer => return Ok(()),
            Ending::ErrorMessage => {
                format!("ends in an error message after {}", units::counted(self.rows, "row"))
            }
            Ending::Cut => {
                format!("cut short: its last row, {row}, has {} of {width} fields", record.width())
            }
        };
        Err(Flaw::incomplete(problem).quoting(record.text.trim_ascii()))
    }

    /// Databases write TSV with no quoting, where a field may start with a quote and never close
    /// it. That shows as two complete rows inside one record.
    #[inline]
    fn has_stray_quote(&self, record: Record, reaches_end: bool) -> bool {
        let Dialect { delimiter, newline, quoting } = self.dialect;
        if !matches!(delimiter, b'\t' | b'|') || quoting == Quoting::None {
            return false;
        }
        let Some(end) = memchr::memchr(newline, record.text) else { return false };
        let (first, rest) = (&record.text[..end], &record.text[end + 1..]);
        let is_row = |line| memchr::memchr_iter(delimiter, line).count() + 1 == self.columns.len();
        is_row(first)
            && match memchr::memchr(newline, rest) {
                Some(end) => is_row(&rest[..end]),
                None if record.is_terminated => is_row(rest),
                None => reaches_end && (rest.is_empty() || is_row(rest)),
            }
    }
}

/// White space, or the end-of-file mark of DOS.
fn is_padding(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x1a
}

/// A blank line, or a spreadsheet's empty row: `,,,`.
#[inline(always)]
fn is_empty(record: Record) -> bool {
    !record.text.first().is_some_and(u8::is_ascii_alphanumeric)
        && record.fields().all(|field| field.iter().all(|&byte| is_padding(byte)))
}
