//! The language of `--expect`: `[OUTPUT:] SUBJECT COMPARISON VALUE`.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use jiff::SignedDuration;

use super::options::Clock;
use crate::inspect::{Comparison, Limit, Probe, Scale};
use crate::units;
use crate::when::When;

const QUOTES: [char; 3] = ['"', '\'', '`'];
const COMPARISONS: [(&str, Comparison); 8] = [
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<>", Comparison::NotEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
    ("=", Comparison::Equal),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Expectation {
    text: String,
    /// The path, name or glob of the files that it is limited to.
    pub(super) scope: Option<String>,
    pub(super) function: Option<Function>,
    /// A metric or a column.
    pub(super) name: String,
    comparison: Comparison,
    pub(super) value: Value,
    /// Such as `min(price)` and `> 0`, as they were typed.
    pub(super) subject: String,
    pub(super) demand: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Min,
    Max,
    Sum,
    Mean,
    Blank,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Number(f64, Unit),
    Time(When),
    Now(SignedDuration),
    Today(SignedDuration),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    None,
    Bytes,
    Seconds,
    Share,
}

impl fmt::Display for Expectation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl FromStr for Expectation {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Expectation> {
        let (left, demand) = unquoted(text)
            .find(|&(_, character)| "<>=!".contains(character))
            .map(|(at, _)| text.split_at(at))
            .context("expected a comparison such as 'rows >= 100' or 'min(price) > 0'")?;
        let (value, comparison) = COMPARISONS
            .iter()
            .find_map(|&(sign, comparison)| Some((demand.strip_prefix(sign)?, comparison)))
            .context("expected one of <, <=, ==, !=, >= and >")?;
        let (scope, subject) = match unquoted(left).filter(|&(_, it)| it == ':').last() {
            Some((at, _)) => (Some(unquote(&left[..at]).to_owned()), left[at + 1..].trim()),
            None => (None, left.trim()),
        };
        let (function, name) = parse_subject(subject)?;
        let value = parse_value(value.trim(), name)?;
        match (&value, function) {
            (Value::Number(..), _) => {}
            (Value::Text(_), _) => ensure!(
                function.is_none()
                    && matches!(comparison, Comparison::Equal | Comparison::NotEqual),
                "text can only be compared with a column, by == or !="
            ),
            (_, function) => ensure!(
                matches!(function, None | Some(Function::Min | Function::Max | Function::Mean)),
                "{subject} is a number, and can't be compared with a time"
            ),
        }
        Ok(Expectation {
            text: text.trim().into(),
            scope,
            function,
            name: name.into(),
            comparison,
            value,
            subject: subject.into(),
            demand: demand.trim().into(),
        })
    }
}

impl Expectation {
    pub(super) fn limit(&self, clock: Clock) -> Limit {
        let instant = match self.value {
            Value::Number(bound, _) => return Limit { comparison: self.comparison, bound },
            Value::Text(_) => return Limit { comparison: self.comparison, bound: 1.0 },
            Value::Now(shift) => clock.now.checked_add(shift).ok(),
            Value::Time(when) => when.start(&(clock.zone)(), clock.now).ok(),
            Value::Today(shift) => {
                let zone = (clock.zone)();
                let midnight = jiff::civil::DateTime::from(zone.to_datetime(clock.now).date());
                midnight.checked_add(shift).and_then(|time| zone.to_timestamp(time)).ok()
            }
        };
        let bound = instant.map_or(f64::NAN, |instant| instant.as_microsecond() as f64 / 1e6);
        Limit { comparison: self.comparison, bound }
    }

    /// What to measure, should the name turn out to be a column's.
    pub(super) fn probe(&self, clock: Clock) -> Probe {
        let scale = match &self.value {
            _ if self.function == Some(Function::Blank) => Scale::Presence,
            Value::Number(..) => Scale::Number,
            Value::Text(text) => Scale::Equals(text.clone()),
            _ => Scale::Time((clock.zone)()),
        };
        let binds_each_value = matches!(
            (self.function, self.comparison),
            (None, _)
                | (Some(Function::Min), Comparison::Greater | Comparison::AtLeast)
                | (Some(Function::Max), Comparison::Less | Comparison::AtMost)
        );
        Probe {
            column: self.name.clone(),
            scale,
            limit: binds_each_value.then(|| self.limit(clock)),
        }
    }
}

/// The characters outside quotes and parentheses. An apostrophe inside a word opens nothing.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut quote, mut depth, mut previous) = (None, 0, ' ');
    text.char_indices().filter(move |&(_, character)| {
        let starts_word = !std::mem::replace(&mut previous, character).is_alphanumeric();
        match character {
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != character),
            _ if QUOTES.contains(&character) && starts_word => quote = Some(character),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => return depth == 0,
        }
        false
    })
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    QUOTES.iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn parse_subject(subject: &str) -> Result<(Option<Function>, &str)> {
    let call = subject.strip_suffix(')').and_then(|call| call.split_once('('));
    let (function, name) = match call {
        Some((word, name)) => match word.trim_end().to_lowercase().as_str() {
            "min" => (Some(Function::Min), name),
            "max" => (Some(Function::Max), name),
            "sum" => (Some(Function::Sum), name),
            "mean" | "avg" => (Some(Function::Mean), name),
            "blank" => (Some(Function::Blank), name),
            // A column such as `Price (USD)`.
            _ if word.ends_with(' ') => (None, subject),
            _ => bail!(
                "unknown function {word:?}; expected min, max, sum, mean or blank \
                 (if it is a column's name, put it in quotes)"
            ),
        },
        None => (None, subject),
    };
    ensure!(!unquote(name).is_empty(), "expected a metric or column before the comparison");
    Ok((function, unquote(name)))
}

fn parse_value(text: &str, name: &str) -> Result<Value> {
    let word = text.to_lowercase();
    if let Some(shift) = word.strip_prefix("now") {
        return parse_shift(shift).map(Value::Now);
    }
    if let Some(shift) = word.strip_prefix("today") {
        return parse_shift(shift).map(Value::Today);
    }
    if let Ok(when @ (When::Instant(_) | When::Date(_) | When::Local(_))) = unquote(text).parse()
        && unquote(text).contains('-')
    {
        return Ok(Value::Time(when));
    }
    if unquote(text) != text {
        let inside = &text[1..text.len() - 1];
        ensure!(!inside.is_empty(), "to judge blanks, use for example 'blank({name}) == 0'");
        ensure!(!inside.contains(&text[..1]), "expected one comparison; repeat --expect for more");
        return Ok(Value::Text(inside.into()));
    }
    if word == "true" || word == "false" {
        return Ok(Value::Text(word));
    }
    let (sign, magnitude) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let (number, unit) = parse_quantity(magnitude, name).with_context(|| {
        format!(
            "can't read {text:?}; expected one value such as 100, 2e6, 5%, 10MB, 30s, \
             2027-01-31, now-1d or \"text\""
        )
    })?;
    Ok(Value::Number(sign * number, unit))
}

fn parse_shift(text: &str) -> Result<SignedDuration> {
    let span = |text| anyhow::Ok(SignedDuration::try_from(units::parse_duration(text)?)?);
    match text.trim().split_at_checked(1) {
        None if text.trim().is_empty() => Ok(SignedDuration::ZERO),
        Some(("+", rest)) => span(rest.trim()),
        Some(("-", rest)) => Ok(-span(rest.trim())?),
        _ => bail!("expected a time such as now, now-1d or today-7d"),
    }
}

fn parse_quantity(text: &str, name: &str) -> Option<(f64, Unit)> {
    let number = |text: &str| {
        let groups = text.split('.').next()?.split(',').skip(1);
        let is_grouped = groups.into_iter().all(|group| group.trim_end().len() == 3);
        let plain = text.trim().replace([',', '_'], "");
        plain.parse().ok().filter(|number: &f64| is_grouped && number.is_finite())
    };
    if let Some(number) = number(text) {
        return Some((number, Unit::None));
    }
    if let Some(percent) = text.strip_suffix('%') {
        return Some((number(percent)? / 100.0, Unit::Share));
    }
    if name == "bytes" || text.ends_with(['B', 'b']) {
        return Some((units::parse_size(text).ok()? as f64, Unit::Bytes));
    }
    let multiples = [('k', 1e3), ('K', 1e3), ('M', 1e6), ('G', 1e9)];
    let multiple =
        |(suffix, factor)| Some((number(text.strip_suffix(suffix)?)? * factor, Unit::None));
    multiples
        .into_iter()
        .find_map(multiple)
        .or_else(|| Some((units::parse_duration(text).ok()?.as_secs_f64(), Unit::Seconds)))
}
