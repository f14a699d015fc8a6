//! Adding to a chain: a bounded lock, a read of the tail, one write and a sync.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::chain::{self, ChainFile, NOTES};
use super::id::random;
use super::line::{self, ChainHead, Hash, Head, LONGEST_LINE, Line, Links, Torn};
use super::note::{Note, Noted};
use super::record::Record;
use super::store::Identity;
use super::{Month, lines, private};
use crate::job::JobName;

/// An append holds the lock for microseconds, so a longer wait means that the holder is stopped.
const LOCK_TRIES: u32 = 500;
const LOCK_PAUSE: Duration = Duration::from_millis(1);

/// Appends to one writer's chains of one job.
#[derive(Clone, Debug)]
pub struct Writer {
    folder: PathBuf,
    job: JobName,
    identity: Identity,
}

impl Writer {
    pub(super) fn new(ledger: PathBuf, job: JobName, identity: Identity) -> Writer {
        Writer { folder: ledger.join(job.as_str()).join(&identity.origin), job, identity }
    }

    pub fn origin(&self) -> &str {
        &self.identity.origin
    }

    /// A writer that nobody else is, whose name begins with `label`.
    pub fn apart(&self, label: &str) -> Writer {
        let mut apart = self.clone();
        apart.identity.writer = format!("{label}-{}", hex::encode(random::<4>()));
        apart
    }

    pub fn append<R: Record>(&mut self, month: Month, record: &R) -> Result<ChainHead> {
        self.append_many(month, |batch| batch.push(record))
    }

    pub fn note(&self, at: Timestamp, note: Note) -> Result<ChainHead> {
        let mut notes = self.clone();
        notes.identity.writer.insert_str(0, NOTES);
        notes.append(Month::of(at), &Noted { at, note })
    }

    /// Once this returns, the records are on disk.
    pub fn append_many(
        &mut self,
        month: Month,
        fill: impl FnOnce(&mut Batch) -> io::Result<()>,
    ) -> Result<ChainHead> {
        loop {
            let chain = ChainFile::new(&self.folder, self.origin(), month, &self.identity.writer);
            let path = || chain.path.display().to_string();
            let file = private::open_or_create(&chain.path).with_context(path)?;
            if lock_soon(|| file.try_lock()).with_context(path)? {
                return self.write(&chain, &file, fill).with_context(path);
            }
            // Rather than hold up the job or drop the record, begin another chain.
            *self = self.apart(&self.identity.writer);
        }
    }

    fn write(
        &self,
        chain: &ChainFile,
        file: &File,
        fill: impl FnOnce(&mut Batch) -> io::Result<()>,
    ) -> io::Result<ChainHead> {
        let tail = Tail::of(file)?;
        let mut links = Links { torn: tail.torn, ..Links::default() };
        let mut head = tail.head.unwrap_or(Head { seq: 0, hash: Hash::NONE });
        if tail.head.is_none() {
            links.chain = Some(chain.name());
            links.follows = self.head_before(chain)?;
            head.hash = links.follows.as_ref().map_or(Hash::NONE, |follows| follows.hash);
        }
        let pending = if tail.lacks_newline { vec![b'\n'] } else { Vec::new() };
        let mut batch = Batch { file, job: &self.job, head, links, pending };
        fill(&mut batch)?;
        batch.flush()?;
        // The next writer needn't wait for this sync: its own covers these bytes too.
        file.unlock()?;
        file.sync_data()?;
        if tail.head.is_none() {
            private::sync_folder_of(&chain.path)?;
        }
        Ok(ChainHead::new(chain.name(), batch.head))
    }

    /// Only an earlier month counts, so that nothing rests on a file made under a wrong clock.
    fn head_before(&self, chain: &ChainFile) -> io::Result<Option<ChainHead>> {
        let mut earlier = chain::list(&self.folder, self.origin())?;
        earlier.retain(|other| other.writer == chain.writer && other.month < chain.month);
        for other in earlier.iter().rev() {
            // No run will come to that month again, so its tear is declared now.
            if private::open_to_read(&other.path)
                .and_then(|it| Tail::of(&it))
                .is_ok_and(|it| it.lacks_newline || it.torn.is_some())
            {
                let _ = self.clone().append(other.month, &Mend {});
            }
            if let Ok(Some(head)) = head_of(other) {
                return Ok(Some(head));
            }
        }
        Ok(None)
    }
}

/// Where a chain stands, if it holds any record.
pub fn head_of(chain: &ChainFile) -> io::Result<Option<ChainHead>> {
    Ok(head_at(&chain.path)?.map(|head| ChainHead::new(chain.name(), head)))
}

pub(super) fn head_at(path: &Path) -> io::Result<Option<Head>> {
    Ok(Tail::of(&private::open_to_read(path)?)?.head)
}

/// A record that is there only to declare torn bytes.
#[derive(Serialize, Deserialize)]
struct Mend {}

impl Record for Mend {
    const TYPE: &'static str = "mend";
}

/// False if the lock is still held after about half a second.
pub(super) fn lock_soon(try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<bool> {
    for _ in 0..LOCK_TRIES {
        match try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(false)
}

/// Records on their way into one chain.
pub struct Batch<'a> {
    file: &'a File,
    job: &'a JobName,
    head: Head,
    links: Links,
    pending: Vec<u8>,
}

impl Batch<'_> {
    pub fn push<R: Record>(&mut self, record: &R) -> io::Result<()> {
        let (seq, links) = (self.head.seq.saturating_add(1), std::mem::take(&mut self.links));
        let hash = line::seal(&mut self.pending, (seq, self.head.hash), &links, self.job, record)?;
        self.head = Head { seq, hash };
        if self.pending.len() > 1 << 20 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.pending)?;
        self.pending.clear();
        Ok(())
    }
}

/// How a file ends.
#[derive(Default)]
struct Tail {
    head: Option<Head>,
    torn: Option<Torn>,
    lacks_newline: bool,
}

impl Tail {
    fn of(file: &File) -> io::Result<Tail> {
        let mut tail = Tail::default();
        let (mut record_end, mut file_end) = (0, None);
        let mut edited = Vec::new();
        let _ = lines::backward(file, |text, offset| {
            if file_end.is_none() {
                file_end = Some(offset + text.len() as u64);
                tail.lacks_newline = !text.ends_with(b"\n");
            }
            let Some(line) = Line::parse(text) else {
                if line::looks_edited(text) {
                    edited.push(line::claimed_hash(text.trim_ascii_end()));
                }
                return ControlFlow::Continue(());
            };
            let stray = &text[line.bytes.len()..];
            // Two records joined by a damaged newline.
            if line::looks_edited(stray) {
                edited.push(line::claimed_hash(stray.trim_ascii_end()));
            }
            record_end = offset + (line.bytes.len() + usize::from(stray == b"\n")) as u64;
            tail.head = Some(line.head);
            ControlFlow::Break(())
        })?;
        let stray_length = file_end.unwrap_or(0) - record_end;
        if let Some(&claimed) = edited.first() {
            // Carry on as if the edited lines were whole: the damage stays, until they are restored.
            let seq = tail.head.map_or(0, |head| head.seq).saturating_add(edited.len() as u64);
            tail.head = Some(Head { seq, hash: claimed.unwrap_or(Hash::NONE) });
        } else if (1..LONGEST_LINE as u64).contains(&stray_length) {
            let mut stray = vec![0; stray_length as usize];
            file.read_exact_at(&mut stray, record_end)?;
            stray.extend(tail.lacks_newline.then_some(b'\n'));
            tail.torn = Some(Torn::of(&stray));
        }
        Ok(tail)
    }
}
