//! How a table was saved: its delimiter, what stands above its header, and whether it has one.

use super::ending::is_row_count;
use super::records::{Dialect, Index, Quoting, Record, unquote};
use crate::inspect::cells::{Cell, is_number, is_number_or_date};
use crate::inspect::observation::Reading;
use crate::inspect::text;

const SAMPLE: usize = 50;
const LONGEST_PREAMBLE: usize = 30;
/// The cells of a row that are looked at to tell a header from data.
const CELLS_COMPARED: usize = 500;

pub struct Layout {
    pub dialect: Dialect,
    /// Where the data starts.
    pub data_start: usize,
    pub width: usize,
    /// None with no header.
    pub names: Option<Vec<String>>,
    /// Several rows, all as wide as the header, and no sign that they are prose.
    pub is_regular: bool,
}

/// `head` starts the file, and is the whole of it if `is_all`. `usual` is the name's delimiter.
pub fn detect(head: &[u8], is_all: bool, usual: u8, reading: &Reading) -> Layout {
    let newline = newline(head);
    let single = Dialect { delimiter: newline, newline, quoting: Quoting::Doubled };
    // A tie goes to the later one: decimal commas make as even a table as semicolons do.
    let delimiters = match reading.delimiter {
        Some(b'\n') => Vec::new(),
        Some(delimiter) => vec![delimiter],
        None if usual == b'\t' => b"|,;\t".into(),
        None => b"|,\t;".into(),
    };
    let has_backslash = memchr::memchr(b'\\', head).is_some();
    let quotings =
        [Quoting::Backslashed, Quoting::Doubled].into_iter().skip((!has_backslash).into());
    let (mut best_index, mut index) = (Index::default(), Index::default());
    let mut best: Option<((usize, bool), usize, Dialect)> = None;
    for delimiter in delimiters.into_iter().filter(|&it| memchr::memchr(it, head).is_some()) {
        for quoting in quotings.clone() {
            let dialect = Dialect { delimiter, newline, quoting };
            index.build(head, dialect);
            let (count, width) = commonest_width(&sample(&index, head, is_all));
            let score = (count, !(is_all && index.ends_in_quote));
            if width > 1 && best.is_none_or(|(best_score, ..)| score >= best_score) {
                best = Some((score, width, dialect));
                std::mem::swap(&mut index, &mut best_index);
            }
        }
    }
    let table = best.and_then(|(_, width, dialect)| {
        let mut rows = sample(&best_index, head, is_all);
        // `#id,name` is a header, but `# made by, for` is a comment.
        rows.retain(|row| !row.is_comment(row.width != width));
        let first = first_row(&rows, width).or(reading.delimiter.map(|_| 0))?;
        Some(Layout::of(dialect, &rows[first..], reading))
    });
    table.unwrap_or_else(|| {
        index.build(head, single);
        Layout::of(single, &sample(&index, head, is_all), reading)
    })
}

impl Layout {
    fn of(dialect: Dialect, rows: &[Row], reading: &Reading) -> Layout {
        let Some(first) = rows.first() else {
            return Layout { dialect, data_start: 0, width: 0, names: None, is_regular: false };
        };
        let has_header = !reading.no_header && !first.is_data_like(rows.get(1));
        let name = |field| text::decode(&unquote(field)).trim().to_owned();
        let fields = first.record.fields().take(super::MOST_COLUMNS);
        let is_even = |row: &Row| row.width == first.width || !row.record.is_terminated;
        let is_even = rows.iter().all(|row| is_even(row) || is_row_count(row.record.text));
        Layout {
            dialect,
            data_start: if has_header { first.record.end() } else { first.record.start },
            width: first.width,
            names: has_header.then(|| fields.map(name).collect()),
            is_regular: rows.len() > 1 && first.width > 1 && is_even && !first.is_prose(),
        }
    }
}

/// CR, as old Macs have it, if the first line ends in that alone.
fn newline(head: &[u8]) -> u8 {
    let first = memchr::memchr2(b'\r', b'\n', head).unwrap_or(head.len());
    let next = head[first..].iter().find(|&&byte| byte != b'\r');
    if first < head.len() && next != Some(&b'\n') { b'\r' } else { b'\n' }
}

struct Row<'a> {
    record: Record<'a>,
    width: usize,
    follows_gap: bool,
}

/// The first rows that are neither empty nor plainly comments.
fn sample<'a>(index: &'a Index, head: &'a [u8], is_all: bool) -> Vec<Row<'a>> {
    let mut follows_gap = false;
    let rows = index.records(head).filter(|record| record.is_terminated || is_all);
    let rows = rows.filter_map(|record| {
        let is_empty = super::is_empty(record);
        let follows_gap = std::mem::replace(&mut follows_gap, is_empty);
        (!is_empty).then(|| Row { record, width: record.width(), follows_gap })
    });
    rows.filter(|row| !row.is_comment(false)).take(SAMPLE).collect()
}

/// How many rows have it, and the width. Rows of one field don't count; a tie goes to the wider.
fn commonest_width(rows: &[Row]) -> (usize, usize) {
    let mut widths: Vec<_> = rows.iter().map(|row| row.width).filter(|&width| width > 1).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).map(|same| (same.len(), same[0])).max().unwrap_or((0, 1))
}

/// The row at which the table starts, below any title. None if the delimiters are only
/// punctuation in a single column.
fn first_row(rows: &[Row], width: usize) -> Option<usize> {
    let top = rows.first()?;
    let untitled = (top.width > 1).then_some(0);
    let is_full = |row: &Row| {
        let is_indexed = row.record.fields().next().is_some_and(|first| unquote(first).is_empty());
        row.width >= width && (row.filled() * 2 > width.min(CELLS_COMPARED) || is_indexed)
    };
    let Some(start @ 1..) = rows.iter().take(LONGEST_PREAMBLE).position(is_full) else {
        return untitled;
    };
    let (first, body) = (&rows[start], &rows[start + 1..]);
    let is_set_apart = rows[1..=start].iter().any(|row| row.follows_gap);
    let is_tabular = body.iter().filter(|row| row.width > 1).count() * 2 >= body.len();
    let is_titled = if first.is_data_like(body.first()) {
        top.width == 1 && width > 2
    } else if body.iter().any(Row::has_values) {
        true
    } else {
        let is_heading = top.record.text.iter().any(|byte| b" :=".contains(byte));
        is_set_apart || top.filled() == 1 && !first.is_prose() && (is_heading || width > 2)
    };
    if is_titled && is_tabular { Some(start) } else { untitled }
}

impl Row<'_> {
    fn cells(&self) -> impl Iterator<Item = std::borrow::Cow<'_, [u8]>> {
        self.record.fields().take(CELLS_COMPARED).map(unquote)
    }

    fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    fn has_values(&self) -> bool {
        self.cells().any(|cell| is_number_or_date(&cell))
    }

    fn is_comment(&self, is_misshapen: bool) -> bool {
        matches!(self.record.text, [b'#', rest @ ..] if is_misshapen || rest.starts_with(b" "))
            && !self.record.text.starts_with(b"# of ")
    }

    /// As in `Smith, John`.
    fn is_prose(&self) -> bool {
        self.record.fields().skip(1).all(|field| field.starts_with(b" "))
    }

    /// A header may hold numbers too: years, dates beside a named column, or pandas' 0, 1, 2.
    fn is_data_like(&self, next: Option<&Row>) -> bool {
        if !self.has_values() {
            return false;
        }
        let below = next.into_iter().flat_map(Row::cells);
        let names_values = self.cells().zip(below).any(|(cell, below)| {
            let is_label = !is_number_or_date(&cell) || !is_number(&cell) && is_number(&below);
            is_label && is_number_or_date(&below) && Cell::Text(&cell).is_real()
        });
        let values = self.cells().filter(|cell| is_number_or_date(cell));
        let labels: Option<Vec<i32>> =
            values.map(|cell| text::decode(&cell).parse().ok()).collect();
        let is_series = labels.is_some_and(|labels| {
            let is_years = labels.iter().all(|label| (1900..2100).contains(label));
            labels.len() > 1 && (is_years || labels.iter().copied().eq(0..labels.len() as i32))
        });
        !names_values && !is_series
    }
}
