//! What started this process. Where the signs are unclear the answer is `unknown`, never a guess.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::process::parent_id;

use jiff::{SignedDuration, Timestamp};

use crate::job::Trigger;
use crate::ledger::record::GithubRun;

/// systemd keeps a timer's variables for later starts by hand, so only a recent firing counts.
const FRESH_TIMER: SignedDuration = SignedDuration::from_mins(5);
/// A number in a Job's name that is further than this from now is not its slot.
const FRESH_KUBERNETES_JOB: SignedDuration = SignedDuration::from_hours(31 * 24);
const CRON_DAEMONS: [&str; 5] = ["cron", "crond", "anacron", "fcron", "supercronic"];
const MOST_ANCESTORS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Detected {
    pub trigger: Trigger,
    /// Only Kubernetes tells it.
    pub slot: Option<Timestamp>,
    pub github: Option<GithubRun>,
}

pub fn detect(now: Timestamp) -> Detected {
    let plain = |trigger| Detected { trigger, slot: None, github: None };
    let kubernetes = |slot| Detected { slot: Some(slot), ..plain(Trigger::Kubernetes) };
    if in_github_actions() {
        let github = github_run();
        let scheduled = variable("GITHUB_EVENT_NAME").is_some_and(|event| event == "schedule")
            && github.is_none_or(|run| run.attempt == 1);
        return Detected {
            github,
            ..plain(if scheduled { Trigger::Github } else { Trigger::Manual })
        };
    }
    if io::stdin().is_terminal() {
        plain(Trigger::Manual)
    } else if let Some(job) = variable("RUNWATCH_KUBERNETES_JOB") {
        slot_of_job(&job, now).map_or(plain(Trigger::Manual), kubernetes)
    } else if let Some(slot) = slot_of_pod(now) {
        kubernetes(slot)
    } else if timer_just_fired(now) {
        plain(Trigger::Systemd)
    } else if is_child_of_launchd() {
        plain(Trigger::Launchd)
    } else if descends_from_cron() {
        plain(Trigger::Cron)
    } else if io::stderr().is_terminal() {
        // Last, because cron in a container often sends its jobs' output to the terminal.
        plain(Trigger::Manual)
    } else {
        plain(Trigger::Unknown)
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(super) fn in_github_actions() -> bool {
    variable("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

fn github_run() -> Option<GithubRun> {
    let attempt = variable("GITHUB_RUN_ATTEMPT").and_then(|attempt| attempt.parse().ok());
    Some(GithubRun { id: variable("GITHUB_RUN_ID")?.parse().ok()?, attempt: attempt.unwrap_or(1) })
}

/// A CronJob names each Job after its slot, in minutes since 1970.
fn slot_of_job(name: &str, now: Timestamp) -> Option<Timestamp> {
    let minutes: u32 = name.rsplit_once('-')?.1.parse().ok()?;
    let slot = Timestamp::from_second(i64::from(minutes) * 60).ok()?;
    (now.duration_since(slot).abs() < FRESH_KUBERNETES_JOB).then_some(slot)
}

/// A pod's host name is its Job's name and a random suffix.
fn slot_of_pod(now: Timestamp) -> Option<Timestamp> {
    variable("KUBERNETES_SERVICE_HOST")?;
    slot_of_job(variable("HOSTNAME")?.rsplit_once('-')?.0, now)
}

fn timer_just_fired(now: Timestamp) -> bool {
    let fired =
        || Timestamp::from_microsecond(variable("TRIGGER_TIMER_REALTIME_USEC")?.parse().ok()?).ok();
    variable("TRIGGER_UNIT").is_some_and(|unit| unit.ends_with(".timer"))
        && fired().is_some_and(|fired| now.duration_since(fired).abs() < FRESH_TIMER)
}

fn is_child_of_launchd() -> bool {
    let is_label = |name: String| name != "0" && !name.starts_with("application.");
    variable("XPC_SERVICE_NAME").is_some_and(is_label) && parent_id() == 1
}

/// No variable says that cron is the starter, and any number of shells may stand in between.
fn descends_from_cron() -> bool {
    let mut pid = parent_id();
    for _ in 0..MOST_ANCESTORS {
        match name_and_parent(pid) {
            Some((name, _)) if is_cron_daemon(&name) => return true,
            Some((_, parent)) if parent != 0 => pid = parent,
            _ => break,
        }
    }
    false
}

pub(super) fn is_cron_daemon(name: &str) -> bool {
    CRON_DAEMONS.contains(&name)
}

/// From `PID (NAME) STATE PARENT ...`, where the name may itself hold brackets.
fn name_and_parent(pid: u32) -> Option<(String, u32)> {
    let mut start = [0; 128];
    let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut start).ok()?;
    let stat = String::from_utf8_lossy(&start[..length]);
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.to_owned(), rest.split(' ').nth(1)?.parse().ok()?))
}
