//! A job's timer and service.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::unistd::Uid;

use super::{SYSTEM_UNITS, USER_UNITS, systemctl};
use crate::job::JobName;
use crate::scheduler::host::Host;
use crate::scheduler::install::{
    Document, Order, SIGNATURE, file_stem, remove_documents, write_documents,
};

/// Words as `ExecStart` must spell them. Variables aren't expanded in the program's own path.
pub fn join(words: &[String]) -> String {
    let quote = |(index, word): (usize, &String)| {
        let word = word.replace('%', "%%").replace('$', if index == 0 { "$" } else { "$$" });
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
        if is_plain {
            word
        } else {
            format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
        }
    };
    words.iter().enumerate().map(quote).collect::<Vec<_>>().join(" ")
}

fn is_per_user() -> bool {
    !Uid::effective().is_root()
}

/// The service's path and the timer's.
fn paths(host: &Host, job: &JobName) -> [PathBuf; 2] {
    let directory =
        host.path(if is_per_user() { host.home.join(USER_UNITS) } else { SYSTEM_UNITS.into() });
    ["service", "timer"].map(|kind| directory.join(format!("runwatch-{}.{kind}", file_stem(job))))
}

/// What `systemctl enable` makes.
fn enabling_link(timer: &Path) -> PathBuf {
    timer.with_file_name("timers.target.wants").join(timer.file_name().unwrap_or_default())
}

pub fn documents(host: &Host, order: &Order) -> Result<Vec<Document>> {
    let mut triggers = String::new();
    for timing in &order.timings {
        triggers += &match (timing.schedule()?.interval(), &timing.zone) {
            (Some(interval), _) => {
                format!("OnActiveSec={0}s\nOnUnitActiveSec={0}s\n", interval.as_secs())
            }
            (None, Some(zone)) => format!("OnCalendar={} {zone}\n", timing.text),
            (None, None) => format!("OnCalendar={}\n", timing.text),
        };
    }
    let head = format!(
        "# {SIGNATURE}\n[Unit]\nDescription={} (runwatch)\n",
        order.job.as_str().replace('%', "%%")
    );
    // With `mixed`, a stop signals only runwatch, which passes it on, so the job gets it once.
    let command = join(&order.words);
    let service = format!(
        "{head}\n[Service]\nType=oneshot\nWorkingDirectory=~\nKillMode=mixed\nExecStart={command}\n"
    );
    let timer =
        format!("{head}\n[Timer]\n{triggers}AccuracySec=1s\n\n[Install]\nWantedBy=timers.target\n");
    Ok(paths(host, &order.job)
        .into_iter()
        .zip([service, timer])
        .map(|(path, text)| Document { path, text })
        .collect())
}

pub fn apply(host: &Host, order: &Order) -> Result<bool> {
    let mut changed = write_documents(&documents(host, order)?)?;
    let [_, timer] = paths(host, &order.job);
    let link = enabling_link(&timer);
    if !link.is_symlink() {
        fs::create_dir_all(link.parent().unwrap_or(&link))?;
        std::os::unix::fs::symlink(&timer, link)?;
        changed = true;
    }
    Ok(changed)
}

pub fn activate(host: &Host, job: &JobName, changed: bool) -> Result<()> {
    control(host, "daemon-reload", None)?;
    control(host, if changed { "restart" } else { "start" }, Some(&paths(host, job)[1]))
}

pub fn remove(host: &Host, job: &JobName) -> Result<bool> {
    let paths = paths(host, job);
    if !remove_documents(&paths)? {
        return Ok(false);
    }
    let link = enabling_link(&paths[1]);
    if link.is_symlink() {
        fs::remove_file(link)?;
    }
    // These fail where the timer was never loaded, which is as good.
    let _ = control(host, "stop", Some(&paths[1]));
    let _ = control(host, "daemon-reload", None);
    Ok(true)
}

fn control(host: &Host, verb: &str, unit: Option<&Path>) -> Result<()> {
    let unit = unit.and_then(|path| path.file_name()?.to_str());
    host.control(&[systemctl(is_per_user()), &[verb], unit.as_slice()].concat())
}
