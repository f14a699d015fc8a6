//! Every job as Prometheus text. `docs/prometheus.md` lists the series.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::status::{Glimpse, Standing};
use crate::audit::State;
use crate::job::dates::undated;
use crate::judge::Outcome;
use crate::ledger::record::Finish;

pub struct Measured {
    pub standing: Standing,
    pub ended: Option<Ended>,
}

/// The last run that is over, and wasn't skipped.
pub struct Ended {
    pub is_good: bool,
    /// A lost run has none.
    pub finish: Option<Finish>,
}

pub fn exposition(jobs: &[Measured], config_mistakes: usize, now: Timestamp) -> String {
    let mut text = Text { jobs, written: String::new() };
    text.health(now);
    text.last_run();
    text.results();
    // It has no label, so a constant 0 would collide with another user's file on the same machine.
    let mistakes = (config_mistakes > 0).then(|| (String::new(), config_mistakes as f64));
    text.family("config_mistakes", "Mistakes in the config file outside any job.", mistakes);
    text.written
}

struct Text<'a> {
    jobs: &'a [Measured],
    written: String,
}

impl Text<'_> {
    fn health(&mut self, now: Timestamp) {
        self.gauge("job_healthy", "1 unless runwatch status calls the job a problem.", |job| {
            Some(job.standing.health.healthy.into())
        });
        self.labelled("job_state", "Always 1; the label is the job's state.", "state", |job| {
            Some(BTreeMap::from([(job.standing.health.state.to_string(), 1.0)]))
        });
        self.gauge("status_timestamp_seconds", "When the job was judged.", |_| Some(seconds(now)));
        self.gauge("next_deadline_timestamp_seconds", "When its next run is overdue.", |job| {
            let health = &job.standing.health;
            // A snooze, in force or just over, leaves a healthy job with a deadline that isn't one.
            let is_excused = |deadline: &Timestamp| {
                matches!(health.state, State::Snoozed | State::Retired)
                    || health.healthy && *deadline < now
            };
            job.standing.deadline.filter(|deadline| !is_excused(deadline)).map(seconds)
        });
        self.gauge("slots_missed", "Slots with no run, in the time that status judges.", |job| {
            Some(job.standing.missed as f64)
        });
        self.gauge("max_gap_seconds", "The longest gap in the time that status judges.", |job| {
            Some(job.standing.max_gap_s as f64)
        });
    }

    fn last_run(&mut self) {
        let started = |run: Option<Glimpse>| Some(run.map_or(0.0, |run| seconds(run.started)));
        self.gauge("last_success_timestamp_seconds", "The last good run's start, or 0.", |job| {
            started(job.standing.last_good)
        });
        self.gauge("last_start_timestamp_seconds", "The last run's start, or 0.", |job| {
            started(job.standing.last_run)
        });
        self.gauge("last_run_timestamp_seconds", "When the last run ended.", |job| {
            Some(seconds(job.finish()?.at))
        });
        self.gauge("last_run_success", "1 if the last run and its checks passed.", |job| {
            Some(job.ended.as_ref()?.is_good.into())
        });
        self.gauge("last_run_duration_seconds", "How long the last run took.", |job| {
            job.finish()?.duration_s
        });
        self.gauge("last_run_exit_code", "The job's own exit code in the last run.", |job| {
            job.finish()?.exit_code.map(f64::from)
        });
    }

    fn results(&mut self) {
        self.labelled("check_success", "0 if the check failed in the last run.", "check", |job| {
            let checks = job.finish()?.checks.iter();
            let passed = checks.map(|it| (it.name.clone(), (it.result != Outcome::Fail).into()));
            Some(merged(passed, f64::min))
        });
        // A date in a label would begin a new series each day.
        self.labelled("output_size_bytes", "An output's size in the last run.", "output", |job| {
            let outputs = job.finish()?.outputs.iter();
            Some(merged(outputs.map(|it| (undated(&it.path), it.bytes as f64)), |a, b| a + b))
        });
        self.labelled("output_rows", "An output's rows in the last run.", "output", |job| {
            let outputs = job.finish()?.outputs.iter();
            let rows = outputs.filter_map(|it| Some((undated(&it.path), it.rows? as f64)));
            Some(merged(rows, |a, b| a + b))
        });
        self.labelled("last_run_metric", "A named number of the last run.", "metric", |job| {
            Some(job.finish()?.metrics.clone())
        });
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl Fn(&Measured) -> Option<f64>) {
        let samples = self.jobs.iter().filter_map(|job| Some((job.label(), value(job)?)));
        self.family(name, help, samples);
    }

    fn labelled(
        &mut self,
        name: &str,
        help: &str,
        key: &str,
        values: impl Fn(&Measured) -> Option<BTreeMap<String, f64>>,
    ) {
        let samples = self.jobs.iter().flat_map(|job| {
            let values = values(job).into_iter().flatten();
            values.map(|(text, value)| (format!("{},{}", job.label(), label(key, &text)), value))
        });
        self.family(name, help, samples);
    }

    fn family(&mut self, name: &str, help: &str, samples: impl IntoIterator<Item = (String, f64)>) {
        let line = |(labels, value): (String, f64)| match labels.is_empty() {
            true => format!("runwatch_{name} {value}\n"),
            false => format!("runwatch_{name}{{{labels}}} {value}\n"),
        };
        let lines: String = samples.into_iter().map(line).collect();
        if !lines.is_empty() {
            self.written +=
                &format!("# HELP runwatch_{name} {help}\n# TYPE runwatch_{name} gauge\n{lines}");
        }
    }
}

impl Measured {
    fn finish(&self) -> Option<&Finish> {
        self.ended.as_ref()?.finish.as_ref()
    }

    /// Not `job`, which Prometheus keeps for what it scrapes.
    fn label(&self) -> String {
        label("job_name", self.standing.job.as_str())
    }
}

fn label(key: &str, value: &str) -> String {
    let escaped = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("{key}=\"{escaped}\"")
}

fn seconds(at: Timestamp) -> f64 {
    at.as_second() as f64
}

/// One value for each label: a series that appears twice spoils the whole scrape.
fn merged(
    values: impl Iterator<Item = (String, f64)>,
    merge: fn(f64, f64) -> f64,
) -> BTreeMap<String, f64> {
    let mut merged = BTreeMap::new();
    for (label, value) in values {
        merged.entry(label).and_modify(|known| *known = merge(*known, value)).or_insert(value);
    }
    merged
}
