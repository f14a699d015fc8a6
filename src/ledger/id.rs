//! Run ids, and the months that they lead to.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A month in UTC, counted from year 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(i32);

impl Month {
    pub fn of(instant: Timestamp) -> Month {
        let utc = Offset::UTC.to_datetime(instant);
        Month(i32::from(utc.year()) * 12 + i32::from(utc.month()) - 1)
    }

    pub fn next(self) -> Month {
        Month(self.0 + 1)
    }

    pub fn start(self) -> Timestamp {
        format!("{self}-01T00:00:00Z").parse().unwrap_or(Timestamp::MAX)
    }

    /// The first byte of the id of each run that started in this month.
    pub fn tag(self) -> u8 {
        self.0 as u8
    }
}

impl fmt::Display for Month {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:04}-{:02}", self.0 / 12, self.0 % 12 + 1)
    }
}

impl FromStr for Month {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Month> {
        let (year, month) = text.split_once('-').context("expected YYYY-MM")?;
        let first = jiff::civil::Date::new(year.parse()?, month.parse()?, 1)?;
        Ok(Month(i32::from(first.year()) * 12 + i32::from(first.month()) - 1))
    }
}

/// 32 hex digits. The first two name the month of the run's start, so that finding a run reads one month.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(#[serde(with = "hex")] [u8; 16]);

impl RunId {
    pub fn new(started: Timestamp) -> RunId {
        RunId::tagged(random(), started)
    }

    /// The same id for the same key, so that importing twice adds nothing.
    pub fn derived(key: &[u8], started: Timestamp) -> RunId {
        let digest = Sha256::digest(key);
        RunId::tagged(std::array::from_fn(|index| digest[index]), started)
    }

    /// Without a branch for each digit, which no processor could predict.
    pub(super) fn from_hex(hex: &[u8; 32]) -> Option<RunId> {
        let is_hex = hex.iter().fold(true, |all, digit| all & digit.is_ascii_hexdigit());
        let value = |digit: u8| (digit & 15) + 9 * (digit >> 6);
        let byte = |index: usize| value(hex[2 * index]) << 4 | value(hex[2 * index + 1]);
        is_hex.then(|| RunId(std::array::from_fn(byte)))
    }

    fn tagged(mut bytes: [u8; 16], started: Timestamp) -> RunId {
        bytes[0] = Month::of(started).tag();
        RunId(bytes)
    }

    /// Long enough to stay unique in a month of a million runs.
    pub fn short(self) -> String {
        hex::encode(&self.0[..6])
    }

    pub fn as_uuid(self) -> String {
        [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&self.0[group])).join("-")
    }

    pub fn bytes(self) -> [u8; 16] {
        self.0
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        hex::encode(self.0).fmt(formatter)
    }
}

pub(super) fn random<const N: usize>() -> [u8; N] {
    std::array::from_fn(|_| fastrand::u8(..))
}
