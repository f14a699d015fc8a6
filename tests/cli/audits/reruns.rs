//! Running a slot again.

use serde_json::json;

use super::*;

const NOTE_SLOT: &str = "-c 'echo $RUNWATCH_SLOT >>slots'";

fn noted_slots(sandbox: &Sandbox) -> Value {
    sandbox.read("slots").lines().collect()
}

#[test]
fn a_slot_runs_in_its_directory_with_its_checks_and_becomes_recovered() {
    let sandbox = Sandbox::new();
    sandbox.write("work/kept", "");
    let mut first = sandbox.command(&format!(
        "{DAILY} -o 'out-{{date}}' -c 'echo $RUNWATCH_SLOT >out-$RUNWATCH_DATE'"
    ));
    Ran::of(first.current_dir(sandbox.path("work")).env("RUNWATCH_NOW", time("08-30 04:00")))
        .exits(0);

    let rerun = "rerun j --slot '2026-08-31 04:00'";
    sandbox
        .at("09-01 01:00", &format!("{rerun} --dry-run"))
        .exits(0)
        .says("work: echo $RUNWATCH_SLOT");
    assert!(!sandbox.path("work/out-2026-08-31").exists());
    sandbox
        .at("09-01 01:00", rerun)
        .exits(0)
        .says("echo $RUNWATCH_SLOT")
        .says("not the scheduler's");
    assert_eq!(sandbox.read("work/out-2026-08-31"), "2026-08-31T04:00:00Z\n");
    has(&sandbox.run("show j --json").json()["outputs"][0], json!({ "path": "out-2026-08-31" }));
    let audit = sandbox.audit("09-01 02:00", "--to 2026-08-31");
    has(&audit, json!({ "healthy": true, "coverage": 0.5, "recovered": times(&["08-31 04:00"]) }));
    assert_eq!(sandbox.state("09-01 02:00"), green("ok"));
}

#[test]
fn a_rerun_that_fails_or_is_locked_out_recovers_nothing() {
    let sandbox = Sandbox::new();
    sandbox.at("08-10 04:00", &format!("{DAILY} --lock -o absent -- true")).exits(123);
    sandbox.at("08-10 09:00", "rerun j --missed").exits(123);
    let _holder = sandbox.hold("08-10 10:00", "-j j --trigger manual --lock");
    sandbox.at("08-10 10:01", "rerun j --slot 2026-08-10").exits(122);
    assert_eq!(sandbox.audit("08-10 11:00", "")["states"], json!({ "wrong": 1 }));
}

#[test]
fn the_command_is_the_slots_own_or_that_of_its_time_of_day() {
    let sandbox = Sandbox::new();
    let twice = "-j j --trigger cron --schedule '0 4,16 * * *' -- echo";
    for (when, word) in
        [("08-10 04:00", "old"), ("08-11 04:00", "morning"), ("08-11 16:00", "evening")]
    {
        sandbox.at(when, &format!("{twice} {word}")).exits(0);
    }
    for (slot, word) in
        [("12 04:00", "morning\n"), ("10 04:00", "old\n"), ("10 16:00", "evening\n")]
    {
        let ran = sandbox.at("08-12 12:00", &format!("rerun j --slot '2026-08-{slot}' --force"));
        assert_eq!(ran.exits(0).stdout, word);
    }
}

#[test]
fn another_entrys_command_is_never_borrowed() {
    let sandbox = Sandbox::new();
    sandbox.set_crontab("08-01 00:00", &["0 4 * * *", "0 16 * * *"]);
    sandbox.succeeds(&["08-10 04:00"], "-j j --trigger cron");
    sandbox.at("08-10 20:00", "rerun j --missed --dry-run").exits(0).says("16:00");
    let crontab = sandbox.read("root/etc/cron.d/jobs").trim_end().to_owned() + " evening\n";
    sandbox.edit("08-01 00:00", "root/etc/cron.d/jobs", &crontab);
    sandbox.at("08-10 20:00", "rerun j --missed").exits(2).says("different commands");
}

#[test]
fn a_command_with_another_days_date_is_never_borrowed() {
    for words in [
        ["out-2026-08-10.csv", "out-2026-08-11.csv"],
        ["20260809", "20260810"],
        ["db-monday.sql", "db-tuesday.sql"],
        ["1786334400", "1786420800"],
        ["--from=2025-08-10", "--from=2025-08-11"],
    ] {
        let sandbox = Sandbox::new();
        sandbox.at("08-10 04:00", &format!("{DAILY} -- echo {}", words[0])).exits(0);
        sandbox.at("08-11 04:00", &format!("{DAILY} -- echo {}", words[1])).exits(0);
        assert_eq!(
            sandbox.at("08-12 12:00", "rerun j --missed").exits(2).says("{date}").stdout,
            ""
        );
        sandbox.at("08-12 12:00", "rerun j --slot 2026-08-10 --force").exits(0).says(words[0]);
    }
}

#[test]
fn a_date_that_never_changes_is_no_other_days() {
    let sandbox = Sandbox::new();
    for when in ["08-10 04:00", "08-11 04:00"] {
        sandbox.at(when, &format!("{DAILY} -- echo --since 2020-01-01")).exits(0);
    }
    sandbox.at("08-12 12:00", "rerun j --missed").exits(0);
}

#[test]
fn a_time_that_is_no_open_slot_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], "-j j --trigger cron --schedule '0 4,16 * * *'");
    let refused =
        |slot: &str| sandbox.at("08-11 00:00", &format!("rerun j --slot '{slot}'")).exits(2);
    refused("2026-08-10 04:00").says("already succeeded").says("--force");
    refused("2026-08-10 05:00").says("'2026-08-10 04:00'").says("'2026-08-10 16:00'");
    refused("2026-08-10").says("that day has 2 slots");
    refused("2026-08-11 04:00").says("yet to come");
}

#[test]
fn missed_and_failed_slots_run_oldest_first_and_once() {
    let sandbox = Sandbox::new();
    sandbox.at("08-10 04:00", &format!("{DAILY} {NOTE_SLOT}")).exits(0);
    sandbox
        .at("08-12 04:00", &format!("{DAILY} -c 'test -e mended && echo $RUNWATCH_SLOT >>slots'"))
        .exits(1);
    sandbox.at("08-13 04:00", &format!("{DAILY} {NOTE_SLOT}")).exits(0);
    sandbox.write("mended", "");
    sandbox.write("slots", "");
    for when in ["08-14 12:00", "08-14 13:00"] {
        sandbox.at(when, "rerun j --missed").exits(0);
        assert_eq!(noted_slots(&sandbox), times(&["08-11 04:00", "08-12 04:00", "08-14 04:00"]));
    }
}

#[test]
fn a_range_is_backfilled_also_before_the_first_record() {
    let sandbox = Sandbox::new();
    sandbox.at("08-01 04:00", &format!("{DAILY} {NOTE_SLOT}")).exits(0);
    for when in ["08-02 12:00", "08-02 13:00"] {
        sandbox.at(when, "rerun j --from 2026-07-30 --to 2026-08-02").exits(0);
        assert_eq!(
            noted_slots(&sandbox),
            times(&["08-01 04:00", "07-30 04:00", "07-31 04:00", "08-02 04:00"])
        );
    }
}

#[test]
fn a_declared_job_takes_the_slots_date_even_if_it_never_ran() {
    let sandbox = Sandbox::new();
    let config =
        "[jobs.j]\ncommand = ['echo', '{date-1d}']\nschedule = '0 4 * * *'\ntz = 'Asia/Tokyo'\n";
    sandbox.edit("08-01 00:00", ".config/runwatch/runwatch.toml", config);
    let ran = sandbox.at("08-20 00:00", "rerun j --from 2026-08-10 --to 2026-08-11").exits(0);
    assert_eq!(ran.stdout, "2026-08-09\n2026-08-10\n");
}

#[test]
fn commands_come_only_from_files_that_no_other_user_could_write() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    sandbox.shell("chmod o+w state/local/j/details.jsonl").exits(0);
    sandbox.at("08-11 12:00", "rerun j --missed").exits(2).says("another user could write");
    std::fs::remove_dir_all(sandbox.path("state/local")).unwrap();
    sandbox.at("08-11 12:00", "rerun j --missed").exits(2).says("no command of j is known");
    sandbox.at("08-11 12:00", "audit").exits(1).never_says("rerun");
}

#[test]
fn a_rotating_name_and_a_script_that_reads_the_clock_are_refused() {
    let sandbox = Sandbox::new();
    for day in [10, 11, 13] {
        sandbox.at(&format!("08-{day} 04:00"), &format!("{DAILY} -- touch db-{day}.sql")).exits(0);
    }
    sandbox.at("08-13 12:00", "rerun j --missed").exits(2).says("db-13.sql");

    for (script, code) in [("touch db-$(date +%F)", 2), ("echo \"$(date +%F): done\"", 0)] {
        let sandbox = Sandbox::new();
        sandbox.at("08-10 04:00", &format!("{DAILY} -c '{script}'")).exits(0);
        sandbox.at("08-12 01:00", "rerun j --missed").exits(code);
    }
}

#[test]
fn a_wrong_rerun_spoils_a_slot_that_was_good() {
    let sandbox = Sandbox::new();
    sandbox.write("next", "a\n");
    sandbox.at("08-10 04:00", &format!("{DAILY} -o out.txt -- cp next out.txt")).exits(0);
    sandbox.write("next", "");
    sandbox.at("08-10 09:00", "rerun j --slot 2026-08-10 --force").exits(123);
    assert_eq!(sandbox.audit("08-10 10:00", "")["states"], json!({ "wrong": 1 }));
    sandbox.write("next", "b\n");
    sandbox.at("08-10 11:00", "rerun j --missed").exits(0);
    assert_eq!(sandbox.audit("08-10 12:00", "")["states"], json!({ "recovered": 1 }));
}
