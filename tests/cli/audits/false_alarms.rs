//! Alarms that other monitors have raised.

use serde_json::json;

use super::*;

#[test]
fn a_constant_offset_names_the_zone() {
    for (hour, trigger, said) in [
        (13, "cron", "9 hours after"),
        (23, "cron", "5 hours before"),
        (13, "unknown", "9 hours after"),
    ] {
        let sandbox = Sandbox::new();
        for day in 10..14 {
            sandbox.succeeds(&[&format!("08-{day} {hour}:00:02")], &DAILY.replace("cron", trigger));
        }
        sandbox.at("08-13 23:30", "audit j").says(said).says("time zone (UTC) is probably wrong");
    }
}

#[test]
fn daylight_saving_loses_and_adds_no_slot() {
    let sandbox = Sandbox::new();
    sandbox.import_starts("", &["2024-03-09T12:00Z", "2024-03-10T11:00Z", "2024-10-27T00:20Z"]);
    let audit = |options| sandbox.audit("01-01 00:00", options);
    let spring =
        audit("--schedule '0 7 * * *' --tz America/New_York --from 2024-03-09 --to 2024-03-10");
    has(&spring, json!({ "healthy": true, "expected": 2, "ran": 2, "missed": [] }));
    let autumn =
        audit("--schedule '20 2 * * *' --tz Europe/Berlin --from 2024-10-27 --to 2024-10-27");
    has(&autumn, json!({ "healthy": true, "expected": 1, "ran": 1 }));

    let fold = "--tz America/New_York --from 2023-11-05T05:00Z --to 2023-11-05T06:46Z";
    for (schedule, slots) in [("*/15 * * * *", 8), ("*:0/15", 4)] {
        let audit = sandbox.audit("01-01 00:00", &format!("--schedule '{schedule}' {fold}"));
        assert_eq!(audit["expected"], slots);
    }
}

#[test]
fn a_long_run_is_not_late() {
    let sandbox = Sandbox::new();
    let _alive = sandbox.hold("08-10 04:00", DAILY);
    has(
        &sandbox.audit("08-10 11:00", ""),
        json!({ "healthy": true, "ran": 1, "states": { "running": 1 } }),
    );
    assert_eq!(sandbox.state("08-10 11:00"), green("running"));
}

#[test]
fn a_run_two_seconds_early_fills_its_slot() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 22:50:58"], "-j j --trigger cron --schedule '51 22 * * *'");
    has(&sandbox.audit("08-11 01:00", ""), json!({ "healthy": true, "expected": 1, "ran": 1 }));
}

#[test]
fn a_run_never_fills_a_neighbour() {
    let sandbox = Sandbox::new();
    sandbox.import_starts("", &["08-10 00:30", "08-10 00:30:20", "08-10 00:40"]);
    let audit = sandbox
        .audit("08-11 00:00", "--schedule '*/5 * * * *' --tolerance 20m --to 2026-08-10T00:41Z");
    has(&audit, json!({ "expected": 3, "missed": times(&["08-10 00:35"]) }));
}

#[test]
fn a_late_run_is_healthy_and_never_rerun() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:50"], &DAILY.replace("cron", "github"));
    let late = times(&["08-10 04:00"]);
    has(
        &sandbox.audit("08-10 09:00", ""),
        json!({ "healthy": true, "ran": 0, "late": late, "missed": [] }),
    );
    assert_eq!(sandbox.state("08-10 09:00"), green("late"));
    sandbox.at("08-10 09:00", "rerun j --missed").exits(0).says("no slot needs a rerun");
    assert_eq!(sandbox.audit("08-10 09:00", "--tolerance 30m")["healthy"], false);
    assert_eq!(sandbox.audit("08-10 09:00", "--tolerance 1h")["ran"], 1);
}

#[test]
fn six_fields_are_never_guessed_at() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    sandbox.run("audit j --schedule '0 15 */1 * * *'").exits(2).says("six fields");
}

#[test]
fn a_job_installed_after_its_slot_waits_until_tomorrow() {
    let sandbox = Sandbox::new();
    sandbox.set_config("08-10 10:00", "schedule = '0 4 * * *'\nsince = '2026-08-10 10:00'");
    for when in ["08-10 23:00", "08-11 04:19"] {
        assert_eq!(sandbox.state(when), green("waiting"));
        assert_eq!(sandbox.audit(when, "")["healthy"], true);
    }
    assert_eq!(sandbox.state("08-11 04:21"), red("never-ran"));
    assert_eq!(sandbox.audit("08-11 04:21", "")["missed"], times(&["08-11 04:00"]));
}

#[test]
fn a_run_by_hand_does_not_hide_a_disabled_schedule() {
    let sandbox = Sandbox::new();
    sandbox.import("", "schedule\t2026-08-10T04:03:00Z\t2026-08-10T04:04:00Z\nworkflow_dispatch\t2026-08-11T04:03:00Z\t2026-08-11T04:04:00Z\n").exits(0);
    let audit = sandbox.audit("08-11 12:00", "--schedule '0 4 * * *'");
    has(&audit, json!({ "healthy": false, "runs": 1, "missed": times(&["08-11 04:00"]) }));
}

#[test]
fn a_github_run_that_was_run_again_counts_once_by_its_creation() {
    let sandbox = Sandbox::new();
    for (attempt, day) in [(1, 10), (2, 11)] {
        let run = json!({
            "id": 7, "event": "schedule", "status": "completed", "conclusion": "success",
            "run_attempt": attempt, "created_at": "2026-08-10T04:03:00Z",
            "run_started_at": format!("2026-08-{day}T04:03:00Z"),
            "updated_at": format!("2026-08-{day}T04:04:00Z"),
        });
        sandbox.import("", &run.to_string()).exits(0);
    }
    let audit = sandbox.audit("08-11 12:00", "--schedule '0 4 * * *'");
    has(&audit, json!({ "runs": 1, "billable_minutes": 1, "missed": times(&["08-11 04:00"]) }));
}
