//! Which command to run for a slot.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use jiff::civil::Date;

use super::trust::ensure_trusted;
use super::{Planner, Precedent};
use crate::audit::DAY;
use crate::commands::invocation;
use crate::job::{Job, dates};
use crate::ledger::local::{Invocation, Local};

/// Of each kind of earlier run, this many are asked for their command.
const RUNS_ASKED: usize = 3;
/// A date further than this from its run's may be a constant, such as the start of an export.
const NEAR_DAYS: i64 = 32;

pub(super) struct Rerun {
    pub slot: Timestamp,
    pub job: Job,
    pub directory: PathBuf,
    /// runwatch's own.
    pub arguments: Vec<OsString>,
}

impl Rerun {
    pub fn command_line(&self) -> Result<String> {
        self.job.command_line(self.job.zone.to_datetime(self.slot).date())
    }
}

impl Planner<'_> {
    /// With the config file's command, else a recorded one.
    pub(super) fn rerun(&self, slot: Timestamp) -> Result<Rerun> {
        let (name, config, local) = (&self.subject.history.job, &self.survey.config, self.local());
        let recorded = self.recorded_for(slot);
        let mut directory = std::env::current_dir().unwrap_or_default();
        if let Some((_, invocation)) = &recorded {
            for path in local.details_files().iter().filter(|path| path.exists()) {
                ensure_trusted(path)?;
            }
            directory = OsString::from(invocation.directory.clone()).into();
        }
        let (job, arguments) = match (&config.path, recorded) {
            (Some(path), _) if config.jobs.contains_key(name) => {
                (config.job(name)?, invocation::of_declared(name, path))
            }
            (_, Some((precedent, invocation))) => {
                self.ensure_may_borrow(&invocation, precedent, slot)?;
                (
                    invocation::job(&invocation)?,
                    invocation.arguments.into_iter().map(Into::into).collect(),
                )
            }
            _ => bail!(
                "no command of {name} is known on this machine: {} has none, nor has the config file",
                local.folder().display()
            ),
        };
        if let Some(declaration) = &job.declaration {
            ensure_trusted(&declaration.file)?;
            directory = declaration.cwd.clone().unwrap_or(directory);
        }
        let script = job.options.shell.as_deref().unwrap_or_default().to_string_lossy();
        ensure!(
            !names_file_by_clock(&script) || self.day(slot) == self.day(self.subject.now),
            "not run: the script takes a name from `date`, so it would write today's file and not that of {}\n  \
             write $RUNWATCH_DATE there, which is the slot's date",
            self.time(slot)
        );
        Ok(Rerun { slot, job, directory, arguments })
    }

    fn local(&self) -> Local {
        self.store.local(&self.subject.history.job)
    }

    fn day(&self, slot: Timestamp) -> Date {
        self.zone.to_datetime(slot).date()
    }

    fn is_same_time(&self, one: Timestamp, other: Timestamp) -> bool {
        self.zone.to_datetime(one).time() == self.zone.to_datetime(other).time()
    }

    /// The slot's own run, else the latest at its time of day, else the latest.
    fn recorded_for(&self, slot: Timestamp) -> Option<(&Precedent, Invocation)> {
        (self.recorded(|it| it.slot == slot))
            .or_else(|| self.recorded(|it| self.is_same_time(it.slot, slot)))
            .or_else(|| self.recorded(|it| !it.start.trigger.is_by_hand()))
            .or_else(|| self.recorded(|_| true))
    }

    fn recorded(&self, suits: impl Fn(&Precedent) -> bool) -> Option<(&Precedent, Invocation)> {
        let runs = self.precedents.iter().filter(|it| !it.start.imported && suits(it));
        runs.take(RUNS_ASKED)
            .find_map(|it| Some((it, self.local().details(it.start.run).invocation?)))
    }

    fn ensure_may_borrow(
        &self,
        invocation: &Invocation,
        precedent: &Precedent,
        slot: Timestamp,
    ) -> Result<()> {
        if precedent.slot == slot {
            return Ok(());
        }
        let prefixed = self
            .survey
            .entries(&self.subject.history.job)
            .iter()
            .filter_map(|it| it.prefixed.as_deref());
        let commands: Vec<_> =
            prefixed.map(|job| (&job.options.command, &job.options.shell)).collect();
        ensure!(
            self.is_same_time(precedent.slot, slot)
                || commands.array_windows().all(|[one, next]| one == next),
            "not run: the job's entries have different commands, and none is recorded for the time of {}",
            self.time(slot)
        );
        let its_day = self.day(precedent.slot);
        let is_other_day = |it: &Precedent| self.day(it.slot) != its_day;
        let other_day = self
            .recorded(|it| is_other_day(it) && self.is_same_time(it.slot, precedent.slot))
            .or_else(|| self.recorded(is_other_day));
        let other_words = other_day.and_then(|(_, other)| words(&other).ok()).unwrap_or_default();
        for word in words(invocation)? {
            let is_far = |day: &Date| day.duration_since(its_day).as_secs().abs() > NEAR_DAYS * DAY;
            let days = dates::days_in(&word);
            let is_constant = other_words.contains(&word) && days.iter().all(is_far);
            // Such as a weekday, a day of the month or seconds since 1970.
            let plain = |word: &str| dates::undated(word).replace(|c: char| c.is_ascii_digit(), "");
            let varies = other_words.iter().any(|other| plain(other) == plain(&word));
            let is_dated = !is_constant && (!days.is_empty() || varies);
            ensure!(
                !is_dated || its_day == self.day(slot) && !has_time_of_day(&word),
                "not run: the only command known is that of {}, and the date in {word:?} would overwrite that run's file\n  \
                 write {{date}} in -o and in a config file's command, and $RUNWATCH_DATE in a -c script; each is the slot's date",
                self.time(precedent.slot)
            );
        }
        Ok(())
    }
}

/// Wherever the scheduler's shell may have filled in a date.
fn words(invocation: &Invocation) -> Result<Vec<String>> {
    let Job { options, declaration: None, .. } = invocation::job(invocation)? else {
        return Ok(Vec::new());
    };
    let outputs = options.output.into_iter().map(OsString::from);
    let words =
        options.command.into_iter().chain(options.shell).chain(options.check).chain(outputs);
    let words = words.chain([invocation.directory.clone().into()]);
    Ok(words.map(|word| word.to_string_lossy().into_owned()).collect())
}

/// As in `db-$(date +%F).sql` and `day=$(date +%F)`, but not `echo "$(date): done"`.
fn names_file_by_clock(script: &str) -> bool {
    let calls = script.match_indices("$(date ").chain(script.match_indices("`date "));
    let mut calls = calls.map(|(at, call)| (&script[..at], &script[at + call.len()..]));
    !script.contains("RUNWATCH_DATE")
        && !script.contains("RUNWATCH_SLOT")
        && calls.any(|(before, after)| {
            let is_in_name = before.trim_end_matches('"').ends_with(['-', '_', '/', '.', '=']);
            is_in_name && !after.starts_with("+%s")
        })
}

/// A day takes eight digits, however often it is repeated.
fn has_time_of_day(word: &str) -> bool {
    let digits = |text: &str| text.bytes().filter(u8::is_ascii_digit).count();
    !(digits(word) - digits(&dates::undated(word))).is_multiple_of(8)
}
