use std::path::PathBuf;

use anyhow::Result;

use super::publish::publish;
use super::survey::Survey;
use super::{Global, Selection};
use crate::exit::Exit;
use crate::job::JobName;
use crate::ledger::Depth;
use crate::ledger::record::Verdict;
use crate::report::prometheus::{Ended, Measured, exposition};
use crate::{parallel, when};

/// node_exporter runs as a user of its own.
const READABLE_BY_ALL: u32 = 0o644;

/// Print every job's health and last run as Prometheus text
///
/// Exits 0 whatever the jobs' health: the alert rules judge that.
#[derive(clap::Args)]
pub struct Args {
    /// Only this job
    job: Option<JobName>,
    /// Replace this file atomically, for node_exporter's textfile collector
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let survey = Survey::take(args.selection.ledger(global)?, global, when::now())?;
    let jobs = parallel::map(&survey.names(args.job.as_ref())?, |name| Measured {
        standing: survey.standing(name),
        // Its standing already says that a job which can't be read is broken.
        ended: last_ended(&survey, name).ok().flatten(),
    });
    let text = exposition(&jobs, survey.config.mistakes.len(), survey.now);
    publish(&args.output, &text, Some(READABLE_BY_ALL))?;
    Ok(Exit::Healthy)
}

fn last_ended(survey: &Survey, name: &JobName) -> Result<Option<Ended>> {
    let subject = survey.subject(name)?;
    let has_ended = |verdict| !matches!(verdict, Verdict::Running | Verdict::Skipped);
    let mut is_found = false;
    let runs = subject.history.latest(Depth::Full, survey.now, |start, verdict| {
        is_found |= start.at <= survey.now && verdict.is_some_and(has_ended);
        is_found
    })?;
    let last = runs.into_iter().rfind(|run| run.start.at <= survey.now && has_ended(run.verdict));
    Ok(last.map(|run| Ended {
        is_good: !run.verdict.is_failure()
            || subject.timeline.accepted.contains_key(&run.start.run),
        finish: run.finish,
    }))
}
