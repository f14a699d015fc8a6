use std::io::Write;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Global, invocation};
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::ledger::record::Verdict;
use crate::ledger::{Depth, History, Ledger, Month, Run, RunId};
use crate::report::explanation::Explanation;
use crate::report::runs::{Listed, RunJson};
use crate::report::terminal::{self, json_line};
use crate::when;

/// Explain one run, beside the last good one
#[derive(clap::Args)]
pub struct Args {
    /// A run's id or its first few digits, or a job's name for its latest run
    #[arg(value_name = "RUN")]
    run: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (ledger, now, zone) = (Ledger::open(&global.dir)?, when::now(), when::machine_zone());
    let (history, id) = ledger.find_run(&args.run, now)?;
    let timeline = Timeline::of(history.notes()?);
    let list = |id| -> Result<Listed> {
        let run = history.run(id, now)?.context("the run has just been pruned")?;
        Ok(Listed { job: &history.job, run, accepted: timeline.accepted.get(&id).copied() })
    };
    let mut listed = list(id)?;
    let last_good = last_good(&history, &timeline, &listed.run, now)?.map(list).transpose()?;

    let (mut command, mut log) = (None, None);
    for local in history.locals() {
        let details = local.details(id);
        for (index, detail) in details.checks {
            if let Some(check) = listed.run.finish.as_mut().and_then(|it| it.checks.get_mut(index))
            {
                check.detail = detail;
            }
        }
        command = command
            .or(details.invocation.and_then(|it| invocation::describe(it, &listed.run.start)));
        log = log.or(std::fs::read(local.log_path(id))
            .ok()
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    }

    let mut out = terminal::stdout();
    if args.json {
        let mut json: RunJson = listed.json();
        json.last_good = last_good.as_ref().map(|good| good.run.start.run);
        json_line(&mut out, &json)?;
    } else {
        let dir_options = history.dir_options();
        Explanation { listed: &listed, last_good: last_good.as_ref(), command, log, dir_options }
            .write(&mut out, &zone)?;
    }
    out.flush()?;
    super::say_skipped(&ledger);
    Ok(Exit::Healthy)
}

/// The latest accepted run of the same origin before this one.
fn last_good(
    history: &History,
    timeline: &Timeline,
    run: &Run,
    now: Timestamp,
) -> Result<Option<RunId>> {
    let mut latest = None;
    for (_, chains) in history.months().rev().filter(|(month, _)| *month <= Month::of(run.start.at))
    {
        history.scan(chains, Depth::Summary, now, |other| {
            let is_good =
                other.verdict == Verdict::Ok || timeline.accepted.contains_key(&other.start.run);
            if is_good && other.start.at < run.start.at && other.chain.origin == run.chain.origin {
                latest = latest.max(Some((other.start.at, other.start.run)));
            }
        })?;
        if latest.is_some() {
            break;
        }
    }
    Ok(latest.map(|(_, id)| id))
}
