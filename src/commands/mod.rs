//! The command line: one thin file for each command. Only this module joins the other parts.

mod accept;
mod attest;
mod audit;
mod check;
mod checkpoint;
mod doctor;
mod generate;
mod import;
mod install;
mod invocation;
mod log;
mod metrics;
mod next;
mod notify;
mod prune;
mod publish;
mod report;
mod rerun;
mod retire;
mod run;
mod show;
mod snooze;
mod status;
mod survey;
mod verify;
mod wrap;

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::error::{ContextKind, ErrorKind};
use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::exit::Exit;
use crate::job::{Job, JobName, Options};
use crate::ledger::Ledger;
use crate::report::terminal::say;

const USAGE: &str = "runwatch [OPTIONS] -- COMMAND...
       runwatch [OPTIONS] -c SCRIPT
       runwatch SUBCOMMAND";

const EXAMPLES: &str = "\
Examples:
  runwatch -o orders.csv -- ./export.sh
      Fail if orders.csv is missing, stale, empty, cut short or far smaller than usual
  runwatch -j db --lock --timeout 2h -o 'db-{date}.sql.gz' \\
      -c 'pg_dump shop | gzip > db-$RUNWATCH_DATE.sql.gz'
      A backup that never overlaps, hangs or comes out empty unnoticed
  runwatch -o account.json --expect 'balance > 0' -- ./fetch && ./trade
      Stop before a bad number is acted on
  runwatch status
      Every job on one screen, worst first

Exit status of a run:
  the job's own, or 122 skipped by --lock, 123 exited 0 but wrong, 124 timed out, 125 not run,
  126 not executable, 127 not found. Of a subcommand: 0 healthy, 1 a problem, 2 no answer.";

/// Run a scheduled job, record it, fail it when its result is wrong, and audit its schedule
#[derive(Parser)]
#[command(name = "runwatch", version, max_term_width = 100, override_usage = USAGE)]
#[command(
    about = "Run a scheduled job, record it, fail it when its result is wrong, and audit its schedule"
)]
#[command(after_help = EXAMPLES, arg_required_else_help = true, args_override_self = true)]
#[command(subcommand_help_heading = "Subcommands", subcommand_value_name = "SUBCOMMAND")]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

/// A run's command line. Setting up the subcommands too would slow every job's start.
#[derive(Parser)]
#[command(disable_help_flag = true, args_override_self = true)]
struct PlainRun {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    global: Global,
}

/// The options that every command takes.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Storage", about = None, long_about = None)]
pub struct Global {
    /// Where the ledger is kept; commands that only read take several [default: ~/.local/state/runwatch]
    #[arg(long, global = true, env = "RUNWATCH_DIR", hide_env_values = true, value_name = "DIR")]
    pub dir: Vec<PathBuf>,
    /// The config file [default: ~/.config/runwatch/runwatch.toml, else /etc/runwatch.toml]
    #[arg(
        long,
        global = true,
        env = "RUNWATCH_CONFIG",
        hide_env_values = true,
        value_name = "FILE"
    )]
    pub config: Option<PathBuf>,
}

impl Global {
    /// What a suggested command needs in order to find the config file from any shell.
    fn config_option(&self) -> io::Result<String> {
        let Some(path) = &self.config else { return Ok(String::new()) };
        let path = std::path::absolute(path)?;
        Ok(format!(" --config {}", shell_words::quote(&path.to_string_lossy())))
    }
}

/// Which part of a merged ledger to read.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
struct Selection {
    /// Only the runs of this machine or repository
    #[arg(long, value_name = "ORIGIN")]
    origin: Option<String>,
}

impl Selection {
    fn ledger(&self, global: &Global) -> Result<Ledger> {
        Ok(Ledger::open(&global.dir)?.narrowed_to(self.origin.clone()))
    }
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Check(check::Args),
    Status(status::Args),
    Log(log::Args),
    Show(show::Args),
    Audit(audit::Args),
    Next(next::Args),
    Rerun(rerun::Args),
    Accept(accept::Args),
    Snooze(snooze::Args),
    Retire(retire::Args),
    Import(import::Args),
    Doctor(doctor::Args),
    Install(install::Args),
    Verify(verify::Args),
    Checkpoint(checkpoint::Args),
    Attest(attest::Args),
    Report(report::Args),
    Metrics(metrics::Args),
    Prune(prune::Args),
    Generate(generate::Args),
}

impl Cli {
    /// The job of `runwatch run JOB`.
    pub fn declared_job(&self) -> Option<&JobName> {
        match &self.command {
            Some(Command::Run(args)) => Some(&args.job),
            _ => None,
        }
    }

    /// Whether this is `runwatch [OPTIONS] -- COMMAND` or `-c SCRIPT`.
    pub fn wraps_command(&self) -> bool {
        self.command.is_none()
    }
}

pub fn main(arguments: Vec<OsString>) -> Exit {
    let cli = match PlainRun::try_parse_from(&arguments) {
        Ok(PlainRun { options, global }) if arguments.len() > 1 => {
            Cli { options, global, command: None }
        }
        _ => match parse(&arguments) {
            Ok(cli) => cli,
            Err(exit) => return exit,
        },
    };
    let on_error = if cli.wraps_command() || cli.declared_job().is_some() {
        Exit::NotRun
    } else {
        Exit::NoAnswer
    };
    dispatch(cli, &arguments).unwrap_or_else(|error| {
        let closed_pipe = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
        if error.downcast_ref().is_some_and(closed_pipe) {
            return Exit::Signal(nix::libc::SIGPIPE);
        }
        say(format_args!("{error:#}"));
        on_error
    })
}

/// An option of a run before a subcommand would be ignored.
fn parse_strictly(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    let mut grammar = Cli::command();
    let matches = grammar.try_get_matches_from_mut(arguments)?;
    let is_given = |option: &&clap::Arg| {
        !option.is_global_set()
            && matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let stray = grammar
        .get_arguments()
        .filter(|it| it.get_long().is_some_and(|name| !matches!(name, "help" | "version")))
        .find(is_given);
    if let Some((option, name)) = stray.and_then(clap::Arg::get_long).zip(matches.subcommand_name())
    {
        let complaint = format!(
            "--{option} can't come before a subcommand; to run a program named {name}, put -- before it"
        );
        return Err(grammar.error(ErrorKind::ArgumentConflict, complaint));
    }
    Cli::from_arg_matches(&matches)
}

fn parse(arguments: &[OsString]) -> Result<Cli, Exit> {
    parse_strictly(arguments).map_err(|error| {
        let _ = error.print();
        let lenient = Cli::command().ignore_errors(true).try_get_matches_from(arguments);
        let is_run =
            lenient.is_ok_and(|matches| matches.subcommand_name().is_none_or(|name| name == "run"));
        let word = error
            .get(ContextKind::InvalidArg)
            .or(error.get(ContextKind::InvalidSubcommand))
            .map(ToString::to_string);
        let is_stray_word =
            matches!(error.kind(), ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument);
        if is_run && is_stray_word && word.is_some_and(|word| !word.starts_with('-')) {
            say("a command to run comes after --, as in: runwatch -o out.csv -- ./export.sh");
        }
        match error.kind() {
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => Exit::Healthy,
            _ if is_run => Exit::NotRun,
            _ => Exit::NoAnswer,
        }
    })
}

fn dispatch(Cli { options, global, command }: Cli, arguments: &[OsString]) -> Result<Exit> {
    let Some(command) = command else {
        return wrap::run(&Job::resolve(options)?, &global, invocation::to_keep(arguments));
    };
    // clap would keep only those after it.
    let dirs_given = arguments
        .iter()
        .filter(|word| *word == "--dir" || word.as_encoded_bytes().starts_with(b"--dir="));
    anyhow::ensure!(
        dirs_given.count() <= global.dir.len(),
        "give every --dir on the same side of the subcommand"
    );
    match command {
        Command::Run(args) => run::run(args, &global),
        Command::Check(args) => check::run(args, &global),
        Command::Status(args) => status::run(args, &global),
        Command::Audit(args) => audit::run(args, &global),
        Command::Rerun(args) => rerun::run(args, &global),
        Command::Snooze(args) => snooze::run(args, &global),
        Command::Retire(args) => retire::run(args, &global),
        Command::Import(args) => import::run(args, &global),
        Command::Report(args) => report::run(args, &global),
        Command::Metrics(args) => metrics::run(args, &global),
        Command::Verify(args) => verify::run(args, &global),
        Command::Checkpoint(args) => checkpoint::run(args, &global),
        Command::Attest(args) => attest::run(args, &global),
        Command::Prune(args) => prune::run(args, &global),
        Command::Log(args) => log::run(args, &global),
        Command::Show(args) => show::run(args, &global),
        Command::Accept(args) => accept::run(args, &global),
        Command::Next(args) => next::run(args, &global),
        Command::Doctor(args) => doctor::run(args, &global),
        Command::Install(args) => install::run(args, &global),
        Command::Generate(args) => generate::run(args, &global),
    }
}

/// A whole file, or standard input for `-`.
fn read_input(path: &Path) -> Result<Vec<u8>> {
    const MOST_BYTES: u64 = 2 << 30;
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    anyhow::ensure!(bytes.len() as u64 <= MOST_BYTES, "it is larger than 2 GiB; split it");
    Ok(bytes)
}

fn say_skipped(ledger: &Ledger) {
    ledger.skipped().inspect(|skipped| say(skipped));
}
