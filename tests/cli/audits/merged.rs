//! Several machines' ledgers, read as one.

use serde_json::json;

use super::*;

/// `state` has the 10th's run, and `other`, from the machine `far`, the 11th's.
fn two_machines() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("other/origin", "far-0123abcd\n");
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    sandbox.succeeds(&["08-11 04:00"], &format!("{DAILY} --dir other"));
    sandbox
}

#[test]
fn origins_are_audited_together_or_apart() {
    let sandbox = two_machines();
    let whole = json!({ "healthy": true, "expected": 2, "runs": 2 });
    has(&sandbox.audit("08-11 12:00", "--dir state --dir other"), whole.clone());
    sandbox.shell("cp -R other/ledger state").exits(0);
    has(&sandbox.audit("08-11 12:00", ""), whole.clone());
    has(&sandbox.audit("08-11 12:00", "--dir state --dir other"), whole);

    let here = sandbox.read("state/origin");
    has(
        &sandbox.audit("08-11 12:00", &format!("--origin {here}")),
        json!({ "missed": times(&["08-11 04:00"]) }),
    );
    has(&sandbox.audit("08-11 12:00", "--origin far"), json!({ "healthy": true, "runs": 1 }));
}

#[test]
fn a_snooze_counts_from_any_origin() {
    let sandbox = two_machines();
    sandbox.shell("cp -R other/ledger state").exits(0);
    sandbox.at("08-12 12:00", "snooze j --from 2026-08-12 --until now").exits(0);
    assert_eq!(sandbox.audit("08-12 13:00", "--origin far")["healthy"], true);
}

#[test]
fn another_origins_unfinished_run_is_running_until_its_timeout() {
    let sandbox = two_machines();
    sandbox.at("08-12 04:00", &format!("{DAILY} --dir other --timeout 1h -c 'kill -9 $PPID'"));
    sandbox.shell("cp -R other/ledger state").exits(0);
    assert_eq!(sandbox.state("08-12 04:50"), green("running"));
    assert_eq!(sandbox.state("08-12 05:30"), red("lost"));
}

#[test]
fn what_two_machines_imported_counts_once() {
    let sandbox = Sandbox::new();
    for dir in ["--dir state", "--dir other"] {
        sandbox.import_starts(dir, &["08-10 04:00", "08-11 04:00"]);
    }
    sandbox.shell("cp -R other/ledger state").exits(0);
    assert_eq!(sandbox.audit("08-11 12:00", "")["runs"], 2);
    assert_eq!(sandbox.at("08-11 12:00", "status --json").json()["recent"], json!(["ran", "ran"]));
}

#[test]
fn one_machines_good_run_hides_no_failure_of_another() {
    let sandbox = two_machines();
    sandbox.at("08-12 04:00", &format!("{DAILY} --dir other -- false")).exits(1);
    sandbox.succeeds(&["08-12 04:01"], DAILY);
    sandbox.at("08-12 12:00", "status --dir state --dir other").exits(1).says("on far-0123abcd");
    sandbox.succeeds(&["08-13 04:00"], DAILY);
    sandbox.at("08-13 12:00", "status --dir state --dir other").exits(0);
}
