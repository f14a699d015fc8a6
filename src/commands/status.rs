use std::io::Write;
use std::process::Command;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::notify::{News, notify};
use super::survey::Survey;
use super::{Global, Selection};
use crate::exit::Exit;
use crate::job::{Alerts, JobName};
use crate::ledger::{Ledger, Store, head_of};
use crate::report::ping::{FinalPing, PingUrl, Pinger};
use crate::report::status::{Standing, problems, write_table};
use crate::report::terminal::{self, json_line, say};
use crate::supervise::Supervisor;
use crate::units::counted;
use crate::{parallel, when};

/// Show every job on one screen, worst first
///
/// Judges the last 24 hours or the latest slot, whichever reaches further back. Exits 1 on a problem.
#[derive(clap::Args)]
pub struct Args {
    /// Only this job
    job: Option<JobName>,
    #[command(flatten)]
    selection: Selection,
    /// Print only problems, for a cron line
    #[arg(short, long)]
    quiet: bool,
    /// Print one JSON object for each job
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    alerts: Alerts,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let shown = show(&args, global);
    // Not being able to answer is news too.
    match &shown {
        Ok((exit, message)) => alert(&args, global, *exit, message)?,
        Err(error) => alert(
            &args,
            global,
            Exit::NoAnswer,
            &format!("runwatch status has no answer: {error:#}"),
        )?,
    }
    Ok(shown?.0)
}

/// Prints the status, and returns it with a message for the alerts.
fn show(args: &Args, global: &Global) -> Result<(Exit, String)> {
    let survey = Survey::take(args.selection.ledger(global)?, global, when::now())?;
    let mut standings =
        parallel::map(&survey.names(args.job.as_ref())?, |name| survey.standing(name));
    standings.sort_by_cached_key(Standing::rank);
    let problems = problems(&standings);

    let mut out = terminal::stdout();
    if args.json {
        let mut shown = standings.iter().filter(|standing| !args.quiet || !standing.health.healthy);
        shown.try_for_each(|standing| json_line(&mut out, standing))?;
    } else if args.quiet {
        write!(out, "{problems}")?;
    } else {
        write_table(&mut out, &standings, survey.now)?;
        write!(out, "{}{problems}", if problems.is_empty() { "" } else { "\n" })?;
    }
    out.flush()?;
    survey.config.mistakes.iter().for_each(|mistake| say(format_args!("{mistake:#}")));
    if !args.quiet {
        super::say_skipped(&survey.ledger);
        survey.unread(args.job.as_ref()).iter().for_each(say);
    }
    let troubled = standings.iter().filter(|standing| !standing.health.healthy).count()
        + survey.config.mistakes.len();
    let jobs = counted(standings.len() as u64, "job");
    let headline = if troubled == 0 {
        format!("healthy: {jobs}")
    } else {
        format!("unhealthy: {} among {jobs}", counted(troubled as u64, "problem"))
    };
    Ok((Exit::from_health(troubled == 0), format!("{headline}\n{problems}")))
}

fn alert(args: &Args, global: &Global, exit: Exit, message: &str) -> Result<()> {
    if let Some(url) = PingUrl::chosen(args.alerts.ping.as_ref()) {
        // The head of each job's newest chain makes the monitor an outside checkpoint.
        let histories =
            Ledger::open(&global.dir).and_then(|ledger| ledger.jobs()).unwrap_or_default();
        let heads =
            histories.iter().filter_map(|history| head_of(history.run_chains().last()?).ok()?);
        let output = heads.map(|head| format!("{head}\n")).collect();
        let ping = FinalPing {
            exit_code: Some(exit.code()),
            message: message.to_owned(),
            checkpoint: String::new(),
            output,
        };
        if let Err(error) = Pinger::begin(url, None).end(ping) {
            say(format_args!("{error:#}"));
        }
    }
    if let Some(script) = &args.alerts.notify {
        // Each cron line that calls `status` counts its own failures.
        let line = format!("{script:?} {:?} {:?}", args.job, args.selection);
        let name = format!("status-failures-{}", hex::encode(&Sha256::digest(line)[..4]));
        let local = Store::locate(&global.dir[..global.dir.len().min(1)])?.machine_local();
        let (before, has_failed) = (local.tally(&name), exit != Exit::Healthy);
        let is_counted =
            local.keep_tally(&name, if has_failed { before.saturating_add(1) } else { 0 }).is_ok();
        let prepare = |command: &mut Command| {
            command.env("RUNWATCH_EXIT", exit.code().to_string());
        };
        let news = News {
            has_failed,
            failures_before: is_counted.then_some(before),
            message,
            prepare: &prepare,
        };
        notify(&mut Supervisor::install()?, &args.alerts, news);
    }
    Ok(())
}
