//! Reads crontabs as the daemon does, with the reasons for which it ignores a file.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;

use super::{LONGEST_DEBIAN_COMMAND, SPOOLS, is_debian};
use crate::calendar::{Dialect, Schedule};
use crate::scheduler::account::home_of;
use crate::scheduler::entry::{Entry, Finding, Native, Source, Survey, Timing};
use crate::scheduler::host::{self, Host, file_name, list};
use crate::scheduler::script::{Scope, Script};
use crate::scheduler::words::{UNKNOWN, Variables, is_name};

/// What editors, package managers and people add to a name to put a file out of use.
const SET_ASIDE: [&str; 10] =
    ["~", ".dpkg-", ".ucf-", ".rpm", ".bak", ".old", ".orig", ".disabled", ".off", ".save"];
/// Programs that are commonly given their input after a `%`.
const READS_INPUT: [&str; 7] = ["mail", "mailx", "sendmail", "mutt", "wall", "write", "cat"];

pub fn read_machine(host: &Host, survey: &mut Survey) {
    let system = [vec![host.path("/etc/crontab")], list(&host.path("/etc/cron.d"))].concat();
    for path in system.iter().filter(|path| path.is_file()) {
        let name = file_name(path);
        let is_set_aside = name.starts_with('.') || SET_ASIDE.iter().any(|end| name.contains(end));
        if let (false, Ok(bytes)) = (is_set_aside, host::read(path)) {
            let ignored = ownership_fault(host, path).or_else(|| system_file_fault(host, path));
            Crontab::new(host, path, None).read(&bytes, ignored, survey);
        }
    }
    let mut has_own = false;
    for path in SPOOLS.iter().flat_map(|spool| list(&host.path(spool))) {
        let user = file_name(&path);
        if let Some(bytes) = path.is_file().then(|| host::read(&path).ok()).flatten()
            && (user == host.user || host.is_private() || home_of(&user).is_some())
        {
            has_own |= user == host.user;
            Crontab::new(host, &path, Some(&user)).read(&bytes, None, survey);
        }
    }
    // Only root may look into the spool.
    if !has_own
        && !host.is_private()
        && !nix::unistd::Uid::effective().is_root()
        && let Ok(bytes) = host::run(&["crontab", "-l"], Stdio::null())
    {
        Crontab::new(host, Path::new("crontab -l"), Some(&host.user)).read(&bytes, None, survey);
    }
}

/// A file from anywhere. Its place, or else its lines, tell whether it has a user field.
pub fn read_file(host: &Host, path: &Path, survey: &mut Survey) -> Result<()> {
    let bytes = host::read(path)?;
    ensure!(!bytes.contains(&0), "it is not plain text, so cron can't read it");
    let place = std::path::absolute(path)?;
    let in_system = place.ends_with("etc/crontab")
        || place.parent().is_some_and(|parent| parent.ends_with("cron.d"));
    let text = String::from_utf8_lossy(&bytes);
    let entries = text.lines().filter(|line| line.trim_start().starts_with(starts_schedule));
    let sixth_words = entries.map(|line| take_words(split_schedule(line).1, 1));
    let names: BTreeSet<&str> =
        sixth_words.filter(|(_, rest)| !rest.is_empty()).map(|(word, _)| word).collect();
    let is_user = |word: &&str| {
        is_name(&word.replace('-', "_")) && !is_program(word) && home_of(word).is_some()
    };
    let names_user = names.iter().any(is_user);
    let owner = (!in_system && !names_user).then_some(host.user.as_str());
    let ignored = system_file_fault(host, path).filter(|_| in_system);
    Crontab::new(host, path, owner).read(&bytes, ignored, survey);
    Ok(())
}

fn starts_schedule(c: char) -> bool {
    c.is_ascii_digit() || "*@~".contains(c)
}

fn is_program(word: &str) -> bool {
    Path::new("/usr/bin").join(word).exists()
}

fn ignored_because(reason: &str, cure: impl Into<String>) -> Finding {
    Finding::problem(format!("cron ignores this whole file: {reason}"), cure)
}

fn ownership_fault(host: &Host, path: &Path) -> Option<Finding> {
    let (link, file) = (path.symlink_metadata().ok()?, path.metadata().ok()?);
    if link.uid() != host.root_uid() || file.uid() != host.root_uid() {
        return Some(ignored_because("root doesn't own it", "chown it to root"));
    }
    (file.nlink() > 1)
        .then(|| ignored_because("it has a second hard link", "replace it with a copy"))
}

fn system_file_fault(host: &Host, path: &Path) -> Option<Finding> {
    let odd = file_name(path).chars().find(|&c| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    if let Some(odd) = odd.filter(|_| is_debian(host)) {
        let cure = "rename it with only letters, digits, - and _";
        return Some(ignored_because(&format!("its name has a '{odd}'"), cure));
    }
    let is_writable = path.metadata().ok()?.mode() & 0o022 != 0;
    is_writable.then(|| ignored_because("its group or others can write to it", "chmod 644 it"))
}

struct Crontab<'a> {
    host: &'a Host,
    path: &'a Path,
    /// `None` where each line names its user.
    owner: Option<&'a str>,
    is_debian: bool,
    /// It is in force on this very machine.
    is_local: bool,
    settings: Variables,
    last_login: Scope,
}

impl<'a> Crontab<'a> {
    fn new(host: &'a Host, path: &'a Path, owner: Option<&'a str>) -> Crontab<'a> {
        let mut settings = Variables::from([("PATH".to_owned(), "/usr/bin:/bin".to_owned())]);
        let environment = host::read_text(&host.path("/etc/environment")).unwrap_or_default();
        settings.extend(environment.lines().filter_map(setting));
        Crontab {
            host,
            path,
            owner,
            is_debian: is_debian(host),
            is_local: !host.is_private() && path.starts_with("/etc"),
            settings,
            last_login: Scope::default(),
        }
    }

    fn read(mut self, bytes: &[u8], mut ignored: Option<Finding>, survey: &mut Survey) {
        let text = String::from_utf8_lossy(bytes);
        let first_entry = survey.entries.len();
        for (index, ended_line) in text.split_inclusive('\n').enumerate() {
            let line = ended_line.trim_start_matches([' ', '\t']).trim_end_matches('\n');
            if line.is_empty() || line.starts_with('#') && !line.trim_end().contains('\r') {
                continue;
            }
            if self.is_debian && !ended_line.ends_with('\n') {
                ignored.get_or_insert(ignored_because("its last line has no newline", "add one"));
            }
            if let Some((name, value)) = setting(line) {
                self.settings.insert(name, value);
                continue;
            }
            let source = Source { path: self.path.to_owned(), line: Some(index + 1) };
            match self.entry(line, source.clone()) {
                Ok(entry) => survey.entries.push(entry),
                Err(error) => {
                    let cause = format!("cron can't read line {}: {error:#}", index + 1);
                    survey
                        .findings
                        .push((source, Finding::problem(cause, "correct or remove that line")));
                    if self.is_debian {
                        let reason = format!("line {} is bad", index + 1);
                        ignored
                            .get_or_insert(ignored_because(&reason, "correct or remove that line"));
                    }
                }
            }
        }
        for entry in &mut survey.entries[first_entry..] {
            entry.unloaded.clone_from(&ignored);
        }
    }

    fn entry(&mut self, line: &str, source: Source) -> Result<Entry> {
        ensure!(!line.starts_with('\u{feff}'), "it begins with a byte-order mark");
        ensure!(line != "\r" && !line.trim_end().contains('\r'), "it holds a carriage return");
        let (schedule, rest) = split_schedule(line);
        // A leading `-` only keeps cronie from logging.
        let schedule = schedule.strip_prefix('-').filter(|_| !self.is_debian).unwrap_or(schedule);
        let schedule = schedule.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_timed = schedule != "@reboot";
        if is_timed {
            ensure!(
                schedule.starts_with(starts_schedule),
                "it is neither a schedule nor NAME=value"
            );
            let is_random = !self.is_debian && schedule.contains('~');
            if !is_random {
                Schedule::parse(&schedule, Some(Dialect::Cron), TimeZone::UTC)?;
            }
        }
        let (user, command) = self.owner.map_or(take_words(rest, 1), |owner| (owner, rest));
        let sixth = take_words(rest, 1).0;
        let is_field =
            !sixth.is_empty() && sixth.chars().all(|c| c.is_ascii_digit() || "*?/,-".contains(c));
        ensure!(!is_field, "its schedule has six fields, and cron has five");
        ensure!(
            !command.is_empty() && !user.contains('/'),
            "it needs {}",
            if self.owner.is_some() { "a command" } else { "a user field and then a command" }
        );
        if self.owner.is_none() && self.login(user).directory == Path::new(UNKNOWN) {
            // Another machine's file may name a user that isn't known here.
            let is_command =
                is_program(user) || matches!(user, "cd" | "." | "runwatch") || user.contains('=');
            ensure!(!self.is_local && !is_command, "its user field holds {user}, which is no user");
        }
        let is_too_long = self.is_debian && command.len() > LONGEST_DEBIAN_COMMAND;
        ensure!(!is_too_long, "its command is longer than {LONGEST_DEBIAN_COMMAND} bytes");
        let command = command.strip_prefix("-n ").filter(|_| !self.is_debian).unwrap_or(command);

        let head = &line[..line.len() - command.len()];
        let mut entry = self.command_entry(source, head, command, user);
        let zone = self.settings.get("CRON_TZ");
        if is_timed && (self.is_debian || !schedule.contains('~')) {
            let zone = zone.filter(|_| !self.is_debian).cloned();
            entry.timings.push(Timing { text: schedule, dialect: Dialect::Cron, zone });
        }
        if self.is_debian {
            let cure = "write the times in the machine's zone, or use a systemd timer";
            entry
                .findings
                .extend(zone.map(|_| Finding::advice("Debian's cron ignores CRON_TZ", cure)));
        } else if let Some(Ok(minutes)) =
            self.settings.get("RANDOM_DELAY").map(|delay| delay.parse::<u16>())
        {
            entry.delay = std::time::Duration::from_secs(u64::from(minutes) * 60);
        }
        Ok(entry)
    }

    fn command_entry(&mut self, source: Source, head: &str, written: &str, user: &str) -> Entry {
        let scope = self.scope(user);
        let mut findings = Vec::new();
        if written.ends_with('\r') {
            let cure = "save the file with Unix line ends";
            findings.push(Finding::problem("a Windows line end becomes part of the command", cure));
        }
        let mut command = written.trim_end_matches('\r').to_owned();
        let mut input = String::new();
        let cuts = bare_percents(&command);
        if let Some(&cut) = cuts.first() {
            let kept = Script::of_text(&self.unescape(&command[..cut]), scope.clone());
            let takes_input =
                kept.commands.iter().any(|command| READS_INPUT.contains(&command.name()));
            if !kept.cut_short && (takes_input || command[..cut].contains(" #")) {
                input = command.split_off(cut);
            } else {
                let cause = format!(
                    "cron ends the command at its first unescaped %: it runs `{}`",
                    &command[..cut]
                );
                findings.push(Finding::problem(cause, "write each % as \\%"));
                cuts.into_iter().rev().for_each(|cut| command.insert(cut, '\\'));
            }
        }
        let script = Script::of_text(&self.unescape(&command), scope);
        let native = Native::Cron { head: head.to_owned(), command, input };
        Entry { findings, ..Entry::new(source, native, script) }
    }

    fn login(&mut self, user: &str) -> &Scope {
        if self.last_login.user.as_deref() != Some(user) {
            self.last_login = self.host.login(user);
        }
        &self.last_login
    }

    fn scope(&mut self, user: &str) -> Scope {
        let mut scope = self.login(user).clone();
        scope.variables.extend(self.settings.clone());
        scope.directory = scope.variables["HOME"].clone().into();
        if scope.variables.contains_key("BASH_ENV") {
            scope.set("PATH", UNKNOWN);
        }
        scope
    }

    /// The text that the shell gets.
    fn unescape(&self, command: &str) -> String {
        let pieces: Vec<_> = command.split("\\\\").map(|piece| piece.replace("\\%", "%")).collect();
        pieces.join(if self.is_debian { "\\" } else { "\\\\" })
    }
}

fn bare_percents(command: &str) -> Vec<usize> {
    let mut escaped = false;
    let mut offsets = Vec::new();
    for (offset, c) in command.char_indices() {
        if c == '%' && !escaped {
            offsets.push(offset);
        }
        escaped = c == '\\' && !escaped;
    }
    offsets
}

/// `NAME = value`. Cron strips quotes, and expands nothing.
fn setting(line: &str) -> Option<(String, String)> {
    let unquote = |text: &str| {
        let text = text.trim();
        let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
        inside('"').or(inside('\'')).unwrap_or(text).to_owned()
    };
    let (name, value) = line.split_once('=')?;
    let name = unquote(name);
    is_name(&name.replace(['-', '.'], "_")).then(|| (name, unquote(value)))
}

fn split_schedule(line: &str) -> (&str, &str) {
    take_words(line, if line.trim_start().starts_with('@') { 1 } else { 5 })
}

/// The first few words, and what follows the blanks after them.
fn take_words(text: &str, count: usize) -> (&str, &str) {
    let is_blank = |c| c == ' ' || c == '\t';
    let mut rest = text;
    for _ in 0..count {
        rest = rest.trim_start_matches(is_blank).trim_start_matches(|c| !is_blank(c));
    }
    let words = &text[..text.len() - rest.len()];
    (words.trim_start_matches(is_blank), rest.trim_start_matches(is_blank))
}
