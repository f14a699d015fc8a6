//! The programs that an entry would start, seen through shells and launchers such as `nice`.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::host::{Host, list};
use super::launchers::{Launched, SHELLS, launched_by};
use super::words::{Lexer, Token, UNKNOWN, Variables, is_known, lookup};
use crate::units;

const DEEPEST_NESTING: usize = 16;
const KEYWORDS: [&str; 15] = [
    "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!",
    "exec", "time",
];
/// After one of these, a name may be a function or lie on a `PATH` that can't be seen.
const OBSCURING: [&str; 6] = [".", "source", "eval", "case", "for", "function"];
const TESTS: [&str; 7] = ["[", "[[", "test", "command", "which", "type", "hash"];
const BUILTINS: [&str; 18] = [
    "cd", "export", "set", "unset", "umask", "ulimit", "exit", "trap", "wait", "read", "shopt",
    "pushd", "popd", "let", "declare", "local", "alias", ":",
];

/// Who a program runs as, and what it inherits.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub user: Option<String>,
    pub variables: Variables,
    pub directory: PathBuf,
    /// A test stands before this point, so it may not be reached at each slot.
    pub conditional: bool,
    /// A test stands before this point, so a missing program may be expected.
    pub guarded: bool,
    /// It follows `||`.
    pub is_fallback: bool,
    pub slept: Duration,
}

impl Scope {
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// The places where a program would be looked for, if they are known.
    pub fn candidates(&self, program: &str) -> Option<Vec<PathBuf>> {
        let search = if program.contains('/') { "" } else { lookup("PATH", &self.variables) };
        let places = search.split(':').map(|place| self.directory.join(place).join(program));
        places.map(|path| is_known(&path).then_some(path)).collect()
    }

    /// A user's login, as cron and `sudo` begin it.
    pub fn of_user(user: &str, home: Option<PathBuf>) -> Scope {
        let directory = home.unwrap_or(UNKNOWN.into());
        let mut scope = Scope { user: Some(user.to_owned()), directory, ..Scope::default() };
        scope.set("HOME", scope.directory.to_string_lossy().into_owned());
        scope.set("LOGNAME", user);
        scope
    }
}

#[derive(Clone, Debug)]
pub struct Command {
    /// Never empty.
    pub words: Vec<String>,
    pub scope: Scope,
    /// It only starts the command that follows it in the list.
    pub is_launcher: bool,
    /// Where it begins in the entry's text, unless another command starts it.
    pub offset: Option<usize>,
}

impl Command {
    pub fn name(&self) -> &str {
        base_name(&self.words[0])
    }

    pub fn is_builtin(&self) -> bool {
        [&OBSCURING[..], &TESTS, &BUILTINS].iter().any(|names| names.contains(&&*self.words[0]))
    }

    /// The files that it may run as shell scripts.
    pub fn script_files(&self, host: &Host) -> Vec<PathBuf> {
        let operand = self.words[1..].iter().rfind(|word| !word.starts_with('-'));
        let operand = self.scope.directory.join(operand.map_or(UNKNOWN, String::as_str));
        match self.name() {
            "run-parts" => list(&host.path(operand)),
            name if SHELLS.contains(&name) && !self.is_launcher => vec![operand],
            _ => self.scope.candidates(&self.words[0]).unwrap_or_default(),
        }
    }

    /// Whether it only prepares for the entry's real work.
    pub fn is_preamble(&self) -> bool {
        self.is_builtin() || matches!(self.name(), "sleep" | "true" | "test" | "[")
    }
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A file that the shell or `tee` writes.
#[derive(Clone, Debug)]
pub struct Redirection {
    pub path: PathBuf,
    pub appends: bool,
    /// The commands whose output leads there.
    pub sources: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    pub redirections: Vec<Redirection>,
    /// It has more structure than commands joined by `&&` and pipes.
    pub is_compound: bool,
    pub cut_short: bool,
}

/// One simple command, as far as it has been read.
#[derive(Default)]
struct Pending {
    offset: usize,
    assignments: Vec<(String, String)>,
    words: Vec<String>,
    /// Each file, and whether it is appended to.
    targets: Vec<(String, bool)>,
}

impl Script {
    pub fn of_text(text: &str, scope: Scope) -> Script {
        let mut script = Script::default();
        script.add_text(text, scope, 0);
        script
    }

    pub fn of_words(words: Vec<String>, scope: Scope) -> Script {
        let mut script = Script::default();
        script.add_command(words, scope, None, 0);
        script
    }

    /// Adds the commands of a script that runs after these.
    pub fn append(&mut self, other: Script) {
        let shift = self.commands.len();
        self.commands.extend(other.commands);
        self.redirections.extend(other.redirections.into_iter().map(|redirection| Redirection {
            sources: redirection.sources.start + shift..redirection.sources.end + shift,
            ..redirection
        }));
    }

    /// The command that does the entry's work, as far as one can be told.
    pub fn main_command(&self) -> Option<&Command> {
        let is_work = |command: &&Command| !command.is_launcher && !command.is_preamble();
        self.commands.iter().find(is_work).or(self.commands.last())
    }

    fn add_text(&mut self, text: &str, mut scope: Scope, depth: usize) {
        let mut lexer = Lexer::new(text);
        let mut pending = Pending::default();
        let mut redirect = None;
        let mut pipeline_start = self.commands.len();
        while let Some((offset, token)) = lexer.next(&scope.variables, pending.words.is_empty()) {
            match (token, redirect.take()) {
                (Token::Words(words), Some("<<" | "<<-")) => lexer.here_documents.extend(words),
                (Token::Words(words), Some(operator @ (">" | ">|" | ">>" | "&>" | "&>>"))) => {
                    pending.targets.push((words.join(" "), operator.ends_with(">>")));
                }
                (Token::Words(_), Some(_)) => {}
                (Token::Words(words), None) if pending.words.is_empty() => match words.first() {
                    Some(word) if KEYWORDS.contains(&word.as_str()) => {
                        self.is_compound |= depth == 0;
                        scope.conditional |= matches!(word.as_str(), "else" | "while" | "until");
                    }
                    _ => (pending.words, pending.offset) = (words, offset),
                },
                (Token::Words(words), None) => pending.words.extend(words),
                (Token::Assignment(name, value), _) => pending.assignments.push((name, value)),
                (Token::Operator(operator), _) if operator.contains(['<', '>']) => {
                    redirect = Some(operator);
                }
                (Token::Operator(operator), _) => {
                    self.finish(std::mem::take(&mut pending), &mut scope, pipeline_start, depth);
                    self.is_compound |= depth == 0 && !matches!(operator, "&&" | "|");
                    scope.is_fallback = operator == "||" || scope.is_fallback && operator != ";";
                    if !matches!(operator, "|" | "|&" | ")") {
                        pipeline_start = self.commands.len();
                    }
                }
            }
        }
        self.finish(pending, &mut scope, pipeline_start, depth);
        self.cut_short |= lexer.cut_short;
    }

    fn finish(&mut self, pending: Pending, scope: &mut Scope, pipeline_start: usize, depth: usize) {
        let Pending { offset, assignments, words, mut targets } = pending;
        if words.is_empty() {
            self.is_compound |= depth == 0 && !assignments.is_empty();
            scope.variables.extend(assignments);
        } else {
            let mut own = scope.clone();
            own.variables.extend(assignments);
            if base_name(&words[0]) == "tee" {
                let appends = words.iter().any(|word| word == "-a");
                let files = words[1..].iter().filter(|word| !word.starts_with('-'));
                targets.extend(files.map(|file| (file.clone(), appends)));
            }
            affect(scope, &words);
            self.add_command(words, own, (depth == 0).then_some(offset), depth);
        }
        let sources = pipeline_start..self.commands.len();
        self.redirections.extend(targets.into_iter().map(|(path, appends)| Redirection {
            path: scope.directory.join(path),
            appends,
            sources: sources.clone(),
        }));
    }

    fn add_command(
        &mut self,
        words: Vec<String>,
        scope: Scope,
        offset: Option<usize>,
        depth: usize,
    ) {
        if words.is_empty() {
            return;
        }
        let mut inner = scope.clone();
        let launched = launched_by(&words, &mut inner).filter(|_| depth < DEEPEST_NESTING);
        self.commands.push(Command { words, scope, is_launcher: launched.is_some(), offset });
        match launched {
            Some(Launched::Text(text)) => self.add_text(&text, inner, depth + 1),
            Some(Launched::Words(words)) => self.add_command(words, inner, None, depth + 1),
            None => {}
        }
    }
}

/// What a command changes for those after it.
fn affect(scope: &mut Scope, words: &[String]) {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["cd" | "pushd", .., directory] => scope.directory.push(Path::new(directory)),
        ["export", ref settings @ ..] => {
            for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
                scope.set(name, value);
            }
        }
        ["sleep", time] => scope.slept += units::parse_duration(time).unwrap_or_default(),
        ["test" | "[", "-x", _] | ["[", "-x", _, "]"] => scope.guarded = true,
        ["command" | "which" | "type" | "hash", ..] => scope.guarded = true,
        [name, ..] if TESTS.contains(&base_name(name)) || name == "case" => {
            (scope.guarded, scope.conditional) = (true, true);
        }
        [name, ..] if OBSCURING.contains(&name) => scope.set("PATH", UNKNOWN),
        _ => {}
    }
}
