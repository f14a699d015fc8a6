//! Keeping the start and the end of a stream on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::units;

const HEAD_BYTES: u64 = 1 << 20;
const TAIL_BYTES: u64 = 7 << 20;

/// Makes a file in the first of these folders, and of the usual temporary ones, that allows it.
pub fn scratch_file<F>(first: &Path, create: impl Fn(&Path) -> io::Result<F>) -> io::Result<F> {
    let others = [std::env::temp_dir(), PathBuf::from("/tmp"), PathBuf::from("/dev/shm")];
    others.iter().fold(create(first), |made, folder| made.or_else(|_| create(folder)))
}

/// The head, followed by a ring that holds the tail.
pub struct Capture {
    file: File,
    length: u64,
}

impl Capture {
    pub fn create(folder: &Path) -> io::Result<Capture> {
        Ok(Capture { file: scratch_file(folder, |it| tempfile::tempfile_in(it))?, length: 0 })
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// After an error, what was kept before is still whole.
    pub(super) fn keep(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (mut position, mut rest) = (self.length, bytes);
        while !rest.is_empty() {
            let (offset, room) = place(position);
            let (piece, after) = rest.split_at(rest.len().min(room as usize));
            self.file.write_all_at(piece, offset)?;
            (position, rest) = (position + piece.len() as u64, after);
        }
        self.length = position;
        Ok(())
    }

    /// Writes all that is kept.
    pub fn replay(&self, out: &mut impl Write) -> io::Result<()> {
        self.excerpt(HEAD_BYTES, TAIL_BYTES, out)
    }

    /// Writes the first `head` and the last `tail` bytes, and says what lay between.
    pub fn excerpt(&self, head: u64, tail: u64, out: &mut impl Write) -> io::Result<()> {
        let head = head.min(self.length);
        let resumes = self.length.saturating_sub(tail).max(head);
        self.copy(0, head, out)?;
        if resumes > head {
            writeln!(out, "\n[runwatch left out {} here]", units::size(resumes - head))?;
        }
        self.copy(resumes, self.length, out)
    }

    /// The last `bytes` bytes.
    pub fn tail(&self, bytes: u64) -> String {
        let mut tail = Vec::new();
        let _ = self.copy(self.length.saturating_sub(bytes), self.length, &mut tail);
        String::from_utf8_lossy(&tail).into_owned()
    }

    fn copy(&self, mut position: u64, end: u64, out: &mut impl Write) -> io::Result<()> {
        while position < end {
            let (offset, room) = place(position);
            let length = room.min(end - position);
            (&self.file).seek(SeekFrom::Start(offset))?;
            io::copy(&mut (&self.file).take(length), out)?;
            position += length;
        }
        Ok(())
    }
}

/// Where a position of the stream lies in the file, and how many bytes follow it there.
fn place(position: u64) -> (u64, u64) {
    let offset =
        position.checked_sub(HEAD_BYTES).map_or(position, |it| HEAD_BYTES + it % TAIL_BYTES);
    (offset, HEAD_BYTES + TAIL_BYTES - offset)
}
