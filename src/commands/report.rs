use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use jiff::tz::TimeZone;

use super::publish::publish;
use super::survey::audited;
use super::survey::{Bounds, Subject, Survey};
use super::{Global, Selection};
use crate::audit::{Audit, DAY, Seconds, State, Window};
use crate::exit::Exit;
use crate::job::JobName;
use crate::ledger::record::Plan;
use crate::ledger::{Depth, Month, Store};
use crate::report::page::{Digest, Page, Story};
use crate::report::terminal::say;
use crate::when::{self, When};
use crate::{audit, parallel};

const USUAL_SPAN: Seconds = 30 * DAY;
/// A rarer job's period is stretched to hold this many runs, up to a year.
const RUNS_IN_A_STORY: usize = 20;
const LONGEST_SPAN: Seconds = 366 * DAY;

/// Write one self-contained HTML page about every job, worst first
///
/// It holds no command, job output or cell text. Exits 0 whatever the jobs' health.
#[derive(clap::Args)]
pub struct Args {
    /// Only this job
    job: Option<JobName>,
    /// The page's file, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The period's start: a time, a date, or a span such as 90d [default: 30d; more for a rare job]
    #[arg(long, value_name = "T")]
    from: Option<When>,
    /// The period's end; a date includes that day [default: now]
    #[arg(long, value_name = "T")]
    to: Option<When>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let survey = Survey::take(args.selection.ledger(global)?, global, when::now())?;
    let mut standings =
        parallel::map(&survey.names(args.job.as_ref())?, |name| survey.standing(name));
    standings.sort_by_cached_key(|standing| standing.rank());

    let mut page = Page::new(args.overview_period(&survey)?, survey.now);
    let mut exit = Exit::Healthy;
    for standing in &mut standings {
        hide_directories(&mut standing.health.reason, &survey);
        let story = args.story(&survey, &standing.job).inspect_err(|error| {
            say(format_args!("{}: {error:#}", standing.job));
            if standing.health.state != State::Broken {
                exit = Exit::NoAnswer;
            }
        });
        page.add(standing, story.ok().as_ref());
    }
    survey.config.mistakes.iter().for_each(|mistake| say(format_args!("{mistake:#}")));
    super::say_skipped(&survey.ledger);
    let mistakes = (!survey.config.mistakes.is_empty())
        .then(|| "The config file has mistakes; runwatch status names them.".to_owned());
    let damage = survey.ledger.skipped().map(|_| {
        "Some of the ledger's lines could not be read; runwatch verify names them.".to_owned()
    });
    publish(&args.output, &page.html(mistakes.into_iter().chain(damage)), None)?;
    Ok(exit)
}

impl Args {
    fn overview_period(&self, survey: &Survey) -> Result<Window> {
        let zone = when::machine_zone();
        let Bounds { from, to, .. } = self.bounds(&zone, survey)?;
        // Ending at midnight makes each of the usual thirty cells a whole day.
        let tonight = When::Date(zone.to_datetime(survey.now).date()).end(&zone, survey.now)?;
        let latest = from.map_or(tonight.as_second(), |_| survey.now.as_second() + 1);
        let end = to.map_or(latest, |to| to.as_second().min(latest));
        Ok(from.map_or(end - USUAL_SPAN, |from| from.as_second())..end)
    }

    fn bounds(&self, zone: &TimeZone, survey: &Survey) -> Result<Bounds> {
        let asked = Bounds::asked(self.from, self.to, zone, survey.now)?;
        Ok(Bounds { span: Some(USUAL_SPAN), ..asked })
    }

    fn story(&self, survey: &Survey, name: &JobName) -> Result<Story> {
        let subject = survey.subject(name)?;
        let mut bounds = self.bounds(&subject.zone(None)?, survey)?;
        if bounds.to.is_none() {
            let runs = subject.history.last(RUNS_IN_A_STORY, Depth::Summary, survey.now)?;
            let oldest = runs.iter().rev().take(RUNS_IN_A_STORY).next_back();
            // A day more takes in that run's slot.
            let reach = oldest.map(|run| survey.now.duration_since(run.start.at).as_secs() + DAY);
            bounds.span = Some(reach.unwrap_or(0).clamp(USUAL_SPAN, LONGEST_SPAN));
        }
        let mut audited = audited(&subject, &Plan::default(), bounds)?;
        for text in audited.problems.iter_mut().chain(&mut audited.findings) {
            hide_directories(text, survey);
        }
        Ok(Story { digest: digest(&subject, &audited.audit)?, audited })
    }
}

/// A sentence may suggest a command, whose `--dir` is a path on this machine.
fn hide_directories(text: &mut String, survey: &Survey) {
    let options: String = survey.ledger.stores().iter().map(Store::as_option).collect();
    *text = text.replace(&options, "");
}

/// Reads the period's runs in full, which the audit had no need to.
fn digest(subject: &Subject, audit: &Audit) -> Result<Digest> {
    let Subject { history, timeline, now, .. } = subject;
    let month = |at| Month::of(audit::instant(at));
    let wanted = month(audit.window.start)..=month(audit.window.end);
    let months: Vec<_> = history.months().filter(|(month, _)| wanted.contains(month)).collect();
    let digest = Mutex::new(Digest::new(audit));
    let scans = parallel::map(&months, |(_, chains)| {
        history.scan(chains, Depth::Full, *now, |run| {
            let is_accepted = timeline.accepted.contains_key(&run.start.run);
            parallel::lock(&digest).add(&run, is_accepted);
        })
    });
    scans.into_iter().collect::<Result<()>>()?;
    Ok(digest.into_inner().unwrap_or_else(PoisonError::into_inner))
}
