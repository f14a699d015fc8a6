//! The values of a column, whatever format they come from.

mod date;
mod gauge;
mod memo;
mod number;

pub use date::DateOrder;
pub use gauge::{Comparison, Gauge, Limit, Misses, Probe, Scale, Tally};
pub use number::Decimal;

use super::observation::{Column, Reading};

/// The rows from which a column's density is taken.
pub const SAMPLE_ROWS: u64 = 1000;
/// Longer text is no spelling of a number or date, and isn't worth a copy.
const LONGEST_VALUE: usize = 200;

#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Text(&'a [u8]),
    Number(f64),
    /// Seconds since 1970 in UTC.
    Instant(f64),
    /// Seconds since 1970 on a clock in an unnamed zone.
    WallClock(f64),
}

impl Cell<'_> {
    pub const NULL: Cell<'static> = Cell::Text(b"");

    /// Whether it is other than what a failed lookup leaves: blank, zero, NaN or the epoch.
    #[inline(always)]
    pub fn is_real(&self) -> bool {
        match *self {
            Cell::Text(b"" | b"0" | b"0.0" | b"null") => false,
            Cell::Text(text) => is_real_text(text.trim_ascii()),
            Cell::Number(number) => number != 0.0 && !number.is_nan(),
            Cell::Instant(seconds) | Cell::WallClock(seconds) => {
                !(-date::DAY / 2.0..date::DAY).contains(&seconds)
            }
        }
    }
}

/// The text that an expression would read as a number.
pub fn is_number(text: &[u8]) -> bool {
    number::parse(text, None).is_readable()
}

/// A date in seconds since 1970, read with the day first and with the month first.
pub fn date_readings(text: &str, zone: &jiff::tz::TimeZone) -> [Option<f64>; 2] {
    date::parse(text.as_bytes(), zone).both()
}

/// A number, read with a decimal point and with a decimal comma.
pub fn number_readings(text: &str) -> [Option<f64>; 2] {
    number::parse(text.as_bytes(), None).both()
}

/// Text that is plainly a value, and so no column's name.
pub fn is_number_or_date(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit) && (is_number(text) || date::is_date(text))
}

fn is_real_text(text: &[u8]) -> bool {
    !is_blank(text) && !is_missing_number(text) && !is_zero(text) && !date::is_epoch(text)
}

/// How databases and data frames write a null.
fn is_blank(text: &[u8]) -> bool {
    matches!(
        text,
        b"" | b"\\N"
            | b"NULL"
            | b"null"
            | b"Null"
            | b"NaN"
            | b"nan"
            | b"NAN"
            | b"NaT"
            | b"N/A"
            | b"n/a"
            | b"#N/A"
            | b"<NA>"
    )
}

/// These are nulls among numbers, but may be words among words: `NA` is also North America.
fn is_missing_number(text: &[u8]) -> bool {
    matches!(text, b"NA" | b"None" | b"nil" | b"undefined" | b"-")
}

/// Also `0,00`, `$0.00`, `0E-10`, `00:00:00` and MySQL's `0000-00-00`.
fn is_zero(text: &[u8]) -> bool {
    let digits = &text[..text.iter().take_while(|byte| b"0.,-+:$% ".contains(byte)).count()];
    match text[digits.len()..] {
        [] => digits.contains(&b'0'),
        [b'e' | b'E', ..] => digits.contains(&b'0') && is_number(text),
        _ => false,
    }
}

/// A value, or the two that it could be: with a decimal point or comma, with the day or month first.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Parsed {
    Plain(f64),
    Either([Option<f64>; 2]),
}

impl Parsed {
    const UNREADABLE: Parsed = Parsed::Either([None, None]);

    fn either(first: Option<f64>, second: Option<f64>) -> Parsed {
        first.filter(|_| first == second).map_or(Parsed::Either([first, second]), Parsed::Plain)
    }

    fn both(self) -> [Option<f64>; 2] {
        match self {
            Parsed::Plain(value) => [Some(value); 2],
            Parsed::Either(readings) => readings,
        }
    }

    fn is_readable(self) -> bool {
        self != Parsed::UNREADABLE
    }
}

/// Gathers one column as the rows go by.
pub struct ColumnScan {
    name: String,
    has_real_value: bool,
    real_in_sample: u64,
    gauges: Vec<Gauge>,
}

impl ColumnScan {
    /// `usual` is the decimal mark to expect in a file of this kind.
    pub fn new(name: String, reading: &Reading, usual: Decimal) -> ColumnScan {
        let gauges = Gauge::for_column(&name, reading, usual);
        ColumnScan { name, has_real_value: false, real_in_sample: 0, gauges }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this row's value, counted from 1, could tell anything new.
    #[inline]
    pub fn wants(&self, row: u64) -> bool {
        !self.has_real_value || row <= SAMPLE_ROWS || !self.gauges.is_empty()
    }

    #[inline(always)]
    pub fn see(&mut self, row: u64, cell: Cell) {
        if (!self.has_real_value || row <= SAMPLE_ROWS) && cell.is_real() {
            self.has_real_value = true;
            self.real_in_sample += u64::from(row <= SAMPLE_ROWS);
        }
        for gauge in &mut self.gauges {
            gauge.see(row, &cell);
        }
    }

    /// These rows don't have the column at all.
    pub fn skip(&mut self, rows: std::ops::Range<u64>) {
        if !rows.is_empty() {
            self.gauges.iter_mut().for_each(|gauge| gauge.see_blanks(rows.clone()));
        }
    }

    pub fn finish(mut self, rows: u64) -> Column {
        self.gauges.iter_mut().for_each(Gauge::finish);
        Column {
            name: self.name,
            has_real_value: self.has_real_value,
            density: (self.real_in_sample as f64 / rows.clamp(1, SAMPLE_ROWS) as f64).min(1.0),
            in_every_record: true,
            gauges: self.gauges,
        }
    }
}
