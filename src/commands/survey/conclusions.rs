//! What an audit means for a job: its problems, their circumstances, and the ways back.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::{Bounds, Subject};
use crate::audit::{Audit, Problem, State};
use crate::job::Trigger;
use crate::ledger::record::Plan;
use crate::report::audit::{Audited, describe_problem, slot_time};
use crate::units::counted;

/// An audit with its conclusions.
pub fn audited(subject: &Subject, given: &Plan, bounds: Bounds) -> Result<Audited> {
    concluded(subject, given, bounds, subject.zone(None)?)
}

pub fn concluded(
    subject: &Subject,
    given: &Plan,
    bounds: Bounds,
    zone: TimeZone,
) -> Result<Audited> {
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
