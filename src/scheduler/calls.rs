//! Where entries call runwatch, and what it would make of their arguments.

use std::path::PathBuf;

use clap::FromArgMatches;
use jiff::Timestamp;

use super::entry::{Entry, Source, Survey, Timing};
use super::host::{Host, read_text};
use super::script::{Command, Scope, Script, base_name};
use super::words::{UNKNOWN, is_known, lookup};
use crate::job::{Job, JobName, Options};
use crate::ledger::Store;
use crate::ledger::record::Planned;
use crate::when;

/// The options that decide which job a call is, and where it is recorded.
const IDENTIFYING: [&str; 8] =
    ["-j", "--job", "-o", "--output", "-c", "--shell", "--dir", "--config"];

/// An entry of one of this machine's schedulers that runs a job under runwatch.
#[derive(Clone, Debug)]
pub struct Watched {
    pub job: JobName,
    /// The ledger directory that it writes to.
    pub dir: PathBuf,
    pub user: Option<String>,
    pub source: Source,
    /// When the entry's file last changed.
    pub modified: Option<Timestamp>,
    /// Empty for `@reboot`, and where a test in the entry decides whether the job runs.
    pub schedules: Vec<Planned>,
    /// The job of a prefixed command. `None` for `runwatch run JOB`.
    pub prefixed: Option<Box<Job>>,
    /// False if the scheduler ignores the entry, as far as its files show.
    pub loaded: bool,
}

impl Watched {
    fn of(call: Call, entry: &Entry) -> Option<Watched> {
        let delay = entry.delay + call.scope.slept;
        let planned = |timing: &Timing| Planned {
            expr: timing.text.clone(),
            tz: timing.zone.clone().or_else(|| when::machine_zone().iana_name().map(str::to_owned)),
            dialect: Some(timing.dialect),
            delay_s: u32::try_from(delay.as_secs()).ok().filter(|&seconds| seconds > 0),
        };
        let timings = entry
            .timings
            .iter()
            .filter(|timing| call.follows_schedule() && timing.schedule().is_ok());
        let modified = entry.source.path.metadata().and_then(|file| file.modified());
        Some(Watched {
            job: call.job()?.clone(),
            schedules: timings.map(planned).collect(),
            dir: call.dir?,
            user: call.scope.user,
            source: entry.source.clone(),
            modified: modified.ok().and_then(|time| time.try_into().ok()),
            prefixed: if let Request::Prefix(job) = call.request { Some(job) } else { None },
            loaded: entry.unloaded.is_none(),
        })
    }
}

/// `grammar` is runwatch's own command line. An entry whose job or ledger only running it would
/// tell is left out.
pub fn watched_entries(grammar: clap::Command) -> Vec<Watched> {
    let mut reader = CallReader::new(grammar);
    let mut all = Vec::new();
    for entry in &Survey::of_machine(&Host::current()).entries {
        all.extend(reader.calls(entry).into_iter().filter_map(|call| Watched::of(call, entry)));
    }
    all
}

#[derive(Clone, Debug)]
pub enum Request {
    /// `runwatch [OPTIONS] -- COMMAND`.
    Prefix(Box<Job>),
    /// `runwatch run JOB`.
    Declared(JobName),
    /// A run whose job only running it would tell.
    Obscure,
    /// A command that runs no job, such as `audit`.
    Other(String),
    /// Bad usage, with the complaint.
    Refused(String),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub request: Request,
    pub scope: Scope,
    /// Its place among the entry's commands. `None` inside a script file or an unknown launcher.
    pub position: Option<usize>,
    /// `None` where it can't be told, as in a container or on a runner.
    pub dir: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub pings: bool,
}

impl Call {
    pub fn job(&self) -> Option<&JobName> {
        match &self.request {
            Request::Prefix(job) => Some(&job.name),
            Request::Declared(name) => Some(name),
            _ => None,
        }
    }

    /// Whether each of the entry's slots leads to this call.
    pub fn follows_schedule(&self) -> bool {
        self.position.is_some() && !self.scope.conditional && !self.scope.is_fallback
    }
}

pub struct CallReader {
    grammar: clap::Command,
}

impl CallReader {
    pub fn new(grammar: clap::Command) -> CallReader {
        // An entry has its scheduler's environment, not this process's.
        CallReader { grammar: grammar.mut_args(|argument| argument.env(None)) }
    }

    pub fn calls(&mut self, entry: &Entry) -> Vec<Call> {
        let commands = entry.script.commands.iter().enumerate();
        commands.filter_map(|(position, command)| self.call(command, Some(position))).collect()
    }

    /// The calls inside the shell scripts that an entry runs, itself or through `run-parts`.
    pub fn calls_in_files(&mut self, entry: &Entry, host: &Host) -> Vec<Call> {
        let mut calls = Vec::new();
        for command in &entry.script.commands {
            for path in command.script_files(host) {
                let is_small =
                    path.metadata().is_ok_and(|file| file.is_file() && file.len() < 1 << 18);
                let text = is_small.then(|| read_text(&path).ok()).flatten().unwrap_or_default();
                if text.contains("runwatch") && !text.contains('\0') {
                    let script = Script::of_text(&text, command.scope.clone());
                    calls.extend(script.commands.iter().filter_map(|inner| self.call(inner, None)));
                }
            }
        }
        calls
    }

    fn call(&mut self, command: &Command, position: Option<usize>) -> Option<Call> {
        let start = command.words.iter().position(|word| base_name(word) == "runwatch")?;
        let words = &command.words[start..];
        let is_option = |word: &String| word.starts_with('-') || word == "run";
        if command.is_launcher
            || command.is_builtin()
            || (start > 0 && !words.get(1).is_some_and(is_option))
        {
            return None;
        }
        let mut call = self.interpret(words, "a", &command.scope);
        if words.iter().any(|word| word.contains(UNKNOWN)) {
            // Whatever changes with the stand-in isn't known.
            let other = self.interpret(words, "b", &command.scope);
            if call.job() != other.job() || matches!(call.request, Request::Refused(_)) {
                call.request = match words.get(1) {
                    Some(word) if self.grammar.find_subcommand(word).is_some() && word != "run" => {
                        Request::Other(word.clone())
                    }
                    _ => Request::Obscure,
                };
            }
            call.dir = call.dir.filter(|dir| Some(dir) == other.dir.as_ref());
            if call.config != other.config {
                call.config = Some(UNKNOWN.into());
            }
        }
        call.position = position.filter(|_| start == 0);
        call.dir = call.dir.filter(|_| call.position.is_some());
        let is_doubtful = call.position.is_none() && matches!(call.request, Request::Refused(_));
        (!is_doubtful).then_some(call)
    }

    fn interpret(&mut self, words: &[String], stand_in: &str, scope: &Scope) -> Call {
        let arguments =
            without_unknown_options(words).into_iter().map(|word| word.replace(UNKNOWN, stand_in));
        let matches = self.grammar.try_get_matches_from_mut(arguments);
        let path = |id: &str, variable: &str| {
            let given =
                matches.as_ref().ok().and_then(|matches| matches.get_one::<PathBuf>(id).cloned());
            Some(
                scope
                    .directory
                    .join(given.or_else(|| Some(scope.variables.get(variable)?.into()))?),
            )
        };
        let dir = path("dir", "RUNWATCH_DIR");
        let dir =
            dir.unwrap_or_else(|| Store::default_dir(lookup("HOME", &scope.variables).as_ref()));
        Call {
            config: path("config", "RUNWATCH_CONFIG"),
            dir: Some(dir).filter(|dir| scope.user.is_some() && is_known(dir)),
            request: request(matches).unwrap_or_else(|error| {
                let complaint = format!("{error:#}");
                let first_line = complaint.lines().next().unwrap_or_default();
                Request::Refused(first_line.trim_start_matches("error: ").to_owned())
            }),
            scope: scope.clone(),
            position: None,
            pings: words.iter().any(|word| word.starts_with("--ping")),
        }
    }
}

fn request(matches: Result<clap::ArgMatches, clap::Error>) -> anyhow::Result<Request> {
    let matches = match matches {
        Err(error) if !error.use_stderr() => return Ok(Request::Other("help".to_owned())),
        other => other?,
    };
    Ok(match matches.subcommand() {
        None => Request::Prefix(Box::new(Job::resolve(Options::from_arg_matches(&matches)?)?)),
        Some(("run", run)) => {
            run.get_one("job").cloned().map_or(Request::Obscure, Request::Declared)
        }
        Some((name, _)) => Request::Other(name.to_owned()),
    })
}

/// No stand-in would pass for every option's value, so `--timeout $LIMIT` is dropped whole.
fn without_unknown_options(words: &[String]) -> Vec<&str> {
    let is_droppable = |option: &str| option.starts_with('-') && !IDENTIFYING.contains(&option);
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let mut kept: Vec<&str> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let is_unknown = (1..end).contains(&index) && word.contains(UNKNOWN);
        if is_unknown && word.split_once('=').is_some_and(|(option, _)| is_droppable(option)) {
            continue;
        }
        if kept.pop_if(|option| is_unknown && is_droppable(option)).is_none() {
            kept.push(word);
        }
    }
    kept
}
