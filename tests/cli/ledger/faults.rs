use std::fs::File;
use std::process::Stdio;

use super::{verdicts, with_runs};
use crate::support::{Sandbox, wait_until};

#[test]
fn of_32_writers_some_killed_at_random_none_loses_an_acknowledged_run() {
    let (sandbox, mut rng) = (Sandbox::new(), fastrand::Rng::with_seed(7));
    let mut acknowledged = Vec::new();
    for _ in 0..4 {
        let spawn = |_| {
            sandbox
                .command("-j a -c 'printf $RUNWATCH_RUN'")
                .stdout(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let mut writers: Vec<_> = (0..32).map(spawn).collect();
        rng.shuffle(&mut writers);
        for mut writer in writers {
            if rng.u8(..3) == 0 {
                writer.kill().unwrap();
            }
            let output = writer.wait_with_output().unwrap();
            acknowledged
                .extend(output.status.success().then(|| String::from_utf8(output.stdout).unwrap()));
        }
    }
    sandbox.run("-j a -- true").exits(0);
    let runs = sandbox.run("log --json").json_lines();
    assert!(acknowledged.len() > 64);
    assert!(
        acknowledged
            .iter()
            .all(|id| runs.iter().any(|run| run["run"] == *id && run["verdict"] == "ok"))
    );
    assert!(
        runs.iter().all(|run| run["origin"] == runs[0]["origin"] && run["verdict"] != "running")
    );
    sandbox.run("verify").exits(0);
}

#[test]
fn a_held_append_lock_neither_stops_the_job_nor_loses_its_run() {
    let (sandbox, files) = with_runs(&["01-01"]);
    let held = File::open(&files[0]).unwrap();
    held.lock().unwrap();
    sandbox.run_at("2026-01-02T04:00:00Z", "-j a -c 'exit 3'").exits(3).is_silent();
    assert_eq!(verdicts(&sandbox), ["ok", "failed"]);
    sandbox.run("verify").exits(0).says("intact: 4 records in 2 files");
}

#[test]
fn runwatch_killed_at_each_step_leaves_a_sound_ledger() {
    let kill = "'kill -9 $PPID'";
    for (step, verdict) in [
        (format!("-c {kill}"), "lost"),
        (format!("--metric n={kill} -- true"), "lost"),
        (format!("--check {kill} -- true"), "lost"),
        (format!("--notify {kill} -- false"), "failed"),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.run(&format!("-j a --lock {step}")).status.code(), None);
        wait_until("its locks are gone", || verdicts(&sandbox) == [verdict]);
        sandbox.run("-j a --lock -- true").exits(0).is_silent();
        sandbox.run("verify").exits(0).says("intact");
    }
}

#[test]
fn a_file_size_limit_tears_a_record_and_spares_the_job() {
    let (sandbox, _) = with_runs(&["01-01"]);
    let limited =
        "ulimit -f 2; RUNWATCH_NOW=2026-01-02T04:00:00Z runwatch -j a -c 'echo ran; exit 3'";
    sandbox.shell(limited).exits(3).says("ran").says("can't be recorded");
    sandbox.run_at("2026-01-03T04:00:00Z", "-j a -- true").exits(0).is_silent();
    sandbox.run("verify").exits(0).says("recovered");
}

#[test]
fn a_tear_at_a_months_end_is_declared_when_the_next_begins() {
    let (sandbox, files) = with_runs(&["01-31"]);
    sandbox.write(&files[0], sandbox.read(&files[0]) + "{\"v\":1,\"seq\":3,");
    sandbox.run_at("2026-02-01T04:00:00Z", "-j a -- true").exits(0).is_silent();
    sandbox.run("verify").exits(0).says("recovered");
}

#[test]
fn a_clock_that_steps_back_across_a_months_end_spoils_nothing() {
    let (sandbox, _) = with_runs(&["02-01", "01-31", "02-02", "12-01", "02-03", "03-01"]);
    assert_eq!(verdicts(&sandbox).len(), 6);
    sandbox.run("verify").exits(0).says("intact");
}

#[test]
fn a_corrupt_local_folder_changes_no_verdict() {
    let sandbox = Sandbox::new();
    let export = |header: &str| {
        sandbox
            .run(&format!("-j a --log -o o.csv -c 'echo hi; printf \"{header}\\n1,2\\n\" > o.csv'"))
    };
    export("a,b").exits(0);
    for spoil in ["head -c 999 /dev/urandom > $f", "rm $f; mkfifo $f", "rm $f; mkdir $f"] {
        sandbox.shell(&format!("for f in state/local/a/[cdr]*; do {spoil}; done")).exits(0);
        export("b,a").exits(123).says("columns differ");
        export("a,b").exits(0);
        sandbox.run("show a").exits(0);
    }
}
