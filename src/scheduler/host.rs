//! The machine whose schedulers are read, or a private root that stands in for it.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytes;
use nix::unistd::Uid;

use super::account::{Account, home_of};
use super::script::Scope;

/// Far above any real crontab, unit, plist or workflow.
const LARGEST_FILE: u64 = 16 << 20;

pub struct Host {
    /// From `RUNWATCH_ROOT`. With it, no scheduler's own program is ever run.
    private_root: Option<PathBuf>,
    pub user: String,
    pub home: PathBuf,
}

impl Host {
    pub fn current() -> Host {
        let account = Account::current();
        Host {
            private_root: std::env::var_os("RUNWATCH_ROOT")
                .and_then(|root| std::path::absolute(root).ok()),
            user: account.map_or_else(|| Uid::effective().to_string(), |account| account.name),
            home: crate::ledger::home().unwrap_or("/".into()),
        }
    }

    pub fn is_private(&self) -> bool {
        self.private_root.is_some()
    }

    /// Where an absolute path of the machine is found.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        match &self.private_root {
            Some(root) if !path.starts_with(root) => {
                root.join(path.strip_prefix("/").unwrap_or(path))
            }
            _ => path.to_owned(),
        }
    }

    /// Who must own the system's files.
    pub fn root_uid(&self) -> u32 {
        self.private_root
            .as_ref()
            .and_then(|root| root.metadata().ok())
            .map_or(0, |root| root.uid())
    }

    /// Tells a running scheduler something. A private root has none.
    pub fn control(&self, words: &[&str]) -> Result<()> {
        if self.is_private() { Ok(()) } else { run(words, Stdio::null()).map(drop) }
    }

    /// What a scheduler gives to this user's jobs.
    pub fn login(&self, user: &str) -> Scope {
        let is_own_private = self.is_private() && user == self.user;
        Scope::of_user(user, if is_own_private { Some(self.home.clone()) } else { home_of(user) })
    }
}

/// Sorted; none if the directory can't be read.
pub fn list(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    paths
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other("it is larger than 16 MiB"));
    }
    Ok(bytes)
}

/// Decoded by its byte-order mark, if it has one.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    DecodeReaderBytes::new(&read(path)?[..]).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Runs one of a scheduler's own programs, and returns what it printed.
pub fn run(words: &[&str], input: Stdio) -> Result<Vec<u8>> {
    let mut command = Command::new(words[0]);
    let output = command.args(&words[1..]).env("LC_ALL", "C").stdin(input).output();
    let output = output.with_context(|| format!("can't run {}", words[0]))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{}` failed: {}", words.join(" "), complaint.trim());
    Ok(output.stdout)
}

/// This program's absolute path. One on `PATH` is preferred, since a link there outlives an upgrade.
pub fn own_path() -> Result<String> {
    let real = std::env::current_exe()?.canonicalize()?;
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut links = std::env::split_paths(&search).map(|directory| directory.join("runwatch"));
    let link =
        links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|it| it == real));
    as_word(&link.unwrap_or(real))
}

/// A path that can be written into an entry.
pub fn as_word(path: &Path) -> Result<String> {
    let word = path.to_str().filter(|word| !word.contains(char::is_control));
    Ok(word
        .with_context(|| format!("{path:?} can't be written into a scheduler's file"))?
        .to_owned())
}
