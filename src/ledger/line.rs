//! One line of a chain: an envelope, a record, and the hash of both.

use std::fmt;
use std::io::Write;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::record::Record;
use crate::job::JobName;

pub const VERSION: u64 = 1;

/// Far above a run with a thousand outputs of a thousand columns; it bounds a reader's memory.
pub const LONGEST_LINE: usize = 32 << 20;

const HASH_KEY: &[u8] = br#","hash":""#;
const TYPE_KEY: &[u8] = br#"","type":""#;
const SEAL_LENGTH: usize = HASH_KEY.len() + 64 + 2;

/// A SHA-256 in lower-case hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hash([u8; 64]);

impl Hash {
    /// The `prev` of a writer's very first record.
    pub const NONE: Hash = Hash([b'0'; 64]);

    pub fn of(bytes: &[u8]) -> Hash {
        let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
        let mut hex = [0; 64];
        for (pair, byte) in hex.as_chunks_mut().0.iter_mut().zip(Sha256::digest(bytes)) {
            *pair = [digit(byte >> 4), digit(byte & 15)];
        }
        Hash(hex)
    }

    fn from_hex(hex: &[u8]) -> Option<Hash> {
        let is_hex = hex.iter().fold(true, |all, c| all & matches!(c, b'0'..=b'9' | b'a'..=b'f'));
        hex.try_into().ok().filter(|_| is_hex).map(Hash)
    }
}

impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Hash, Self::Error> {
        Hash::from_hex(text.as_bytes()).ok_or("expected 64 hex digits")
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> String {
        String::from_utf8_lossy(&hash.0).into_owned()
    }
}

/// A place in a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub seq: u64,
    pub hash: Hash,
}

/// A place in a named chain: `JOB/ORIGIN/MONTH.WRITER.jsonl`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChainHead {
    pub chain: String,
    pub seq: u64,
    pub hash: Hash,
}

impl ChainHead {
    pub fn new(chain: String, Head { seq, hash }: Head) -> ChainHead {
        ChainHead { chain, seq, hash }
    }

    /// From a line of a checkpoint, as text or as JSON.
    pub fn parse(line: &str) -> Option<ChainHead> {
        if line.starts_with('{') {
            return serde_json::from_str(line).ok();
        }
        let (hash, rest) = line.trim().split_once(' ')?;
        let (seq, chain) = rest.split_once(' ')?;
        Some(ChainHead {
            chain: chain.to_owned(),
            seq: seq.parse().ok()?,
            hash: Hash::from_hex(hash.as_bytes())?,
        })
    }
}

impl fmt::Display for ChainHead {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {} {}", String::from(self.hash), self.seq, self.chain)
    }
}

/// Bytes that a crash left between the record before and this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Torn {
    pub bytes: u64,
    pub sha256: Hash,
}

impl Torn {
    pub fn of(bytes: &[u8]) -> Torn {
        Torn { bytes: bytes.len() as u64, sha256: Hash::of(bytes) }
    }
}

/// The envelope's rare fields.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Links {
    /// In a file's first record: the file's own name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
    /// In a file's first record: where the writer's file before it stood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follows: Option<ChainHead>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub torn: Option<Torn>,
}

/// Appends a whole line to `out`, and returns its hash.
pub fn seal<R: Record>(
    out: &mut Vec<u8>,
    (seq, prev): (u64, Hash),
    links: &Links,
    job: &JobName,
    record: &R,
) -> std::io::Result<Hash> {
    #[derive(Serialize)]
    struct Unsealed<'a, R> {
        v: u64,
        seq: u64,
        prev: Hash,
        r#type: &'a str,
        #[serde(flatten)]
        links: &'a Links,
        job: &'a JobName,
        #[serde(flatten)]
        record: &'a R,
    }
    let start = out.len();
    let unsealed = Unsealed { v: VERSION, seq, prev, r#type: R::TYPE, links, job, record };
    serde_json::to_writer(&mut *out, &unsealed)?;
    out.pop();
    if out.len() - start + SEAL_LENGTH >= LONGEST_LINE {
        return Err(std::io::Error::other("the record is larger than 32 MiB"));
    }
    let hash = Hash::of(&out[start..]);
    out.write_all(&[HASH_KEY, &hash.0, b"\"}\n"].concat())?;
    Ok(hash)
}

/// A line whose hash is right.
pub struct Line<'a> {
    pub version: u64,
    pub prev: Hash,
    pub head: Head,
    /// From `{` to `}`.
    pub bytes: &'a [u8],
    /// What follows `prev`.
    fields: &'a [u8],
}

impl<'a> Line<'a> {
    /// The record with which `text` begins. Anything after it, newline aside, is a crash's or an editor's.
    pub fn parse(text: &'a [u8]) -> Option<Line<'a>> {
        let whole = text.strip_suffix(b"\n").unwrap_or(text);
        Line::exactly(whole).or_else(|| {
            let end = memchr::memmem::find_iter(text, HASH_KEY).map(|at| at + SEAL_LENGTH);
            // `follows` has a hash too, so the seal is the first or the second.
            end.take(2).find_map(|end| Line::exactly(text.get(..end)?))
        })
    }

    fn exactly(bytes: &'a [u8]) -> Option<Line<'a>> {
        let (sealed, claimed) = split_seal(bytes)?;
        let (version, rest) = number_after(bytes, br#"{"v":"#)?;
        let (seq, rest) = number_after(rest, br#","seq":"#)?;
        let (prev, fields) = rest.strip_prefix(br#","prev":""#)?.split_at_checked(64)?;
        let prev = Hash(prev.try_into().ok()?);
        let hash = Hash::of(sealed);
        (hash.0 == *claimed).then_some(Line {
            version,
            prev,
            head: Head { seq, hash },
            bytes,
            fields,
        })
    }

    /// What follows the `type`, if this version of runwatch wrote that type.
    fn after_type(&self) -> Option<(&'a [u8], &'a [u8])> {
        let rest = self.fields.strip_prefix(TYPE_KEY).filter(|_| self.version == VERSION)?;
        Some(rest.split_at(rest.iter().position(|&byte| byte == b'"')?))
    }

    #[inline(always)]
    pub fn is<R: Record>(&self) -> bool {
        let name = self.fields.strip_prefix(TYPE_KEY).filter(|_| self.version == VERSION);
        name.and_then(|it| it.strip_prefix(R::TYPE.as_bytes()))
            .is_some_and(|it| it.starts_with(b"\""))
    }

    pub fn record<R: Record>(&self) -> Option<R> {
        self.is::<R>().then(|| serde_json::from_str(str::from_utf8(self.bytes).ok()?).ok())?
    }

    /// The record's fields that come before `key`, which must all be that it needs.
    pub fn record_before<R: Record>(&self, key: &memchr::memmem::Finder) -> Option<R> {
        let (_, fields) = self.after_type().filter(|_| self.is::<R>())?;
        let end = key.find(fields).unwrap_or(fields.len().checked_sub(SEAL_LENGTH)?);
        let object = [b"{", fields.get(2..end)?, b"}"].concat();
        serde_json::from_str(str::from_utf8(&object).ok()?).ok()
    }

    pub fn links(&self) -> Links {
        match self.after_type() {
            Some((_, rest)) if rest.starts_with(br#"","job":"#) => Links::default(),
            _ => serde_json::from_slice(self.bytes).unwrap_or_default(),
        }
    }
}

#[inline(always)]
fn number_after<'a>(bytes: &'a [u8], key: &[u8]) -> Option<(u64, &'a [u8])> {
    let rest = bytes.strip_prefix(key)?;
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    let append =
        |number: u64, digit: &u8| number.checked_mul(10)?.checked_add((digit - b'0').into());
    Some((digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())?, rest))
}

/// What a line's hash is of, and that hash as it is written.
fn split_seal(line: &[u8]) -> Option<(&[u8], &[u8; 64])> {
    let (rest, hash) = line.strip_suffix(b"\"}")?.split_last_chunk()?;
    Some((rest.strip_suffix(HASH_KEY)?, hash))
}

/// The hash with which a line ends, right or wrong.
pub fn claimed_hash(line: &[u8]) -> Option<Hash> {
    Hash::from_hex(split_seal(line)?.1)
}

/// Whether a line that fails its hash was once whole. A crash cuts a line's end off; an edit leaves it.
pub fn looks_edited(text: &[u8]) -> bool {
    let Some(line) = text.strip_suffix(b"\n") else { return claimed_hash(text).is_some() };
    let nearly_sealed = line.last_chunk::<SEAL_LENGTH>().is_some_and(|seal| {
        let (key, rest) = seal.split_at(HASH_KEY.len());
        let (hex, end) = rest.split_at(64);
        let frame = key.iter().chain(end).zip(HASH_KEY.iter().chain(b"\"}"));
        let wrong_hex = hex.iter().filter(|byte| !byte.is_ascii_hexdigit()).count();
        frame.filter(|(seen, expected)| seen != expected).count() + wrong_hex <= 1
    });
    let is_object = line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok();
    nearly_sealed || is_object
}
