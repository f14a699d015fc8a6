//! Reading a file's lines from either end, in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::{ControlFlow, Range};
use std::os::unix::fs::FileExt;

use super::line::LONGEST_LINE;

/// Visits each line with its newline. A line past the limit comes in pieces.
pub fn forward(
    file: impl Read,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let mut reader = BufReader::with_capacity(64 << 10, file);
    let mut spanning = Vec::new();
    loop {
        let buffer = reader.fill_buf()?;
        let flow = if let Some(end) = memchr::memchr(b'\n', buffer) {
            let flow = visit(&buffer[..=end]);
            reader.consume(end + 1);
            flow
        } else {
            spanning.clear();
            if reader.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut spanning)? == 0 {
                return Ok(ControlFlow::Continue(()));
            }
            visit(&spanning)
        };
        if flow.is_break() {
            return Ok(flow);
        }
    }
}

/// As [`forward`], for the lines that begin in a range of bytes.
pub fn within(
    mut file: File,
    bytes: Range<u64>,
    mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    // The byte before the range tells whether a line begins with it.
    let mut offset = file.seek(SeekFrom::Start(bytes.start.saturating_sub(1)))?;
    forward(file, |text| {
        let begins = offset;
        offset += text.len() as u64;
        if bytes.contains(&begins) {
            visit(text)?;
        }
        if offset < bytes.end { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })
}

/// As [`forward`], from the last line to the first, each with its offset.
pub fn backward(
    file: &File,
    mut visit: impl FnMut(&[u8], u64) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let mut end = file.metadata()?.len();
    let mut window = 4 << 10;
    let mut buffer = Vec::new();
    while end > 0 {
        let start = end.saturating_sub(window as u64);
        buffer.resize((end - start) as usize, 0);
        file.read_exact_at(&mut buffer, start)?;
        let mut rest = &buffer[..];
        while let Some((_, before_last)) = rest.split_last() {
            let begins = match memchr::memrchr(b'\n', before_last) {
                Some(newline) => newline + 1,
                None if start == 0 || rest.len() >= LONGEST_LINE => 0,
                None => break,
            };
            if visit(&rest[begins..], start + begins as u64).is_break() {
                return Ok(ControlFlow::Break(()));
            }
            rest = &rest[..begins];
        }
        // Most callers want only the tail, so the window starts small.
        if rest.len() == buffer.len() || window < 32 << 10 {
            window *= 2;
        }
        end = start + rest.len() as u64;
    }
    Ok(ControlFlow::Continue(()))
}
