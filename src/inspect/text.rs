//! Plain text.

use std::borrow::Cow;

use super::observation::Observation;
use super::window::Window;

pub fn read(input: &mut Window, seen: &mut Observation) {
    let newline = newline(input.view());
    let (mut lines, mut last, mut is_blank) = (0, newline, true);
    input.drain(|bytes| {
        lines += memchr::memchr_iter(newline, bytes).count() as u64;
        last = bytes.last().copied().unwrap_or(last);
        is_blank = is_blank && bytes.trim_ascii_start().is_empty();
    });
    seen.rows = Some(lines + u64::from(last != newline));
    seen.emptiness = is_blank.then_some("only white space");
}

/// The byte that ends each line: CR only in text that has no LF near its start.
fn newline(head: &[u8]) -> u8 {
    if head.contains(&b'\n') || !head.contains(&b'\r') { b'\n' } else { b'\r' }
}

/// UTF-8, else Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::mem::decode_latin1(bytes), Cow::from)
}

/// The start of the first line, to show in a message.
pub fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 100;
    let bytes = bytes.trim_ascii_start();
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * LONGEST)]);
    let line = start.split(['\n', '\r']).next().unwrap_or_default();
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.to_owned(),
    }
}

/// Whether the text starts as the errors of database clients and curl do.
pub fn is_error_message(text: &[u8]) -> bool {
    ["ERROR:", "ERROR ", "Error:", "error:", "FATAL:", "ORA-", "psql:", "curl: ("]
        .iter()
        .any(|start| text.starts_with(start.as_bytes()))
}
