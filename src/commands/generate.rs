use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::{Cli, Global};
use crate::exit::Exit;
use crate::report::terminal;

/// Print the man page, or completions for a shell
#[derive(clap::Args)]
pub struct Args {
    what: Kind,
    /// Write into this directory instead; with `man`, a page for every command
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Man,
    Bash,
    Fish,
    Zsh,
}

pub fn run(args: Args, _: &Global) -> Result<Exit> {
    let shell = match args.what {
        Kind::Man => None,
        Kind::Bash => Some(Shell::Bash),
        Kind::Fish => Some(Shell::Fish),
        Kind::Zsh => Some(Shell::Zsh),
    };
    match args.into {
        Some(directory) => write_files(shell, &directory)
            .with_context(|| format!("can't write into {}", directory.display()))?,
        None => print(shell)?,
    }
    Ok(Exit::Healthy)
}

fn write_files(shell: Option<Shell>, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)?;
    match shell {
        Some(shell) => {
            drop(clap_complete::generate_to(shell, &mut Cli::command(), "runwatch", directory)?)
        }
        None => clap_mangen::generate_to(Cli::command(), directory)?,
    }
    Ok(())
}

fn print(shell: Option<Shell>) -> Result<()> {
    // Buffered, since clap_complete panics on a closed pipe.
    let mut text = Vec::new();
    match shell {
        Some(shell) => clap_complete::generate(shell, &mut Cli::command(), "runwatch", &mut text),
        None => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
    }
    let mut out = terminal::stdout();
    out.write_all(&text)?;
    Ok(out.flush()?)
}
