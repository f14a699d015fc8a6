//! What a table's last record is, told by how it compares with the first rows.

use super::records::{Record, unquote};
use crate::inspect::text::is_error_message;

pub enum Ending {
    Row,
    Footer,
    ErrorMessage,
    Cut,
}

pub struct Shape {
    /// The fewest fields in a row. Some writers leave out trailing blanks.
    narrowest: usize,
    /// Which of the first row's fields start with a digit.
    digits: Vec<bool>,
}

impl Shape {
    pub fn new(width: usize) -> Shape {
        Shape { narrowest: width, digits: Vec::new() }
    }

    pub fn learn(&mut self, row: Record) {
        self.narrowest = self.narrowest.min(row.width());
        if self.digits.is_empty() {
            self.digits.extend(digits(row).take(self.narrowest));
        }
    }

    pub fn ending(&self, last: Record, rows_before: u64) -> Ending {
        let text = last.text.trim_ascii();
        let is_short =
            last.width() < self.narrowest && !super::is_empty(last) && !text.starts_with(b"#");
        let is_remark = || {
            let is_rule = text.iter().all(u8::is_ascii_punctuation);
            let is_count = text == rows_before.to_string().as_bytes();
            last.width() == 1 && (text.contains(&b' ') || is_rule || is_count)
        };
        // A page's other lines were taken for short rows.
        let ends_page = last.width() < self.digits.len() && text.ends_with(b"</html>");
        if is_row_count(text) || is_total(last) && self.sets_total_apart(last) {
            Ending::Footer
        } else if ends_page || is_short && is_error_message(text) {
            Ending::ErrorMessage
        } else if is_short && last.is_terminated && is_remark() {
            Ending::Footer
        } else if is_short && (!last.is_terminated || self.starts_as_rows_do(last)) {
            Ending::Cut
        } else {
            Ending::Row
        }
    }

    /// In a table of names and values, `total` is a row like any other.
    fn sets_total_apart(&self, last: Record) -> bool {
        let has_gaps =
            || last.width() < self.narrowest || last.fields().any(|it| unquote(it).is_empty());
        self.digits.first().is_some_and(|&is_numbered| is_numbered || has_gaps())
    }

    /// A filter such as `grep` or `awk` ends a cut row with a newline, so only its likeness to the
    /// first row tells it from a footer. One field of text is too little to go by.
    fn starts_as_rows_do(&self, last: Record) -> bool {
        let uncut = last.width().max(2) - 1;
        self.digits.first().is_some_and(|&is_numbered| is_numbered || uncut > 1)
            && digits(last).take(uncut).eq(self.digits.iter().copied().take(uncut))
    }
}

fn digits(record: Record) -> impl Iterator<Item = bool> {
    record.fields().map(|field| unquote(field).first().is_some_and(u8::is_ascii_digit))
}

fn is_total(record: Record) -> bool {
    let first = unquote(record.fields().next().unwrap_or_default());
    let first = first.strip_suffix(b":").unwrap_or(&first);
    ["total", "totals", "grand total"].iter().any(|it| first.eq_ignore_ascii_case(it.as_bytes()))
}

/// psql's `(0 rows)`, and sqlcmd's `(3 rows affected)`.
pub fn is_row_count(line: &[u8]) -> bool {
    let [b'(', b'0'..=b'9', rest @ .., b')'] = line.trim_ascii() else { return false };
    let words = &rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    words.starts_with(b" row")
}
