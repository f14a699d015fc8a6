//! Splitting delimited text into records and fields, 64 bytes at a time.
//!
//! The method is that of Langdale and Lemire's simdjson: a bit for each byte, and a running parity
//! of the quotes. The rules are those of Python's `csv`: a quote opens a field only at its start,
//! so the inch mark in `5" disk` is text. The SIMD CSV crates open a field at any quote.

use std::borrow::Cow;

use wide::u8x16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    /// The same as `newline` for a single column.
    pub delimiter: u8,
    pub newline: u8,
    pub quoting: Quoting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Doubled,
    /// `\"`, as Spark and MySQL write it.
    Backslashed,
    None,
}

/// Where the delimiters and newlines outside quotes are, in text that starts with a record.
#[derive(Default)]
pub struct Index {
    delimiters: Vec<u64>,
    newlines: Vec<u64>,
    pub ends_in_quote: bool,
}

impl Index {
    pub fn build(&mut self, text: &[u8], dialect: Dialect) {
        let (blocks, tail) = text.as_chunks::<64>();
        let mut last = [if dialect.delimiter == b' ' { b'_' } else { b' ' }; 64];
        last[..tail.len()].copy_from_slice(tail);
        // One more, so that 64 bits can be read from any position.
        self.delimiters.resize(blocks.len() + 2, 0);
        self.newlines.resize(blocks.len() + 1, 0);
        let mut carry = Carry { in_quote: 0, at_boundary: 1, escaped: 0 };
        let masks = self.delimiters.iter_mut().zip(&mut self.newlines);
        for ((delimiters, newlines), block) in masks.zip(blocks.iter().chain([&last])) {
            (*delimiters, *newlines) = carry.classify(block, dialect);
        }
        self.ends_in_quote = carry.in_quote != 0;
    }

    /// The records that end in a newline, and then whatever follows the last.
    pub fn records<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Record<'a>> {
        let (mut start, mut block, mut bits) = (0, 0, self.newlines[0]);
        std::iter::from_fn(move || {
            while bits == 0 && block + 1 < self.newlines.len() {
                block += 1;
                bits = self.newlines[block];
            }
            let end =
                if bits == 0 { text.len() } else { block * 64 + bits.trailing_zeros() as usize };
            let record = Record {
                text: text.get(start..end)?,
                start,
                is_terminated: bits != 0,
                delimiters: &self.delimiters,
            };
            (start, bits) = (end + 1, bits & bits.wrapping_sub(1));
            Some(record)
        })
    }
}

/// What one block leaves for the next.
struct Carry {
    /// All ones, or zero.
    in_quote: u64,
    at_boundary: u64,
    escaped: u64,
}

impl Carry {
    #[inline(always)]
    fn classify(&mut self, block: &[u8; 64], dialect: Dialect) -> (u64, u64) {
        let newlines = positions(block, dialect.newline);
        let delimiters = positions(block, dialect.delimiter) & !newlines;
        let mut quotes = match dialect.quoting {
            Quoting::Doubled => positions(block, b'"'),
            Quoting::Backslashed => positions(block, b'"') & !self.escaped_bytes(block),
            Quoting::None => 0,
        };
        loop {
            let inside = running_parity(quotes) ^ self.in_quote;
            // An opening quote may also follow a closing one: that is how a quote is doubled.
            let boundaries = delimiters | newlines | quotes;
            let stray = quotes & inside & !(boundaries << 1 | self.at_boundary);
            if stray == 0 {
                self.in_quote = (inside >> 63).wrapping_neg();
                self.at_boundary = boundaries >> 63;
                return (delimiters & !inside, newlines & !inside);
            }
            quotes ^= 1 << stray.trailing_zeros();
        }
    }

    fn escaped_bytes(&mut self, block: &[u8; 64]) -> u64 {
        let mut escaped = std::mem::take(&mut self.escaped);
        let mut backslashes = positions(block, b'\\') & !escaped;
        while backslashes != 0 {
            let first = 1 << backslashes.trailing_zeros();
            escaped |= first << 1;
            self.escaped = first >> 63;
            backslashes &= !(first | first << 1);
        }
        escaped
    }
}

#[inline(always)]
fn positions(block: &[u8; 64], byte: u8) -> u64 {
    let mut bits = 0;
    for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
        bits |=
            u64::from(u8x16::from(*lane).simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * index);
    }
    bits
}

#[inline(always)]
fn running_parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    /// Without its newline.
    pub text: &'a [u8],
    pub start: usize,
    pub is_terminated: bool,
    delimiters: &'a [u64],
}

impl<'a> Record<'a> {
    /// Where the next record starts.
    pub fn end(&self) -> usize {
        self.start + self.text.len() + usize::from(self.is_terminated)
    }

    /// The number of fields.
    pub fn width(&self) -> usize {
        let delimiters = |offset: usize| {
            let beyond = 64usize.saturating_sub(self.text.len() - offset);
            (self.delimiters_from(offset) << beyond).count_ones() as usize
        };
        1 + (0..self.text.len()).step_by(64).map(delimiters).sum::<usize>()
    }

    /// With their quotes.
    #[inline(always)]
    pub fn fields(self) -> Fields<'a> {
        Fields { record: self, start: 0, base: 0, bits: self.delimiters_from(0) }
    }

    #[inline(always)]
    fn delimiters_from(&self, offset: usize) -> u64 {
        let (block, shift) = ((self.start + offset) / 64, (self.start + offset) % 64);
        let pair =
            u128::from(self.delimiters[block + 1]) << 64 | u128::from(self.delimiters[block]);
        (pair >> shift) as u64
    }
}

pub struct Fields<'a> {
    record: Record<'a>,
    start: usize,
    /// The offset of the lowest of `bits`.
    base: usize,
    bits: u64,
}

impl Fields<'_> {
    /// Moves to the next field, and gives the end of the one before.
    #[inline(always)]
    fn step(&mut self) -> usize {
        while self.bits == 0 && self.base + 64 < self.record.text.len() {
            self.base += 64;
            self.bits = self.record.delimiters_from(self.base);
        }
        let end = self.base + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits.wrapping_sub(1);
        self.start = end + 1;
        end
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (text, start) = (self.record.text, self.start);
        text.get(start..self.step().min(text.len()))
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<&'a [u8]> {
        for _ in 0..skipped {
            self.step();
        }
        self.next()
    }
}

/// A field's value, without white space or quotes around it.
#[inline(always)]
pub fn unquote(field: &[u8]) -> Cow<'_, [u8]> {
    let is_bare = |edge: Option<&u8>| edge.is_some_and(|&byte| byte > b'"');
    if is_bare(field.first()) && is_bare(field.last()) {
        return field.into();
    }
    match field.trim_ascii() {
        [b'"', inside @ .., b'"'] if inside.contains(&b'"') => {
            let mut is_escaped = false;
            let keep = |byte: &&u8| {
                is_escaped = **byte == b'"' && !is_escaped;
                **byte != b'"' || is_escaped
            };
            inside.iter().filter(keep).copied().collect()
        }
        [b'"', inside @ .., b'"'] | inside => inside.into(),
    }
}
