//! The faults that show only across all of a job's entries.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::Configs;
use super::{Case, Diagnosis, Doctor};
use crate::calendar::{self, Dialect, Difference, Schedule};
use crate::job::{Job, JobName};
use crate::scheduler::calls::Call;
use crate::scheduler::entry::{Finding, Survey};
use crate::when;

impl Doctor<'_> {
    /// Adds to the entries what only their whole job shows, and returns what has no entry.
    pub(super) fn check_jobs(
        &self,
        cases: &mut [Case],
        is_given: bool,
        configs: &mut Configs,
    ) -> Vec<Diagnosis> {
        let mut by_job: BTreeMap<_, Vec<(usize, &Call)>> = BTreeMap::new();
        for (index, case) in cases.iter().enumerate().filter(|(_, case)| case.unloaded.is_none()) {
            for (job, call) in case.calls.iter().filter_map(|call| Some((call.job()?, call))) {
                by_job.entry((job, call.dir.as_ref())).or_default().push((index, call));
            }
        }
        let loaded: BTreeSet<JobName> = by_job.keys().map(|(job, _)| (*job).clone()).collect();
        let mut added = Vec::new();
        for calls in by_job.values() {
            let jobs: Vec<Job> = calls
                .iter()
                .filter_map(|(_, call)| self.job_of(call, is_given, configs).ok()?)
                .collect();
            let last = calls[calls.len() - 1].0;
            added.extend(shared_name(&jobs).map(|finding| (last, finding)));
            if calls.iter().all(|(_, call)| call.follows_schedule()) {
                let members: BTreeSet<usize> = calls.iter().map(|(index, _)| *index).collect();
                let members: Vec<&Case> = members.into_iter().map(|index| &cases[index]).collect();
                added.extend(self.doubled_slot(&members).map(|finding| (last, finding)));
                added
                    .extend(self.compare_schedules(&jobs, &members).map(|finding| (last, finding)));
            }
        }
        for (index, case) in cases.iter().enumerate() {
            // An old entry that is off is no fault where another runs the job.
            let is_replaced =
                case.jobs().next().is_some() && case.jobs().all(|job| loaded.contains(job));
            if case.entry.scheduler() == Dialect::Cron || !case.calls.is_empty() && !is_replaced {
                added.extend(case.unloaded.clone().map(|finding| (index, finding)));
            }
        }
        let mut present: BTreeSet<JobName> =
            cases.iter().flat_map(|case| case.jobs().chain(&case.bypassed)).cloned().collect();
        if is_given && !self.config.jobs.is_empty() {
            present.extend(
                self.cases(&Survey::of_machine(self.host)).iter().flat_map(Case::jobs).cloned(),
            );
        }
        added.into_iter().for_each(|(index, finding)| cases[index].findings.push(finding));
        self.check_config(&present)
    }

    fn check_config(&self, present: &BTreeSet<JobName>) -> Vec<Diagnosis> {
        let mistake = |error| Finding::problem(format!("{error:#}"), "correct the config file");
        let diagnosis = |job: Option<&JobName>, finding| Diagnosis {
            source: self.config.path.as_ref().map(|path| path.display().to_string()),
            jobs: job.into_iter().cloned().collect(),
            entry: None,
            findings: vec![finding],
        };
        let of_jobs = self.config.jobs.iter().filter_map(|(name, job)| {
            let absent = Finding::problem(
                format!("{name} is declared, but no scheduler has it"),
                format!("runwatch install {} --apply{}", name.quoted(), self.storage_options),
            );
            let is_absent = !present.contains(name) && !self.retired.contains(name);
            let finding = job.as_ref().err().map(mistake).or(is_absent.then_some(absent));
            Some(diagnosis(Some(name), finding?))
        });
        of_jobs
            .chain(self.config.mistakes.iter().map(|error| diagnosis(None, mistake(error))))
            .collect()
    }

    fn compare_schedules(&self, jobs: &[Job], members: &[&Case]) -> Option<Finding> {
        let name = &jobs.first()?.name;
        let dialect = Some(members[0].entry.scheduler());
        let declaring = jobs.iter().chain(self.config.jobs.get(name).into_iter().flatten());
        let mut wanted: Vec<Schedule> =
            declaring.filter_map(|job| job.schedules(dialect).ok()).flatten().collect();
        wanted.dedup_by(|a, b| a.text() == b.text() && a.zone() == b.zone());
        let timings = members.iter().flat_map(|case| &case.entry.timings);
        let actual: Vec<Schedule> = timings.filter_map(|timing| timing.schedule().ok()).collect();
        let time = |slot| when::local(slot, wanted[0].zone());
        let detail = match calendar::difference(&wanted, &actual, self.now)
            .filter(|_| !wanted.is_empty())?
        {
            _ if actual.is_empty() => return None,
            Difference::Lacks(slot) => format!("it won't fire at {}", time(slot)),
            Difference::Adds(slot) => format!("it also fires at {}", time(slot)),
            Difference::Period => "its period is another".to_owned(),
        };
        let [wanted, actual] = [&wanted, &actual].map(|schedules| {
            let zone = |schedule: &Schedule| {
                schedule.zone().iana_name().unwrap_or("local time").to_owned()
            };
            let shown =
                schedules.iter().take(4).map(|it| format!("'{}' in {}", it.text(), zone(it)));
            shown.collect::<Vec<_>>().join(", ")
        });
        let cause = format!(
            "the schedule of {name}, {actual}, differs from the declared {wanted}: {detail}"
        );
        Some(Finding::problem(cause, "change one of them to match the other"))
    }

    fn doubled_slot(&self, members: &[&Case]) -> Option<Finding> {
        let next_slot = |case: &Case| {
            let schedules = case.entry.timings.iter().filter_map(|timing| timing.schedule().ok());
            let fixed = schedules.filter(|schedule| schedule.interval().is_none());
            fixed.filter_map(|schedule| schedule.slots_after(self.now).next()).min()
        };
        let mut seen = BTreeMap::new();
        let first =
            members.iter().find_map(|case| seen.insert(next_slot(case)?, &case.entry.source))?;
        let cause = format!("the job would run twice in one slot, since {first} also starts it");
        Some(Finding::advice(cause, "remove one of the entries"))
    }
}

fn shared_name(jobs: &[Job]) -> Option<Finding> {
    let mut unnamed = jobs.iter().filter(|job| job.options.job.is_none());
    let first = unnamed.next()?;
    let differs = |job: &Job| {
        job.options.command != first.options.command || job.options.shell != first.options.shell
    };
    let cause = format!(
        "two different commands share the default name {}, so each spoils the other's history",
        first.name
    );
    unnamed.any(differs).then(|| Finding::problem(cause, "give each its own --job"))
}
