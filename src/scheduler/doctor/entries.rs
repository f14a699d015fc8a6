//! The faults that an entry can have whether or not it is watched.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::places::temporary_parent;
use super::{Case, Doctor};
use crate::calendar::Dialect;
use crate::scheduler::calls::Request;
use crate::scheduler::entry::{Finding, Timing};
use crate::scheduler::script::{Redirection, Scope, Script};
use crate::scheduler::words::{UNKNOWN, lookup};

impl Doctor<'_> {
    pub(super) fn check_entry(&self, case: &mut Case, is_given: bool) {
        let entry = case.entry;
        // A timer or plist that is off and has nothing to do with runwatch is off on purpose.
        if case.unloaded.is_some() && case.calls.is_empty() && entry.scheduler() != Dialect::Cron {
            return;
        }
        let mut findings = entry.findings.clone();
        findings.extend(
            entry.timings.iter().flat_map(|timing| self.check_timing(timing, case.is_watched())),
        );
        if entry.scheduler() != Dialect::Github {
            findings.extend(self.check_programs(case, is_given));
            findings.extend(self.check_logs(case));
        }
        findings.dedup();
        case.findings.extend(findings);
    }

    fn check_timing(&self, timing: &Timing, is_watched: bool) -> Vec<Finding> {
        let text = &timing.text;
        let schedule = match timing.schedule() {
            Ok(schedule) => schedule,
            Err(error) => {
                return vec![Finding::problem(format!("{error:#}"), "correct the schedule")];
            }
        };
        let look =
            format!("runwatch next {} --dialect {}", shell_words::quote(text), timing.dialect);
        if schedule.never_fires(self.now) {
            let cause = format!("{text}: {}", schedule.traps(self.now).join("; "));
            return vec![Finding::problem(cause, format!("correct it, and try it with `{look}`"))];
        }
        let mut findings = Vec::new();
        if is_watched {
            let traps = schedule.traps(self.now).into_iter();
            findings.extend(
                traps.map(|trap| {
                    Finding::advice(format!("{text}: {trap}"), format!("see `{look}`"))
                }),
            );
        }
        if is_watched && schedule.has_few_times() {
            let cause = format!(
                "{text} has several slots in one entry, so losing one of them is easy to overlook"
            );
            findings.push(Finding::advice(cause, "give each slot its own entry"));
        }
        if timing.dialect == Dialect::Github && matches!(text.split(' ').next(), Some("0" | "00")) {
            let cause =
                format!("{text} is on the hour, when GitHub delays and drops the most runs");
            findings.push(Finding::advice(cause, "choose another minute"));
        }
        findings
    }

    fn check_programs(&self, case: &Case, is_given: bool) -> Vec<Finding> {
        let mut commands = case.entry.script.commands.clone();
        for call in case.calls.iter().filter(|call| call.position.is_some()) {
            if let Request::Prefix(job) = &call.request {
                let written = call
                    .position
                    .map_or(&[][..], |position| &case.entry.script.commands[position].words);
                commands.extend(inner_script(written, job, call.scope.clone()).commands);
            }
        }
        let programs = commands.iter().filter(|command| !command.is_builtin());
        let scheduler = case.entry.scheduler();
        programs
            .filter_map(|command| {
                self.check_program(&command.words[0], &command.scope, scheduler, is_given)
            })
            .collect()
    }

    /// A given file may be meant for another machine, so a path in it may be missing here.
    pub(super) fn check_program(
        &self,
        program: &str,
        scope: &Scope,
        scheduler: Dialect,
        is_given: bool,
    ) -> Option<Finding> {
        let is_path = program.contains('/');
        if is_path && (is_given || scope.guarded) || program.contains(['*', '?']) {
            return None;
        }
        let places: Vec<PathBuf> = scope
            .candidates(program)?
            .into_iter()
            .flat_map(|path| [self.host.path(&path), path])
            .collect();
        let may_run = |path: &PathBuf| match path.metadata() {
            Ok(file) => file.is_file() && file.mode() & 0o111 != 0,
            Err(error) => error.kind() == ErrorKind::PermissionDenied,
        };
        if places.iter().any(may_run) {
            return None;
        }
        if let Some(path) = places.iter().find(|path| path.is_file()) {
            return Some(Finding::problem(
                format!("{} is not executable", path.display()),
                "chmod +x it",
            ));
        }
        if is_path {
            return Some(Finding::problem(
                format!("{} doesn't exist", places.last()?.display()),
                "correct the path",
            ));
        }
        let search = std::env::var_os("PATH").unwrap_or_default();
        let own = std::env::split_paths(&search)
            .map(|place| place.join(program))
            .find(|path| path.is_file());
        let cure = match own {
            Some(path) => format!("write {}, or set PATH in the entry", path.display()),
            None if scope.guarded => return None,
            None => "write its absolute path, or set PATH in the entry".to_owned(),
        };
        let path = lookup("PATH", &scope.variables);
        Some(Finding::problem(
            format!("{program} is not on {scheduler}'s PATH, which is {path}"),
            cure,
        ))
    }

    fn check_logs(&self, case: &Case) -> Vec<Finding> {
        let is_log = |redirection: &&Redirection| {
            let name = redirection.path.file_name().unwrap_or_default().to_string_lossy();
            let has_log_name =
                name.contains("log") || name.ends_with(".out") || name.ends_with(".err");
            redirection.appends || has_log_name
        };
        let redirected = case.entry.script.redirections.iter().filter(is_log).map(|it| &it.path);
        let finding = |log: &Path| {
            let parent = temporary_parent(log, self.host)?;
            let log = log.to_string_lossy().replace(UNKNOWN, "…");
            let cause =
                format!("its log {log} is under {parent}, which a reboot or a cleaner empties");
            Some(Finding::problem(
                cause,
                "log to a lasting directory, or let runwatch keep the output with --log",
            ))
        };
        redirected.chain(&case.entry.logs).filter_map(|log| finding(log)).collect()
    }
}

/// What a prefixed command starts, taken from the words as written, which show what is unknown.
fn inner_script(written: &[String], job: &crate::job::Job, scope: Scope) -> Script {
    match &job.options.shell {
        Some(_) if written.iter().any(|word| word.contains(UNKNOWN)) => Script::default(),
        Some(script) => Script::of_text(&script.to_string_lossy(), scope),
        None => {
            Script::of_words(written[written.len() - job.options.command.len()..].to_vec(), scope)
        }
    }
}
