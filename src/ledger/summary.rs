//! The summary of an ordinary record, read by the order in which its fields are written.
//!
//! An audit reads millions, and a JSON parser would take longer than their hashes. Any record that
//! is at all unusual gives `None`, and is left to that parser.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use memchr::memmem::Finder;

use super::RunId;
use super::record::{Finish, Start, Verdict};
use crate::job::Trigger;

pub(super) fn start(line: &[u8]) -> Option<Start> {
    let (mut fields, run, at) = Fields::after_time(line)?;
    let trigger = match fields.text(br#","trigger":""#)? {
        b"cron" => Trigger::Cron,
        b"imported" => Trigger::Imported,
        other => Trigger::from(String::from_utf8(other.to_vec()).ok()?),
    };
    let slot = match fields.text(br#","slot":""#) {
        Some(slot) => Some(time(slot)?),
        None => None,
    };
    let imported = fields.skip(br#","imported":true"#);
    let is_whole = fields.skip(br#","program":"#) || fields.skip(br#","hash":"#);
    is_whole.then(|| Start { slot, imported, ..Start::new(run, at, trigger) })
}

pub(super) fn finish(line: &[u8]) -> Option<Finish> {
    let (mut fields, run, at) = Fields::after_time(line)?;
    let verdict = match fields.text(br#","verdict":""#)? {
        b"ok" => Verdict::Ok,
        b"ran" => Verdict::Ran,
        _ => return None,
    };
    let exit_code = fields.skip(br#","exit_code":0"#).then_some(0);
    let duration_s = fields.number(br#","duration_s":"#);
    let is_whole = fields.skip(br#","metrics":"#) || fields.skip(br#","hash":"#);
    is_whole.then(|| Finish { exit_code, duration_s, ..Finish::new(run, at, verdict) })
}

/// What is left of a line. A field that isn't next is not taken.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// Both records begin with a run's id and a time.
    fn after_time(line: &'a [u8]) -> Option<(Fields<'a>, RunId, Timestamp)> {
        const RUN: &[u8] = br#","run":""#;
        static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(RUN));
        let mut fields = Fields(&line[FINDER.find(line)?..]);
        let run = RunId::from_hex(fields.text(RUN)?.try_into().ok()?)?;
        let at = time(fields.text(br#","at":""#)?)?;
        Some((fields, run, at))
    }

    #[inline(always)]
    fn skip(&mut self, bytes: &[u8]) -> bool {
        self.0.strip_prefix(bytes).map(|rest| self.0 = rest).is_some()
    }

    /// A string with no escape in it.
    #[inline(always)]
    fn text(&mut self, key: &[u8]) -> Option<&'a [u8]> {
        let value = self.0.strip_prefix(key)?;
        let (text, rest) = value.split_at(memchr::memchr2(b'"', b'\\', value)?);
        self.0 = rest.strip_prefix(b"\"")?;
        Some(text)
    }

    #[inline(always)]
    fn number(&mut self, key: &[u8]) -> Option<f64> {
        let value = self.0.strip_prefix(key)?;
        let (number, length) = fast_float2::parse_partial(value).ok()?;
        self.0 = &value[length..];
        Some(number)
    }
}

fn time(text: &[u8]) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(text).ok()
}
