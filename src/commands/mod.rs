//! The command line: one thin file for each command. Only this module joins the other parts.

mod check;
mod doctor;
mod generate;
mod install;
mod next;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::exit::Exit;
use crate::report::terminal::say;

/// Run a scheduled job, record it, fail it when its result is wrong, and audit its schedule
#[derive(Parser)]
#[command(name = "runwatch", version, max_term_width = 100)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

/// The options that every command takes.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Storage")]
pub struct Global {
    /// Where the ledger is kept; commands that only read take several [default: ~/.local/state/runwatch]
    #[arg(long, global = true, env = "RUNWATCH_DIR", value_name = "DIR")]
    pub dir: Vec<PathBuf>,
    /// The config file [default: ~/.config/runwatch/runwatch.toml, else /etc/runwatch.toml]
    #[arg(long, global = true, env = "RUNWATCH_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Next(next::Args),
    Doctor(doctor::Args),
    Install(install::Args),
    Generate(generate::Args),
}

pub fn main(arguments: Vec<OsString>) -> Exit {
    let cli = Cli::parse_from(arguments);
    dispatch(cli).unwrap_or_else(|error| {
        let closed_pipe = |cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe;
        if error.downcast_ref().is_some_and(closed_pipe) {
            return Exit::Healthy;
        }
        say(format_args!("{error:#}"));
        Exit::NoAnswer
    })
}

fn dispatch(cli: Cli) -> Result<Exit> {
    match cli.command {
        Some(command) => match command {
            Command::Check(args) => check::run(args, &cli.global),
            Command::Next(args) => next::run(args, &cli.global),
            Command::Doctor(args) => doctor::run(args, &cli.global),
            Command::Install(args) => install::run(args, &cli.global),
            Command::Generate(args) => generate::run(args, &cli.global),
        },
        None => anyhow::bail!("no command given"),
    }
}
