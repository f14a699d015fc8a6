//! A run's own command line, as `local/` keeps it for `show` and `rerun`.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail};
use clap::Parser;

use super::{Cli, Command};
use crate::job::{Config, Job, JobName};
use crate::ledger::local::Invocation;
use crate::ledger::record::Start;

/// The arguments to keep: all but a ping URL, which is a secret that no rerun needs.
pub fn to_keep(arguments: &[OsString]) -> Vec<OsString> {
    let (own, command) =
        arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
    let is_ping = |index: usize| {
        own[index] == "--ping"
            || own[index].as_encoded_bytes().starts_with(b"--ping=")
            || own[index - 1] == "--ping"
    };
    (1..own.len())
        .filter(|&index| !is_ping(index))
        .map(|index| &own[index])
        .chain(command)
        .cloned()
        .collect()
}

/// The arguments that run a job of this config file from anywhere.
pub fn of_declared(job: &JobName, config: &Path) -> Vec<OsString> {
    vec!["run".into(), job.as_str().into(), "--config".into(), config.into()]
}

/// The job that these arguments ran.
pub fn job(invocation: &Invocation) -> Result<Job> {
    let arguments = invocation.arguments.iter().cloned().map(OsString::from);
    let cli = Cli::try_parse_from(["runwatch".into()].into_iter().chain(arguments))?;
    match cli.command {
        None => Job::resolve(cli.options),
        Some(Command::Run(run)) => Config::load(cli.global.config.as_deref())?.job(&run.job),
        Some(_) => bail!("the recorded command line isn't that of a run"),
    }
}

/// The command of a run and its directory, for a person to read.
pub fn describe(invocation: Invocation, start: &Start) -> Option<(String, String)> {
    let job = job(&invocation).ok()?;
    let directory = OsString::from(invocation.directory).to_string_lossy().into_owned();
    Some(match &job.declaration {
        // The config file may say something else by now.
        Some(declared) => (
            format!("runwatch run {} --config {}", job.name.quoted(), declared.file.display()),
            directory,
        ),
        None => (job.command_line(job.zone.to_datetime(start.at).date()).ok()?, directory),
    })
}
