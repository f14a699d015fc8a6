//! What a user declares about a right result.

use anyhow::{Result, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::check::{Check, CheckName, Outcome};
use super::expression::Expectation;
use crate::inspect::{DateOrder, Decimal, Format, Reading};
use crate::units;

/// The present, and the zone of dates that name none. The zone is asked for only when needed.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub now: Timestamp,
    pub zone: &'a dyn Fn() -> TimeZone,
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Checks", about = None, long_about = None)]
pub struct CheckOptions {
    /// Fail with fewer rows than this
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub min_rows: Option<u64>,
    /// Fail if an output is smaller than this, such as 10kB
    #[arg(long, value_name = "SIZE", value_parser = units::parse_size)]
    pub min_size: Option<u64>,
    /// Fail if the content is that of the last accepted run
    #[arg(long)]
    pub must_change: bool,
    /// What must hold, such as 'min(price) > 0' or 'max(updated) > now-1d'
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub expect: Vec<Expectation>,
    /// Turn a check off
    #[arg(long, value_name = "CHECK", value_delimiter = ',', ignore_case = true)]
    pub skip: Vec<CheckName>,
    /// Let a check warn without failing
    #[arg(long, value_name = "CHECK", value_delimiter = ',', ignore_case = true)]
    #[arg(hide_possible_values = true)]
    pub warn: Vec<CheckName>,
    /// The format, whatever the name says
    #[arg(long, ignore_case = true, help_heading = "Reading files")]
    pub format: Option<Format>,
    /// The character between a table's fields, or `tab` or `none`
    #[arg(long, value_name = "C", value_parser = parse_delimiter, help_heading = "Reading files")]
    pub delimiter: Option<u8>,
    /// A table's first row is data; its columns are named 1, 2, ...
    #[arg(long, help_heading = "Reading files")]
    pub no_header: bool,
    /// The decimal mark, where a column's values leave it open
    #[arg(long, value_name = "MARK", help_heading = "Reading files")]
    pub decimal: Option<Decimal>,
    /// Whether 01/02/2027 has the day or the month first
    #[arg(long, value_name = "ORDER", ignore_case = true, help_heading = "Reading files")]
    pub date_order: Option<DateOrder>,
}

impl CheckOptions {
    /// The job's options with one output's own on top.
    pub fn with(&self, own: Option<&CheckOptions>) -> CheckOptions {
        let Some(own) = own else { return self.clone() };
        CheckOptions {
            min_rows: own.min_rows.or(self.min_rows),
            min_size: own.min_size.or(self.min_size),
            must_change: own.must_change || self.must_change,
            expect: [&self.expect[..], &own.expect].concat(),
            skip: [&self.skip[..], &own.skip].concat(),
            warn: [&self.warn[..], &own.warn].concat(),
            format: own.format.or(self.format),
            delimiter: own.delimiter.or(self.delimiter),
            no_header: own.no_header || self.no_header,
            decimal: own.decimal.or(self.decimal),
            date_order: own.date_order.or(self.date_order),
        }
    }

    /// How to read an output so that these options can be judged.
    pub fn reading(&self, clock: Clock) -> Reading {
        Reading {
            format: self.format,
            delimiter: self.delimiter,
            no_header: self.no_header,
            decimal: self.decimal,
            date_order: self.date_order,
            probes: self.expect.iter().map(|expectation| expectation.probe(clock)).collect(),
        }
    }

    /// Applies `--skip` and `--warn`.
    pub fn soften(&self, checks: &mut Vec<Check>) {
        checks.retain(|check| !self.skip.contains(&check.name));
        for check in checks.iter_mut().filter(|check| self.warn.contains(&check.name)) {
            check.result = check.result.min(Outcome::Warn);
        }
    }
}

fn parse_count(text: &str) -> Result<u64> {
    match text.replace([',', '_'], "").parse::<f64>() {
        Ok(count) if count >= 0.0 && count.fract() == 0.0 => Ok(count as u64),
        _ => bail!("expected a whole number such as 500 or 2e6"),
    }
}

fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        // No field can hold one, so each line is one field.
        b"none" => Ok(b'\n'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("expected one ASCII character such as ';', or tab, or none"),
    }
}
