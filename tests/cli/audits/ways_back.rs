//! Each red state has an honest way back to green, and each suggested command works when pasted.

use super::*;

/// Runs the command that follows a label, in a shell that has none of the sandbox's settings.
#[track_caller]
fn paste(sandbox: &Sandbox, when: &str, said: &Ran, label: &str) -> Ran {
    let line = said.stdout.lines().find_map(|line| Some(line.split_once(label)?.1));
    let line = line.unwrap_or_else(|| panic!("no {label:?} in:\n{}", said.stdout));
    let mut shell = sandbox.program("sh");
    Ran::of(
        shell
            .args(["-c", line])
            .current_dir("/")
            .env_remove("RUNWATCH_DIR")
            .env("RUNWATCH_NOW", time(when)),
    )
}

#[test]
fn missed_and_failed_slots_are_made_up_for_or_excused() {
    for label in ["to make up for it: ", "to excuse it: "] {
        for window in ["", "--from 2026-08-09"] {
            let sandbox = Sandbox::new();
            let run = DAILY.replace("-j j", "-j \"it's odd\"") + " -- test -e mended";
            sandbox.at("08-10 04:00", &run).exits(1);
            sandbox.at("08-12 04:00", &run).exits(1);
            sandbox.write("mended", "");
            let status = sandbox.at("08-12 12:00", "status").exits(1);
            paste(&sandbox, "08-12 12:00", &status, "look: ").exits(0).says("failed");
            let audit = sandbox.at("08-12 12:00", &format!("audit {window}")).exits(1);
            paste(&sandbox, "08-12 12:00", &audit, "to see why: ").exits(0).says("failed");
            paste(&sandbox, "08-12 12:01", &audit, label).exits(0);
            sandbox.at("08-12 13:00", "status").exits(0);
            sandbox.at("08-12 13:00", &format!("audit {window}")).exits(0);
            sandbox.at("08-13 13:00", "status").exits(1);
        }
    }
}

#[test]
fn a_gap_or_a_late_run_is_excused() {
    for (limit, state) in [("--max-gap 24h", "overdue"), ("--tolerance 5m", "late")] {
        let sandbox = Sandbox::new();
        sandbox.succeeds(&["08-10 04:00"], &format!("{DAILY} {limit}"));
        if state == "late" {
            sandbox.succeeds(&["08-11 04:30"], &format!("{DAILY} {limit}"));
        }
        assert_eq!(sandbox.state("08-11 05:00"), red(state));
        let status = sandbox.at("08-11 05:00", "status");
        let audit = paste(&sandbox, "08-11 05:00", &status, "look: ").exits(1).never_says("rerun");
        paste(&sandbox, "08-11 05:00", &audit, "to excuse it: ").exits(0);
        assert!(sandbox.state("08-11 06:00").1);
        sandbox.at("08-11 06:00", "audit").exits(0);
    }
}

#[test]
fn a_lost_run_is_accepted_once() {
    let sandbox = Sandbox::new();
    sandbox.at("08-10 04:00", &format!("{DAILY} -c 'kill -9 $PPID'"));
    assert_eq!(sandbox.state("08-10 05:00"), red("lost"));
    sandbox.at("08-10 05:00", "accept j --once").exits(0);
    assert_eq!(sandbox.state("08-10 06:00"), green("ok"));
    sandbox.at("08-10 06:00", "audit").exits(0);
}

#[test]
fn a_job_that_is_gone_is_retired() {
    let sandbox = Sandbox::new();
    sandbox.import_starts("", &["08-10 04:00", "08-11 04:00", "08-12 04:00", "08-13 04:00"]);
    let status = sandbox.at("08-19 00:00", "status").exits(1);
    paste(&sandbox, "08-19 00:00", &status, "look: ");
    paste(&sandbox, "08-19 00:00", &status, "gone for good: ").exits(0);
    assert_eq!(sandbox.state("08-19 01:00"), green("retired"));
    sandbox.at("08-19 01:00", "audit").exits(0);
}

#[test]
fn suggestions_carry_the_config_file_and_write_to_one_directory() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], "-j other --dir second");
    sandbox.edit(
        "08-01 00:00",
        "my.toml",
        "[jobs.j]\ncommand = ['true']\nschedule = '0 4 * * *'\n",
    );
    sandbox.at("08-10 04:00", "run j --trigger cron --config my.toml").exits(0);
    let status =
        sandbox.at("08-11 12:00", "status j --config my.toml --dir second --dir state").exits(1);
    let audit = paste(&sandbox, "08-11 12:00", &status, "look: ").exits(1).says("--config");
    paste(&sandbox, "08-11 12:00", &audit, "to make up for it: ").exits(0);
    paste(&sandbox, "08-11 12:01", &status, "look: ").exits(0);
}

#[test]
fn a_snooze_ends_and_never_stops_the_job() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    sandbox.at("08-10 12:00", "snooze j --until 2026-08-01").exits(2).says("give --from too");
    sandbox.at("08-10 12:00", "snooze j --until 10d").exits(0);
    sandbox.at("08-11 04:00", &format!("{DAILY} -- echo ran")).exits(0).says("ran");
    assert_eq!(sandbox.state("08-13 12:00"), green("snoozed"));
    sandbox.at("08-13 12:00", "snooze j --until now").exits(0);
    assert_eq!(sandbox.state("08-13 13:00"), green("ok"));
    assert_eq!(sandbox.audit("08-14 12:00", "")["missed"], times(&["08-14 04:00"]));
}
