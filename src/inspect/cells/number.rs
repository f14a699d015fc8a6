//! Numbers as people and spreadsheets write them.

use super::LONGEST_VALUE;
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

/// The usual number: up to 15 digits, which a float holds exactly, and the column's `known` mark.
#[inline(always)]
pub(super) fn plain(text: &[u8], known: Option<usize>) -> Option<f64> {
    const POWERS: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let is_negative = *text.first()? == b'-';
    let text = Some(&text[is_negative.into()..]).filter(|text| text.len() <= POWERS.len())?;
    let (digits, divisor) = match append_digits(0, text) {
        (_, rest) if rest.len() == text.len() => return None,
        (whole, []) => (whole, 1.0),
        (whole, [mark, fraction @ ..]) if *mark == b".,"[known?] => {
            let (digits, []) = append_digits(whole, fraction) else { return None };
            (digits, POWERS[fraction.len()])
        }
        _ => return None,
    };
    Some(if is_negative { -digits } else { digits } as f64 / divisor)
}

#[inline(always)]
fn append_digits(mut number: i64, mut text: &[u8]) -> (i64, &[u8]) {
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (number, text) = (number * 10 + i64::from(digit - b'0'), rest);
    }
    (number, text)
}

/// Gives both readings, with the point first, unless the column is `known` to use points.
#[inline]
pub(super) fn parse(text: &[u8], known: Option<usize>) -> Parsed {
    match fast_float2::parse::<f64, _>(text) {
        Ok(number) if !number.is_finite() => Parsed::UNREADABLE,
        Ok(number) if known == Some(Decimal::Point as usize) || !text.contains(&b'.') => {
            Parsed::Plain(number)
        }
        _ if text.len() > LONGEST_VALUE => Parsed::UNREADABLE,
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
    if sign < 0.0 && text.starts_with(['-', '+']) {
        return Parsed::UNREADABLE;
    }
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
