//! Changing a schedule rewrites no past, and causes no false miss.

use serde_json::json;

use super::*;

const BY_CRON: &str = "-j j --trigger cron";
const AT_SIX: &str = "-j j --trigger cron --schedule '0 6 * * *'";

/// Each test's job runs at 04:00 but for the 11th, and from the 13th at 06:00.
#[track_caller]
fn assert_only_the_true_miss(sandbox: &Sandbox) {
    let expected = json!({ "expected": 5, "ran": 4, "missed": times(&["08-11 04:00"]), "schedules": ["0 6 * * *"] });
    has(&sandbox.audit("08-14 12:00", ""), expected);
    assert_eq!(sandbox.state("08-15 05:00"), green("ok"));
    assert_eq!(sandbox.state("08-15 07:00"), red("missed"));
}

#[test]
fn a_changed_option() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00", "08-12 04:00"], DAILY);
    sandbox.succeeds(&["08-13 06:00", "08-14 06:00"], AT_SIX);
    assert_only_the_true_miss(&sandbox);
}

#[test]
fn a_changed_config_whenever_status_first_looks() {
    for looks in [&[][..], &["08-10 12:00"], &["08-13 05:00"], &["08-10 12:00", "08-13 05:00"]] {
        let sandbox = Sandbox::new();
        let run = |when| sandbox.at(when, "run j --trigger cron").exits(0);
        let look =
            |when| looks.contains(&when).then(|| assert_eq!(sandbox.state(when), green("ok")));
        sandbox.set_config("08-01 00:00", "schedule = '0 4 * * *'");
        run("08-10 04:00");
        look("08-10 12:00");
        run("08-12 04:00");
        sandbox.set_config("08-12 12:00", "schedule = '0 6 * * *'");
        look("08-13 05:00");
        run("08-13 06:00");
        run("08-14 06:00");
        assert_only_the_true_miss(&sandbox);
    }
}

#[test]
fn a_changed_crontab_whatever_its_files_time() {
    // The edit's own, that of a later edit to another line, and one that says nothing.
    for edited in ["08-12 12:00", "08-14 11:00", "01-01 00:00"] {
        let sandbox = Sandbox::new();
        sandbox.set_crontab("08-01 00:00", &["0 4 * * *"]);
        sandbox.succeeds(&["08-10 04:00"], BY_CRON);
        assert_eq!(sandbox.state("08-10 12:00"), green("ok"));
        sandbox.succeeds(&["08-12 04:00", "08-13 06:00", "08-14 06:00"], BY_CRON);
        sandbox.set_crontab(edited, &["0 6 * * *"]);
        assert_only_the_true_miss(&sandbox);
    }
}

#[test]
fn a_schedule_tried_by_hand_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    sandbox.succeeds(&["08-10 12:00"], "-j j --trigger manual --schedule '* * * * *'");
    has(&sandbox.audit("08-10 18:00", ""), json!({ "healthy": true, "schedules": ["0 4 * * *"] }));
}

#[test]
fn two_lines_add_up_and_the_audits_own_schedule_replaces_them() {
    let (declaring, prefixed) = (Sandbox::new(), Sandbox::new());
    prefixed.set_crontab("08-01 00:00", &["0 4 * * *", "0 6 * * *"]);
    for (when, options) in [
        ("08-10 04:00", DAILY),
        ("08-10 06:00", AT_SIX),
        ("08-11 04:00", DAILY),
        ("08-12 04:00", DAILY),
    ] {
        declaring.succeeds(&[when], options);
        prefixed.succeeds(&[when], BY_CRON);
    }
    for sandbox in [declaring, prefixed] {
        let missed = times(&["08-11 06:00", "08-12 06:00"]);
        has(&sandbox.audit("08-12 12:00", ""), json!({ "expected": 6, "missed": missed }));
        has(
            &sandbox.audit("08-12 12:00", "--schedule '0 4 * * *'"),
            json!({ "expected": 3, "healthy": true }),
        );
    }
}

#[test]
fn an_entry_that_vanishes_is_expected_until_the_job_is_retired() {
    for left in [&[][..], &["0 4 * * *"]] {
        let sandbox = Sandbox::new();
        sandbox.set_crontab("08-01 00:00", &["0 4 * * *", "0 6 * * *"]);
        sandbox.succeeds(&["08-10 04:00", "08-10 06:00"], BY_CRON);
        assert_eq!(sandbox.state("08-10 12:00"), green("ok"));
        sandbox.set_crontab("08-10 13:00", left);
        sandbox.succeeds(&["08-11 04:00"], BY_CRON);
        assert_eq!(sandbox.state("08-11 12:00"), red("missed"));
        sandbox.at("08-11 12:00", "audit").says("no entry has '0 6 * * *' any more");

        sandbox.at("08-11 12:00", "retire j").exits(0);
        assert_eq!(sandbox.state("08-11 13:00"), green("retired"));
        sandbox.succeeds(&["08-14 04:00"], BY_CRON);
        has(
            &sandbox.audit("08-14 12:00", "--from 2026-08-12"),
            json!({ "healthy": true, "schedules": left }),
        );
        assert_eq!(sandbox.state("08-14 12:00"), green("ok"));
    }
}

#[test]
fn retiring_ends_the_expectation_and_a_scheduled_run_renews_it() {
    let sandbox = Sandbox::new();
    let options = format!("{DAILY} --max-gap 30h");
    sandbox.succeeds(&["08-10 04:00"], &options);
    sandbox.at("08-11 09:00", "retire j").exits(0);
    sandbox.succeeds(&["08-12 09:00"], "-j j --trigger manual");
    assert_eq!(sandbox.state("08-15 00:00"), green("retired"));
    has(
        &sandbox.audit("08-15 00:00", ""),
        json!({ "healthy": true, "missed": times(&["08-11 04:00"]) }),
    );

    sandbox.succeeds(&["08-16 04:00"], &options);
    has(&sandbox.audit("08-16 12:00", ""), json!({ "healthy": true, "expected": 3 }));
    assert_eq!(sandbox.state("08-17 12:00"), red("overdue"));
}
