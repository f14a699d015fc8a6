//! A job's folder in `local/`: what is private or passing. Losing it never changes a verdict.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;
use serde::{Deserialize, Serialize};

use super::private::{self, Placing};
use super::{RunId, chain, lines};

/// Two files of details are kept, each of about this size.
const DETAILS_BYTES: u64 = 2 << 20;
const LOGS_KEPT: usize = 100;

/// What the ledger mustn't hold about a run. A run may have several of these; later fields win.
#[derive(Debug, Serialize, Deserialize)]
pub struct Details {
    pub run: RunId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Invocation>,
    /// Each check's full detail, by its place in the finish record.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub checks: BTreeMap<usize, String>,
}

/// How to start a run again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    /// runwatch's own arguments.
    pub arguments: Vec<Word>,
    pub directory: Word,
}

/// An argument or path of any bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Word {
    Text(String),
    Bytes(Vec<u8>),
}

impl From<OsString> for Word {
    fn from(word: OsString) -> Word {
        word.into_string().map_or_else(|bytes| Word::Bytes(bytes.into_vec()), Word::Text)
    }
}

impl From<Word> for OsString {
    fn from(word: Word) -> OsString {
        match word {
            Word::Text(text) => text.into(),
            Word::Bytes(bytes) => OsString::from_vec(bytes),
        }
    }
}

pub struct Local {
    folder: PathBuf,
}

impl Local {
    pub(super) fn at(folder: PathBuf) -> Local {
        Local { folder }
    }

    pub fn folder(&self) -> &std::path::Path {
        &self.folder
    }

    /// The lock of `--lock`, or `None` while another run holds it.
    pub fn try_lock(&self) -> io::Result<Option<File>> {
        let file = private::open_or_create(&self.folder.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Marks a run as alive for as long as the returned file is open.
    pub fn mark_running(&self, run: RunId) -> io::Result<File> {
        let file = private::open_or_create(&self.folder.join("running"))?;
        fcntl(&file, FcntlArg::F_SETLK(&byte_of(run)))?;
        Ok(file)
    }

    pub fn is_running(&self, run: RunId) -> bool {
        let mut lock = byte_of(run);
        private::open_to_read(&self.folder.join("running"))
            .is_ok_and(|file| fcntl(&file, FcntlArg::F_GETLK(&mut lock)).is_ok())
            && lock.l_type != libc::F_UNLCK as libc::c_short
    }

    pub fn add_details(&self, details: &Details) -> io::Result<()> {
        let [current, older] = self.details_files();
        let mut file = private::open_or_create(&current)?;
        let mut line = serde_json::to_vec(details)?;
        line.push(b'\n');
        file.write_all(&line)?;
        if file.metadata()?.len() > DETAILS_BYTES {
            fs::rename(current, older)?;
        }
        Ok(())
    }

    /// Whatever is still known of a run.
    pub fn details(&self, run: RunId) -> Details {
        let mut all = Details { run, invocation: None, checks: BTreeMap::new() };
        let prefix = format!(r#"{{"run":"{run}""#);
        for path in self.details_files() {
            let Ok(file) = private::open_to_read(&path) else { continue };
            let read = lines::backward(&file, |text, _| {
                let line = Some(text).filter(|text| text.starts_with(prefix.as_bytes()));
                if let Some(details) =
                    line.and_then(|it| serde_json::from_slice::<Details>(it).ok())
                {
                    all.checks.extend(details.checks);
                    all.invocation = details.invocation;
                }
                // The invocation is written first.
                if all.invocation.is_some() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            if read.is_ok_and(|flow| flow.is_break()) {
                break;
            }
        }
        all
    }

    /// The newer, then the older.
    pub fn details_files(&self) -> [PathBuf; 2] {
        ["details.jsonl", "details.older.jsonl"].map(|name| self.folder.join(name))
    }

    /// The names behind the ledger's column hashes.
    pub fn column_names(&self) -> BTreeMap<String, String> {
        let text =
            private::open_to_read(&self.folder.join("columns.json")).and_then(io::read_to_string);
        text.ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub fn keep_column_names(&self, names: &BTreeMap<String, String>) -> io::Result<()> {
        let path = self.folder.join("columns.json");
        private::write_whole(&path, &serde_json::to_vec(names)?, Placing::Replace)
    }

    /// A count that lasts from one command to the next.
    pub fn tally(&self, name: &str) -> u32 {
        let text = fs::read_to_string(self.folder.join(name));
        text.ok().and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    pub fn keep_tally(&self, name: &str, count: u32) -> io::Result<()> {
        private::write_whole(
            &self.folder.join(name),
            count.to_string().as_bytes(),
            Placing::Replace,
        )
    }

    pub fn log_path(&self, run: RunId) -> PathBuf {
        self.folder.join(format!("logs/{run}.log"))
    }

    /// An empty log for a run. The oldest logs make room for it.
    pub fn create_log(&self, run: RunId) -> io::Result<File> {
        let mut logs = self.logs()?;
        if logs.len() >= LOGS_KEPT {
            logs.sort_by_cached_key(|(_, path)| path.metadata().and_then(|it| it.modified()).ok());
            // Ten at a time, so that few runs pay for the sorting.
            for (_, path) in &logs[..logs.len() + 10 - LOGS_KEPT] {
                let _ = fs::remove_file(path);
            }
        }
        private::open_or_create(&self.log_path(run))
    }

    /// Each log's file name, which begins with its run's id, and its path.
    pub fn logs(&self) -> io::Result<Vec<(String, PathBuf)>> {
        chain::entries(&self.folder.join("logs"))
    }
}

/// Each run locks one byte of one empty file, so a killed run leaves nothing behind.
fn byte_of(run: RunId) -> libc::flock {
    let offset = (u128::from_be_bytes(run.bytes()) as libc::off_t) & (libc::off_t::MAX >> 1);
    libc::flock {
        l_type: libc::F_WRLCK as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: offset,
        l_len: 1,
        l_pid: 0,
    }
}
