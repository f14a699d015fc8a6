//! The name of a job that wasn't given one. It goes into the ledger, so it never comes from an
//! argument that could be a secret.

use std::path::Path;

use anyhow::Result;

use super::dates::{self, undated};
use super::name::LONGEST_NAME;
use super::{JobName, Options};

/// Programs that run another, with their options that take a value and their own operands.
const PREFIXES: [(&str, &[&str], usize); 12] = [
    ("env", &["-u", "-C"], 0),
    ("exec", &[], 0),
    ("time", &["-f", "-o"], 0),
    ("nice", &["-n"], 0),
    ("ionice", &["-c", "-n"], 0),
    ("nohup", &[], 0),
    ("chronic", &[], 0),
    ("sudo", &["-u", "-g", "-p"], 0),
    ("flock", &["-w", "-E"], 1),
    ("timeout", &["-s", "-k"], 1),
    ("uv", &["--with", "--project", "--directory", "--python"], 1),
    ("poetry", &[], 1),
];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
const INTERPRETERS: [&str; 9] =
    ["python", "node", "ruby", "perl", "php", "Rscript", "deno", "bun", "java"];
const SHELL_SET_UP: [&str; 7] = ["cd", "set", "export", "source", ".", "umask", "mkdir"];

/// `python3 etl/load.py` writing `orders-2027-01-31.csv` is `load-orders`.
pub fn default_name(options: &Options, first_output: Option<&Path>) -> Result<JobName> {
    let script = script_in(&words(options), 0).map(|path| stem(&path)).unwrap_or_default();
    let script = if script.is_empty() { "job".to_owned() } else { script };
    let output = first_output.and_then(|path| {
        let filled = dates::expand(path.as_os_str(), jiff::civil::date(2000, 1, 1)).ok()?;
        undated(&filled.to_string_lossy()).rsplit('/').map(stem).find(|stem| !stem.is_empty())
    });
    let mut name = match output {
        Some(output) => format!("{script}-{output}"),
        None => script,
    };
    while name.len() > LONGEST_NAME {
        name.pop();
    }
    name.parse()
}

/// The first program's file name.
pub fn program_name(options: &Options) -> String {
    let words = words(options);
    words.iter().find(|word| !word.contains('=')).map_or("", |word| file_name(word)).to_owned()
}

fn words(options: &Options) -> Vec<String> {
    let words: Vec<String> = options.command.iter().map(|it| it.to_string_lossy().into()).collect();
    match (&options.shell, words.first()) {
        (Some(script), _) => first_command(&script.to_string_lossy()),
        // A whole shell line, mistakenly given as the program.
        (None, Some(line)) if line.contains(' ') && !Path::new(line).exists() => {
            first_command(line)
        }
        _ => words,
    }
}

/// The words of a script's first command that does some work.
fn first_command(script: &str) -> Vec<String> {
    let words = shell_words::split(&script.replace('\n', " \n; ")).unwrap_or_default();
    let ends_command = |word: &String| word.ends_with(';') || word == "&&" || word == "||";
    let does_work = |words: &&[String]| {
        // What follows `X=$(cat` is an argument.
        let mut words =
            words.iter().skip_while(|word| word.contains('=') && !word.contains(['(', '`']));
        words.next().is_some_and(|word| {
            !SHELL_SET_UP.contains(&word.as_str())
                && !word.contains('=')
                && !word.starts_with([';', '&', '|'])
        })
    };
    let command = words.split_inclusive(ends_command).find(does_work).unwrap_or_default();
    command.iter().map(|word| word.trim_matches([';', '(', ')']).to_owned()).collect()
}

fn script_in(words: &[String], depth: usize) -> Option<String> {
    let start = words.iter().position(|word| !word.contains('='))?;
    let (program, arguments) = (file_name(&words[start]), &words[start + 1..]);
    let family = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let inner = if depth > 8 {
        None
    } else if let Some((_, valued, operands)) = PREFIXES.iter().find(|(name, ..)| *name == program)
    {
        let is_operand = |&index: &usize| {
            let follows_option = index > 0 && valued.contains(&arguments[index - 1].as_str());
            !arguments[index].starts_with('-') && !follows_option
        };
        let command = (0..arguments.len()).filter(is_operand).nth(*operands);
        command.and_then(|start| script_in(&arguments[start..], depth + 1))
    } else if SHELLS.contains(&family) || INTERPRETERS.contains(&family) {
        interpreted(family, arguments, depth)
    } else {
        None
    };
    Some(inner.unwrap_or_else(|| program.to_owned()))
}

fn interpreted(family: &str, arguments: &[String], depth: usize) -> Option<String> {
    for (index, word) in arguments.iter().enumerate() {
        let next = arguments.get(index + 1);
        let is_flags = word.starts_with('-') && !word.starts_with("--");
        if SHELLS.contains(&family) && is_flags && word.ends_with('c') {
            return script_in(&first_command(next?), depth + 1);
        } else if family == "python" && word == "-m" {
            return next?.rsplit('.').next().map(str::to_owned);
        } else if word == "-"
            || word == "--eval"
            || is_flags
                && word.ends_with(['c', 'e', 'E', 'r', 'p'])
                && !SHELLS.contains(&family)
                && word != "-jar"
        {
            return None;
        } else if !word.starts_with('-')
            && (word.contains(['.', '/']) || index == 0 && word != "run")
        {
            return Some(file_name(word).to_owned());
        }
    }
    None
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Without its endings, dates and wildcards.
fn stem(file_name: &str) -> String {
    let name = undated(file_name);
    let is_kept = |c: char| c.is_alphanumeric() || c == '_';
    let before_endings = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let pieces = before_endings.split(|c| !is_kept(c)).map(|piece| piece.trim_matches('_'));
    pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join("-")
}
