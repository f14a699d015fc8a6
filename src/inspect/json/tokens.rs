//! The strings, numbers and punctuation of JSON.

use std::borrow::Cow;
use std::io::BufRead;

use wide::u8x16;

use crate::inspect::window::Window;

/// Besides JSON's own words, those that Python writes by default.
const WORDS: [&[u8]; 6] = [b"null", b"true", b"false", b"NaN", b"Infinity", b"-Infinity"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    End,
    Unexpected,
    SpansLines,
    TooDeep,
    TooLong,
}

pub struct Tokens<'a, 'b> {
    input: &'a mut Window<'b>,
    pub line: u64,
}

impl<'a, 'b> Tokens<'a, 'b> {
    pub fn new(input: &'a mut Window<'b>) -> Self {
        Tokens { input, line: 1 }
    }

    #[inline(always)]
    pub fn rest(&self) -> &[u8] {
        self.input.view()
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Stop> {
        match *self.rest() {
            [byte @ b'!'..=u8::MAX, ..] => Ok(byte),
            [b' ', byte @ b'!'..=u8::MAX, ..] => {
                self.skip();
                Ok(byte)
            }
            [b'\n', byte @ b'!'..=u8::MAX, ..] => {
                self.pass(1, 1);
                Ok(byte)
            }
            _ => self.peek_past_space(),
        }
    }

    fn peek_past_space(&mut self) -> Result<u8, Stop> {
        loop {
            if matches!(self.rest(), [] | [b'\r']) && self.input.advance() {
                continue;
            }
            match *self.rest() {
                [] => return Err(Stop::End),
                [b' ', ..] => self.input.consume(indentation(self.rest()) - 1),
                [b'\t', ..] | [b'\r', b'\n', ..] => {}
                [b'\n' | b'\r', ..] => self.line += 1,
                [byte, ..] => return Ok(byte),
            }
            self.skip();
        }
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<(), Stop> {
        if self.peek()? == byte { Ok(()) } else { Err(Stop::Unexpected) }
    }

    /// Steps over the byte that `peek` gave.
    #[inline(always)]
    pub fn skip(&mut self) {
        self.input.consume(1);
    }

    /// Hands over the string, number or word that is next.
    #[inline(always)]
    pub fn scalar(&mut self, take: impl FnOnce(&[u8])) -> Result<(), Stop> {
        loop {
            match scalar_length(self.rest(), self.input.reaches_end()) {
                Ok(length) => {
                    take(&self.rest()[..length]);
                    self.input.consume(length);
                    return Ok(());
                }
                Err(Stop::End) if self.input.advance() => {}
                Err(Stop::End) if !self.input.reaches_end() => return Err(Stop::TooLong),
                Err(stop) => return Err(stop),
            }
        }
    }

    /// Steps over text that holds this many line ends.
    #[inline(always)]
    pub fn pass(&mut self, length: usize, lines: u64) {
        self.input.consume(length);
        self.line += lines;
    }
}

/// A key as the file has it, with its quotes.
pub struct Key {
    /// Its first bytes, and ones where they are: most keys compare in one step.
    head: u128,
    mask: u128,
    text: Box<[u8]>,
}

impl Key {
    pub fn new(text: &[u8]) -> Key {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
        let length = text.len().min(16);
        Key { head: word(&text[..length]), mask: word(&[0xff; 16][..length]), text: text.into() }
    }

    /// What follows this key and its colon, if they start the text.
    #[inline(always)]
    pub fn strip<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let is_same = self.mask != 0
            && u128::from_le_bytes(*text.first_chunk()?) & self.mask == self.head
            && (self.text.len() <= 16 || text.starts_with(&self.text));
        match text.get(self.text.len()..)? {
            [b':', b' ', rest @ ..] | [b':', rest @ ..] if is_same => Some(rest),
            _ => None,
        }
    }
}

/// What follows a comma and the usual space or indentation, and how many lines that ends.
#[inline(always)]
pub fn strip_comma(text: &[u8]) -> Option<(&[u8], u64)> {
    match text {
        [b',', b'\n', rest @ ..] => Some((&rest[indentation(rest)..], 1)),
        [b',', b' ', rest @ ..] | [b',', rest @ ..] => Some((rest, 0)),
        _ => None,
    }
}

#[inline(always)]
fn indentation(text: &[u8]) -> usize {
    run_length(text, |lane| !lane.simd_eq(u8x16::splat(b' ')))
}

#[inline(always)]
pub fn scalar_length(text: &[u8], reaches_end: bool) -> Result<usize, Stop> {
    match text {
        [b'"', ..] => string_length(text),
        _ => literal_length(text, reaches_end),
    }
}

/// How many bytes come before the first for which `is_stop` gives ones.
#[inline(always)]
fn run_length(text: &[u8], is_stop: impl Fn(u8x16) -> u8x16) -> usize {
    let first =
        |lane: [u8; 16]| (is_stop(u8x16::from(lane)).to_bitmask() | 1 << 16).trailing_zeros();
    let mut length = 0;
    while let Some(lane) = text[length..].first_chunk() {
        let run = first(*lane) as usize;
        length += run;
        if run < 16 {
            return length;
        }
    }
    // Zeros stop every kind of run.
    let mut lane = [0; 16];
    lane[..text.len() - length].copy_from_slice(&text[length..]);
    length + first(lane) as usize
}

#[inline(always)]
fn string_length(text: &[u8]) -> Result<usize, Stop> {
    let is = |lane: u8x16, byte| lane.simd_eq(u8x16::splat(byte));
    let is_special = |lane| is(lane, b'"') | is(lane, b'\\') | is(lane & u8x16::splat(0xe0), 0);
    let mut length = 1;
    loop {
        length += run_length(&text[length..], is_special);
        length += match &text[length..] {
            [b'"', ..] => return Ok(length + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', rest @ ..] => match rest.get(..4).ok_or(Stop::End)? {
                code if code.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return Err(Stop::Unexpected),
            },
            [] | [b'\\'] => return Err(Stop::End),
            _ => return Err(Stop::Unexpected),
        };
    }
}

#[inline(always)]
fn literal_length(text: &[u8], reaches_end: bool) -> Result<usize, Stop> {
    let start = match text {
        [b'0'..=b'9', ..] => 0,
        [b'-', b'0'..=b'9', ..] => 1,
        [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => return Ok(4),
        [b'f', b'a', b'l', b's', b'e', ..] => return Ok(5),
        [b'{' | b'[', ..] => return Err(Stop::Unexpected),
        _ => return word_length(text),
    };
    let mut length = digits_from(text, start)?;
    if text[start] == b'0' && length > start + 1 {
        return Err(Stop::Unexpected);
    }
    if text.get(length) == Some(&b'.') {
        length = digits_from(text, length + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(length) {
        length = digits_from(
            text,
            length + 1 + usize::from(matches!(text.get(length + 1), Some(b'+' | b'-'))),
        )?;
    }
    if length < text.len() || reaches_end { Ok(length) } else { Err(Stop::End) }
}

/// The end of the digits that have to be at `start`.
#[inline(always)]
fn digits_from(text: &[u8], start: usize) -> Result<usize, Stop> {
    let is_other = |lane: u8x16| {
        !(lane - u8x16::splat(b'0')).saturating_sub(u8x16::splat(9)).simd_eq(u8x16::splat(0))
    };
    match run_length(&text[start..], is_other) {
        0 => Err(if start == text.len() { Stop::End } else { Stop::Unexpected }),
        digits => Ok(start + digits),
    }
}

#[cold]
fn word_length(text: &[u8]) -> Result<usize, Stop> {
    match WORDS.iter().find(|word| text.starts_with(word)) {
        Some(word) => Ok(word.len()),
        None if WORDS.iter().any(|word| word.starts_with(text)) => Err(Stop::End),
        None => Err(Stop::Unexpected),
    }
}

/// A string's content. One with Latin-1 bytes or half a surrogate pair keeps its escapes.
pub fn unescape(quoted: &[u8]) -> Cow<'_, [u8]> {
    let inside = &quoted[1..quoted.len() - 1];
    let unescaped = inside.contains(&b'\\').then(|| serde_json::from_slice::<String>(quoted).ok());
    unescaped.flatten().map_or(inside.into(), |text| text.into_bytes().into())
}
