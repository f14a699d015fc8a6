use super::{CONFIG, place, with_crontab};
use crate::support::{Ran, Sandbox};

const REPORT: &str = "[jobs.report]\ncommand = ['./job.sh', 'daily']\nschedule = '30 4,16 * * *'\noutput = 'report.csv'\n";

fn declared(crontab: &str) -> Sandbox {
    let sandbox = with_crontab(crontab);
    sandbox.write(CONFIG, REPORT);
    sandbox
}

fn doctor(crontab: &str) -> Ran {
    declared(crontab).run("doctor")
}

/// The job existed only in a README; once installed, its log went where a reboot clears it.
#[test]
fn never_installed() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "[jobs.reader]\ncommand = ['true']\nschedule = '7 * * * *'\n");
    sandbox.run("doctor").exits(1).says("reader is declared, but no scheduler has it");
    sandbox.run_at("2026-01-05T10:10:00Z", "status").exits(1).says("never-ran");

    sandbox.run_at("2026-01-05T10:20:00Z", "install reader --to launchd --apply").exits(0);
    sandbox.run_at("2026-01-05T10:30:00Z", "status").exits(0).says("waiting");
    sandbox.run("doctor").exits(0).says("7 * * * *");

    let agent = format!(
        "root{}/Library/LaunchAgents/local.runwatch.reader.plist",
        sandbox.path("").display()
    );
    let log = "<key>StandardOutPath</key><string>/tmp/reader.log</string><key>Label</key>";
    sandbox.write(&agent, sandbox.read(&agent).replace("<key>Label</key>", log));
    sandbox.run("doctor").exits(1).says("/tmp/reader.log is under /tmp");
}

#[test]
fn schedules_are_compared_by_their_slots() {
    doctor("30 4 * * * RW run report\n30 16 * * 0-6 RW run report").exits(0);
    doctor("30 4 * * * RW run report").exits(1).says("won't fire at").says("16:30");
    doctor("30 4,16,20 * * * RW run report").exits(1).says("also fires at");

    let sandbox = declared("30 4,16 * * * RW run report");
    sandbox.write(CONFIG, format!("{REPORT}tz = 'Asia/Tokyo'"));
    sandbox.run("doctor").exits(1).says("Asia/Tokyo");

    let sandbox = with_crontab("7 * * * * RW -j a --schedule 'every 1h' -- true");
    sandbox.run("doctor").exits(0);
}

#[test]
fn an_entry_can_bypass_the_declared_checks() {
    doctor("30 4,16 * * * cd ~ && ./job.sh daily")
        .exits(1)
        .says("bypasses")
        .never_says("no scheduler");
    doctor("30 4,16 * * * RW -j report -- ./job.sh daily").exits(1).says("bypasses").says("output");
    doctor("30 4,16 * * * RW -j report -o report.csv -- ./job.sh daily").exits(0);
    doctor("30 4,16 * * * RW run report\n@weekly ./job.sh weekly").exits(0);
}

#[test]
fn a_job_behind_a_script_or_a_test_is_installed() {
    let sandbox = declared("@hourly ./all.sh");
    place(&sandbox, "all.sh", "#!/bin/sh\ncat <<END\nit's time\nEND\nrunwatch run report\n", 0o755);
    sandbox.run("doctor").exits(0).says("1 of 1 watched");
    doctor("30 * * * * [ $(date +\\%H) = 04 ] && RW run report").exits(0);
}

#[test]
fn a_mistake_in_the_config_is_a_problem() {
    let sandbox = declared("30 4,16 * * * RW run reprot");
    sandbox.run("doctor").exits(1).says("did you mean report");
    sandbox.write(CONFIG, format!("{REPORT}min_rws = 1\n"));
    sandbox.run("doctor").exits(1).says("runwatch.toml:5");
}

#[test]
fn given_files_need_not_hold_a_job_that_the_machine_has() {
    let sandbox = declared("30 4,16 * * * RW run report");
    sandbox.write("other", "@daily true\n");
    sandbox.run("doctor other").exits(0);
    let sandbox = declared("");
    sandbox.write("other", "@daily true\n");
    sandbox.run("doctor other").exits(1).says("no scheduler has it");
}

#[test]
fn an_audit_takes_the_schedule_from_the_crontab() {
    let sandbox = with_crontab("30 4,16 * * * RW --dir HERE/state -j a -- true");
    sandbox.run_at("2026-01-05T04:30:01Z", "-j a --trigger cron -- true").exits(0);
    let audit = sandbox.run_at("2026-01-05T20:00:00Z", "audit a --json").exits(1).json();
    assert_eq!(audit["missed"], serde_json::json!(["2026-01-05T16:30:00Z"]));
}

#[test]
fn a_retired_job_may_stay_in_the_config_without_an_entry() {
    let sandbox = declared("");
    sandbox.run("doctor").exits(1).says("no scheduler has it");
    sandbox.run("retire report").exits(0);
    sandbox.run("doctor").exits(0);
}

#[test]
fn the_cure_for_an_absent_job_works_in_any_shell() {
    let sandbox = Sandbox::new();
    sandbox.write("my jobs.toml", "[jobs.a]\ncommand = ['true']\nschedule = '7 * * * *'\n");
    let said = sandbox.run("doctor --config 'my jobs.toml'").exits(1).stdout;
    let cure = said.lines().find_map(|line| line.split_once("cure: ")).unwrap().1;
    sandbox.shell(&format!("cd /; unset RUNWATCH_DIR; {cure}")).says("installed a");
    sandbox.run("status --config 'my jobs.toml'").exits(0).says("waiting");
}

#[test]
fn a_line_written_by_hand_waits_for_its_first_slot_once() {
    let sandbox = with_crontab("0 5 1 * * RW --dir HERE/state -j monthly -- true");
    let edited_at = |time: &str| {
        let file = std::fs::File::open(sandbox.path(super::own_crontab())).unwrap();
        file.set_modified(humantime::parse_rfc3339(time).unwrap()).unwrap();
    };
    let status = |now| sandbox.run_at(now, "status monthly");
    edited_at("2026-01-05T10:00:00Z");
    // An empty ledger is never healthy.
    status("2026-01-06T10:00:00Z").exits(1).says("never-ran");
    sandbox.run_at("2026-01-06T10:00:00Z", "-j other -- true").exits(0);
    edited_at("2025-12-20T10:00:00Z");
    status("2026-01-06T11:00:00Z").exits(1).says("never-ran");

    edited_at("2026-01-05T10:00:00Z");
    status("2026-01-06T12:00:00Z").exits(0).says("waiting").says("2026-02-01 05:00");
    edited_at("2026-02-01T09:00:00Z");
    status("2026-02-01T10:00:00Z").exits(1).says("never-ran");
}

#[test]
fn a_problem_that_entries_share_is_said_once() {
    let line = "@daily RW -j a -- no-such-program\n";
    let said = with_crontab(&line.repeat(3)).run("doctor").exits(1).says(":1,2,3: ").stdout;
    assert_eq!(said.matches("problem:").count(), 1, "{said}");
}
