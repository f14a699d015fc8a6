//! A state directory, and who writes to it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::gethostname;

use super::append::Writer;
use super::id::random;
use super::local::Local;
use super::private::{self, Placing};
use crate::job::JobName;
use crate::scheduler::Account;

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

/// Whose chains this process appends to.
#[derive(Clone, Debug)]
pub struct Identity {
    pub origin: String,
    pub writer: String,
}

impl Store {
    /// The one directory that a writing command was given, else the user's.
    pub fn locate(dirs: &[PathBuf]) -> Result<Store> {
        match dirs {
            [] => {
                let home =
                    home().context("there is no home directory for the ledger; give --dir")?;
                Ok(Store::at(Store::default_dir(&home)))
            }
            [dir] => Ok(Store::at(std::path::absolute(dir)?)),
            _ => bail!("this command writes to the ledger, so it takes only one --dir"),
        }
    }

    pub fn at(root: PathBuf) -> Store {
        Store { root }
    }

    /// Not under `XDG_STATE_HOME`: schedulers don't pass it on, and a job's history must not split.
    pub fn default_dir(home: &Path) -> PathBuf {
        home.join(".local/state/runwatch")
    }

    /// What a suggested command needs in order to find this directory from any shell.
    pub fn as_option(&self) -> String {
        match home().is_some_and(|home| Store::default_dir(&home) == self.root) {
            true => String::new(),
            false => format!(" --dir {}", shell_words::quote(&self.root.to_string_lossy())),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn ledger_dir(&self) -> PathBuf {
        self.root.join("ledger")
    }

    pub fn local(&self, job: &JobName) -> Local {
        Local::at(self.root.join("local").join(job.as_str()))
    }

    /// For what belongs to no job. No job's name begins with a dot.
    pub fn machine_local(&self) -> Local {
        Local::at(self.root.join("local/.machine"))
    }

    /// Who this is, if that has been chosen yet.
    pub fn identity(&self) -> io::Result<Identity> {
        if let Some(identity) = github_identity() {
            return Ok(identity);
        }
        let origin = slug(&io::read_to_string(private::open_to_read(&self.root.join("origin"))?)?);
        let writer = origin.rsplit('-').next().unwrap_or_default().to_owned();
        Ok(Identity { origin, writer })
    }

    /// The writer of a job's runs. On first use it chooses the origin.
    pub fn writer(&self, job: &JobName) -> Result<Writer> {
        let path = self.root.join("origin");
        let identity = match self.identity() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let host = gethostname().unwrap_or_default();
                let host = host.to_string_lossy();
                let host = host.split('.').next().unwrap_or_default();
                let origin = slug(&format!("{host}-{}", hex::encode(random::<4>()))) + "\n";
                private::write_whole(&path, origin.as_bytes(), Placing::FirstWins)
                    .and_then(|()| self.identity())
            }
            known => known,
        };
        let identity = identity.with_context(|| self.root.display().to_string())?;
        ensure!(!identity.origin.is_empty(), "{} is empty; restore or delete it", path.display());
        Ok(Writer::new(self.ledger_dir(), job.clone(), identity))
    }

    /// Whether anything was ever recorded here.
    pub fn exists(&self) -> bool {
        fs::metadata(self.ledger_dir()).is_ok()
    }
}

pub fn home() -> Option<PathBuf> {
    let from_environment = env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
    from_environment.or_else(|| Account::current().map(|account| account.home))
}

/// On GitHub the repository is the origin. Jobs of one workflow run can't see each other's files,
/// so each process is a writer of its own.
fn github_identity() -> Option<Identity> {
    env::var_os("GITHUB_ACTIONS").filter(|value| value == "true")?;
    let variable = |name| env::var(name).unwrap_or_default();
    let origin = slug(&format!("github-{}", env::var("GITHUB_REPOSITORY").ok()?));
    let run = format!("gh-{}-{}", variable("GITHUB_RUN_ID"), variable("GITHUB_RUN_ATTEMPT"));
    Some(Identity { origin, writer: slug(&format!("{run}-{}", hex::encode(random::<3>()))) })
}

/// Safe as a file name on any system that a ledger may be copied to.
fn slug(text: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    text.chars().take(150).map(safe).collect::<String>().trim_matches('-').to_owned()
}
