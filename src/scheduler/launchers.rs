//! Programs that only start another: shells, `nice`, `sudo` and the like.

use super::account::home_of;
use super::script::{Scope, base_name};
use super::words::{UNKNOWN, is_name};

pub const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "ksh", "ash"];

/// Programs that run their arguments: the name, the options that take a value, and how many
/// operands come before the command.
const LAUNCHERS: [(&str, &[&str], usize); 19] = [
    ("caffeinate", &["-t", "-w"], 0),
    ("chronic", &[], 0),
    ("chrt", &[], 1),
    ("cronic", &[], 0),
    ("doas", &["-u"], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("flock", &["-w", "-E", "--wait", "--timeout", "--conflict-exit-code"], 1),
    ("ionice", &["-c", "-n", "--class", "--classdata"], 0),
    ("nice", &["-n", "--adjustment"], 0),
    ("nohup", &[], 0),
    ("run-one", &[], 0),
    ("runuser", &["-u", "-g", "-s", "--user"], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("su", &["-s", "--shell"], 1),
    ("sudo", &["-u", "-g", "--user", "--group"], 0),
    ("systemd-cat", &["-t", "-p"], 0),
    ("taskset", &[], 1),
    ("timeout", &["-s", "-k", "--signal", "--kill-after"], 1),
];

pub enum Launched {
    Text(String),
    Words(Vec<String>),
}

/// What a command would start. Brings `scope` to what that would inherit.
pub fn launched_by(words: &[String], scope: &mut Scope) -> Option<Launched> {
    let name = base_name(&words[0]);
    if SHELLS.contains(&name) {
        let has_flag = |word: &String, flag| {
            word.starts_with('-') && !word.starts_with("--") && word.contains(flag)
        };
        let end = words.iter().position(|word| has_flag(word, 'c'))?;
        if words[..=end].iter().any(|word| has_flag(word, 'l') || word == "--login") {
            scope.set("PATH", UNKNOWN);
        }
        return Some(Launched::Text(words.get(end + 1)?.clone()));
    }
    let &(_, with_value, operands) = LAUNCHERS.iter().find(|launcher| launcher.0 == name)?;
    let switches_user = matches!(name, "sudo" | "doas" | "su" | "runuser");
    let takes_text = matches!(name, "flock" | "su" | "runuser");
    let mut operands = operands + usize::from(name == "runuser" && !words.contains(&"-u".into()));
    let (mut user, mut settings, mut launched) = ("root", Vec::new(), None);
    let mut rest = words[1..].iter().map(String::as_str);
    while let Some(word) = rest.next() {
        if takes_text && matches!(word, "-c" | "--command") {
            launched = Some(Launched::Text(rest.next()?.to_owned()));
        } else if with_value.contains(&word) {
            match (word, rest.next()?) {
                ("-u" | "--user", value) => user = value,
                ("-C" | "--chdir", value) => scope.directory.push(value),
                _ => {}
            }
        } else if word.starts_with('-') {
            user = word.strip_prefix("--user=").unwrap_or(user);
        } else if let Some(setting) = word.split_once('=').filter(|(name, _)| is_name(name)) {
            settings.push(setting);
        } else if operands > 0 {
            (operands, user) = (operands - 1, word);
        } else {
            let command = std::iter::once(word).chain(rest.by_ref());
            launched = Some(Launched::Words(command.map(str::to_owned).collect()));
        }
    }
    if switches_user {
        let login = Scope::of_user(user, home_of(user));
        (scope.user, scope.variables) = (login.user, login.variables);
    }
    settings.into_iter().for_each(|(name, value)| scope.set(name, value));
    launched
}
