//! `runwatch.toml`. Its keys go through the command line's own definitions.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::{ArgAction, Args, Command, FromArgMatches};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::resolve::from_home;
use super::{Declaration, Job, JobName, Options, OutputSpec};
use crate::judge::CheckOptions;
use crate::ledger::home;
use crate::report::terminal::nearest;

/// The keys that aren't options.
const OWN_KEYS: [&str; 4] = ["command", "cwd", "env", "since"];

#[derive(Default)]
pub struct Config {
    /// `None` when there is no config file.
    pub path: Option<PathBuf>,
    /// A mistake in one job's table is that job's alone.
    pub jobs: BTreeMap<JobName, Result<Job>>,
    /// Mistakes that belong to no job, and stop none.
    pub mistakes: Vec<anyhow::Error>,
}

impl Config {
    /// Reads the given file, else the user's, else the machine's. Never one in the working directory.
    pub fn load(given: Option<&Path>) -> Result<Config> {
        let usual = Config::usual_paths(home().as_deref());
        let found = || usual.into_iter().find(|path| path.exists());
        let Some(path) = given.map(Path::to_owned).or_else(found) else {
            return Ok(Config::default());
        };
        let text =
            fs::read_to_string(&path).with_context(|| format!("can't read {}", path.display()))?;
        Ok(Source { path: &std::path::absolute(&path)?, text: &text }.config())
    }

    /// Where a config file is looked for, first to last.
    pub fn usual_paths(home: Option<&Path>) -> Vec<PathBuf> {
        let own = home.map(|home| home.join(".config/runwatch/runwatch.toml"));
        own.into_iter().chain(["/etc/runwatch.toml".into()]).collect()
    }

    /// A declared job, or why it can't be run.
    pub fn job(&self, name: &JobName) -> Result<Job> {
        let path = self.path.as_ref().context(
            "there is no config file; give --config, or write ~/.config/runwatch/runwatch.toml",
        )?;
        match self.jobs.get(name) {
            Some(Ok(job)) => Ok(job.clone()),
            Some(Err(error)) => Err(anyhow!("{error:#}")),
            None => {
                let near = nearest(name.as_str(), self.jobs.keys().map(JobName::as_str));
                let hint = near.map(|near| format!("; did you mean {near}?")).unwrap_or_default();
                let mistakes: String =
                    self.mistakes.iter().map(|it| format!("\n  {it:#}")).collect();
                Err(anyhow!("{} declares no job named {name}{hint}{mistakes}", path.display()))
            }
        }
    }
}

type Entry<'a> = (&'a Spanned<DeString<'a>>, &'a DeValue<'a>);

fn entries<'a>(table: &'a DeTable<'a>) -> impl Iterator<Item = Entry<'a>> {
    table.iter().map(|(key, value)| (key, value.get_ref()))
}

/// `min_rows` and `min-rows` are one key, as are `output` and `outputs`.
fn option_name(key: &str) -> String {
    match key {
        "outputs" | "schedules" => key.trim_end_matches('s').to_owned(),
        _ => key.replace('_', "-"),
    }
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn config(&self) -> Config {
        let mut config = Config { path: Some(self.path.to_owned()), ..Config::default() };
        let (root, syntax_errors) = DeTable::parse_recoverable(self.text);
        let (mut defaults, mut jobs) = (Vec::new(), Vec::new());
        // Each table's start, to tell whose a syntax error is. `None` is everyone's.
        let mut tables = vec![(0, None)];
        for (key, value) in entries(root.get_ref()) {
            match (&**key.get_ref(), value) {
                ("defaults", DeValue::Table(table)) => {
                    defaults.extend(entries(table));
                    tables.push((key.span().start, None));
                }
                ("jobs", DeValue::Table(table)) => jobs.extend(entries(table)),
                _ => config.mistakes.push(self.mistake(key, "expected [defaults] or [jobs.NAME]")),
            }
        }
        for (key, value) in jobs {
            match key.get_ref().parse::<JobName>() {
                Ok(name) => {
                    tables.push((key.span().start, Some(name.clone())));
                    config.jobs.insert(name.clone(), self.job(name, (key, value), &defaults));
                }
                Err(error) => config.mistakes.push(self.mistake(key, error)),
            }
        }
        tables.sort();
        for error in syntax_errors.iter().rev() {
            let offset = error.span().map_or(0, |span| span.start);
            let line = self.text.lines().nth(self.line(offset) - 1).unwrap_or_default();
            let key = line.split('=').next().unwrap_or_default().trim();
            let mistake = || {
                anyhow!("{}:{}: {key}: {}", self.path.display(), self.line(offset), error.message())
            };
            let owner =
                tables.iter().rfind(|(start, _)| *start <= offset).and_then(|it| it.1.as_ref());
            for (_, job) in
                config.jobs.iter_mut().filter(|(name, _)| owner.is_none_or(|it| it == *name))
            {
                *job = Err(mistake());
            }
            // An open quote or bracket may have swallowed later tables.
            config.mistakes.insert(0, mistake());
        }
        config
    }

    fn job(&self, name: JobName, (header, table): Entry, defaults: &[Entry]) -> Result<Job> {
        let table = table.as_table().ok_or_else(|| self.mistake(header, "expected a table"))?;
        let is_overridden = |default: &str| {
            default != "env"
                && entries(table).any(|(key, _)| option_name(key.get_ref()) == option_name(default))
        };
        let defaults = defaults.iter().copied().filter(|(key, _)| !is_overridden(key.get_ref()));
        let mut declaration = Declaration {
            file: self.path.to_owned(),
            line: self.line(header.span().start),
            ..Declaration::default()
        };
        let (mut command, mut outputs, mut options) = (Vec::new(), Vec::new(), Vec::new());
        for entry @ (key, value) in defaults.chain(entries(table)) {
            match (option_name(key.get_ref()).as_str(), value) {
                ("command", DeValue::Array(_)) => command = self.texts(entry)?,
                ("command", _) => {
                    let expected = r#"expected an array such as ["pg_dump", "shop"]; a shell line goes in `shell`"#;
                    return Err(self.mistake(key, expected));
                }
                ("cwd", _) => declaration.cwd = Some(self.beside_config(&self.text_of(entry)?)),
                ("since", _) => {
                    let since =
                        self.text_of(entry)?.parse().map_err(|error| self.mistake(key, error))?;
                    declaration.since = Some(since);
                }
                ("env", DeValue::Table(variables)) => {
                    for variable @ (name, _) in entries(variables) {
                        declaration.env.push((name.get_ref().to_string(), self.text_of(variable)?));
                    }
                }
                ("env", _) => {
                    return Err(self.mistake(key, r#"expected a table such as { PGHOST = "db" }"#));
                }
                ("output", DeValue::Array(items)) => {
                    for item in items.iter() {
                        outputs.push(self.output((key, item.get_ref()))?);
                    }
                }
                ("output", _) => outputs.push(self.output(entry)?),
                _ => options.push(entry),
            }
        }
        let mut options: Options = self.parse(&options, &OWN_KEYS)?;
        if command.is_empty() == options.shell.is_none() {
            return Err(self.mistake(header, "needs either `command` or `shell`"));
        }
        options.command = command.into_iter().map(Into::into).collect();
        options.job = Some(name);
        Job::declared(options, outputs, Some(declaration))
            .map_err(|error| self.mistake(header, format_args!("{error:#}")))
    }

    /// A path, or a table of a `path` and its own checks.
    fn output(&self, entry @ (key, value): Entry) -> Result<OutputSpec> {
        let DeValue::Table(table) = value else {
            return Ok(OutputSpec { path: from_home(self.text_of(entry)?), checks: None });
        };
        let (path, checks): (Vec<_>, Vec<_>) =
            entries(table).partition(|(key, _)| key.get_ref() == "path");
        let checks = Some(self.parse::<CheckOptions>(&checks, &["path"])?);
        let path =
            path.first().ok_or_else(|| self.mistake(key, "an output's table needs a `path`"))?;
        Ok(OutputSpec { path: from_home(self.text_of(*path)?), checks })
    }

    fn parse<T: Args + FromArgMatches>(&self, entries: &[Entry], own_keys: &[&str]) -> Result<T> {
        let mut command =
            T::augment_args(Command::new("runwatch").no_binary_name(true).disable_help_flag(true));
        let mut arguments = Vec::new();
        for &entry in entries {
            arguments.extend(self.arguments(entry, &command, own_keys)?);
            // One key at a time, to know whose line a refusal is.
            command.try_get_matches_from_mut(&arguments).map_err(|error| {
                let whole = error.to_string();
                let first =
                    whole.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
                let brief = first.split_whitespace().collect::<Vec<_>>().join(" ");
                self.mistake(entry.0, error.source().map_or(brief, |cause| format!("{cause:#}")))
            })?;
        }
        Ok(T::from_arg_matches(&command.try_get_matches_from(arguments)?)?)
    }

    fn arguments(
        &self,
        entry @ (key, value): Entry,
        command: &Command,
        own_keys: &[&str],
    ) -> Result<Vec<String>> {
        let name = option_name(key.get_ref());
        let known = || command.get_arguments().filter(|option| option.get_long() != Some("job"));
        let Some(option) = known().find(|option| option.get_long() == Some(&name)) else {
            let is_directory = name.contains("dir") && own_keys.contains(&"cwd");
            let keys =
                known().filter_map(|option| option.get_long()).chain(own_keys.iter().copied());
            let near = if is_directory { Some("cwd") } else { nearest(&name, keys) };
            let hint = near.map(|near| format!("; did you mean {}?", near.replace('-', "_")));
            return Err(self.mistake(key, format_args!("unknown key{}", hint.unwrap_or_default())));
        };
        let values = match (option.get_action(), value) {
            (ArgAction::SetTrue, &DeValue::Boolean(is_set)) => {
                return Ok(is_set.then(|| format!("--{name}")).into_iter().collect());
            }
            (ArgAction::SetTrue, _) => return Err(self.mistake(key, "expected true or false")),
            (ArgAction::Append, DeValue::Table(named)) if name == "metric" => entries(named)
                .map(|metric| Ok(format!("{}={}", metric.0.get_ref(), self.text_of(metric)?)))
                .collect::<Result<_>>()?,
            (ArgAction::Append, _) => self.texts(entry)?,
            _ => vec![self.text_of(entry)?],
        };
        Ok(values.iter().map(|value| format!("--{name}={value}")).collect())
    }

    fn texts(&self, entry @ (key, value): Entry) -> Result<Vec<String>> {
        match value {
            DeValue::Array(items) => {
                items.iter().map(|item| self.text_of((key, item.get_ref()))).collect()
            }
            _ => Ok(vec![self.text_of(entry)?]),
        }
    }

    fn text_of(&self, (key, value): Entry) -> Result<String> {
        match value {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) => Ok(number.to_string()),
            DeValue::Float(number) => Ok(number.to_string()),
            DeValue::Datetime(time) => Ok(time.to_string()),
            other => Err(self.mistake(
                key,
                format_args!("expected one text or number, not this {}", other.type_str()),
            )),
        }
    }

    fn beside_config(&self, path: &str) -> PathBuf {
        self.path.parent().unwrap_or(self.path).join(from_home(path))
    }

    fn mistake(&self, key: &Spanned<DeString>, what: impl std::fmt::Display) -> anyhow::Error {
        anyhow!(
            "{}:{}: {}: {what}",
            self.path.display(),
            self.line(key.span().start),
            key.get_ref()
        )
    }

    fn line(&self, offset: usize) -> usize {
        1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..offset.min(self.text.len())]).count()
    }
}
