//! A job's lines in the user's crontab.

use std::fs::{self, OpenOptions};
use std::io::{Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::{LONGEST_DEBIAN_COMMAND, SPOOLS};
use crate::job::JobName;
use crate::scheduler::host::{self, Host};
use crate::scheduler::install::Order;

/// Words as a crontab must spell them for the shell to get them unchanged.
pub fn join(words: &[String]) -> String {
    // Daemons differ on `\\`, so empty quotes follow each backslash.
    let quote = |word: &String| match word.contains('\\') {
        true => {
            format!("'{}'", word.replace('\\', "\\\0").replace('\'', r"'\''").replace('\0', "''"))
        }
        false => shell_words::quote(word).into_owned(),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ").replace('%', r"\%")
}

/// Ends each of a job's lines, which tells them from all others.
fn mark(job: &JobName) -> String {
    format!(" # runwatch install {}\n", join(&[job.to_string()]))
}

pub fn lines(order: &Order) -> Result<String> {
    let command = join(&order.words) + &mark(&order.job);
    ensure!(
        command.len() <= LONGEST_DEBIAN_COMMAND,
        "its commands are at most {LONGEST_DEBIAN_COMMAND} bytes"
    );
    Ok(order.timings.iter().map(|timing| format!("{} {command}", timing.text)).collect())
}

/// Puts these lines where the job's old ones were, else at the end. Returns whether that is a change.
pub fn replace_lines(host: &Host, job: &JobName, lines: &str) -> Result<bool> {
    let old = read_crontab(host)?;
    let mark = mark(job);
    let mut pending = Some(lines.as_bytes());
    let mut new = Vec::new();
    for line in old.split_inclusive(|&byte| byte == b'\n') {
        let is_own = line.ends_with(mark.as_bytes()) && !line.trim_ascii_start().starts_with(b"#");
        new.extend(if is_own { pending.take().unwrap_or_default() } else { line });
    }
    if let Some(lines) = pending.filter(|lines| !lines.is_empty()) {
        new.extend(new.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        new.extend(lines);
    }
    if new != old {
        write_crontab(host, &new)?;
    }
    Ok(new != old)
}

fn private_crontab(host: &Host) -> Option<PathBuf> {
    host.is_private().then(|| host.path(SPOOLS[0]).join(&host.user))
}

fn read_crontab(host: &Host) -> Result<Vec<u8>> {
    if let Some(path) = private_crontab(host) {
        return Ok(if path.try_exists()? { fs::read(path)? } else { Vec::new() });
    }
    // Any other failure must stop us, or a crontab that couldn't be read would be overwritten.
    let is_absent = |complaint: String| {
        complaint.contains("no crontab for")
            || complaint.contains("can't open '") && complaint.contains("No such file")
    };
    host::run(&["crontab", "-l"], Stdio::null())
        .or_else(|error| if is_absent(error.to_string()) { Ok(Vec::new()) } else { Err(error) })
}

fn write_crontab(host: &Host, content: &[u8]) -> Result<()> {
    if let Some(path) = private_crontab(host) {
        fs::create_dir_all(host.path(SPOOLS[0]))?;
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        return Ok(file.write_all(content)?);
    }
    // From a finished file, so that an interruption can't install half of a crontab.
    let mut file = tempfile::tempfile()?;
    file.write_all(content)?;
    file.rewind()?;
    host::run(&["crontab", "-"], file.into()).map(drop)
}
