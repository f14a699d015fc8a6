//! The jobs that `status`, `audit` and their kin speak of: from the ledger, the config file and
//! the schedulers' entries.

mod auditing;
mod conclusions;
mod diagnosis;
mod standing;
mod subject;
mod suggest;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use clap::CommandFactory;
use jiff::Timestamp;

use super::{Cli, Global};
use crate::job::{Config, JobName};
use crate::ledger::{Ledger, Store};
use crate::scheduler::{Watched, watched_entries};
pub use auditing::Bounds;
pub use conclusions::{audited, concluded};
pub use subject::{Subject, is_retired};

pub struct Survey {
    pub ledger: Ledger,
    pub config: Config,
    pub now: Timestamp,
    /// The entries that write to this ledger.
    entries: BTreeMap<JobName, Vec<Watched>>,
    /// And those that write to another.
    pub elsewhere: Vec<Watched>,
    config_option: String,
}

impl Survey {
    pub fn take(ledger: Ledger, global: &Global, now: Timestamp) -> Result<Survey> {
        // This machine's config and entries say nothing about another's jobs.
        let is_local = |store: &Store| store.identity().is_ok_and(|it| ledger.includes(&it.origin));
        let is_here = ledger.origin().is_none() || ledger.stores().iter().any(is_local);
        let config =
            if is_here { Config::load(global.config.as_deref())? } else { Config::default() };
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let roots: Vec<_> = ledger.stores().iter().map(|store| real(store.root())).collect();
        let (mut entries, mut elsewhere) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for entry in is_here.then(|| watched_entries(Cli::command())).into_iter().flatten() {
            match roots.contains(&real(&entry.dir)) {
                true => entries.entry(entry.job.clone()).or_default().push(entry),
                false => elsewhere.push(entry),
            }
        }

        Ok(Survey {
            ledger,
            config,
            now,
            entries,
            elsewhere,
            config_option: global.config_option()?,
        })
    }

    /// Of several state directories, the one that has this job.
    fn store_of(&self, name: &JobName) -> &Store {
        let stores = self.ledger.stores();
        let holds = |store: &&Store| store.ledger_dir().join(name.as_str()).exists();
        stores.iter().find(holds).unwrap_or(&stores[0])
    }

    /// The schedulers' entries that run this job.
    pub fn entries(&self, name: &JobName) -> &[Watched] {
        self.entries.get(name).map_or(&[], Vec::as_slice)
    }

    /// The job that a person named, else every job. None at all is an error, never health.
    pub fn names(&self, wanted: Option<&JobName>) -> Result<Vec<JobName>> {
        let is_declared =
            |name: &JobName| self.config.jobs.contains_key(name) || self.entries.contains_key(name);
        if let Some(name) = wanted {
            if !is_declared(name) {
                self.ledger.known_job(name)?;
            }
            return Ok(vec![name.clone()]);
        }
        let mut names: BTreeSet<_> = self.ledger.job_names()?;
        if self.ledger.origin().is_some() {
            names = self.ledger.jobs()?.into_iter().map(|history| history.job).collect();
        }
        names.extend(self.config.jobs.keys().chain(self.entries.keys()).cloned());
        let elsewhere: String =
            self.unread(None).iter().map(|line| format!("\n  {line}")).collect();
        ensure!(
            !names.is_empty(),
            "no job is recorded in {}, or declared; is that the right --dir? It holds ledger/{elsewhere}",
            self.ledger.place()
        );
        Ok(names.into_iter().collect())
    }

    /// A line for each ledger that wrapped entries write to, and that wasn't read.
    pub fn unread(&self, job: Option<&JobName>) -> Vec<String> {
        let mut ledgers = BTreeMap::<&Path, Vec<&Watched>>::new();
        for entry in self.elsewhere.iter().filter(|it| job.is_none_or(|job| *job == it.job)) {
            ledgers.entry(&entry.dir).or_default().push(entry);
        }
        let line = |(dir, entries): (&Path, Vec<&Watched>)| {
            let Watched { source, job, user, .. } = entries[0];
            let user = user.as_ref().map(|user| format!(" as {user}")).unwrap_or_default();
            let others = match entries.len() - 1 {
                0 => String::new(),
                1 => ", as does 1 more entry".into(),
                more => format!(", as do {more} more entries"),
            };
            let dir = shell_words::quote(&dir.to_string_lossy()).into_owned();
            format!(
                "not read: {source} runs {job}{user}, and records it elsewhere{others}; add --dir {dir}"
            )
        };
        ledgers.into_iter().map(line).collect()
    }
}
