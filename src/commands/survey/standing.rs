//! How one job stands now.

use anyhow::Result;
use jiff::tz::TimeZone;

use super::auditing::Expected;
use super::{Subject, Survey};
use crate::audit::{
    Audit, BACKLOG_SPAN, DAY, Entries, Health, Problem, Rhythm, Seconds, SlotState, State, instant,
};
use crate::job::JobName;
use crate::ledger::record::{Plan, Verdict};
use crate::ledger::{Depth, Run};
use crate::report::audit::describe_problem;
use crate::report::runs::reason;
use crate::report::status::{Glimpse, RECENT_RUNS, Standing};
use crate::{units, when};

/// A silence is measured against this much of the past, which holds two weekends.
const RHYTHM_SPAN: Seconds = 15 * DAY;

impl Survey {
    /// A job that can't be read is `broken`, and hides no other.
    pub fn standing(&self, name: &JobName) -> Standing {
        let standing = self.subject(name).and_then(|subject| subject.standing());
        standing.unwrap_or_else(|error| {
            Standing::new(name.clone(), Health::new(State::Broken, format!("{error:#}")))
        })
    }
}

impl Subject {
    pub fn standing(&self) -> Result<Standing> {
        let Expected { expectation, first_scheduled } = self.expected(&Plan::default())?;
        let now = self.now.as_second();
        let mut from = (now - DAY).min(expectation.latest_due(self.now).unwrap_or(now));
        let reach = if expectation.backlog.is_some() { from.min(now - BACKLOG_SPAN) } else { from }
            - expectation.tolerance;
        let depth = if expectation.backlog.is_some() { Depth::Metrics } else { Depth::Summary };
        let (mut seen, mut has_good) = (0, false);
        let mut runs = self.history.latest(depth, self.now, |start, verdict| {
            // A run stamped by a clock that was ahead mustn't hide the present.
            let is_past = start.at <= self.now;
            seen += usize::from(is_past);
            has_good |= is_past
                && (first_scheduled.is_none() || !start.trigger.is_by_hand())
                && matches!(verdict, Some(Verdict::Ok | Verdict::Ran));
            seen > RECENT_RUNS && has_good && start.at.as_second() < reach
        })?;
        runs.retain(|run| run.start.at.as_second() <= now + DAY);
        let last_working = runs.iter().rfind(|run| {
            !run.start.trigger.is_by_hand()
                && (self.is_good(run) || run.verdict == Verdict::Running)
        });
        let last_working = last_working.map(|run| run.start.at.as_second());
        let began =
            first_scheduled.into_iter().chain(self.expected_since.map(|at| at.as_second())).min();
        if expectation.max_gap.is_some()
            || expectation.terms.iter().any(|it| it.schedule.interval().is_some())
        {
            from = from.min(last_working.or(began).unwrap_or(from));
        }
        let from = self.known_from(from.max(began.unwrap_or(now)));
        let mut entries = Entries::default();
        runs.iter()
            .for_each(|run| entries.add(run, &self.timeline, expectation.backlog.as_deref()));
        let audit = Audit::of(expectation, entries, from..now + 1, now)?;

        let last_scheduled =
            runs.iter().rfind(|run| !run.start.trigger.is_by_hand()).map(|run| run.start.at);
        let next_slot = audit
            .expectation
            .next_slot(self.now, last_scheduled.or(self.expected_since))
            .filter(|_| self.retired.is_none());
        let glimpse = |run: &Run| Glimpse {
            run: run.start.run,
            started: run.start.at,
            verdict: self.verdict(run),
        };
        Ok(Standing {
            last_run: runs.last().map(glimpse),
            last_good: runs.iter().rfind(|run| self.is_good(run)).map(glimpse),
            recent: runs[runs.len().saturating_sub(RECENT_RUNS)..]
                .iter()
                .map(|run| self.verdict(run))
                .collect(),
            next_slot,
            deadline: match audit.expectation.max_gap {
                Some(gap) => last_working.or(began).map(|since| instant(since + gap as Seconds)),
                None => {
                    next_slot.map(|slot| instant(slot.as_second() + audit.expectation.tolerance))
                }
            },
            missed: audit.missed().count(),
            max_gap_s: audit.gaps.max,
            ..Standing::new(
                self.history.job.clone(),
                self.health(&runs, &audit, first_scheduled.is_some())?,
            )
        })
    }

    fn verdict(&self, run: &Run) -> Verdict {
        if self.timeline.accepted.contains_key(&run.start.run) { Verdict::Ok } else { run.verdict }
    }

    fn is_good(&self, run: &Run) -> bool {
        matches!(self.verdict(run), Verdict::Ok | Verdict::Ran)
    }

    /// `runwatch SUBCOMMAND JOB REST`, ready to paste.
    pub fn command(&self, subcommand: &str, rest: &str) -> String {
        format!(
            "runwatch {subcommand} {}{rest}{}",
            self.history.job.quoted(),
            self.history.dir_options()
        )
    }

    fn about(&self, run: &Run, state: State) -> Result<Health> {
        let in_full = self.history.run(run.start.run, self.now)?;
        let show = format!("runwatch show {}{}", run.start.run.short(), self.history.dir_options());
        Ok(Health::new(state, reason(in_full.as_ref().unwrap_or(run))).then(show))
    }

    fn health(&self, runs: &[Run], audit: &Audit, was_scheduled: bool) -> Result<Health> {
        let (now, zone) =
            (self.now.as_second(), audit.zone().cloned().unwrap_or_else(when::machine_zone));
        if let Some(health) = self.excuse(&zone) {
            return Ok(health);
        }
        let running = runs.iter().find(|run| run.verdict == Verdict::Running);
        if let Some(health) = running.and_then(|running| self.hang(running, runs)) {
            return Ok(health);
        }
        let going = running.map(|run| {
            Health::new(
                State::Running,
                format!("running for {}", units::duration((now - run.start.at.as_second()) as f64)),
            )
        });
        if !was_scheduled {
            let health = self.without_scheduled_run(audit, runs.len(), &zone);
            return Ok(going.filter(|_| health.healthy).unwrap_or(health));
        }
        // A rerun speaks for its slot, which may be an old one.
        let is_verdict = |run: &&Run| !matches!(run.verdict, Verdict::Running | Verdict::Skipped);
        let newest_slot = runs.iter().filter_map(|run| run.start.slot.or(Some(run.start.at))).max();
        let is_current = |run: &&Run| {
            !run.start.slot_stated
                || self.is_good(run) && !audit.has_schedule()
                || run.start.slot.zip(newest_slot).is_some_and(|(slot, newest)| {
                    audit.expectation.next_slot(slot, Some(slot)).is_none_or(|next| next > newest)
                })
        };
        let last = runs.iter().filter(is_verdict).rfind(is_current);
        if let Some(last) = last.filter(|run| {
            self.verdict(run).is_failure()
                && !audit.expectation.is_excused(run.start.at.as_second())
        }) {
            return self.about(last, State::of_verdict(last.verdict));
        }
        let is_present = |problem: &Problem| !matches!(problem, Problem::Runs { .. });
        if let Some(problem) = audit.problems().into_iter().find(is_present) {
            return self.of_problem(&problem, audit, runs, &zone);
        }
        if let Some(health) = (!audit.has_schedule() && audit.expectation.max_gap.is_none())
            .then(|| self.overdue(runs))
            .transpose()?
            .flatten()
        {
            return Ok(health);
        }
        let late = audit
            .slots
            .last()
            .filter(|slot| slot.state == SlotState::Late)
            .and_then(|slot| slot.lateness());
        Ok(going.unwrap_or_else(|| match late {
            Some(late) => {
                let cause: String =
                    audit.findings().iter().map(|finding| format!("; {finding}")).collect();
                Health::new(
                    State::Late,
                    format!("its last run started {} late{cause}", units::duration(late as f64)),
                )
            }
            None => Health::new(State::Ok, ""),
        }))
    }

    /// Retired or snoozed.
    pub fn excuse(&self, zone: &TimeZone) -> Option<Health> {
        let snooze =
            self.timeline.snoozes.iter().filter(|it| it.contains(&self.now)).map(|it| it.end).max();
        let retired = self
            .retired
            .map(|at| Health::new(State::Retired, format!("since {}", when::local(at, zone))));
        retired.or(snooze.map(|until| {
            Health::new(State::Snoozed, format!("until {}", when::local(until, zone)))
        }))
    }

    fn hang(&self, running: &Run, runs: &[Run]) -> Option<Health> {
        let age = self.now.duration_since(running.start.at).as_secs();
        let (short, going_for) = (running.start.run.short(), units::duration(age as f64));
        let skipped = runs
            .iter()
            .rev()
            .take_while(|run| run.verdict == Verdict::Skipped)
            .filter(|run| !run.start.trigger.is_by_hand() || running.start.trigger.is_by_hand())
            .count();
        let durations: Vec<f64> = runs
            .iter()
            .filter(|run| self.is_good(run))
            .filter_map(|run| run.finish.as_ref()?.duration_s)
            .collect();
        let reason = match Rhythm::of_durations(&durations)
            .filter(|(_, limit)| age > *limit && !running.start.imported)
        {
            _ if skipped > 0 => format!(
                "run {short} has held the lock for {going_for}, and {} skipped",
                units::counted(skipped as u64, "later run")
                    + if skipped == 1 { " was" } else { " were" }
            ),
            Some((longest, _)) => format!(
                "run {short} has been going for {going_for}; recent runs took at most {}",
                units::duration(longest)
            ),
            None => return None,
        };
        Some(
            Health::new(State::Stuck, reason)
                .then(format!("runwatch show {short}{}", self.history.dir_options())),
        )
    }

    pub fn without_scheduled_run(&self, audit: &Audit, runs: usize, zone: &TimeZone) -> Health {
        let so_far = match runs {
            0 => "it has no run at all",
            _ => "its only runs were by hand, or outside its slots",
        };
        let expectation = &audit.expectation;
        let first_slot =
            self.expected_since.and_then(|since| expectation.next_slot(since, Some(since)));
        let due = first_slot.map(|slot| slot.as_second() + expectation.tolerance);
        let due = due.or(self
            .expected_since
            .zip(expectation.max_gap)
            .map(|(since, gap)| since.as_second() + gap as Seconds));
        match due {
            Some(due) if self.now.as_second() <= due || audit.problems().is_empty() => {
                let next = first_slot
                    .filter(|_| self.now.as_second() <= due)
                    .or(expectation.next_slot(self.now, self.expected_since));
                Health::new(
                    State::Waiting,
                    next.map_or("for its first run".into(), |slot| {
                        format!("for its first slot, at {}", when::local(slot, zone))
                    }),
                )
            }
            None if runs > 0 && !self.is_declared && !audit.has_schedule() => {
                Health::new(State::Unscheduled, "only ever run by hand")
            }
            _ => Health::new(State::NeverRan, format!("no scheduler has ever run it: {so_far}"))
                .then("runwatch doctor".into()),
        }
    }

    fn of_problem(
        &self,
        problem: &Problem,
        audit: &Audit,
        runs: &[Run],
        zone: &TimeZone,
    ) -> Result<Health> {
        let reason = describe_problem(problem, audit, zone);
        let audit_it = self.command("audit", "");
        Ok(match *problem {
            Problem::Slots { state: SlotState::Late, .. } => {
                Health { healthy: false, ..Health::new(State::Late, reason) }.then(audit_it)
            }
            Problem::Slots { state: state @ (SlotState::Missed | SlotState::Skipped), .. } => {
                Health::new(State::of_slot(state), reason).then(audit_it)
            }
            Problem::Slots { state, latest, .. } => {
                let is_culprit = |run: &&Run| {
                    self.verdict(run).is_failure()
                        && run.start.at.as_second() >= latest - audit.expectation.tolerance
                };
                match runs.iter().rfind(is_culprit) {
                    Some(run) => {
                        let about = self.about(run, State::of_slot(state))?;
                        Health { reason: format!("{reason}: {}", about.reason), ..about }
                    }
                    None => Health::new(State::of_slot(state), reason).then(audit_it),
                }
            }
            Problem::Gap => Health::new(State::Overdue, reason).then(audit_it),
            Problem::Growing => Health::new(State::Growing, reason).then(audit_it),
            Problem::NoBacklog | Problem::Runs { .. } => {
                Health::new(State::Wrong, reason).then(self.command("log", " -n 5"))
            }
        })
    }

    /// For a job with no known schedule.
    fn overdue(&self, recent: &[Run]) -> Result<Option<Health>> {
        let silence_in = |runs: &[Run]| {
            let scheduled = runs
                .iter()
                .filter(|run| !run.start.trigger.is_by_hand() && run.start.retry.is_none());
            let starts: Vec<Seconds> = scheduled
                .map(|run| run.start.at.as_second())
                .filter(|at| *at <= self.now.as_second())
                .collect();
            let (usual, limit) = Rhythm::of_starts(&starts)?;
            let snoozed = self
                .timeline
                .snoozes
                .iter()
                .map(|it| it.end.as_second())
                .filter(|end| *end <= self.now.as_second());
            let last = *starts.last()?;
            (self.now.as_second() - snoozed.fold(last, Seconds::max) > limit)
                .then_some((usual, last))
        };
        let Some((_, last)) = silence_in(recent) else { return Ok(None) };
        // The last few runs may not have shown a night or a weekend.
        let longer = self.history.latest(Depth::Summary, self.now, |start, _| {
            start.at.as_second() < last - RHYTHM_SPAN
        })?;
        Ok(silence_in(if longer.len() > recent.len() { &longer } else { recent }).map(
            |(usual, last)| {
                let (silent, usual) = (
                    units::duration((self.now.as_second() - last) as f64),
                    units::duration(usual as f64),
                );
                let reason = format!("silent for {silent}, and it usually runs every {usual}");
                Health::new(State::Overdue, reason).then(format!(
                    "runwatch doctor, or if it is gone for good: {}",
                    self.command("retire", "")
                ))
            },
        ))
    }
}
