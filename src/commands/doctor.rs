use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;

use super::survey::is_retired;
use super::{Cli, Global};
use crate::exit::Exit;
use crate::job::Config;
use crate::ledger::{Ledger, Store};
use crate::report::terminal::{self, json_line};
use crate::scheduler::{Diagnosis, Doctor, Host, Survey, write_entries, write_findings};
use crate::when;

/// List the schedulers' entries, and find the jobs that would never run or never be checked
///
/// Reads crontabs, systemd timers, launchd plists and this repository's workflows. Prints the
/// wrapped form of each entry that isn't watched. Exits 1 on a problem; advice doesn't fail.
#[derive(clap::Args)]
pub struct Args {
    /// Read these instead: crontabs, .timer, .plist or .yml files, directories or repositories
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print only problems
    #[arg(short, long)]
    quiet: bool,
    /// Print one JSON object for each entry, and for each finding that belongs to none
    #[arg(long, conflicts_with = "quiet")]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let config = Config::load(global.config.as_deref())?;
    let diagnoses = examine(&Host::current(), &config, global, &args.files)?;
    let mut out = terminal::stdout();
    if args.json {
        diagnoses.iter().try_for_each(|diagnosis| json_line(&mut out, diagnosis))?;
    } else {
        if !args.quiet {
            write_entries(&mut out, &diagnoses)?;
        }
        write_findings(&mut out, &diagnoses, !args.quiet)?;
    }
    out.flush()?;
    Ok(Exit::from_health(diagnoses.iter().all(Diagnosis::is_healthy)))
}

pub fn examine(
    host: &Host,
    config: &Config,
    global: &Global,
    files: &[PathBuf],
) -> Result<Vec<Diagnosis>> {
    let survey = match files {
        [] => {
            Survey::of_machine(host).with_repository(&std::env::current_dir().unwrap_or_default())
        }
        _ => Survey::of_paths(host, files)?,
    };
    // A ledger that can't be read excuses no job, and the schedulers can still be examined.
    let was_retired = |name| is_retired(&Ledger::open(&global.dir)?.job(name)?);
    let retired =
        config.jobs.keys().filter(|name| was_retired(name).unwrap_or(false)).cloned().collect();
    let dir_option = Store::locate(&global.dir).map(|it| it.as_option()).unwrap_or_default();
    let storage_options = dir_option + &global.config_option()?;
    let (grammar, now) = (Cli::command(), when::now());
    Ok(Doctor { host, config, grammar, now, retired, storage_options }.examine(&survey))
}
