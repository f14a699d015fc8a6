//! A sliding view of a stream, in which a record is always in one piece.

use std::io::{self, BufRead, ErrorKind, Read};

/// Small enough to stay in a core's cache between the read and the parse.
pub const USUAL_WIDTH: usize = 256 << 10;
/// The limit on a table's record and on a JSON string.
pub const WIDEST: usize = 32 << 20;

/// A read error ends the stream early and is kept for [`Window::finish`], so parsers need only
/// know of one way to run out of bytes. What is in view never depends on the size of the reads.
pub struct Window<'a> {
    source: &'a mut (dyn Read + Send),
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    total: u64,
    ending: Option<io::Result<()>>,
}

impl<'a> Window<'a> {
    /// Opens on the first [`USUAL_WIDTH`] bytes. A small stream's likely size saves memory.
    pub fn new(source: &'a mut (dyn Read + Send), likely_size: u64) -> Window<'a> {
        let buffer = vec![0; likely_size.min(USUAL_WIDTH as u64 - 1) as usize + 1];
        let mut window = Window { source, buffer, start: 0, end: 0, total: 0, ending: None };
        while window.end < USUAL_WIDTH && window.advance() {}
        window
    }

    #[inline]
    pub fn view(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Whether the stream's last byte is in view.
    pub fn reaches_end(&self) -> bool {
        self.ending.is_some()
    }

    /// Brings more bytes into view. False at the end, or when the view is at its widest.
    #[cold]
    pub fn advance(&mut self) -> bool {
        let kept = self.end - self.start;
        if self.reaches_end() || kept == WIDEST {
            return false;
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, kept);
        // Doubling keeps the repeated scans of a long record linear.
        self.buffer.resize(self.buffer.len().max(kept * 2).min(WIDEST), 0);
        while self.end < self.buffer.len() && !self.reaches_end() {
            match self.source.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.ending = Some(Ok(())),
                Ok(length) => self.end += length,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => self.ending = Some(Err(error)),
            }
        }
        self.total += (self.end - kept) as u64;
        true
    }

    /// Hands over all the remaining bytes, piece by piece.
    pub fn drain(&mut self, mut take: impl FnMut(&[u8])) {
        loop {
            take(self.view());
            self.start = self.end;
            if !self.advance() {
                return;
            }
        }
    }

    /// Reads to the end, and gives the stream's length and how it ended.
    pub fn finish(mut self) -> (u64, io::Result<()>) {
        self.drain(|_| {});
        (self.total, self.ending.unwrap_or(Ok(())))
    }
}

impl BufRead for Window<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.start == self.end {
            self.advance();
        }
        Ok(self.view())
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.start += length;
    }
}

impl Read for Window<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

/// Hands over the next `length` bytes without copying them. Fails if there are fewer.
pub fn pass(input: &mut Window, mut length: u64, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    while length > 0 {
        let bytes = input.fill_buf()?;
        let piece = length.min(bytes.len() as u64) as usize;
        if piece == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        take(&bytes[..piece]);
        input.consume(piece);
        length -= piece as u64;
    }
    Ok(())
}
