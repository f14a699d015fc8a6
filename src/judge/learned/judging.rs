//! A run's outputs and metrics against the job's memory.

use std::collections::BTreeMap;

use super::memory::Series;
use super::parts::{Part, parts};
use super::{Lesson, Memory, Moment, RUNS_TO_LEARN, Sample};
use crate::inspect::{Output, OutputKind};
use crate::judge::{Check, CheckName, CheckOptions, Metrics, Outcome};
use crate::units;

/// What a run left behind.
pub struct Evidence<'a> {
    /// Each output with the options that apply to it.
    pub outputs: &'a [(&'a Output, CheckOptions)],
    pub options: &'a CheckOptions,
    pub metrics: &'a Metrics,
    /// The metrics whose normal is learned.
    pub baselines: &'a [String],
    /// All that the job wrote, to any file or pipe, where the system tells that.
    pub bytes_written: Option<u64>,
    /// By hash.
    pub column_names: &'a BTreeMap<String, String>,
}

/// The circumstances of a run.
#[derive(Clone, Copy)]
pub struct Setting {
    pub moment: Moment,
    pub has_slot: bool,
    pub by_hand: bool,
}

/// Judges files that no run made by the history of the job's outputs that they stand in for.
pub fn judge_trial(
    outputs: &[Output],
    options: &CheckOptions,
    moment: Moment,
    memory: &Memory,
    names: &BTreeMap<String, String>,
) -> Vec<Check> {
    let mut checks = Vec::new();
    for part in outputs.iter().flat_map(parts).filter(|part| !part.is_whole) {
        let mut sample = part.sample();
        let Some(known) = memory.counterpart(&sample) else {
            let detail = "no accepted run of this job has an output like it";
            checks.push(Check::new(CheckName::Baseline, Outcome::Fail, detail).of(&part.name));
            continue;
        };
        let mut found = vec![baseline(&mut sample, moment, known)];
        found.extend(column_checks(&sample, moment, known, names));
        // It may well be the last run's own file, so only a declared check minds a repeat.
        let before = known.content.as_ref().filter(|_| options.must_change);
        found.extend(before.map(|before| before.must_change(&part.content())));
        checks.extend(found.into_iter().map(|check| check.of(&part.name)));
    }
    options.soften(&mut checks);
    checks
}

pub struct Judged {
    pub checks: Vec<Check>,
    pub lesson: Lesson,
    pub added: Option<f64>,
    /// Outputs that a person has said may be empty at this weekday and hour.
    may_be_empty: Vec<String>,
}

pub fn judge_learned(evidence: &Evidence, setting: Setting, memory: &Memory) -> Judged {
    let Setting { moment, has_slot, by_hand } = setting;
    let is_old = has_slot && memory.latest.is_some_and(|latest| moment < latest);
    let lesson = Lesson { moment, has_slot, by_hand, is_old, samples: Vec::new() };
    let mut judged = Judged { checks: Vec::new(), lesson, added: None, may_be_empty: Vec::new() };
    for (output, options) in evidence.outputs {
        let mut checks = Vec::new();
        for mut part in parts(output) {
            // Among several outputs, a like name may well be another's.
            if evidence.outputs.len() == 1 && output.kind == OutputKind::File {
                part.series = memory.series_name(&part.series, moment);
            }
            let found = judged.judge_part(&part, options, evidence, memory);
            // The whole has fallen because this part has.
            let is_told = |check: &Check| {
                part.is_whole
                    && checks
                        .iter()
                        .any(|it: &Check| it.name == check.name && it.result >= check.result)
            };
            let found: Vec<_> = found.into_iter().filter(|check| !is_told(check)).collect();
            checks.extend(found.into_iter().map(|check| check.of(&part.name)));
        }
        options.soften(&mut checks);
        judged.checks.extend(checks);
    }
    let mut checks: Vec<_> = evidence
        .baselines
        .iter()
        .map(|name| judged.judge_metric(name, evidence.metrics, memory))
        .collect();
    evidence.options.soften(&mut checks);
    judged.checks.extend(checks);
    judged
}

/// The failures of the declared checks that need a history, when there is none to be had.
pub fn without_history(
    outputs: &[(&Output, CheckOptions)],
    options: &CheckOptions,
    baselines: &[String],
) -> Vec<Check> {
    let fail = |name| {
        Check::new(
            name,
            Outcome::Fail,
            format!("--{name} needs the job's history, and the ledger can't be used"),
        )
    };
    let mut checks = Vec::new();
    checks.extend(
        outputs.iter().any(|(_, own)| own.must_change).then(|| fail(CheckName::MustChange)),
    );
    checks.extend((!baselines.is_empty()).then(|| fail(CheckName::Baseline)));
    options.soften(&mut checks);
    checks
}

impl Judged {
    /// Adds the learned checks to the others, and excuses an emptiness that a person has accepted.
    pub fn merge_into(self, checks: &mut Vec<Check>) -> Lesson {
        for check in checks.iter_mut().filter(|check| check.name == CheckName::Nonempty) {
            if let Some(output) =
                self.may_be_empty.iter().find(|it| Some(*it) == check.output.as_ref())
            {
                *check = Check::new(
                    check.name,
                    Outcome::Pass,
                    "empty, as accepted for this weekday and hour",
                )
                .of(output);
            }
        }
        checks.extend(self.checks);
        self.lesson
    }

    fn judge_part(
        &mut self,
        part: &Part,
        options: &CheckOptions,
        evidence: &Evidence,
        memory: &Memory,
    ) -> Vec<Check> {
        let (moment, mut sample) = (self.lesson.moment, part.sample());
        let known = memory.series(&sample);
        if !self.lesson.is_old {
            let was_appended = part.was_appended(evidence.bytes_written);
            let growth = known.growth.classify(moment, part, &sample, was_appended, &known.totals);
            if sample.unit == "rows" && !part.is_whole {
                *self.added.get_or_insert(0.0) += known.growth.added(&growth, sample.value);
            }
            sample.growth = Some(growth);
        }
        let mut by_amount = baseline(&mut sample, moment, known);
        if part.is_document() {
            let mut size = part.size();
            let by_size = baseline(&mut size, moment, memory.series(&part.size()));
            by_amount = std::cmp::max_by_key(by_size, by_amount, Check::failed);
            self.lesson.samples.push(size);
        }
        if sample.value == 0.0 && known.amounts(&sample).may_be_silent(moment) {
            self.may_be_empty.push(part.name.clone());
        }
        let mut checks = vec![by_amount];
        checks.extend(column_checks(&sample, moment, known, evidence.column_names));
        // Two empty results are alike, and `nonempty` has the say on those.
        sample.content = (sample.value != 0.0).then(|| part.content());
        if let Some(content) = &sample.content {
            checks.extend(self.content_checks(content, known, options.must_change));
        }
        self.lesson.samples.push(sample);
        checks
    }

    fn content_checks(&self, content: &str, known: &Series, must_change: bool) -> Vec<Check> {
        let moment = self.lesson.moment;
        let may_repeat = |name| Check::new(name, Outcome::Pass, "this run may repeat its content");
        let [changed, declared] = match &known.content {
            None => [learning(CheckName::Changed, 0), unprecedented(CheckName::MustChange)],
            Some(before) if before.is_encore(&self.lesson, content) => {
                [CheckName::Changed, CheckName::MustChange].map(may_repeat)
            }
            Some(before) if known.still_hours.contains(&moment.week_hour()) => {
                [may_repeat(CheckName::Changed), before.must_change(content)]
            }
            Some(before) => {
                [before.changed(moment, content, known.runs), before.must_change(content)]
            }
        };
        // One line is enough to say that nothing changed.
        match must_change {
            true if declared.failed() => vec![declared],
            true => vec![changed, declared],
            false => vec![changed],
        }
    }

    fn judge_metric(&mut self, name: &str, metrics: &Metrics, memory: &Memory) -> Check {
        let Some(value) = metrics.get(name).copied().or(self.added.filter(|_| name == "added"))
        else {
            let known = metrics.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Check::new(
                CheckName::Baseline,
                Outcome::Fail,
                format!("this run has no metric {name}; it has {known}"),
            );
        };
        let mut sample = Sample::new(name, name, value);
        let known = memory.series(&sample);
        let check = baseline(&mut sample, self.lesson.moment, known);
        self.lesson.samples.push(sample);
        check
    }
}

fn column_checks(
    sample: &Sample,
    moment: Moment,
    known: &Series,
    names: &BTreeMap<String, String>,
) -> Vec<Check> {
    match (&sample.columns, &known.columns) {
        (None, _) => Vec::new(),
        _ if known.odd_hours.contains(&moment.week_hour()) => Vec::new(),
        (Some(seen), Some(before)) => {
            vec![before.compare(seen, names), before.compare_values(seen, names, known.runs)]
        }
        (Some(_), None) => vec![unprecedented(CheckName::Columns), learning(CheckName::Values, 0)],
    }
}

fn unprecedented(name: CheckName) -> Check {
    Check::new(name, Outcome::Learning, "no accepted run yet")
}

pub(super) fn learning(name: CheckName, runs: u32) -> Check {
    Check::new(name, Outcome::Learning, format!("{runs} of {RUNS_TO_LEARN} accepted runs so far"))
}

/// Judges a sample's amount, and notes the limit in it.
fn baseline(sample: &mut Sample, moment: Moment, known: &Series) -> Check {
    let amounts = known.amounts(sample);
    let Some(mut limit) = amounts.limit(moment).filter(|_| known.runs >= RUNS_TO_LEARN) else {
        // A first weekend may come before the fifth run, and bring no rows.
        sample.unprecedented =
            sample.unit == "rows" && sample.value == 0.0 && amounts.is_unprecedented(moment);
        return learning(CheckName::Baseline, known.runs.min(RUNS_TO_LEARN - 1));
    };
    // In an outage of a noisy job, a run that scraped past the limit would be learned, and lower it.
    if known.is_low && !limit.unprecedented {
        limit.lowest_passing = (2.0 * limit.lowest_passing).min(limit.usual / 2.0);
    }
    let (amount, unit) = sample.judged();
    let is_silent = amount == 0.0 && amounts.may_be_silent(moment);
    if is_silent {
        limit.lowest_passing = 0.0;
    }
    let show = |amount: f64| match unit {
        "bytes" => units::size(amount as u64),
        "duration" => units::duration(amount),
        _ => units::number(amount),
    };
    let seen = match unit {
        "bytes" => show(amount),
        "rows" if amount >= 0.0 && amount.fract() == 0.0 => units::counted(amount as u64, "row"),
        "rows added" => format!("{} added", units::counted(amount as u64, "row")),
        _ => format!("{unit} is {}", show(amount)),
    };
    let is_count = limit.usual.fract() == 0.0 && amount.fract() == 0.0;
    let least =
        if is_count { limit.lowest_passing.ceil() } else { three_digits(limit.lowest_passing) };
    let usual = format!(
        "{}: about {}",
        limit.basis,
        show(if limit.usual < 1e4 && is_count { limit.usual } else { three_digits(limit.usual) })
    );
    let (result, detail) = if least > 0.0 && limit.usual > 0.0 {
        let result = if amount < least { Outcome::Fail } else { Outcome::Pass };
        (result, format!("{seen}; expected at least {} ({usual})", show(least)))
    } else if amount == 0.0 && !known.had_zero && !is_silent {
        (Outcome::Fail, format!("{seen}; no accepted run had none ({usual})"))
    } else {
        (Outcome::Pass, format!("{seen} ({usual})"))
    };
    (sample.limit, sample.unprecedented) = (Some(least.max(0.0)), limit.unprecedented);
    Check::new(CheckName::Baseline, result, detail)
}

fn three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
