use anyhow::Result;

use super::Global;
use super::survey::Survey;
use crate::exit::Exit;
use crate::job::JobName;
use crate::ledger::note::Note;
use crate::ledger::{Ledger, Store};
use crate::report::terminal::answer;
use crate::when;

/// Stop expecting a job
///
/// Its history stays, and nothing stops it from running. A scheduled run makes it expected again.
#[derive(clap::Args)]
pub struct Args {
    job: JobName,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (store, now) = (Store::locate(&global.dir)?, when::now());
    Survey::take(Ledger::of(&store), global, now)?.names(Some(&args.job))?;
    store.writer(&args.job)?.note(now, Note::Retire)?;
    let text =
        format!("{}: retired; no slot is expected until a scheduler runs it again", args.job);
    answer(&text, args.json.then(|| serde_json::json!({ "job": args.job, "retired": now })))?;
    Ok(Exit::Healthy)
}
