//! The incidents that the product exists for.

use serde_json::json;

use super::*;
use crate::support::fixture;

fn import_incident(sandbox: &Sandbox, name: &str, options: &str) -> Ran {
    sandbox.import(options, &sandbox.read(fixture("incidents").join(name)))
}

fn rounded(number: &Value, divisor: f64, digits: usize) -> String {
    format!("{:.digits$}", number.as_f64().unwrap() / divisor)
}

#[test]
fn half_the_slots() {
    let sandbox = Sandbox::new();
    import_incident(&sandbox, "half-slots.jsonl", "--tz Asia/Tokyo")
        .exits(0)
        .says("14 runs; skipped 1 bad line");
    let options = "--schedule '30 4,16 * * *' --tz Asia/Tokyo --from 2026-08-10 --to 2026-08-23";
    has(
        &sandbox.audit("09-01 00:00", options),
        json!({ "expected": 28, "ran": 14, "coverage": 0.5 }),
    );
    (sandbox.at("09-01 00:00", &format!("audit j {options}")).exits(1))
        .says("coverage 50.0%")
        .says("every miss is the 16:30 slot")
        .says("give each slot its own entry")
        .says("                  04:30 16:30\n  Mon 2026-08-10  +     x\n");
}

#[test]
fn only_the_queue_tells_of_a_schedule_that_is_too_slow() {
    let sandbox = Sandbox::new();
    import_incident(&sandbox, "backlog-growing.json", "").exits(0);
    let audit = sandbox.audit("08-23 12:00", "--backlog pending");
    assert_eq!(audit["healthy"], false);
    has(&audit["backlog"], json!({ "slope_per_day": 48.0, "days_to_double": 11, "growing": true }));

    import_incident(&sandbox, "backlog-draining.json", "").exits(0);
    let audit = sandbox.audit("12-01 00:00", "--backlog pending --from 2026-08-24 --to 2026-08-30");
    assert_eq!(audit["healthy"], true);
    has(
        &audit["backlog"],
        json!({ "slope_per_day": -40.0, "days_to_double": null, "growing": false }),
    );
}

#[test]
fn never_installed() {
    let sandbox = Sandbox::new();
    sandbox.set_config("08-01 00:00", "schedule = '7 * * * *'");
    assert_eq!(sandbox.state("08-07 09:00"), red("never-ran"));
    sandbox.at("08-07 09:00", "audit").exits(1).says("never-ran");

    let first_run = sandbox.hold("08-07 09:07", "-j j --trigger launchd");
    assert_eq!(sandbox.state("08-07 09:09"), green("running"));
    drop(first_run);

    let offline = "-j j --trigger launchd --min-rows 1 -c 'echo rows=0 >$RUNWATCH_METRICS'";
    sandbox.at("08-07 10:07", offline).exits(123);
    assert_eq!(sandbox.state("08-07 10:09"), red("wrong"));
}

#[test]
fn the_schedule_is_a_request() {
    let sandbox = Sandbox::new();
    import_incident(&sandbox, "github-hourly.json", "").exits(0);
    let options =
        "--schedule '0 * * * *' --from 2026-09-01T00:00Z --to 2026-09-02T12:00Z --max-gap 3h";
    let audit = sandbox.audit("09-03 00:00", options);
    has(
        &audit,
        json!({ "healthy": false, "expected": 36, "runs": 17, "manual_runs": 1, "billable_minutes": 34 }),
    );
    has(&audit, json!({ "billable_minutes_per_month": 680.0 }));
    assert_eq!(rounded(&audit["runs_per_day"], 1.0, 1), "11.3");
    assert_eq!(rounded(&audit["delivery"], 0.01, 0), "47");
    assert_eq!(rounded(&audit["gap"]["median_s"], 3600.0, 2), "1.82");
    assert_eq!(rounded(&audit["gap"]["max_s"], 3600.0, 2), "3.61");
    assert_eq!(audit["gap"]["max_from"], "2026-09-01T12:01:12Z");

    let before = sandbox.ledger_text();
    import_incident(&sandbox, "local-trigger.log", "").exits(2).says("--tz");
    assert_eq!(sandbox.ledger_text(), before);

    import_incident(&sandbox, "local-trigger.log", "--tz Asia/Tokyo --trigger local").exits(0);
    let audit = sandbox.audit("09-03 00:00", options);
    has(&audit, json!({ "healthy": true }));
    has(&audit["gap"], json!({ "max_s": 7200 }));
    has(&audit["triggers"]["local"], json!({ "runs": 18, "delivery": 0.5, "runs_per_day": 12.0 }));
}
