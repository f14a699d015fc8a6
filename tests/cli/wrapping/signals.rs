use std::os::unix::process::ExitStatusExt;

use nix::sys::signal::{Signal::*, killpg};

use super::last_run;
use super::session::Session;
use crate::support::{Sandbox, wait_until};

/// Writes a line for each signal, and ends when the file `stop` appears.
const LISTENER: &str = r#"for s in INT TERM HUP QUIT USR1 USR2; do trap "echo $s >> got" $s; done
: > got; echo ready; until [ -e stop ]; do sleep 0.02; done 2>/dev/null; exit 7"#;

fn listening(sandbox: &Sandbox, has_terminal: bool) -> Session {
    sandbox.write("listen.sh", LISTENER);
    let session = Session::start(sandbox.command("-- sh listen.sh"), has_terminal);
    session.wait_for("ready");
    session
}

/// What the job has received, once a later signal has shown that nothing more is on its way.
fn received(sandbox: &Sandbox, session: &mut Session, first: &str) -> String {
    wait_until("the signal arrives", || sandbox.read("got").contains(first));
    session.signal(SIGUSR2);
    wait_until("the marker arrives", || sandbox.read("got").contains("USR2"));
    sandbox.write("stop", "");
    assert_eq!(session.end().code(), Some(7), "a job that handles a signal goes on");
    sandbox.read("got").replace("USR2\n", "")
}

#[test]
fn runwatch_dies_by_the_jobs_signal() {
    let real_time = if cfg!(target_os = "linux") { 40 } else { 14 };
    for (has_terminal, signal) in
        [(false, 15), (true, 15), (false, 9), (false, 11), (false, 13), (false, real_time)]
    {
        let sandbox = Sandbox::new();
        let status =
            Session::start(sandbox.command(&format!("-- sh -c 'kill -{signal} $$'")), has_terminal)
                .end();
        assert_eq!((status.signal(), status.core_dumped()), (Some(signal), false));
        let run = last_run(&sandbox);
        assert_eq!((&run["verdict"], &run["signal"]), (&"killed".into(), &signal.into()));
    }
}

#[test]
fn a_signal_to_runwatch_reaches_the_job_once() {
    for has_terminal in [false, true] {
        for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1] {
            let (sandbox, name) = (Sandbox::new(), &signal.as_str()[3..]);
            let mut session = listening(&sandbox, has_terminal);
            session.signal(signal);
            assert_eq!(received(&sandbox, &mut session, name), format!("{name}\n"));
        }
    }
}

#[test]
fn with_no_terminal_a_signal_to_the_group_arrives_once() {
    let sandbox = Sandbox::new();
    let mut session = listening(&sandbox, false);
    killpg(session.pid(), SIGTERM).unwrap();
    assert_eq!(received(&sandbox, &mut session, "TERM"), "TERM\n");
}

#[test]
fn ctrl_c_arrives_once() {
    let sandbox = Sandbox::new();
    let mut session = listening(&sandbox, true);
    session.press("\x03");
    assert_eq!(received(&sandbox, &mut session, "INT"), "INT\n");
}

#[test]
fn ctrl_c_stops_the_calling_script() {
    for prefix in ["", "runwatch --"] {
        let sandbox = Sandbox::new();
        let mut script = sandbox.program("bash");
        script.args([
            "-c",
            &format!("{prefix} sh -c 'echo ready; exec sleep 600'; touch carried-on"),
        ]);
        let mut session = Session::start(script, true);
        session.wait_for("ready");
        session.press("\x03");
        assert_eq!(session.end().signal(), Some(2));
        assert!(!sandbox.path("carried-on").exists());
    }
}

#[test]
fn the_job_reads_the_terminal_across_ctrl_z_and_fg() {
    for prefix in ["", "runwatch --", "runwatch --log --timeout 1h --"] {
        let sandbox = Sandbox::new();
        sandbox.write("ask.sh", "echo asking; read word < /dev/tty; echo \"got $word\"; exit 5");
        let mut shell = sandbox.program("bash");
        shell.args(["--norc", "--noediting", "-i"]);
        let mut session = Session::start(shell, true);
        session.press(&format!("{prefix} sh ask.sh\n"));
        session.wait_for("asking");
        session.press("\x1a");
        session.wait_for("Stopped");
        session.press("fg; echo status=$?\n");
        wait_until("it is back", || session.screen().matches("sh ask.sh").count() >= 3);
        session.press("plum\n");
        session.wait_for("got plum");
        session.wait_for("status=5");
        assert!(prefix.is_empty() || last_run(&sandbox)["trigger"] == "manual");
    }
}

#[test]
fn a_jobs_kill_0_spares_runwatch() {
    let sandbox = Sandbox::new();
    let mut session =
        Session::start(sandbox.command("-- sh -c 'trap \"\" TERM; kill 0; exit 4'"), false);
    assert_eq!(session.end().code(), Some(4));
}

#[cfg(target_os = "linux")]
#[test]
fn ignored_signals_stay_ignored() {
    let sandbox = Sandbox::new();
    let state = |prefix: &str| {
        let script = format!(
            "trap '' HUP INT CHLD; exec {prefix} grep -E '^Sig(Ign|Blk)' /proc/self/status"
        );
        crate::support::Ran::of(sandbox.program("bash").args(["-c", &script])).exits(0).stdout
    };
    assert_eq!(state("runwatch --"), state(""));
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_runwatch_takes_the_job_along_and_its_run_is_lost() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(
        sandbox.command("-- sh -c 'echo $$ > pid; echo ready; exec sleep 600'"),
        false,
    );
    session.wait_for("ready");
    assert_eq!(last_run(&sandbox)["verdict"], "running");
    session.signal(SIGKILL);
    session.end();
    wait_until("the job ends", || !super::is_alive(&sandbox, &sandbox.read("pid")));
    assert_eq!(last_run(&sandbox)["verdict"], "lost");
}

#[test]
fn a_stop_during_a_check_or_a_retry_wait_ends_the_run() {
    for (arguments, cue, verdict) in [
        ("--check 'echo > cue; exec sleep 600' -- true", "", "killed"),
        ("--retry 3 --retry-wait 1h -c 'echo > cue; exit 1'", "trying again", "failed"),
    ] {
        let sandbox = Sandbox::new();
        let mut session = Session::start(sandbox.command(arguments), false);
        wait_until("it gets there", || {
            sandbox.path("cue").exists() && session.screen().contains(cue)
        });
        session.signal(SIGTERM);
        assert_eq!(session.end().signal(), Some(15));
        assert_eq!(sandbox.run("log --json").json()["verdict"], verdict);
    }
}

#[test]
fn tables_are_coloured_only_on_a_terminal_that_wants_it() {
    let sandbox = Sandbox::new();
    sandbox.run("-- true").exits(0);
    for (has_terminal, no_color, is_coloured) in
        [(true, "", true), (true, "1", false), (false, "", false)]
    {
        let mut log = sandbox.command("log");
        log.env("TERM", "xterm").env("NO_COLOR", no_color);
        let session = Session::start(log, has_terminal);
        session.wait_for("ok");
        assert_eq!(session.screen().contains('\x1b'), is_coloured);
    }
}
