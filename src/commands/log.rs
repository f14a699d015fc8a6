use std::io::Write;

use anyhow::{Result, ensure};

use super::{Global, Selection};
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::job::JobName;
use crate::ledger::{Depth, History, Month, Run};
use crate::report::runs::Listed;
use crate::report::terminal::{self, json_line};
use crate::when;

/// List runs, oldest first
#[derive(clap::Args)]
pub struct Args {
    /// Only this job's runs
    job: Option<JobName>,
    /// Only the last N runs
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<usize>,
    #[command(flatten)]
    selection: Selection,
    /// Print one JSON object for each run
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (ledger, now, zone) = (args.selection.ledger(global)?, when::now(), when::machine_zone());
    let histories = match &args.job {
        Some(name) => vec![ledger.known_job(name)?],
        None => ledger.jobs()?,
    };
    ensure!(!histories.is_empty(), "no run is recorded in {}", ledger.place());
    let timelines =
        histories.iter().map(|it| Ok(Timeline::of(it.notes()?))).collect::<Result<Vec<_>>>()?;
    let mut out = terminal::stdout();
    let mut table = Listed::log_table();
    let mut print = |mut runs: Vec<(usize, Run)>, last: usize| -> Result<()> {
        runs.sort_by_key(|(_, run)| run.start.at);
        for (job, run) in runs.drain(runs.len().saturating_sub(last)..) {
            let accepted = timelines[job].accepted.get(&run.start.run).copied();
            let listed = Listed { job: &histories[job].job, run, accepted };
            if args.json {
                json_line(&mut out, &listed.json())?
            } else {
                table.push(listed.log_row(&zone))
            }
        }
        Ok(())
    };
    if let Some(last) = args.last {
        let mut runs = Vec::new();
        for (job, history) in histories.iter().enumerate() {
            runs.extend(history.last(last, Depth::Full, now)?.into_iter().map(|run| (job, run)));
        }
        print(runs, last)?;
    } else {
        // A month at a time, so that memory doesn't grow with history.
        let mut months: Vec<Month> =
            histories.iter().flat_map(History::months).map(|(month, _)| month).collect();
        months.sort();
        months.dedup();
        for wanted in months {
            let mut runs = Vec::new();
            for (job, history) in histories.iter().enumerate() {
                for (_, chains) in history.months().filter(|(month, _)| *month == wanted) {
                    history.scan(chains, Depth::Full, now, |run| runs.push((job, run)))?;
                }
            }
            print(runs, usize::MAX)?;
        }
    }
    if !args.json {
        table.write(&mut out)?;
    }
    out.flush()?;
    super::say_skipped(&ledger);
    Ok(Exit::Healthy)
}
