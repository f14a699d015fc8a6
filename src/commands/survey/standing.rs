//! A job's line in `status`, from its latest runs alone.

use anyhow::Result;
use jiff::Timestamp;

use super::auditing::Expected;
use super::diagnosis::Evidence;
use super::{Subject, Survey};
use crate::audit::{
    Audit, BACKLOG_SPAN, DAY, Entries, Expectation, Health, Seconds, State, instant,
};
use crate::job::JobName;
use crate::ledger::record::{Plan, Verdict};
use crate::ledger::{Depth, Newest, Run};
use crate::report::status::{Glimpse, RECENT_RUNS, Standing};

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
        let (now, was_scheduled) = (self.now.as_second(), first_scheduled.is_some());
        let mut from = (now - DAY).min(expectation.latest_due(self.now).unwrap_or(now));
        let runs = self.recent_runs(&expectation, from, was_scheduled)?;

        let scheduled = || runs.iter().filter(|run| !run.start.trigger.is_by_hand());
        let last_working =
            scheduled().rfind(|run| self.is_good(run) || run.verdict == Verdict::Running);
        let began = self.began(first_scheduled);
        let quiet_since = last_working.map(|run| run.start.at.as_second()).or(began);
        // A gap and an interval both count from the last run, however long ago that was.
        if expectation.max_gap.is_some() || expectation.longest_interval().is_some() {
            from = from.min(quiet_since.unwrap_or(from));
        }
        let last_scheduled = scheduled().next_back().map(|run| run.start.at);
        let next_slot = expectation.next_slot(self.now, last_scheduled.or(self.expected_since));
        let deadline = match expectation.max_gap {
            Some(gap) => quiet_since.map(|since| since + gap as Seconds),
            None => next_slot.map(|slot| slot.as_second() + expectation.tolerance),
        };

        let mut entries = Entries::default();
        for run in &runs {
            entries.add(run, &self.timeline, expectation.backlog.as_deref());
        }
        let window = self.known_from(from.max(began.unwrap_or(now)))..now + 1;
        let audit = Audit::of(expectation, entries, window, now)?;
        let health = Evidence::new(self, &audit, &runs).health(was_scheduled)?;
        let recent = &runs[runs.len().saturating_sub(RECENT_RUNS)..];
        Ok(Standing {
            last_run: runs.last().map(|run| self.glimpse(run)),
            last_good: runs.iter().rfind(|run| self.is_good(run)).map(|run| self.glimpse(run)),
            recent: recent.iter().map(|run| self.timeline.verdict(run)).collect(),
            next_slot,
            deadline: deadline.filter(|_| self.retired().is_none()).map(instant),
            missed: audit.missed().count(),
            max_gap_s: audit.gaps.max,
            ..Standing::new(self.history.job.clone(), health)
        })
    }

    /// The runs since `from`, and enough older ones to fill the strip and reach a good one.
    fn recent_runs(
        &self,
        expectation: &Expectation,
        from: Seconds,
        was_scheduled: bool,
    ) -> Result<Vec<Run<'_>>> {
        let now = self.now.as_second();
        let (depth, from) = match expectation.backlog {
            Some(_) => (Depth::Metrics, from.min(now - BACKLOG_SPAN)),
            None => (Depth::Summary, from),
        };
        let mut strip = Newest::new(RECENT_RUNS);
        let mut last_good: Option<Timestamp> = None;
        let mut runs = self.history.latest(depth, self.now, |start, verdict| {
            // A run stamped by a clock that was ahead mustn't hide the present.
            if start.at > self.now {
                return false;
            }
            let counts = !was_scheduled || !start.trigger.is_by_hand();
            if counts && matches!(verdict, Some(Verdict::Ok | Verdict::Ran)) {
                last_good = last_good.max(Some(start.at));
            }
            !strip.admits(start.at)
                && last_good >= Some(start.at)
                && start.at.as_second() < from - expectation.tolerance
        })?;
        runs.retain(|run| run.start.at.as_second() <= now + DAY);
        Ok(runs)
    }

    fn glimpse(&self, run: &Run) -> Glimpse {
        Glimpse { run: run.start.run, started: run.start.at, verdict: self.timeline.verdict(run) }
    }

    pub(super) fn is_good(&self, run: &Run) -> bool {
        matches!(self.timeline.verdict(run), Verdict::Ok | Verdict::Ran)
    }
}
