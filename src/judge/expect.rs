//! Judging one expectation. Column names and cell values go only into the private detail.

use std::path::Path;

use jiff::Timestamp;

use super::check::{Check, CheckName, Metrics};
use super::expression::{Expectation, Function, Unit, Value};
use super::options::Clock;
use super::outputs::{Counted, fail, parts, verdict};
use crate::inspect::{Gauge, Limit, Misses, Observation, Output, Probe, Scale, Tally};
use crate::report::terminal::nearest;
use crate::{units, when};

/// An expectation with its limit fixed in time.
pub(super) struct Judge<'a> {
    expectation: &'a Expectation,
    probe: Probe,
    limit: Limit,
    metrics: &'a Metrics,
}

impl<'a> Judge<'a> {
    pub fn new(expectation: &'a Expectation, metrics: &'a Metrics, clock: Clock) -> Judge<'a> {
        let (probe, limit) = (expectation.probe(clock), expectation.limit(clock));
        Judge { expectation, probe, limit, metrics }
    }

    /// A check for each part of the output that has the subject.
    pub fn output(&self, output: &Output, counted: Counted) -> Vec<Check> {
        let is_named = self.is_in_scope(&output.path);
        let files = output.files.iter().filter(|file| is_named || self.is_in_scope(&file.path));
        let is_bare = self.expectation.function.is_none();
        match self.expectation.name.as_str() {
            "files" if is_bare && is_named => {
                vec![self.metric(output.files.len() as f64).of(output.name())]
            }
            name @ ("rows" | "bytes") if is_bare => {
                let counted = self.expectation.scope.as_ref().map_or(counted, |_| Counted::Lines);
                let measure = |files: &[Observation], whose: String| {
                    let bytes = || files.iter().map(|file| file.bytes).sum();
                    let value = if name == "rows" { counted.rows(files)? } else { bytes() };
                    Some(self.metric(value as f64).of(whose))
                };
                match is_named {
                    true => parts(output).filter_map(|it| measure(it.files, it.name)).collect(),
                    false => files
                        .filter_map(|it| measure(std::slice::from_ref(it), it.name()))
                        .collect(),
                }
            }
            _ if self.reported().is_some() => Vec::new(),
            _ => files.filter_map(|file| Some(self.column(file)?.of(file.name()))).collect(),
        }
    }

    /// The check of a metric of the whole run, if that is the subject.
    pub fn run(&self) -> Option<Check> {
        self.reported().map(|value| self.metric(value))
    }

    /// The failure of an expectation whose subject nothing has.
    pub fn unknown(&self, outputs: &[&Output]) -> Check {
        let Expectation { name, scope, .. } = self.expectation;
        let files = || outputs.iter().flat_map(|output| &output.files);
        let paths = || outputs.iter().map(|it| &it.path).chain(files().map(|it| &it.path));
        let cause = match scope {
            Some(scope) if !paths().any(|path| self.is_in_scope(path)) => {
                let paths = paths().filter_map(|path| path.to_str());
                format!("no output is named {scope:?}{}", suggestion(scope, paths))
            }
            _ => {
                let columns = files().take(100).flat_map(Observation::columns).map(|it| &it.name);
                let names = columns.chain(self.metrics.keys()).map(String::as_str);
                let is_headless =
                    |file: &Observation| file.table.as_ref().is_some_and(|it| !it.named);
                let hint = match suggestion(name, names.filter(|&other| other != name)) {
                    hint if hint.is_empty() && files().any(is_headless) => {
                        "; with no header, the columns are named 1, 2 and so on".into()
                    }
                    hint => hint,
                };
                format!("no column or metric is named {name:?}{hint}")
            }
        };
        fail(CheckName::Expect, "an expectation names an unknown output, column or metric")
            .privately(format!("can't judge `{}`: {cause}", self.expectation))
    }

    fn reported(&self) -> Option<f64> {
        let Expectation { name, function, scope, value, .. } = self.expectation;
        let is_of_run = scope.is_none() || name == "added";
        let can_be_metric = function.is_none() && !matches!(value, Value::Text(_));
        self.metrics.get(name).copied().filter(|_| is_of_run && can_be_metric)
    }

    /// `{date}` in a scope stands for any date.
    fn is_in_scope(&self, path: &Path) -> bool {
        let Some(scope) = &self.expectation.scope else { return true };
        let pattern = scope.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("*");
        let name = Path::new(path.file_name().unwrap_or_default());
        path.ends_with(scope.trim_start_matches("./"))
            || glob::Pattern::new(&pattern)
                .is_ok_and(|it| it.matches_path(path) || it.matches_path(name))
    }

    fn metric(&self, value: f64) -> Check {
        let Expectation { name, demand, .. } = self.expectation;
        let detail = format!("{name} is {}; expected {demand}", self.show(value));
        verdict(CheckName::Expect, !value.is_nan() && self.limit.allows(value), detail)
    }

    fn column(&self, file: &Observation) -> Option<Check> {
        let gauges = file.columns().iter().flat_map(|column| &column.gauges);
        let is_mine = |gauge: &&Gauge| {
            gauge.scale == self.probe.scale && gauge.column.eq_ignore_ascii_case(&self.probe.column)
        };
        let gauge = gauges.filter(is_mine).min_by_key(|gauge| gauge.column != self.probe.column)?;
        let check = self.tally(&gauge.tally);
        let Some((rival, example)) = gauge.rival.as_deref() else { return Some(check) };
        if self.tally(rival).result == check.result {
            return Some(check);
        }
        let options = match gauge.scale {
            Scale::Time(_) => "--date-order dmy or --date-order mdy",
            _ => "--decimal point or --decimal comma",
        };
        let detail =
            format!("can be read in two ways, and that decides the result; give {options}");
        let private = format!("`{}` is ambiguous: {example:?} {detail}", self.expectation);
        Some(fail(CheckName::Expect, format!("a column {detail}")).privately(private))
    }

    fn tally(&self, tally: &Tally) -> Check {
        let Expectation { subject, demand, function, .. } = self.expectation;
        let total = tally.values + tally.blank.count + tally.unreadable.count;
        let outside = tally.outside.iter().find(|(limit, _)| Some(*limit) == self.probe.limit);
        let outside = outside.map(|(_, misses)| misses);
        let kind = if matches!(self.probe.scale, Scale::Time(_)) { "a date" } else { "a number" };
        let not_readable = format!(", not {kind}");
        let (holds, seen, offenders) = match function {
            None => {
                let offenders = [
                    (outside, ""),
                    (Some(&tally.blank), ""),
                    (Some(&tally.unreadable), &not_readable),
                ];
                let offenders = offenders.iter().filter_map(|&(misses, why)| Some((misses?, why)));
                let count: u64 = offenders.clone().map(|(misses, _)| misses.count).sum();
                let first =
                    offenders.min_by_key(|(it, _)| it.first.as_ref().map_or(u64::MAX, |it| it.0));
                let of = format!("{} of {}", units::count(count), units::counted(total, "value"));
                let holds = count == 0 && outside.is_some();
                (holds, format!("fails for {of}"), first)
            }
            Some(Function::Blank) => {
                let (blank, of) = (tally.blank.count, units::counted(total, "value"));
                let share = blank as f64 / total.max(1) as f64;
                let is_share = matches!(self.expectation.value, Value::Number(bound, unit)
                    if unit == Unit::Share || bound.fract() != 0.0);
                let seen = format!("is {} ({} of {of})", percent(share), units::count(blank));
                let holds = self.limit.allows(if is_share { share } else { blank as f64 });
                (holds, seen, Some((&tally.blank, "")))
            }
            Some(_) if tally.unreadable.count > 0 => {
                (false, "can't be taken".into(), Some((&tally.unreadable, not_readable.as_str())))
            }
            Some(_) if tally.values == 0 => (false, "has no values to be taken of".into(), None),
            Some(function) => {
                let value = statistic(*function, tally);
                let seen = format!("is {}", self.show(value));
                (self.limit.allows(value), seen, outside.map(|misses| (misses, "")))
            }
        };
        if holds {
            let detail = format!("holds over {}", units::counted(total, "value"));
            return verdict(
                CheckName::Expect,
                true,
                format!("an expectation on a column {detail}"),
            )
            .privately(format!("`{}` {detail}", self.expectation));
        }
        let first = offenders.and_then(|(Misses { first, .. }, why)| Some((first.as_ref()?, why)));
        let (mut public, mut private) = (String::new(), String::new());
        if let Some(((row, text), why)) = first {
            let text = if text.is_empty() { "blank".into() } else { format!("{text:?}") };
            public = format!(", first at row {}", units::count(*row));
            private = format!("{public} ({text}{why})");
        }
        fail(CheckName::Expect, format!("an expectation on a column fails{public}"))
            .privately(format!("{subject} {seen}{private}; expected {demand}"))
    }

    /// In the unit of what it is compared with.
    fn show(&self, value: f64) -> String {
        match (&self.probe.scale, &self.expectation.value) {
            (Scale::Time(zone), _) => Timestamp::from_second(value as i64)
                .map_or_else(|_| units::number(value), |instant| when::local(instant, zone)),
            (_, Value::Number(_, Unit::Share)) => percent(value),
            (_, Value::Number(_, Unit::Bytes)) if value >= 0.0 => units::size(value as u64),
            (_, Value::Number(_, Unit::Seconds)) if value >= 0.0 => units::duration(value),
            _ => units::number(value),
        }
    }
}

fn statistic(function: Function, tally: &Tally) -> f64 {
    // Binary fractions leave noise in the last digits, and 0.1 + 0.2 is to equal 0.3.
    let rounded = |value: f64| {
        let magnitude = value.abs().max(tally.max.abs()).max(tally.min.abs());
        let decimals = (13.0 - magnitude.log10()).clamp(0.0, 300.0) as usize;
        format!("{value:.decimals$}").parse().unwrap_or(value)
    };
    match function {
        Function::Min => tally.min,
        Function::Max => tally.max,
        Function::Mean => rounded(tally.sum / tally.values as f64),
        Function::Sum | Function::Blank => rounded(tally.sum),
    }
}

fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}

fn suggestion<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|other| format!("; did you mean {other:?}?")).unwrap_or_default()
}
