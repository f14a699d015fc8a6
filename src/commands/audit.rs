use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use super::survey::{Bounds, Subject, Survey, concluded};
use super::{Global, Selection};
use crate::calendar::Dialect;
use crate::exit::Exit;
use crate::job::JobName;
use crate::ledger::Depth;
use crate::ledger::record::{Plan, Planned};
use crate::report::audit::Audited;
use crate::report::terminal::{self, json_line, say};
use crate::units::parse_duration;
use crate::when::{self, When};

/// How many of the latest runs are asked what starts the job.
const RUNS_ASKED: usize = 100;

/// Compare the slots that should have run with the runs that did
///
/// Also gives gaps, delivery, cost and backlog. Exits 1 on a problem.
#[derive(clap::Args)]
pub struct Args {
    /// Only this job
    job: Option<JobName>,
    /// The window's start: a time, a date, or a span such as 30d [default: 7d]
    #[arg(long, value_name = "T")]
    from: Option<When>,
    /// The window's end; a date includes that day [default: now]
    #[arg(long, value_name = "T")]
    to: Option<When>,
    /// Audit against this schedule, in place of the job's own; repeatable
    #[arg(long, value_name = "EXPR")]
    schedule: Vec<String>,
    /// The zone of --schedule, --from and --to [default: the job's, else this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Whose rules --schedule follows [default: those of what started the job]
    #[arg(long)]
    dialect: Option<Dialect>,
    /// How late a slot may start; given this, a late run is a problem [default: 20m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    tolerance: Option<Duration>,
    /// The longest allowed time between working runs; it decides health in place of the slots
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_gap: Option<Duration>,
    /// The metric whose slope to watch
    #[arg(long, value_name = "METRIC")]
    backlog: Option<String>,
    #[command(flatten)]
    selection: Selection,
    /// Print only the jobs that have a problem
    #[arg(short, long)]
    quiet: bool,
    /// Print one JSON object for each job
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let survey = Survey::take(args.selection.ledger(global)?, global, when::now())?;
    let mut out = terminal::stdout();
    let (mut exit, mut has_printed) = (Exit::Healthy, false);
    for name in survey.names(args.job.as_ref())? {
        let audited = match args.audit(&survey, &name) {
            Ok(audited) => audited,
            Err(error) if args.job.is_some() => return Err(error),
            Err(error) => {
                say(format_args!("{name}: {error:#}"));
                exit = Exit::NoAnswer;
                continue;
            }
        };
        if !audited.problems.is_empty() && exit == Exit::Healthy {
            exit = Exit::Problem;
        }
        if args.quiet && audited.problems.is_empty() {
            continue;
        }
        if args.json {
            json_line(&mut out, &audited.json())?;
        } else {
            if std::mem::replace(&mut has_printed, true) {
                writeln!(out)?;
            }
            audited.write(&mut out)?;
        }
    }
    out.flush()?;
    super::say_skipped(&survey.ledger);
    if !args.quiet {
        survey.unread(args.job.as_ref()).iter().for_each(say);
    }
    Ok(exit)
}

impl Args {
    fn audit(&self, survey: &Survey, name: &JobName) -> Result<Audited> {
        let subject = survey.subject(name)?;
        let dialect = self.dialect(&subject)?;
        let own_tz = subject.latest_schedule().and_then(|planned| planned.tz.as_deref());
        let github_tz = (dialect == Some(Dialect::Github)).then_some("UTC");
        let tz = self.tz.as_deref().or(own_tz).or(github_tz);
        let zone = subject.zone(tz.filter(|_| self.tz.is_some() || !self.schedule.is_empty()))?;
        let given = Plan {
            schedules: self.schedule.iter().map(|expr| Planned::new(expr, tz, dialect)).collect(),
            tolerance_s: self.tolerance.map(|tolerance| tolerance.as_secs_f64()),
            max_gap_s: self.max_gap.map(|gap| gap.as_secs_f64()),
            backlog: self.backlog.clone(),
        };
        let bounds = Bounds::asked(self.from, self.to, &zone, survey.now)?;
        concluded(&subject, &given, bounds, zone)
    }

    /// Of `--schedule`: the one given, else that of whatever started the job.
    fn dialect(&self, subject: &Subject) -> Result<Option<Dialect>> {
        if self.dialect.is_some() || self.schedule.is_empty() {
            return Ok(self.dialect);
        }
        let runs = subject.history.last(RUNS_ASKED, Depth::Summary, subject.now)?;
        Ok(runs.iter().rev().find_map(|run| Dialect::of(&run.start.trigger)))
    }
}
