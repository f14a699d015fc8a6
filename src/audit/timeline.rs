//! What was expected of a job, and when: its notes, added up.

use std::collections::HashMap;
use std::ops::Range;

use jiff::Timestamp;

use crate::calendar::Schedule;
use crate::judge::learned::Acceptance;
use crate::ledger::note::{Note, Noted};
use crate::ledger::record::{Plan, Planned, Verdict};
use crate::ledger::{Run, RunId};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Runs,
    /// The options of a run by hand, before any other plan was known.
    Trial,
    /// The config file and the schedulers' entries.
    Configuration,
}

/// A period in which a plan held.
#[derive(Clone, Debug)]
pub struct Stint {
    pub plan: Plan,
    pub origin: String,
    /// `None` for a job's first plan, which reaches back to its first scheduled run.
    pub from: Option<Timestamp>,
    /// The last instant at which it held.
    pub until: Option<Timestamp>,
    source: Source,
    pub noted: Timestamp,
    /// When another plan of the runs' took over.
    replaced: Option<Timestamp>,
    /// It has gone on beside another, as with two lines of a crontab, so a third doesn't replace it.
    has_company: bool,
}

impl Stint {
    /// A plan that comes back by its second slot was never replaced: both belong to the job.
    fn goes_on_as(&self, plan: &Plan, since: Timestamp) -> bool {
        let Some(replaced) = self.replaced else { return false };
        let mut second_slots =
            plan.calendars().into_iter().filter_map(|it| it.slots_after(replaced).nth(1));
        self.source == Source::Runs
            && same_plan(&self.plan, plan)
            && second_slots.all(|second| second.at > since)
    }
}

impl Plan {
    /// Its schedules, without any that this machine can't read.
    pub fn calendars(&self) -> Vec<Schedule> {
        self.schedules.iter().filter_map(|planned| planned.schedule().ok()).collect()
    }

    /// Whichever scheduler fires it.
    pub fn has(&self, schedule: &Planned) -> bool {
        self.schedules.iter().any(|own| same_schedule(own, schedule))
    }
}

#[derive(Debug, Default)]
pub struct Timeline {
    pub stints: Vec<Stint>,
    pub accepted: HashMap<RunId, Acceptance>,
    pub snoozes: Vec<Range<Timestamp>>,
    pub retired: Vec<Timestamp>,
    pub installed: Vec<Timestamp>,
    /// Nothing is known of the runs before this.
    pub pruned_before: Option<Timestamp>,
    /// Slots, and when a run for each was filed.
    pub backfills: Vec<(Timestamp, Timestamp)>,
}

impl Timeline {
    pub fn of(notes: Vec<(&str, Noted)>) -> Timeline {
        Timeline::narrowed(notes, |_| true)
    }

    /// `includes` says whose schedules count. Notes that name their target count from any origin.
    pub fn narrowed(notes: Vec<(&str, Noted)>, includes: impl Fn(&str) -> bool) -> Timeline {
        let mut timeline = Timeline::default();
        for (origin, noted) in notes {
            let is_own_plan = matches!(
                noted.note,
                Note::Declared { .. } | Note::Configured { .. } | Note::Installed
            );
            if !is_own_plan || includes(origin) {
                timeline.add(origin, noted);
            }
        }
        timeline
    }

    pub fn add(&mut self, origin: &str, Noted { at, note }: Noted) {
        match note {
            Note::Accept { run, how, .. } => {
                self.accepted.insert(run, how);
            }
            Note::Snooze { from, until } => {
                // A snooze from now on replaces the one in force, so it can also cut that short.
                for earlier in self.snoozes.iter_mut().filter(|it| from == at && it.contains(&at)) {
                    earlier.end = at;
                }
                self.snoozes.push(from..until);
            }
            Note::Retire => {
                self.retired.push(at);
                for stint in &mut self.stints {
                    (stint.until, stint.replaced) = (stint.until.or(Some(at)), None);
                }
            }
            Note::Declared { plan, since, others_until, by_hand } => {
                self.declare(origin, at, plan, (since, others_until), by_hand);
            }
            Note::Configured { plan, changed } => self.configure(origin, at, plan, changed),
            Note::Installed => self.installed.push(at),
            Note::Backfilled { slot } => self.backfills.push((slot, at)),
            Note::Pruned { before, .. } => {
                self.pruned_before = self.pruned_before.max(Some(before))
            }
            Note::Unknown => {}
        }
    }

    /// Whether a run with this plan has news for the ledger. One by hand may only be trying something out.
    pub fn lacks_declared(&self, origin: &str, plan: &Plan, by_hand: bool) -> bool {
        let is_same = |it: &Stint| {
            it.origin == origin
                && it.source == Source::Runs
                && it.until.is_none()
                && same_plan(&it.plan, plan)
        };
        if by_hand { self.stints.is_empty() } else { !self.stints.iter().any(is_same) }
    }

    /// What this origin's config file and entries were last seen to say.
    pub fn configured(&self, origin: &str) -> Option<&Stint> {
        self.current().find(|it| it.origin == origin && it.source == Source::Configuration)
    }

    /// `ok` for a run that a person accepted.
    pub fn verdict(&self, run: &Run) -> Verdict {
        let is_accepted = run.verdict.is_failure() && self.accepted.contains_key(&run.start.run);
        if is_accepted { Verdict::Ok } else { run.verdict }
    }

    /// The stints that haven't ended, newest first.
    pub fn current(&self) -> impl Iterator<Item = &Stint> {
        self.stints.iter().rev().filter(|stint| stint.until.is_none())
    }

    fn declare(
        &mut self,
        origin: &str,
        at: Timestamp,
        plan: Plan,
        (since, others_until): (Timestamp, Timestamp),
        by_hand: bool,
    ) {
        let of_runs = |it: &&mut Stint| it.origin == origin && it.source != Source::Configuration;
        let never_stopped = |stint: &&mut Stint| stint.goes_on_as(&plan, since);
        if let Some(stint) = self.stints.iter_mut().rev().filter(of_runs).find(never_stopped) {
            (stint.until, stint.replaced) = (None, None);
            for stint in self.stints.iter_mut().filter(of_runs).filter(|it| it.until.is_none()) {
                stint.has_company = true;
            }
            return;
        }
        let is_first = !self.has_schedule(|stint| stint.source != Source::Trial);
        for stint in self.stints.iter_mut().filter(of_runs).filter(|it| it.until.is_none()) {
            if stint.source == Source::Trial && stint.plan.schedules != plan.schedules {
                stint.plan.schedules.clear();
            }
            if !stint.has_company || same_schedules(&stint.plan, &plan) {
                (stint.until, stint.replaced) = (Some(others_until), Some(since));
            }
        }
        let source = if by_hand { Source::Trial } else { Source::Runs };
        self.begin(origin, at, plan, source, (!is_first).then_some(since));
    }

    fn configure(&mut self, origin: &str, at: Timestamp, plan: Plan, changed: Option<Timestamp>) {
        let is_configured = |it: &&Stint| it.origin == origin && it.source == Source::Configuration;
        let before = self.stints.iter().rfind(is_configured).cloned();
        let changed = changed.filter(|changed| {
            *changed <= at && before.as_ref().is_none_or(|it| *changed > it.noted)
        });
        let keeps = |stint: &Stint| stint.plan.schedules.iter().all(|old| plan.has(old));
        let only_confirms = before.is_none() && changed.is_none() && self.stints.iter().all(keeps);
        let is_first = only_confirms || !self.has_schedule(|stint| stint.source != Source::Trial);
        let since = changed.unwrap_or(at);
        // Runs declare what their config or entry said at the time, so an edit ends that too.
        let is_dropped = |stint: &Stint| match &before {
            Some(before) => {
                stint.plan.schedules.iter().any(|old| before.plan.has(old) && !plan.has(old))
            }
            None => !plan.schedules.is_empty() && changed > Some(stint.noted) && !keeps(stint),
        };
        for stint in self.stints.iter_mut().filter(|it| it.origin == origin && it.until.is_none()) {
            if stint.source == Source::Trial && !plan.schedules.is_empty() {
                stint.plan.schedules.clear();
            }
            if stint.source == Source::Configuration || is_dropped(stint) {
                stint.until = Some(since);
            }
        }
        self.begin(origin, at, plan, Source::Configuration, (!is_first).then_some(since));
    }

    fn has_schedule(&self, counts: impl Fn(&Stint) -> bool) -> bool {
        !self.retired.is_empty()
            || self.stints.iter().any(|it| counts(it) && !it.plan.schedules.is_empty())
    }

    fn begin(
        &mut self,
        origin: &str,
        noted: Timestamp,
        plan: Plan,
        source: Source,
        from: Option<Timestamp>,
    ) {
        let origin = origin.to_owned();
        self.stints.push(Stint {
            plan,
            origin,
            from,
            until: None,
            source,
            noted,
            replaced: None,
            has_company: false,
        });
    }
}

fn same_schedule(a: &Planned, b: &Planned) -> bool {
    (&a.expr, &a.tz) == (&b.expr, &b.tz)
}

fn same_schedules(a: &Plan, b: &Plan) -> bool {
    a.schedules.len() == b.schedules.len()
        && a.schedules.iter().zip(&b.schedules).all(|(a, b)| same_schedule(a, b))
}

fn same_plan(a: &Plan, b: &Plan) -> bool {
    same_schedules(a, b)
        && (a.tolerance_s, a.max_gap_s, &a.backlog) == (b.tolerance_s, b.max_gap_s, &b.backlog)
}
