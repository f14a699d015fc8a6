use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::survey::{Bounds, Survey};
use super::{Global, Selection};
use crate::audit::{Problem, SlotState};
use crate::calendar::Dialect;
use crate::exit::Exit;
use crate::job::{JobName, Trigger};
use crate::ledger::record::{Plan, Planned};
use crate::report::audit::{Audited, describe_problem, slot_time};
use crate::report::terminal::{self, json_line, say};
use crate::units::{counted, parse_duration};
use crate::when::{self, When};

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
        let own =
            subject.timeline.stints.iter().rev().flat_map(|stint| &stint.plan.schedules).next();
        let scheduler = match self.schedule.is_empty() {
            true => None,
            false => subject
                .history
                .first(|start| Dialect::of(&start.trigger).is_some() || start.imported)?,
        };
        let dialect = self.dialect.or(scheduler.and_then(|start| Dialect::of(&start.trigger)));
        let usual_tz = (dialect == Some(Dialect::Github)).then(|| "UTC".to_owned());
        let tz = self.tz.clone().or(own.and_then(|planned| planned.tz.clone())).or(usual_tz);
        let zone = when::zone(tz.as_deref())?;
        let given = Plan {
            schedules: self
                .schedule
                .iter()
                .map(|expr| Planned::new(expr, tz.as_deref(), dialect))
                .collect(),
            tolerance_s: self.tolerance.map(|tolerance| tolerance.as_secs_f64()),
            max_gap_s: self.max_gap.map(|gap| gap.as_secs_f64()),
            backlog: self.backlog.clone(),
        };
        let from = self.from.map(|from| from.start(&zone, survey.now)).transpose()?;
        let to = self.to.map(|to| to.end(&zone, survey.now)).transpose()?;
        ensure!(
            from.is_none_or(|from| from < to.unwrap_or(survey.now)),
            "--from must come before --to, and before now"
        );
        audited(&subject, &given, Bounds { from, to, span: None })
    }
}

/// An audit with its conclusions.
pub(super) fn audited(
    subject: &super::survey::Subject,
    given: &Plan,
    bounds: Bounds,
) -> Result<Audited> {
    let expected = subject.expected(given)?;
    let was_scheduled = expected.first_scheduled.is_some();
    let audit = subject.audit(expected, bounds)?;
    let zone = audit.zone().cloned().unwrap_or_else(when::machine_zone);
    let found = audit.problems();
    let mut problems: Vec<_> =
        found.iter().map(|problem| describe_problem(problem, &audit, &zone)).collect();
    let (mut findings, mut next_steps) = (audit.findings(), Vec::new());

    let is_present = bounds.to.is_none_or(|to| to >= subject.now);
    let has_runs = audit.runs_in_window().next().is_some();
    let is_pruned = subject
        .timeline
        .pruned_before
        .filter(|before| bounds.from.or(bounds.to).is_some_and(|it| it <= *before));
    findings.extend(is_pruned.map(|before| {
        format!(
            "the runs before {} were pruned, so nothing is known of that time",
            slot_time(before.as_second(), &zone)
        )
    }));
    if let Some(excuse) = subject.excuse(&zone).filter(|_| is_present) {
        findings.push(format!("{} {}", excuse.state, excuse.reason));
    } else if !was_scheduled && given.schedules.is_empty() {
        let health =
            subject.without_scheduled_run(&audit, subject.history.run_chains().len(), &zone);
        let said = if health.healthy { &mut findings } else { &mut problems };
        said.insert(0, format!("{}: {}", health.state, health.reason));
    } else if !audit.has_schedule() && problems.is_empty() && is_pruned.is_none() {
        let standing = is_present.then(|| subject.standing()).transpose()?.map(|it| it.health);
        match standing.filter(|health| {
            matches!(health.state, crate::audit::State::Overdue | crate::audit::State::Stuck)
        }) {
            Some(health) => problems.push(format!("{}: {}", health.state, health.reason)),
            None if !has_runs => {
                problems.push("no run is recorded in this window, and no schedule is known".into())
            }
            None => {}
        }
    }
    if let Some(&runs) = audit.delivered.get(&Trigger::Unknown).filter(|_| audit.has_schedule()) {
        findings.push(format!(
            "{} of unknown trigger landed in a slot, and counted",
            counted(runs, "run")
        ));
    }

    let is_unfilled = |problem: &Problem| matches!(problem, Problem::Slots { state, .. } if *state != SlotState::Late);
    if found.iter().any(is_unfilled) && given.schedules.is_empty() {
        let mut bad =
            audit.slots.iter().filter(|slot| slot.state.needs_rerun()).map(|slot| slot.at);
        let first = bad.next().unwrap_or_default();
        let (from, until) = (
            crate::audit::instant(first),
            crate::audit::instant(bad.next_back().unwrap_or(first) + 1),
        );
        let window =
            bounds.from.map(|_| format!(" --from {from} --to {until}")).unwrap_or_default();
        next_steps.push(format!(
            "to make up for it: {}",
            subject.command("rerun", &format!(" --missed{window}"))
        ));
        next_steps.push(format!(
            "to excuse it: {}",
            subject.command("snooze", &format!(" --from {from} --until {until}"))
        ));
    }
    Ok(Audited { job: subject.history.job.clone(), audit, problems, findings, next_steps })
}
