//! A timer and its service, as one entry.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::unit::{Index, Unit, expand, split_words};
use super::{SYSTEM_UNITS, USER_UNITS, systemctl};
use crate::calendar::{self, Dialect, Schedule};
use crate::scheduler::entry::{Entry, Finding, Native, Source, Survey, Timing};
use crate::scheduler::host::{Host, file_name, read_text};
use crate::scheduler::script::{Scope, Script};
use crate::scheduler::words::{UNKNOWN, Variables};
use crate::units;

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const DEFAULT_ACCURACY: Duration = Duration::from_mins(1);
/// The characters before an `ExecStart` command that change how it is run.
pub const EXEC_FLAGS: [char; 5] = ['-', '@', ':', '+', '!'];

pub fn read_machine(host: &Host, survey: &mut Survey) {
    for per_user in [false, true] {
        let (own, kind) = match per_user {
            false => (vec![PathBuf::from(SYSTEM_UNITS)], "system"),
            true => {
                let own =
                    [USER_UNITS, ".local/share/systemd/user"].map(|path| host.home.join(path));
                ([&own[..], &["/etc/systemd/user".into()]].concat(), "user")
            }
        };
        let shared = ["/run", "/usr/local/lib", "/usr/lib", "/lib"];
        let shared = shared.map(|prefix| Path::new(prefix).join("systemd").join(kind));
        let paths =
            own.iter().chain(&shared).filter_map(|path| host.path(path).canonicalize().ok());
        let mut directories: Vec<PathBuf> = paths.collect();
        directories.dedup();
        let manager = Manager::new(host, &directories, per_user);
        for timer in manager.index.timers().into_iter().filter_map(|name| manager.index.load(name))
        {
            let mut entry = manager.entry(&timer);
            let is_enabled = manager.index.enabled.contains(&timer.name);
            let systemctl = systemctl(per_user).join(" ");
            let name = shell_words::quote(&timer.name);
            if timer.is_masked {
                let cure = format!("{systemctl} unmask {name}");
                entry.unloaded = Some(Finding::problem(format!("{name} is masked"), cure));
            } else if !is_enabled && entry.unloaded.is_none() {
                let cure = format!("{systemctl} enable --now {name}");
                entry.unloaded = Some(Finding::problem(format!("{name} is not enabled"), cure));
            }
            survey.entries.push(entry);
        }
    }
}

/// A timer, or the service of one, with the units and drop-ins beside it.
pub fn read_file(host: &Host, path: &Path, survey: &mut Survey) -> Result<()> {
    path.metadata()?;
    let place = std::path::absolute(path)?;
    let directory = place.parent().unwrap_or(&place);
    let manager = Manager::new(host, &[directory.to_owned()], directory.ends_with("user"));
    let name = file_name(&path.with_extension("timer"));
    let mut timer = manager.index.load(&name).with_context(|| format!("can't read {name}"))?;
    timer.path = path.with_extension("timer");
    let mut entry = manager.entry(&timer);
    entry.findings.extend(entry.unloaded.take());
    survey.entries.push(entry);
    Ok(())
}

struct Manager<'a> {
    host: &'a Host,
    index: Index,
    per_user: bool,
    login: Scope,
}

impl<'a> Manager<'a> {
    fn new(host: &'a Host, directories: &[PathBuf], per_user: bool) -> Manager<'a> {
        let mut login = host.login(if per_user { &host.user } else { "root" });
        if !per_user {
            login.set("STATE", "/var/lib");
        }
        Manager { host, index: Index::of(directories), per_user, login }
    }

    fn specify(&self, unit: &Unit, text: &str) -> String {
        unit.specify(text, &self.login.variables)
    }

    fn entry(&self, timer: &Unit) -> Entry {
        let name =
            timer.get("Timer.Unit").map_or(timer.name.replace(".timer", ".service"), |name| {
                self.specify(timer, name).replace(UNKNOWN, "")
            });
        let service = self.index.load(&name);
        let service = service.as_ref();
        let native = Native::Systemd {
            timer: timer.name.clone(),
            per_user: self.per_user,
            command: service
                .and_then(|service| service.get("Service.ExecStart"))
                .unwrap_or(&name)
                .to_owned(),
            sandboxed: service.is_some_and(is_sandboxed),
        };
        let script = service.map(|service| self.script(service)).unwrap_or_default();
        let mut entry = Entry::new(Source::file(&timer.path), native, script);
        self.add_timings(timer, &mut entry);
        match service {
            Some(service) if !service.is_masked => self.add_service(service, &mut entry),
            _ if !name.ends_with(".service") => {}
            _ => {
                let cause = format!("{name}, which the timer starts, is missing or masked");
                entry.unloaded = Some(Finding::problem(cause, "put it beside the timer"));
            }
        }
        entry
    }

    fn add_timings(&self, timer: &Unit, entry: &mut Entry) {
        let span = |key| timer.get(key).and_then(|text| units::parse_duration(text).ok());
        entry.delay = span("Timer.AccuracySec").unwrap_or(DEFAULT_ACCURACY)
            + span("Timer.RandomizedDelaySec").unwrap_or_default()
            + span("Timer.RandomizedOffsetSec").unwrap_or_default();
        for text in timer.all("Timer.OnCalendar").iter().map(|text| self.specify(timer, text)) {
            let is_other_syntax = calendar::is_cron(&text) || text.starts_with("every");
            let cause = match Schedule::check_syntax(&text) {
                _ if text.contains(UNKNOWN) => continue,
                Ok(()) if !is_other_syntax => {
                    entry.timings.push(Timing::local(text, Dialect::Systemd));
                    continue;
                }
                Ok(()) => format!("{text:?} is not in OnCalendar's syntax"),
                Err(error) => format!("{error:#}"),
            };
            let cure = "correct it; `runwatch next` shows what an expression means";
            entry
                .findings
                .push(Finding::problem(format!("systemd drops an OnCalendar: {cause}"), cure));
        }
        if let Some(interval) = span("Timer.OnUnitActiveSec").filter(|span| span.as_secs() > 0) {
            let text = format!("every {}", humantime::format_duration(interval));
            entry.timings.push(Timing::local(text, Dialect::Systemd));
        }
        if !timer.has_trigger() {
            let cure = "add OnCalendar= under [Timer]";
            entry.findings.push(Finding::problem("the timer never fires: it has no trigger", cure));
        }
    }

    fn add_service(&self, service: &Unit, entry: &mut Entry) {
        let outputs =
            ["Service.StandardOutput", "Service.StandardError"].map(|key| service.get(key));
        let files = outputs.into_iter().filter_map(|output| output?.split_once(':'));
        entry.logs = files.map(|(_, path)| self.specify(service, path).into()).collect();
        if service.is_on("Service.RemainAfterExit") && !entry.timings.is_empty() {
            let cause = format!("with RemainAfterExit, {} runs only once", service.name);
            entry.findings.push(Finding::problem(cause, "remove RemainAfterExit"));
        }
    }

    fn script(&self, service: &Unit) -> Script {
        let scope = self.scope(service);
        let mut script = Script::default();
        for line in service.all("Service.ExecStart") {
            let command = line.trim_start_matches(EXEC_FLAGS);
            let flags = &line[..line.len() - command.len()];
            let words = split_words(command).into_iter().map(|word| self.specify(service, &word));
            let mut words: Vec<String> = match flags.contains(':') {
                true => words.collect(),
                false => words.flat_map(|word| expand(&word, &scope.variables)).collect(),
            };
            if flags.contains('@') && words.len() > 1 {
                words.remove(1);
            }
            let guarded = scope.guarded || flags.contains('-');
            script.append(Script::of_words(words, Scope { guarded, ..scope.clone() }));
        }
        script
    }

    fn scope(&self, service: &Unit) -> Scope {
        let value = |key| service.get(key).map(|text| self.specify(service, text));
        let mut scope =
            value("Service.User").map_or(self.login.clone(), |user| self.host.login(&user));
        let home = scope.directory.clone();
        scope.directory = match value("Service.WorkingDirectory")
            .as_deref()
            .map(|path| path.trim_start_matches('-'))
        {
            Some("~") => home,
            None if self.per_user => home,
            other => other.unwrap_or("/").into(),
        };
        // A user's manager may have been given any PATH.
        scope.set("PATH", if self.per_user { UNKNOWN } else { PATH });
        if let Some(name) = value("Service.StateDirectory").filter(|_| !self.per_user) {
            scope.set("STATE_DIRECTORY", format!("/var/lib/{name}"));
        }
        let settings = service.all("Service.Environment").iter().flat_map(|line| split_words(line));
        scope.variables.extend(assignments(settings.map(|word| self.specify(service, &word))));
        for file in service.all("Service.EnvironmentFile") {
            let path = self.host.path(self.specify(service, file.trim_start_matches('-')));
            let text = path.is_file().then(|| read_text(&path).ok()).flatten().unwrap_or_default();
            scope
                .variables
                .extend(assignments(text.lines().map(|line| split_words(line).join(" "))));
        }
        scope.guarded = service.has_condition();
        scope.conditional = service.get("Service.ExecCondition").is_some();
        scope
    }
}

fn assignments(settings: impl Iterator<Item = String>) -> Variables {
    let split =
        |setting: String| setting.split_once('=').map(|(name, value)| (name.into(), value.into()));
    settings.filter_map(split).collect()
}

/// Whether the service is kept from writing to its user's home.
fn is_sandboxed(service: &Unit) -> bool {
    let is_strict = service.get("Service.ProtectSystem") == Some("strict");
    (is_strict || service.is_on("Service.ProtectHome") || service.is_on("Service.DynamicUser"))
        && service.get("Service.ReadWritePaths").is_none()
}
