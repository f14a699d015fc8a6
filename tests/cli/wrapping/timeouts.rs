use std::process::Stdio;

use super::session::Session;
use super::{is_alive, last_run};
use crate::support::{Sandbox, wait_until};

const SLEEPER: &str = "echo $$ >> pids; exec sleep 600";

#[track_caller]
fn leaves_nothing_running(script: &str, processes: usize) {
    for has_terminal in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.write("sleeper", SLEEPER);
        let mut command = sandbox.command("--timeout 1s --kill-after 300ms -- bash -c");
        command.arg(script);
        assert_eq!(Session::start(command, has_terminal).end().code(), Some(124));
        let pids = sandbox.read("pids");
        assert_eq!(pids.lines().filter(|pid| !is_alive(&sandbox, pid)).count(), processes);
        assert_eq!(last_run(&sandbox)["verdict"], "timeout");
    }
}

#[test]
fn a_pipeline_is_ended() {
    leaves_nothing_running("sh sleeper | cat", 1);
}

#[test]
fn a_grandchild_that_ignores_term_is_killed_after_its_parent_has_gone() {
    leaves_nothing_running("(trap '' TERM; exec sh sleeper) & wait", 1);
}

#[test]
fn a_stopped_job_is_ended() {
    leaves_nothing_running("echo $$ >> pids; kill -STOP $$", 1);
}

#[cfg(target_os = "linux")]
#[test]
fn orphans_and_other_groups_are_ended() {
    leaves_nothing_running("(setsid sh sleeper &); set -m; sh sleeper & wait", 2);
}

#[test]
fn a_child_from_before_the_job_is_spared() {
    let sandbox = Sandbox::new();
    sandbox
        .shell(
            "sleep 600 >/dev/null 2>&1 & echo $! > pid; exec runwatch --timeout 200ms -- sleep 600",
        )
        .exits(124);
    assert!(is_alive(&sandbox, &sandbox.read("pid")));
    sandbox.shell("kill $(cat pid)").exits(0);
}

#[test]
fn a_job_that_exits_0_on_term_has_still_timed_out() {
    Sandbox::new()
        .run("--timeout 500ms -c 'trap \"exit 0\" TERM; sleep 600 & wait'")
        .exits(124)
        .says("timed out after 500ms");
}

#[test]
fn a_stalled_reader_does_not_hold_the_timeout_up() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .command("--log --timeout 300ms -- yes")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("it ends", || child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(124));
}

#[test]
fn a_check_has_the_timeout_too() {
    Sandbox::new().run("--timeout 500ms --check 'sleep 600' -- true").exits(123).says("timed out");
}
