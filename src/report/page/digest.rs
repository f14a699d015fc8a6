//! What the page keeps of a job's runs. Its size doesn't depend on their number.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::trace::{Series, Trace};
use crate::audit::{Audit, Window};
use crate::ledger::record::{Finish, Verdict};
use crate::ledger::{Run, RunId};
use crate::report::runs::reason;

const MOST_FAILURES: usize = 6;
/// A job may name a new output or metric in each run.
const MOST_VOLUMES: usize = 200;

pub struct Failure {
    pub verdict: Verdict,
    pub reason: String,
    pub note: Option<String>,
}

pub struct Digest {
    window: Window,
    backlog: Option<String>,
    /// By the output or metric, and its unit.
    pub(super) volumes: BTreeMap<(String, String), Series>,
    /// The failures that left nothing to measure.
    pub(super) unmeasured: Trace,
    pub(super) durations: Series,
    /// The latest few.
    pub(super) failures: BTreeMap<(Timestamp, RunId), Failure>,
    /// The latest run's start, and its note.
    pub(super) note: (Timestamp, Option<String>),
}

impl Digest {
    pub fn new(audit: &Audit) -> Digest {
        Digest {
            window: audit.window.clone(),
            backlog: audit.expectation.backlog.clone(),
            volumes: BTreeMap::new(),
            unmeasured: Trace::new(&audit.window),
            durations: Series::new(&audit.window),
            failures: BTreeMap::new(),
            note: (Timestamp::MIN, None),
        }
    }

    /// Takes runs in any order.
    pub fn add(&mut self, run: &Run, is_accepted: bool) {
        let at = run.start.at.as_second();
        if !self.window.contains(&at) || run.verdict == Verdict::Skipped {
            return;
        }
        let is_bad = run.verdict.is_failure() && !is_accepted;
        let finish = run.finish.as_ref();
        let note = || finish.and_then(|it| it.note.clone());
        if run.start.at > self.note.0 {
            self.note = (run.start.at, note());
        }
        if let Some(duration) = finish.and_then(|it| it.duration_s) {
            self.durations.add((at, duration), is_bad);
        }
        let amounts = finish.map(|it| amounts(it, self.backlog.as_deref())).unwrap_or_default();
        if is_bad && amounts.is_empty() {
            self.unmeasured.add((at, 0.0));
        }
        for Amount { of, unit, value, limit } in amounts {
            let key = (of.to_owned(), unit.to_owned());
            let series = if unit == "duration" {
                &mut self.durations
            } else if self.volumes.len() < MOST_VOLUMES || self.volumes.contains_key(&key) {
                let series = self.volumes.entry(key).or_insert_with(|| Series::new(&self.window));
                series.add((at, value), is_bad);
                series
            } else {
                continue;
            };
            limit.inspect(|&limit| series.limit.add((at, limit)));
        }
        if is_bad {
            let failure = Failure { verdict: run.verdict, reason: reason(run), note: note() };
            self.failures.insert((run.start.at, run.start.run), failure);
            if self.failures.len() > MOST_FAILURES {
                self.failures.pop_first();
            }
        }
    }
}

struct Amount<'a> {
    of: &'a str,
    unit: &'a str,
    value: f64,
    limit: Option<f64>,
}

/// What the learned checks judged; with no outputs, the numbers that the job reported.
fn amounts<'a>(finish: &'a Finish, backlog: Option<&str>) -> Vec<Amount<'a>> {
    let samples = finish.lesson.iter().flat_map(|lesson| &lesson.samples);
    let mut amounts: Vec<_> = samples
        .map(|sample| {
            let (value, unit) = sample.judged();
            Amount { of: &sample.series, unit, value, limit: sample.limit }
        })
        .collect();
    if amounts.is_empty()
        && finish.outputs.is_empty()
        && finish.checks.iter().all(|it| it.output.is_none())
    {
        let is_volume = |name: &str| name != "duration" && Some(name) != backlog;
        let metrics = finish.metrics.iter().filter(|(name, _)| is_volume(name));
        amounts.extend(metrics.map(|(of, &value)| Amount { of, unit: of, value, limit: None }));
    }
    amounts
}
