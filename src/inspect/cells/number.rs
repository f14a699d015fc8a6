//! Numbers as people and spreadsheets write them.

use super::Parsed;
use crate::inspect::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    pub(super) fn mark(self) -> char {
        if self == Decimal::Point { '.' } else { ',' }
    }
}

/// Gives both readings, with the point first, unless the column is `known` to use points.
#[inline]
pub(super) fn parse(text: &[u8], known: Option<usize>) -> Parsed {
    match fast_float2::parse::<f64, _>(text) {
        Ok(number) if !number.is_finite() => Parsed::UNREADABLE,
        Ok(number) if known == Some(Decimal::Point as usize) || !text.contains(&b'.') => {
            Parsed::Plain(number)
        }
        _ => parse_formatted(&text::decode(text)),
    }
}

/// `1,234.50`, `1.234,50`, `1 234`, `$5`, `5 €`, `12%`, `(5.00)`.
#[cold]
fn parse_formatted(text: &str) -> Parsed {
    let (sign, text) = match text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) {
        Some(inside) => (-1.0, inside),
        None => text.strip_prefix(['-', '−']).map_or((1.0, text), |rest| (-1.0, rest)),
    };
    let (divisor, text) = text.strip_suffix('%').map_or((1.0, text), |rest| (100.0, rest));
    let text = text.trim_matches(|c: char| c.is_whitespace() || "$€£¥₹".contains(c));
    let read = |decimal| Some(sign * with_mark(text, decimal)? / divisor);
    Parsed::either(read(Decimal::Point), read(Decimal::Comma))
}

fn with_mark(text: &str, decimal: Decimal) -> Option<f64> {
    let (whole, fraction) = text.split_once(decimal.mark()).unwrap_or((text, ""));
    let groups = || whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
    let (first, last) = (groups().next()?.trim_start_matches(['-', '+']), groups().next_back()?);
    // Groups of two are for lakhs and crores.
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && groups().skip(1).all(|group| (2..=3).contains(&group.len()));
    if last != whole && !is_grouped {
        return None;
    }
    let mut plain: String = groups().collect();
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}
