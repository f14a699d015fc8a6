use std::os::unix::fs::PermissionsExt;

use super::last_run;
use super::session::Session;
use crate::support::{Ran, Sandbox};

/// Each way in which runwatch stands between the job and its streams.
const PREFIXES: [&str; 3] =
    ["runwatch --", "runwatch --log --", "runwatch --fail-on nothing-like-it --"];

/// Runs a script with `$W` empty, and then as each prefix.
#[track_caller]
fn as_the_bare_command(script: &str) -> Ran {
    let run = |prefix: &str| {
        let sandbox = Sandbox::new();
        sandbox.program("sh").args(["-c", script]).env("W", prefix).output().unwrap()
    };
    let bare = run("");
    for prefix in PREFIXES {
        assert_eq!(run(prefix), bare, "under {prefix}");
    }
    bare.into()
}

#[test]
fn arguments_arrive_untouched() {
    let ran = as_the_bare_command(r#"$W printf '[%s]' 'a b' '' '$x' --help -- '{date}'"#);
    assert_eq!(ran.stdout, "[a b][][$x][--help][--][{date}]");
}

#[test]
fn standard_input_arrives_and_ends() {
    assert_eq!(as_the_bare_command("echo hi | $W cat").stdout, "hi\n");
}

#[test]
fn the_streams_stay_apart() {
    let ran = as_the_bare_command("$W sh -c 'echo a; echo b >&2' > f; cat f");
    assert_eq!((&*ran.stdout, &*ran.stderr), ("a\n", "b\n"));
}

#[test]
fn streams_to_one_file_keep_their_order() {
    as_the_bare_command(
        "$W sh -c 'for i in 1 2 3 4 5 6 7 8 9; do echo o$i; echo e$i >&2; done' 2>&1",
    );
}

#[test]
fn the_status_is_the_jobs_own() {
    for code in [0, 1, 3, 123, 255] {
        as_the_bare_command(&format!("TMPDIR=/nonexistent $W sh -c 'exit {code}'")).exits(code);
    }
}

#[test]
fn descriptors_are_inherited_and_none_is_added() {
    as_the_bare_command("$W sh -c 'echo three >&3' 3>&1").says("three");
    #[cfg(target_os = "linux")]
    as_the_bare_command("$W ls /proc/self/fd");
}

#[test]
fn a_reader_that_leaves_ends_the_job() {
    assert_eq!(as_the_bare_command("$W yes | head -n 2").stdout, "y\ny\n");
}

#[test]
fn a_process_left_behind_holds_nothing_up() {
    for prefix in PREFIXES.into_iter().chain(["runwatch --quiet --"]) {
        let sandbox = Sandbox::new();
        sandbox
            .shell(&format!("{prefix} sh -c 'sleep 600 & echo $! > pid; echo done' > out 2>&1"))
            .exits(0);
        let pid = sandbox.read("pid");
        assert!(super::is_alive(&sandbox, &pid), "it is not runwatch's to kill");
        sandbox.shell(&format!("kill {pid}")).exits(0);
        assert_eq!(sandbox.read("out"), if prefix.contains("quiet") { "" } else { "done\n" });
    }
}

#[test]
fn bytes_need_not_be_text() {
    as_the_bare_command(r"$W printf '\377\000\376%s' $(printf '\200')");
    as_the_bare_command("head -c 1000000 /dev/zero | tr '\\0' x | $W cat | cksum");
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_text() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::new();
    let name = std::ffi::OsStr::from_bytes(b"caf\xe9\n.txt");
    Ran::of(sandbox.command("-o").arg(name).args(["--", "sh", "-c", "echo x > \"$0\""]).arg(name))
        .exits(0);
    assert_eq!(last_run(&sandbox)["outputs"][0]["bytes"], 2);
    sandbox.run("verify").exits(0);
}

#[test]
fn closed_streams_never_become_the_ledger() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("runwatch --log -- sh -c 'echo stray; echo stray >&2; true' <&- >&- 2>&-")
        .exits(0);
    assert!(!sandbox.ledger_text().contains("stray"));
    sandbox.run("verify").exits(0).says("intact");
}

#[test]
fn a_program_that_cannot_start_is_explained_and_recorded() {
    let sandbox = Sandbox::new();
    for (name, text, mode) in [
        ("plain", "echo x\n", 0o644),
        ("crlf", "#!/bin/sh\r\necho x\r\n", 0o755),
        ("odd", "#!/no/such\n", 0o755),
    ] {
        std::fs::set_permissions(sandbox.write(name, text), PermissionsExt::from_mode(mode))
            .unwrap();
    }
    for (program, code, cause) in [
        ("no-such-program", 127, "not found"),
        ("./plain", 126, "not executable"),
        ("./crlf", 127, "interpreter /bin/sh\\r"),
        ("./odd", 127, "interpreter /no/such"),
        ("'echo hunter2'", 127, "with -c"),
    ] {
        sandbox.run(&format!("-- {program}")).exits(code).says(cause);
        let run = last_run(&sandbox);
        assert_eq!((&run["verdict"], &run["exit_code"]), (&"failed".into(), &code.into()));
    }
    assert!(!sandbox.ledger_text().contains("hunter2"));
}

#[test]
fn a_script_with_no_shebang_goes_to_the_shell() {
    as_the_bare_command("echo 'echo ran $1' > s; chmod +x s; $W ./s one").says("ran one");
}

#[test]
fn an_unwritable_ledger_changes_nothing_but_is_said() {
    let sandbox = Sandbox::new();
    sandbox.write("state", "a file, not a folder");
    let ran =
        sandbox.run("--log -- sh -c 'echo out; echo n=1 >> $RUNWATCH_METRICS; exit 3'").exits(3);
    assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("out\n", 1));
    ran.says("can't be recorded");
    sandbox.run("-o a.txt -c 'echo a > a.txt'").exits(0);
    sandbox.run("-o a.txt -c ': > a.txt'").exits(123).never_says("runwatch show");
    sandbox
        .run("-o a.txt --must-change -c 'echo b > a.txt'")
        .exits(123)
        .says("needs the job's history");
    sandbox.run("--baseline duration -- true").exits(123).says("needs the job's history");
    sandbox.run("-j a --lock -- touch ran").exits(125).says("nowhere to lock");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn the_ledger_is_under_home_whatever_xdg_says() {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.command("-- true").env_remove("RUNWATCH_DIR").env("XDG_STATE_HOME", "xdg"))
        .exits(0);
    let state = sandbox.path(".local/state/runwatch");
    assert!(state.join("ledger/true").is_dir());
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o077, 0);
}

#[test]
fn a_rerun_does_not_pour_its_result_onto_a_terminal() {
    let sandbox = Sandbox::new();
    let job = "-j j --trigger cron --schedule '0 4 * * *' --tz UTC -o - -c 'echo $RUNWATCH_DATE'";
    sandbox.run_at("2026-08-10T04:00:00Z", job).exits(0);
    let rerun = || {
        let mut command = sandbox.command("rerun j --slot 2026-08-11");
        command.env("RUNWATCH_NOW", "2026-08-11T09:00:00Z");
        command
    };
    let mut session = Session::start(rerun(), true);
    session.wait_for("redirect it");
    assert_eq!(session.end().code(), Some(2));
    assert_eq!(Ran::of(&mut rerun()).exits(0).stdout, "2026-08-11\n");
}
