//! Is each job really installed, and would each entry do what it seems to?

mod calls;
mod entries;
mod jobs;
mod live;
mod places;
mod print;
mod wrapped;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::calls::{Call, CallReader, Request};
use super::entry::{Entry, Finding, Severity, Survey, Timing};
use super::host::Host;
use crate::calendar::Dialect;
use crate::job::{Config, JobName};
pub use print::{write_entries, write_findings};

pub struct Doctor<'a> {
    pub host: &'a Host,
    pub config: &'a Config,
    /// runwatch's own command line.
    pub grammar: clap::Command,
    pub now: Timestamp,
    /// Declared jobs that no scheduler need have.
    pub retired: BTreeSet<JobName>,
    /// The `--dir` and `--config` that a suggested command needs.
    pub storage_options: String,
}

/// What was found about one entry, one declared job or one file.
#[derive(Debug, Default, Serialize)]
pub struct Diagnosis {
    pub source: Option<String>,
    pub jobs: BTreeSet<JobName>,
    #[serde(flatten)]
    pub entry: Option<Listing>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Listing {
    pub scheduler: Dialect,
    pub user: Option<String>,
    pub schedules: Vec<Timing>,
    pub delay_s: f64,
    pub command: String,
    pub loaded: bool,
    pub watched: bool,
    /// It runs `audit`, `status` or the like.
    pub monitors: bool,
    /// What to write instead, to have it watched.
    pub wrapped: Option<String>,
}

impl Diagnosis {
    pub fn is_healthy(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity == Severity::Advice)
    }
}

/// An entry under examination.
struct Case<'a> {
    entry: &'a Entry,
    calls: Vec<Call>,
    unloaded: Option<Finding>,
    /// The declared job whose command it runs bare.
    bypassed: Option<JobName>,
    findings: Vec<Finding>,
}

impl Case<'_> {
    fn jobs(&self) -> impl Iterator<Item = &JobName> {
        self.calls.iter().filter_map(Call::job)
    }

    fn is_watched(&self) -> bool {
        let runs_job =
            |call: &Call| !matches!(call.request, Request::Other(_) | Request::Refused(_));
        self.calls.iter().any(runs_job)
    }

    fn listing(&self, wrapped: Option<String>) -> Listing {
        Listing {
            scheduler: self.entry.scheduler(),
            user: self.entry.user().map(str::to_owned),
            schedules: self.entry.timings.clone(),
            delay_s: self.entry.delay.as_secs_f64(),
            command: self.entry.command(),
            loaded: self.unloaded.is_none(),
            watched: self.is_watched(),
            monitors: self.calls.iter().any(|call| matches!(call.request, Request::Other(_))),
            wrapped,
        }
    }
}

impl Doctor<'_> {
    pub fn examine(&self, survey: &Survey) -> Vec<Diagnosis> {
        let mut cases = self.cases(survey);
        if !survey.is_given && !self.host.is_private() {
            live::check(&mut cases);
        }
        let mut configs = calls::Configs::default();
        for case in &mut cases {
            self.check_entry(case, survey.is_given);
            self.check_calls(case, survey.is_given, &mut configs);
        }
        let of_jobs = self.check_jobs(&mut cases, survey.is_given, &mut configs);
        let outside = self.outside_watch(&cases);

        let mut wrapper =
            wrapped::Wrapper::new(cases.iter().flat_map(Case::jobs).chain(self.config.jobs.keys()));
        let of_entries = cases.iter().map(|case| {
            let is_bare = case.calls.is_empty() && case.bypassed.is_none();
            let is_in_use = case.unloaded.is_none() || case.entry.scheduler() == Dialect::Cron;
            let wrapped = (is_bare && is_in_use).then(|| wrapper.wrap(case.entry)).flatten();
            Diagnosis {
                source: Some(case.entry.source.to_string()),
                jobs: case.jobs().chain(&case.bypassed).cloned().collect(),
                entry: Some(case.listing(wrapped)),
                findings: case.findings.clone(),
            }
        });
        let of_files = survey.findings.iter().map(|(source, finding)| Diagnosis {
            source: Some(source.to_string()),
            findings: vec![finding.clone()],
            ..Diagnosis::default()
        });
        of_entries
            .collect::<Vec<_>>()
            .into_iter()
            .chain(of_files)
            .chain(of_jobs)
            .chain(outside)
            .collect()
    }

    fn cases<'s>(&self, survey: &'s Survey) -> Vec<Case<'s>> {
        let mut reader = CallReader::new(self.grammar.clone());
        let case = |entry: &'s Entry| {
            let mut calls = reader.calls(entry);
            if calls.is_empty() {
                calls = reader.calls_in_files(entry, self.host);
            }
            Case {
                entry,
                calls,
                unloaded: entry.unloaded.clone(),
                bypassed: None,
                findings: Vec::new(),
            }
        };
        survey.entries.iter().map(case).collect()
    }

    fn outside_watch(&self, cases: &[Case]) -> Option<Diagnosis> {
        let reports_out = |call: &Call| {
            call.pings || matches!(&call.request, Request::Other(name) if name == "metrics")
        };
        let is_seen = cases.iter().flat_map(|case| &case.calls).any(reports_out)
            || self.config.jobs.values().flatten().any(|job| job.options.alerts.ping.is_some());
        let advice = Finding::advice(
            "nothing watches from outside: if the scheduler or the machine stops, so does every audit",
            "give one job --ping URL, or export `runwatch metrics` to Prometheus",
        );
        let is_needed = !is_seen && cases.iter().any(Case::is_watched);
        is_needed.then(|| Diagnosis { findings: vec![advice], ..Diagnosis::default() })
    }
}
