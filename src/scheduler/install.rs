//! A declared job, written as a scheduler's entries.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::entry::Timing;
use super::host::{Host, as_word, own_path, read_text};
use super::{cron, github, launchd, systemd};
use crate::calendar::{self, Dialect};
use crate::job::{Job, JobName};

/// In each file that `install` may overwrite or remove.
pub const SIGNATURE: &str = "Written by runwatch install. Remove this line to keep your changes.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Target {
    Cron,
    Systemd,
    Launchd,
    Github,
}

impl Target {
    pub fn dialect(self) -> Dialect {
        match self {
            Target::Cron => Dialect::Cron,
            Target::Systemd => Dialect::Systemd,
            Target::Launchd => Dialect::Launchd,
            Target::Github => Dialect::Github,
        }
    }

    /// Returns whether there was anything to remove.
    pub fn remove(self, host: &Host, job: &JobName) -> Result<bool> {
        match self {
            Target::Cron => cron::replace_lines(host, job, ""),
            Target::Systemd => systemd::remove(host, job),
            Target::Launchd => launchd::remove(host, job),
            Target::Github => github::remove(job),
        }
    }
}

/// A command and its schedules, in one scheduler's terms.
pub struct Order {
    pub target: Target,
    pub job: JobName,
    pub words: Vec<String>,
    pub timings: Vec<Timing>,
}

pub struct Document {
    pub path: PathBuf,
    pub text: String,
}

impl Order {
    pub fn new(job: &Job, target: Target, ledger: &Path, now: Timestamp) -> Result<Order> {
        let config = &job.declaration.as_ref().context("the job is in no config file")?.file;
        let mut words = match target {
            Target::Github => {
                let inside =
                    github::repository_of(config).and_then(|root| config.strip_prefix(root).ok());
                let name = Path::new(config.file_name().unwrap_or_default());
                vec!["runwatch".into(), "--config".into(), as_word(inside.unwrap_or(name))?]
            }
            _ => vec![
                own_path()?,
                "--config".into(),
                as_word(config)?,
                "--dir".into(),
                as_word(ledger)?,
            ],
        };
        words.extend(["run".to_owned(), job.name.to_string()]);
        ensure!(
            !job.options.schedule.is_empty(),
            "{} has no `schedule` in {}",
            job.name,
            config.display()
        );
        let timings = timings(job, target, now).with_context(|| cannot(target, &job.name))?;
        Ok(Order { target, job: job.name.clone(), words, timings })
    }

    /// The crontab's lines, or each file after a comment with its path.
    pub fn text(&self, host: &Host) -> Result<String> {
        let headed =
            |document: &Document| format!("# {}\n{}", document.path.display(), document.text);
        let text = match self.target {
            Target::Cron => cron::lines(self),
            Target::Systemd => systemd::documents(host, self)
                .map(|units| units.iter().map(headed).collect::<Vec<_>>().join("\n")),
            Target::Launchd => launchd::document(host, self).map(|document| document.text),
            Target::Github => github::document(self).map(|document| headed(&document)),
        };
        text.with_context(|| cannot(self.target, &self.job))
    }

    /// Returns whether anything had to change.
    pub fn apply(&self, host: &Host) -> Result<bool> {
        let text = self.text(host)?;
        match self.target {
            Target::Cron => cron::replace_lines(host, &self.job, &text),
            Target::Systemd => systemd::apply(host, self),
            Target::Launchd => write_documents(&[launchd::document(host, self)?]),
            Target::Github => github::apply(self),
        }
    }

    /// Has the running scheduler take up what was applied.
    pub fn activate(&self, host: &Host, changed: bool) -> Result<()> {
        match self.target {
            Target::Systemd => systemd::activate(host, &self.job, changed),
            Target::Launchd => launchd::activate(host, &self.job, changed),
            Target::Cron | Target::Github => Ok(()),
        }
    }
}

fn cannot(target: Target, job: &JobName) -> String {
    format!("{} can't express {job}", target.dialect())
}

fn timings(job: &Job, target: Target, now: Timestamp) -> Result<Vec<Timing>> {
    let dialect = target.dialect();
    let mut all = Vec::new();
    for schedule in job.schedules(Some(dialect))? {
        let text = schedule.text();
        ensure!(!schedule.never_fires(now), "'{text}': {}", schedule.traps(now).join("; "));
        let zone_name = schedule.zone().iana_name();
        let has_own_zone = job.options.tz.is_some() || *schedule.zone() != job.zone;
        let zone = zone_name
            .filter(|_| target == Target::Github || target == Target::Systemd && has_own_zone);
        let texts = schedule.translate(dialect).with_context(|| format!("'{text}'"))?;
        let timings =
            texts.into_iter().map(|text| Timing { text, dialect, zone: zone.map(str::to_owned) });
        let timings: Vec<Timing> = timings.collect();
        let written = timings.iter().map(Timing::schedule).collect::<Result<Vec<_>>>()?;
        if calendar::difference(std::slice::from_ref(&schedule), &written, now).is_some() {
            let zone = zone_name.unwrap_or("its zone");
            bail!(
                "it fires only by this machine's time zone, where '{text}' has other slots than in {zone}"
            );
        }
        all.extend(timings);
    }
    Ok(all)
}

/// A job's name in the characters that units, labels and workflows allow. No two names share one.
pub fn file_stem(job: &JobName) -> String {
    let spell = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_' => {
            char::from(byte).to_string()
        }
        _ => format!(".{byte:02x}"),
    };
    job.as_str().bytes().map(spell).collect()
}

/// The text of a file that `install` wrote; `None` if there is no file.
fn read_own(path: &Path) -> Result<Option<String>> {
    if !path.try_exists()? {
        return Ok(None);
    }
    let text = read_text(path).with_context(|| format!("can't read {}", path.display()))?;
    ensure!(
        text.contains(SIGNATURE),
        "{} isn't marked as written by runwatch, so it is left alone",
        path.display()
    );
    Ok(Some(text))
}

/// Writes those that differ, each at one stroke. Returns whether any did.
pub fn write_documents(documents: &[Document]) -> Result<bool> {
    let mut changed = Vec::new();
    for document in documents {
        if read_own(&document.path)?.as_ref() != Some(&document.text) {
            changed.push(document);
        }
    }
    for Document { path, text } in &changed {
        let write = || -> Result<()> {
            let directory = path.parent().unwrap_or(path);
            fs::create_dir_all(directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(Permissions::from_mode(0o644))?;
            Ok(file.persist(path)?.sync_all()?)
        };
        write().with_context(|| format!("can't write {}", path.display()))?;
    }
    Ok(!changed.is_empty())
}

/// Returns whether any was there.
pub fn remove_documents(paths: &[PathBuf]) -> Result<bool> {
    let mut present = Vec::new();
    for path in paths {
        present.extend(read_own(path)?.map(|_| path));
    }
    present.iter().try_for_each(fs::remove_file)?;
    Ok(!present.is_empty())
}
