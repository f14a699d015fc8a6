use std::io::Write;

use anyhow::{Context, Result, ensure};

use super::Global;
use crate::exit::Exit;
use crate::ledger::{Ledger, head_of};
use crate::report::terminal::{self, json_line};

/// Print each chain's head, to keep somewhere else
///
/// `runwatch verify --checkpoint FILE` then shows a chain that was shortened, rewritten or deleted.
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object for each chain
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let ledger = Ledger::open(&global.dir)?;
    let mut heads = Vec::new();
    for history in ledger.jobs()? {
        for chain in history.chains() {
            heads.extend(head_of(chain).with_context(|| chain.path.display().to_string())?);
        }
    }
    ensure!(!heads.is_empty(), "there is no ledger in {}", ledger.place());
    let mut out = terminal::stdout();
    for head in &heads {
        if args.json { json_line(&mut out, head)? } else { writeln!(out, "{head}")? }
    }
    out.flush()?;
    Ok(Exit::Healthy)
}
