use std::io::Write;

use anyhow::Result;

use super::survey::Survey;
use super::{Global, Selection};
use crate::exit::Exit;
use crate::job::JobName;
use crate::report::status::{Standing, problems, write_table};
use crate::report::terminal::{self, json_line, say};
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
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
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
    Ok(Exit::from_health(problems.is_empty() && survey.config.mistakes.is_empty()))
}
