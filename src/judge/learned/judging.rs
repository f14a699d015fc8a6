//! A run's outputs and metrics against the job's memory.

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::columns::Columns;
use super::memory::Series;
use super::{Lesson, Memory, Moment, RUNS_TO_LEARN, Sample};
use crate::inspect::{Observation, Output, OutputKind};
use crate::job::dates::{MARK, undated};
use crate::judge::{Check, CheckName, CheckOptions, Metrics, Outcome};
use crate::units;

/// A glob or directory with more kinds of file than this is judged only as a whole.
const MOST_KINDS: usize = 16;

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

pub struct Judged {
    pub checks: Vec<Check>,
    pub lesson: Lesson,
    pub added: Option<f64>,
    /// Outputs that a person has said may be empty at this weekday and hour.
    pub may_be_empty: Vec<String>,
}

pub fn judge_learned(evidence: &Evidence, setting: Setting, memory: &Memory) -> Judged {
    let Setting { moment, has_slot, by_hand } = setting;
    let is_old = has_slot && memory.latest.is_some_and(|latest| moment < latest);
    let lesson = Lesson { moment, has_slot, by_hand, is_old, samples: Vec::new() };
    let mut judged = Judged { checks: Vec::new(), lesson, added: None, may_be_empty: Vec::new() };
    for (output, options) in evidence.outputs {
        let mut checks = Vec::new();
        for part in parts(output) {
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

/// Files that have one history between them.
struct Part<'a> {
    series: String,
    name: String,
    files: Vec<&'a Observation>,
    /// It sums up other parts.
    is_whole: bool,
}

fn parts(output: &Output) -> Vec<Part<'_>> {
    let series = undated(output.name().trim_start_matches("./"));
    // A broken file has failed already, and its numbers mean nothing.
    if output.files.is_empty() || !output.files.iter().all(Observation::is_sound) {
        return Vec::new();
    }
    let is_many = matches!(output.kind, OutputKind::Glob | OutputKind::Directory);
    let mut kinds: BTreeMap<String, Vec<&Observation>> = BTreeMap::new();
    for file in output.files.iter().filter(|file| is_many && (file.is_data || !file.in_directory)) {
        kinds.entry(kind_of(&file.path)).or_default().push(file);
        if kinds.len() > MOST_KINDS {
            kinds.clear();
            break;
        }
    }
    let part = |series: String, files: Vec<_>, is_whole| {
        let name = if let [file] = files[..] { Observation::name(file) } else { output.name() };
        Part { series, name, files, is_whole }
    };
    let mut parts: Vec<_> = kinds
        .into_iter()
        .map(|(kind, files)| part(format!("{series} {kind}"), files, false))
        .collect();
    parts.push(part(series.clone(), output.files.iter().collect(), is_many));
    parts
}

/// A file's name without its dates, part numbers and random ids.
fn kind_of(path: &Path) -> String {
    let name = undated(&path.file_name().unwrap_or_default().to_string_lossy());
    let kind = |word: &str| {
        let letters = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        match letters.contains(|c: char| c.is_ascii_digit()) {
            true if letters.chars().all(|c| c.is_ascii_hexdigit()) => {
                word.replacen(letters, "#", 1)
            }
            _ => word.replace(|c: char| c.is_ascii_digit(), ""),
        }
    };
    name.split_inclusive(|c: char| !c.is_alphanumeric() && c != MARK).map(kind).collect()
}

fn digest<'a>(texts: impl Iterator<Item = &'a [u8]>, bytes: usize) -> String {
    hex::encode(&texts.fold(Sha256::new(), Digest::chain_update).finalize()[..bytes])
}

impl Part<'_> {
    fn rows(&self) -> Option<u64> {
        // One JSON object is one row, however much it holds.
        let is_document = |file: &Observation| {
            file.rows == Some(1) && file.format.split('+').next() == Some("json")
        };
        let rows = self
            .files
            .iter()
            .map(|file| file.rows.filter(|_| !self.is_whole || file.table.is_some()));
        rows.sum::<Option<u64>>().filter(|_| !self.files.iter().all(|file| is_document(file)))
    }

    fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.unpacked_bytes).sum()
    }

    fn columns(&self) -> Option<Columns> {
        let tables = self.files.iter().filter(|file| !self.is_whole && file.rows != Some(0));
        Columns::of(
            &tables.filter_map(|file| file.table.as_ref().zip(file.rows)).collect::<Vec<_>>(),
        )
    }

    /// A file that has grown was appended to, unless the job wrote enough to have made all of it.
    fn was_appended(&self, bytes_written: Option<u64>) -> bool {
        let bytes = self.files.iter().map(|file| file.bytes).sum();
        self.files.iter().all(|file| file.grew)
            && bytes_written.is_none_or(|written| written < bytes)
    }
}

impl Judged {
    fn judge_part(
        &mut self,
        part: &Part,
        options: &CheckOptions,
        evidence: &Evidence,
        memory: &Memory,
    ) -> Vec<Check> {
        let (moment, unknown) = (self.lesson.moment, Series::default());
        let sample = |unit: &str, value: u64| Sample {
            series: part.series.clone(),
            unit: unit.into(),
            value: value as f64,
            ..Sample::default()
        };
        let mut checks = Vec::new();
        let rows = part
            .rows()
            .or_else(|| part.files.iter().map(|file| file.rows.filter(|_| !part.is_whole)).sum());
        if rows.is_some() && part.rows().is_none() {
            let mut size = sample("bytes", part.bytes());
            checks.push(baseline(
                &mut size,
                moment,
                memory.series(&sample("bytes", 0)).unwrap_or(&unknown),
            ));
            self.lesson.samples.push(size);
        }
        let mut sample =
            rows.map_or_else(|| sample("bytes", part.bytes()), |rows| sample("rows", rows));
        let known = memory.series(&sample).unwrap_or(&unknown);
        if rows.is_some() && !self.lesson.is_old {
            let name =
                digest(part.files.iter().map(|file| file.path.as_os_str().as_encoded_bytes()), 4);
            let growth = known.growth.classify(
                moment,
                sample.value,
                name,
                part.was_appended(evidence.bytes_written),
                &known.totals,
            );
            if !part.is_whole {
                *self.added.get_or_insert(0.0) += known.growth.added(&growth, sample.value);
            }
            sample.growth = Some(growth);
        }
        let by_amount = baseline(&mut sample, moment, known);
        checks.retain(|by_size| by_size.result > by_amount.result);
        checks.extend(checks.is_empty().then_some(by_amount));
        if sample.value == 0.0 && known.amounts(&sample).may_be_silent(moment) {
            self.may_be_empty.push(part.name.clone());
        }

        sample.columns = part.columns();
        if let Some(seen) =
            sample.columns.as_ref().filter(|_| !known.odd_hours.contains(&moment.week_hour()))
        {
            checks.extend(match &known.columns {
                Some(before) => [
                    before.compare(seen, evidence.column_names),
                    before.compare_values(seen, evidence.column_names, known.runs),
                ],
                None => [
                    Check::new(CheckName::Columns, Outcome::Learning, "no accepted run yet"),
                    learning(CheckName::Values, 0),
                ],
            });
        }

        let content = digest(part.files.iter().map(|file| file.content_digest().as_bytes()), 8);
        let before = known.content.as_ref();
        let is_encore = before.is_some_and(|before| before.is_encore(&self.lesson));
        let may_repeat = |name| Check::new(name, Outcome::Pass, "this run may repeat its content");
        checks.push(match before {
            None => learning(CheckName::Changed, 0),
            // Two empty results are alike, and `nonempty` has the say on those.
            Some(_)
                if is_encore
                    || sample.value == 0.0
                    || known.still_hours.contains(&moment.week_hour()) =>
            {
                may_repeat(CheckName::Changed)
            }
            Some(before) => before.changed(moment, &content, known.runs),
        });
        if options.must_change {
            checks.push(match before {
                None => Check::new(CheckName::MustChange, Outcome::Learning, "no accepted run yet"),
                Some(_) if is_encore => may_repeat(CheckName::MustChange),
                Some(before) => before.must_change(&content),
            });
        }
        sample.content = Some(content).filter(|_| sample.value != 0.0 || options.must_change);
        self.lesson.samples.push(sample);
        checks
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
        let mut sample =
            Sample { series: name.into(), unit: name.into(), value, ..Sample::default() };
        let unknown = Series::default();
        let known = memory.series(&sample).unwrap_or(&unknown);
        let check = baseline(&mut sample, self.lesson.moment, known);
        self.lesson.samples.push(sample);
        check
    }
}

pub(super) fn learning(name: CheckName, runs: u32) -> Check {
    Check::new(name, Outcome::Learning, format!("{runs} of {RUNS_TO_LEARN} accepted runs so far"))
}

/// Judges a sample's amount, and notes the limit in it.
fn baseline(sample: &mut Sample, moment: Moment, known: &Series) -> Check {
    let amounts = known.amounts(sample);
    let Some(limit) = amounts.limit(moment).filter(|_| known.runs >= RUNS_TO_LEARN) else {
        return learning(CheckName::Baseline, known.runs.min(RUNS_TO_LEARN - 1));
    };
    let (amount, unit) = sample.judged();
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
    } else if amount == 0.0 && !known.had_zero && !amounts.may_be_silent(moment) {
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
