use std::process::Stdio;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

const NOW: &str = "2026-01-05T04:30:20Z";
/// 04:30 on that day, since 1970.
const SLOT_MINUTES: i64 = 29_459_790;

fn run_with(variables: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.shell(&format!("RUNWATCH_NOW={NOW} {variables} runwatch -- true")).exits(0);
    sandbox.run_at(NOW, "log --json").json()
}

#[test]
fn only_a_first_scheduled_attempt_on_github_is_scheduled() {
    let trigger = |event: &str, attempt: u32| {
        let run = format!("GITHUB_EVENT_NAME={event} GITHUB_RUN_ID=7 GITHUB_RUN_ATTEMPT={attempt}");
        run_with(&format!("GITHUB_ACTIONS=true GITHUB_REPOSITORY=a/b {run}"))["trigger"].clone()
    };
    assert_eq!(trigger("schedule", 1), "github");
    assert_eq!(trigger("schedule", 2), "manual");
    assert_eq!(trigger("workflow_dispatch", 1), "manual");
}

#[test]
fn a_stale_timer_or_an_inherited_variable_proves_nothing() {
    let fired = |minutes: i64| {
        let time = format!("TRIGGER_TIMER_REALTIME_USEC={}", minutes * 60_000_000);
        run_with(&format!("TRIGGER_UNIT=a.timer {time}"))["trigger"].clone()
    };
    assert_eq!(fired(SLOT_MINUTES), "systemd");
    let without = run_with("")["trigger"].clone();
    assert_eq!(fired(SLOT_MINUTES - 60), without);
    assert_eq!(run_with("INVOCATION_ID=1 XPC_SERVICE_NAME=0")["trigger"], without);
}

#[test]
fn kubernetes_tells_the_slot() {
    for variables in [
        format!("RUNWATCH_KUBERNETES_JOB=orders-{SLOT_MINUTES}"),
        format!("KUBERNETES_SERVICE_HOST=api HOSTNAME=orders-{SLOT_MINUTES}-x7k2p"),
    ] {
        let run = run_with(&variables);
        assert_eq!([&run["trigger"], &run["slot"]], ["kubernetes", "2026-01-05T04:30:00Z"]);
    }
    assert_eq!(run_with("RUNWATCH_KUBERNETES_JOB=orders-20260105")["trigger"], "manual");
}

#[test]
fn a_terminal_means_a_person() {
    let sandbox = Sandbox::new();
    let terminal = nix::pty::openpty(None, None).unwrap();
    Ran::of(sandbox.command("-- true").stdin(Stdio::from(terminal.slave))).exits(0);
    assert_eq!(sandbox.run("log --json").json()["trigger"], "manual");
}

#[test]
fn a_failure_on_github_is_annotated_and_stays_text() {
    let sandbox = Sandbox::new();
    let github = "GITHUB_ACTIONS=true GITHUB_REPOSITORY=a/b GITHUB_STEP_SUMMARY=summary";
    let ran = sandbox.shell(&format!("{github} runwatch -j 'a,b:c' -o '<b>5%0A.csv' -- true"));
    let ran = ran.exits(123).says("\n::error title=").says("a%2Cb%3Ac").says("5%250A.csv");
    assert_eq!(ran.stderr.lines().filter(|line| line.starts_with("::")).count(), 1);
    assert!(sandbox.read("summary").contains("&lt;b&gt;5%0A.csv"));
    sandbox.run("-o gone.csv -- true").exits(123).never_says("::error");
}
