//! The faults of an entry's calls to runwatch, and of an entry that bypasses it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::places::{obstacle, temporary_parent};
use super::{Case, Doctor};
use crate::calendar::Dialect;
use crate::job::{Config, Job, JobName};
use crate::scheduler::calls::{Call, Request};
use crate::scheduler::entry::{Finding, Native};
use crate::scheduler::script::{Command, base_name};
use crate::scheduler::words::{is_known, lookup};

/// The config files that entries name, each read once.
#[derive(Default)]
pub struct Configs(HashMap<PathBuf, anyhow::Result<Config>>);

impl Doctor<'_> {
    pub(super) fn check_calls(&self, case: &mut Case, is_given: bool, configs: &mut Configs) {
        let mut findings = Vec::new();
        for call in &case.calls {
            match self.job_of(call, is_given, configs) {
                Ok(Some(job)) => {
                    findings.extend(output_outside(case, call, &job));
                    findings.extend(self.lacking_checks(&job));
                    findings.extend(self.check_declared_program(case, call, &job, is_given));
                }
                Ok(None) => {}
                Err(cause) => findings.push(Finding::problem(
                    format!("runwatch would refuse to run: {cause}"),
                    "correct the entry or its config file",
                )),
            }
            if !matches!(call.request, Request::Other(_) | Request::Refused(_)) {
                findings.extend(self.check_ledger(case, call, is_given));
            }
        }
        if case.calls.is_empty() && case.unloaded.is_none() {
            let is_run_bare = |job: &&Job| runs_bare(case, job);
            if let Some(job) = self.config.jobs.values().flatten().find(is_run_bare) {
                let cause =
                    format!("it runs the command of {} bare, which bypasses its checks", job.name);
                findings.push(Finding::problem(cause, use_run(&job.name)));
                case.bypassed = Some(job.name.clone());
            }
        }
        case.findings.extend(findings);
    }

    /// The job that a call would run, if that can be told, or why it would run none.
    pub(super) fn job_of(
        &self,
        call: &Call,
        is_given: bool,
        configs: &mut Configs,
    ) -> Result<Option<Job>, String> {
        let name = match &call.request {
            Request::Prefix(job) => return Ok(Some(*job.clone())),
            Request::Refused(complaint) => return Err(complaint.clone()),
            Request::Declared(name) if call.position.is_some() => name,
            _ => return Ok(None),
        };
        let home = Path::new(lookup("HOME", &call.scope.variables));
        let usual = Config::usual_paths(Some(home));
        let path = call
            .config
            .clone()
            .or_else(|| usual.into_iter().find(|path| path.try_exists().unwrap_or(true)));
        // What can't be read from here may be readable, or exist, where the entry runs.
        let is_hidden = |path: &Path| match std::fs::File::open(path) {
            Ok(_) => false,
            Err(error) => {
                is_given || !is_known(path) || error.kind() != std::io::ErrorKind::NotFound
            }
        };
        let job = match path {
            Some(path) if (!is_given || call.config.is_some()) && !is_hidden(&path) => {
                match configs.0.entry(path).or_insert_with_key(|path| Config::load(Some(path))) {
                    Ok(config) => config.job(name),
                    Err(error) => return Err(format!("{error:#}")),
                }
            }
            None if !is_given => Config::default().job(name),
            _ => return Ok(self.config.job(name).ok()),
        };
        job.map(Some).map_err(|error| format!("{error:#}"))
    }

    fn check_declared_program(
        &self,
        case: &Case,
        call: &Call,
        job: &Job,
        is_given: bool,
    ) -> Option<Finding> {
        let declaration =
            job.declaration.as_ref().filter(|_| case.entry.scheduler() != Dialect::Github)?;
        let mut scope = call.scope.clone();
        scope.variables.extend(declaration.env.iter().cloned());
        scope.directory.extend(&declaration.cwd);
        let program =
            job.options.command.first()?.to_str().filter(|word| !word.contains("{date"))?;
        self.check_program(program, &scope, case.entry.scheduler(), is_given)
    }

    fn check_ledger(&self, case: &Case, call: &Call, is_given: bool) -> Option<Finding> {
        let (dir, user) = (call.dir.as_ref()?, call.scope.user.as_ref()?);
        let shown = dir.display();
        if let Some(parent) = temporary_parent(dir, self.host) {
            let cause = format!(
                "its ledger {shown} is under {parent}, which a reboot or a cleaner empties"
            );
            return Some(Finding::problem(cause, "give --dir a lasting directory"));
        }
        let is_sandboxed = matches!(case.entry.native, Native::Systemd { sandboxed: true, .. });
        if is_sandboxed && dir.starts_with(lookup("HOME", &call.scope.variables)) {
            let cause = format!("its ledger {shown} is unwritable inside the service's sandbox");
            return Some(Finding::problem(cause, "add StateDirectory=NAME, and --dir %S/NAME"));
        }
        // systemd makes a StateDirectory, and gives it to the service's user.
        let is_provided = call.scope.variables.contains_key("STATE_DIRECTORY");
        let ledger = dir.join("ledger");
        let is_elsewhere = is_given && !dir.ancestors().take(2).any(Path::exists);
        let obstacle = obstacle(&ledger, user, self.host)
            .filter(|place| !is_provided && (!is_elsewhere || !place.is_dir()))?;
        let cause = format!(
            "its ledger {shown} is unwritable: {user} can't write into {}",
            obstacle.display()
        );
        Some(Finding::problem(cause, format!("give --dir a directory that {user} owns")))
    }

    /// A prefixed command never reads the config file, even under a declared job's name.
    fn lacking_checks(&self, job: &Job) -> Option<Finding> {
        let is_same = |declared: &&Job| {
            declared.name == job.name
                || (!job.options.command.is_empty()
                    && declared.options.command == job.options.command)
        };
        let declared = self
            .config
            .jobs
            .values()
            .flatten()
            .find(is_same)
            .filter(|_| job.declaration.is_none())?;
        let own = check_counts(job);
        let lacking = check_counts(declared)
            .into_iter()
            .zip(own)
            .filter(|(declared, own)| declared.1 > own.1);
        let lacking: Vec<&str> = lacking.map(|((key, _), _)| key).collect();
        let cause = format!(
            "it bypasses the checks declared for {} ({}): only `run` reads the config file",
            declared.name,
            lacking.join(", ")
        );
        (!lacking.is_empty()).then(|| Finding::problem(cause, use_run(&declared.name)))
    }
}

fn use_run(name: &JobName) -> String {
    format!("replace the entry with what `runwatch install {}` prints", name.quoted())
}

/// How many checks of each kind a job has.
fn check_counts(job: &Job) -> [(&'static str, usize); 8] {
    let (options, checks) = (&job.options, &job.options.checks);
    [
        ("output", job.outputs.len() + job.outputs.iter().filter(|it| it.checks.is_some()).count()),
        ("min_rows", checks.min_rows.is_some().into()),
        ("min_size", checks.min_size.is_some().into()),
        ("must_change", checks.must_change.into()),
        ("expect", checks.expect.len()),
        ("check", options.check.len()),
        ("baseline", options.baseline.len()),
        ("fail_on", options.fail_on.len()),
    ]
}

fn runs_bare(case: &Case, job: &Job) -> bool {
    let Some((program, arguments)) = job.options.command.split_first() else {
        return job
            .options
            .shell
            .as_ref()
            .is_some_and(|script| case.entry.command().trim() == script);
    };
    let program = program.to_string_lossy();
    let place =
        job.declaration.as_ref().and_then(|it| it.cwd.as_ref()).map(|cwd| cwd.join(&*program));
    let is_same = |command: &Command| {
        let both_paths = program.contains('/') && command.words[0].contains('/');
        let is_elsewhere = both_paths
            && *program != command.words[0]
            && place
                .as_ref()
                .is_some_and(|place| *place != command.scope.directory.join(&command.words[0]));
        command.name() == base_name(&program)
            && !is_elsewhere
            && arguments.iter().eq(command.words[1..].iter().map(String::as_str))
    };
    case.entry.script.commands.iter().any(is_same)
}

/// The shell, not the job, writes such a file, and may still be at it when the checks begin.
fn output_outside(case: &Case, call: &Call, job: &Job) -> Option<Finding> {
    let position = call.position?;
    let redirections =
        case.entry.script.redirections.iter().filter(|it| it.sources.contains(&position));
    let paths: Vec<&PathBuf> = redirections.map(|redirection| &redirection.path).collect();
    let mut directory = call.scope.directory.clone();
    directory.extend(job.declaration.iter().filter_map(|it| it.cwd.as_ref()));
    let output = job.outputs.iter().find(|output| {
        let path: PathBuf = directory.join(&output.path).components().collect();
        let pattern = glob::Pattern::new(&path.to_string_lossy().replace("{date}", "*"));
        let is_match = |written: &Path| {
            pattern
                .as_ref()
                .is_ok_and(|it| it.matches_path(&written.components().collect::<PathBuf>()))
        };
        paths.iter().any(|written| **written == path || is_match(written))
    })?;
    let cause = format!(
        "{} is written by a pipe or redirection outside runwatch, which sees neither its end nor its failure",
        output.path.display()
    );
    Some(Finding::problem(
        cause,
        "move the whole pipeline inside: runwatch -o FILE -c 'COMMAND > FILE'",
    ))
}
