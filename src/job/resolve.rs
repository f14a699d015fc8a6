//! A job, checked and ready to run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::default_name::{default_name, program_name};
use super::{JobName, Options, dates};
use crate::calendar::{Dialect, Schedule};
use crate::judge::CheckOptions;
use crate::ledger::home;
use crate::ledger::record::{Plan, Planned};
use crate::supervise::{self, Limit};
use crate::when::{self, When};

const KILL_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub struct Job {
    pub name: JobName,
    pub options: Options,
    pub outputs: Vec<OutputSpec>,
    pub zone: TimeZone,
    /// Set for a job of the config file.
    pub declaration: Option<Declaration>,
}

#[derive(Clone, Debug)]
pub struct OutputSpec {
    /// With any `{date}` still in it.
    pub path: PathBuf,
    /// This output's own, on top of the job's.
    pub checks: Option<CheckOptions>,
}

/// What only a config file can say.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub file: PathBuf,
    pub line: usize,
    pub cwd: Option<PathBuf>,
    pub env: Vec<(String, String)>,
    /// Slots are expected from this time on.
    pub since: Option<When>,
}

impl OutputSpec {
    pub fn is_stdout(&self) -> bool {
        self.path == Path::new("-")
    }
}

impl Job {
    /// The job of a command line.
    pub fn resolve(options: Options) -> Result<Job> {
        Job::declared(options, Vec::new(), None)
    }

    pub(super) fn declared(
        options: Options,
        with_own_checks: Vec<OutputSpec>,
        declaration: Option<Declaration>,
    ) -> Result<Job> {
        ensure!(
            options.shell.is_some() || !options.command.is_empty(),
            "nothing to run: give a command after --, or a script with -c"
        );
        let mut outputs = with_own_checks;
        for path in options.output.iter().map(from_home) {
            if !outputs.iter().any(|known| known.path == path) {
                outputs.push(OutputSpec { path, checks: None });
            }
        }
        for output in &outputs {
            dates::expand(output.path.as_os_str(), Date::constant(2000, 1, 1))?;
        }
        ensure!(
            !outputs.is_empty() || !options.checks.must_change,
            "--must-change has nothing to compare; name an output with -o"
        );
        let default = || default_name(&options, outputs.first().map(|output| &*output.path));
        let name = match &options.job {
            Some(name) => name.clone(),
            None if options.lock || !options.schedule.is_empty() => bail!(
                "{} needs an explicit name, since two commands can share a default one; add --job {}",
                if options.lock { "--lock" } else { "--schedule" },
                default()?.quoted()
            ),
            None => default()?,
        };
        let zone = when::zone(options.tz.as_deref())?;
        let job = Job { name, options, outputs, zone, declaration };
        job.schedules(None)?;
        job.words(Date::constant(2000, 1, 1))?;
        Ok(job)
    }

    /// The program and its arguments. Only a config file's may hold `{date}`.
    pub fn words(&self, date: Date) -> Result<Vec<OsString>> {
        let words = match &self.options.shell {
            Some(script) => supervise::shell(script),
            None => self.options.command.clone(),
        };
        match self.declaration {
            Some(_) => words.iter().map(|word| dates::expand(word, date)).collect(),
            None => Ok(words),
        }
    }

    /// The command as it would be typed, for a person to read.
    pub fn command_line(&self, date: Date) -> Result<String> {
        let words = self.words(date)?;
        let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        Ok(match (&self.options.shell, words.last()) {
            (Some(_), Some(script)) => script.to_string(),
            _ => shell_words::join(words),
        })
    }

    pub fn program(&self) -> String {
        program_name(&self.options)
    }

    /// As for `timeout`, zero is no limit.
    pub fn limit(&self) -> Option<Limit> {
        let timeout = self.options.timeout.filter(|timeout| !timeout.is_zero())?;
        Some(Limit { timeout, grace: self.options.kill_after.unwrap_or(KILL_AFTER) })
    }

    pub fn schedules(&self, dialect: Option<Dialect>) -> Result<Vec<Schedule>> {
        let plan = self.plan(dialect).unwrap_or_default();
        plan.schedules.iter().map(Planned::schedule).collect()
    }

    /// What the options say about when the job should run, if anything.
    pub fn plan(&self, dialect: Option<Dialect>) -> Option<Plan> {
        let options = &self.options;
        let tz = match (&options.tz, dialect) {
            (None, Some(Dialect::Github)) => Some("UTC"),
            _ => self.zone.iana_name(),
        };
        let plan = Plan {
            schedules: options
                .schedule
                .iter()
                .map(|expr| Planned::new(expr, tz, dialect))
                .collect(),
            tolerance_s: options.tolerance.map(|tolerance| tolerance.as_secs_f64()),
            max_gap_s: options.max_gap.map(|gap| gap.as_secs_f64()),
            backlog: options.backlog.clone(),
        };
        (plan != Plan::default()).then_some(plan)
    }
}

impl Planned {
    pub fn new(expr: &str, tz: Option<&str>, dialect: Option<Dialect>) -> Planned {
        // A text that this scheduler would refuse was translated for it.
        let dialect = dialect.filter(|_| Schedule::parse(expr, dialect, TimeZone::UTC).is_ok());
        Planned { expr: expr.to_owned(), tz: tz.map(str::to_owned), dialect, delay_s: None }
    }

    pub fn schedule(&self) -> Result<Schedule> {
        Schedule::parse(&self.expr, self.dialect, when::zone(self.tz.as_deref())?)
    }
}

/// No shell reads the `~/` of a config file, or of a path that is quoted for its `*`.
pub(super) fn from_home(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    let below_home = path.strip_prefix("~").ok();
    below_home.and_then(|rest| Some(home()?.join(rest))).unwrap_or_else(|| path.into())
}
