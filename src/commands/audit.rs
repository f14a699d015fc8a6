use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;

use super::survey::{Bounds, Subject, Survey};
use super::{Global, Selection};
use crate::audit::{Audit, Problem, State};
use crate::calendar::Dialect;
use crate::exit::Exit;
use crate::job::{JobName, Trigger};
use crate::ledger::Depth;
use crate::ledger::record::{Plan, Planned};
use crate::report::audit::{Audited, describe_problem, slot_time};
use crate::report::terminal::{self, json_line, say};
use crate::units::{counted, parse_duration};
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
        let from = self.from.map(|from| from.start(&zone, survey.now)).transpose()?;
        let to = self.to.map(|to| to.end(&zone, survey.now)).transpose()?;
        ensure!(
            from.is_none_or(|from| from < to.map_or(survey.now, |to| to.min(survey.now))),
            "--from must come before --to, and before now"
        );
        concluded(&subject, &given, Bounds { from, to, span: None }, zone)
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

/// An audit with its conclusions.
pub(super) fn audited(subject: &Subject, given: &Plan, bounds: Bounds) -> Result<Audited> {
    concluded(subject, given, bounds, subject.zone(None)?)
}

fn concluded(subject: &Subject, given: &Plan, bounds: Bounds, zone: TimeZone) -> Result<Audited> {
    let expected = subject.expected(given)?;
    let was_scheduled = expected.first_scheduled.is_some();
    let audit = subject.audit(expected, bounds)?;
    let zone = audit.zone().cloned().unwrap_or(zone);
    let mut problems: Vec<_> =
        audit.problems().iter().map(|it| describe_problem(it, &audit, &zone)).collect();
    let mut findings = audit.findings();
    findings.extend(circumstances(subject, &audit, bounds, &zone));

    let is_present = bounds.to.is_none_or(|to| to >= subject.now);
    let has_slots = !given.schedules.is_empty() || was_scheduled && audit.has_schedule();
    if let Some(excuse) = subject.excuse(&zone).filter(|_| is_present) {
        findings.push(format!("{} {}", excuse.state, excuse.reason));
        // The misses that led to retiring a job count only when their time is asked for.
        if excuse.state == State::Retired && bounds.from.is_none() {
            findings.append(&mut problems);
        }
    } else if !has_slots {
        // With no slots to go by, what `status` makes of the job's silence is all there is.
        let health = subject.standing()?.health;
        let said = format!("{}: {}", health.state, health.reason);
        match health.state {
            State::NeverRan => problems.insert(0, said),
            State::Waiting | State::Unscheduled => findings.insert(0, said),
            _ if !problems.is_empty() || audit.expectation.max_gap.is_some() => {}
            State::Overdue | State::Stuck | State::Skipped if is_present => problems.push(said),
            _ if is_unexplained_silence(&audit, bounds) => {
                problems.push("no run is recorded in this window, and no schedule is known".into());
            }
            _ => {}
        }
    }
    let next_steps =
        if problems.is_empty() { Vec::new() } else { next_steps(subject, &audit, given, bounds) };
    Ok(Audited { job: subject.history.job.clone(), audit, zone, problems, findings, next_steps })
}

/// A week with no run is usual for a monthly job, so only a window that was asked for must have one.
fn is_unexplained_silence(audit: &Audit, bounds: Bounds) -> bool {
    bounds.from.or(bounds.to).is_some()
        && audit.runs_in_window().next().is_none()
        && audit.gaps.max > 0
}

fn circumstances(subject: &Subject, audit: &Audit, bounds: Bounds, zone: &TimeZone) -> Vec<String> {
    let mut findings = Vec::new();
    if let Some(before) = subject.timeline.pruned_before
        && bounds.from.or(bounds.to).is_some_and(|asked| asked <= before)
    {
        let before = slot_time(before.as_second(), zone);
        findings.push(format!(
            "the runs before {before} were pruned, so nothing is known of that time"
        ));
    }
    if let Some(&runs) = audit.delivered.get(&Trigger::Unknown).filter(|_| audit.has_schedule()) {
        findings.push(format!(
            "{} of unknown trigger landed in a slot, and counted",
            counted(runs, "run")
        ));
    }
    for planned in &subject.vanished {
        findings.push(format!(
            "no entry has '{}' any more, and it is still expected; if that is meant: {}",
            planned.expr,
            subject.suggest.retire()
        ));
    }
    findings
}

/// The honest ways back to green.
fn next_steps(subject: &Subject, audit: &Audit, given: &Plan, bounds: Bounds) -> Vec<String> {
    let Some(period) = audit.troubled_period() else { return Vec::new() };
    let mut steps = Vec::new();
    let needs_rerun =
        |problem: &Problem| matches!(problem, Problem::Slots { state, .. } if state.needs_rerun());
    if !audit.bad_runs().is_empty() {
        steps.push(format!("to see why: {}", subject.suggest.log()));
    }
    if subject.has_command && given.schedules.is_empty() && audit.problems().iter().any(needs_rerun)
    {
        let range = bounds.from.or(bounds.to).map(|_| period);
        steps.push(format!("to make up for it: {}", subject.suggest.rerun_missed(range)));
    }
    steps.push(format!("to excuse it: {}", subject.suggest.snooze(period)));
    steps
}
