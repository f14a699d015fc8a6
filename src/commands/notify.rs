//! Running `--notify`'s command. The message and the facts reach it as data, never as part of its text.

use std::io::{Seek, Write};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::job::Alerts;
use crate::report::message::describe_ending;
use crate::report::terminal::{inert, say};
use crate::supervise::{self, Ending, Limit, Streams, Supervisor, scratch_file};

const LIMIT: Limit = Limit { timeout: Duration::from_mins(1), grace: Duration::from_secs(2) };

pub struct News<'a> {
    pub has_failed: bool,
    /// How many failures in a row came before this; `None` if that can't be told.
    pub failures_before: Option<u32>,
    pub message: &'a str,
    /// Adds the facts to the command's environment.
    pub prepare: &'a dyn Fn(&mut Command),
}

/// Runs the command if there is a failure or a recovery to tell of. Its own failure is only said.
pub fn notify(supervisor: &mut Supervisor, alerts: &Alerts, news: News) {
    let Some(script) = &alerts.notify else { return };
    let threshold = alerts.notify_after.map_or(1, u32::from);
    let (event, failures) = match (news.has_failed, news.failures_before) {
        (true, None) => ("failure", 1),
        (true, Some(before)) if before.saturating_add(1) >= threshold => {
            ("failure", before.saturating_add(1))
        }
        (false, Some(before)) if before >= threshold => ("recovery", before),
        _ => return,
    };
    let message: String = news.message.lines().map(|line| format!("{}\n", inert(line))).collect();
    let mut run = || -> Result<()> {
        let mut input = scratch_file("/dev/shm".as_ref(), |folder| tempfile::tempfile_in(folder))?;
        input.write_all(message.as_bytes())?;
        input.rewind()?;
        let input = std::cell::Cell::new(Some(input));
        let prepare = |command: &mut Command| {
            (news.prepare)(command);
            command.env("RUNWATCH_EVENT", event).env("RUNWATCH_FAILURES", failures.to_string());
            command.env("RUNWATCH_SUMMARY", message.lines().next().unwrap_or_default());
            // Standard output may be the job's product.
            command.stdout(std::io::stderr());
            input.take().map(|input| command.stdin(input));
        };
        match supervisor
            .run(&supervise::shell(script), &prepare, Some(LIMIT), Streams::<()>::inherited())?
            .ending
        {
            Ending::Exited(status) if status.success() => Ok(()),
            ending => bail!(describe_ending(&ending, Some(LIMIT.timeout))),
        }
    };
    if let Err(error) = run() {
        say(format_args!("the command of --notify failed: {error:#}"));
    }
}
