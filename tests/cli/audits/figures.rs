//! What an audit counts, and over which window.

use serde_json::json;

use super::*;

#[test]
fn each_slot_has_a_state() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-03 04:00", "08-04 05:00"], DAILY);
    sandbox.at("08-05 04:00", &format!("{DAILY} -o absent -- true")).exits(123);
    sandbox.at("08-06 04:00", &format!("{DAILY} -- false")).exits(1);
    sandbox.at("08-07 04:00", &format!("{DAILY} -c 'kill -9 $PPID'"));
    sandbox.at("08-10 12:00", "snooze j --from 2026-08-09 --until 2026-08-09").exits(0);
    sandbox.succeeds(&["08-10 12:00"], "-j j --trigger rerun --slot '2026-08-10 04:00'");
    let _holder = sandbox.hold("08-11 04:00", &format!("{DAILY} --lock"));
    sandbox.at("08-12 04:00", &format!("{DAILY} --lock -- true")).exits(122);

    let audit = sandbox.audit("08-12 12:00", "--from 2026-08-03");
    let states = "ok late wrong failed lost missed snoozed recovered running skipped";
    assert_eq!(audit["states"], states.split(' ').map(|state| (state, 1)).collect::<Value>());
    has(
        &audit,
        json!({ "expected": 9, "ran": 5, "runs": 6, "missed": times(&["08-08 04:00", "08-12 04:00"]) }),
    );
    has(&audit, json!({ "lateness": { "median_s": 0.0, "max_s": 3600 } }));
    (sandbox.at("08-12 12:00", "audit j --from 2026-08-03")).says(
        "Mo Tu We Th Fr Sa Su\n  Mon 2026-08-03  +  l  W  F  ?  x  z\n  Mon 2026-08-10  r  >  s\n",
    );
}

#[test]
fn the_window_selects_slots_and_not_runs() {
    let sandbox = Sandbox::new();
    sandbox.import_starts("", &["07-30 23:56", "08-01 00:05", "08-01 23:55"]);
    let audit =
        |window| sandbox.audit("09-01 00:00", &format!("--schedule '55 23 * * *' {window}"));
    has(
        &audit("--from 2026-07-30 --to 2026-07-31"),
        json!({ "expected": 2, "ran": 2, "delivery": 1.0 }),
    );
    has(
        &audit("--from 2026-08-01 --to 2026-08-01"),
        json!({ "expected": 1, "ran": 1, "delivery": 1.0 }),
    );
    sandbox.run("audit j --from 2026-08-02 --to 2026-08-01").exits(2).says("before --to");
}

#[test]
fn the_usual_window_is_a_week_from_the_first_record_on() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    has(
        &sandbox.audit("08-11 04:19", ""),
        json!({ "healthy": true, "expected": 1, "from": time("08-10 04:00") }),
    );
    has(&sandbox.audit("08-11 04:21", ""), json!({ "healthy": false, "expected": 2 }));
    has(&sandbox.audit("08-30 12:00", ""), json!({ "expected": 7, "from": time("08-23 12:00") }));
}

#[test]
fn the_usual_window_reaches_a_rare_jobs_latest_slot() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["07-01 04:00"], "-j j --trigger cron --schedule '0 4 1 * *'");
    has(&sandbox.audit("07-25 00:00", ""), json!({ "healthy": true, "ran": 1 }));
    assert_eq!(sandbox.audit("08-25 00:00", "")["missed"], times(&["08-01 04:00"]));
    assert_eq!(sandbox.state("08-25 00:00"), red("missed"));
}

#[test]
fn misses_have_a_weekday_or_a_date_in_common() {
    let sandbox = Sandbox::new();
    let days: Vec<_> =
        (3..=24).filter(|day| day % 7 != 2).map(|day| format!("08-{day:02} 04:00")).collect();
    sandbox.import_starts("", &days.iter().map(String::as_str).collect::<Vec<_>>());
    let audit =
        |window| sandbox.at("09-01 00:00", &format!("audit j --schedule '0 4 * * *' {window}"));
    audit("--from 2026-08-03 --to 2026-08-24").says("every miss is on a Sunday");
    audit("--from 2026-08-24").says("every slot since 2026-08-25 04:00 is missed");
    audit("--from 2026-08-03 --to 2026-08-12").exits(1).never_says("every ");
}

#[test]
fn gaps_lie_between_working_scheduled_runs_and_at_the_windows_ends() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 01:00", "08-10 02:00", "08-10 06:00"], "-j j --trigger cron");
    sandbox.at("08-10 03:00", "-j j --trigger cron -- false").exits(1);
    sandbox.succeeds(&["08-10 04:00"], "-j j --trigger manual");
    let audit = sandbox.audit("08-10 07:00", "--max-gap 4h");
    assert_eq!(audit["healthy"], true);
    has(
        &audit["gap"],
        json!({ "median_s": 9000, "max_s": 14400, "max_from": time("08-10 02:00") }),
    );
    assert_eq!(sandbox.audit("08-10 10:01", "--max-gap 4h")["healthy"], false);
    assert_eq!(sandbox.audit("08-10 07:00", "--from 2026-08-09")["gap"]["max_s"], 25 * 3600);
}

#[test]
fn an_unknown_run_counts_only_when_it_lands_in_a_slot() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:01", "08-11 09:00"], &DAILY.replace("cron", "unknown"));
    let audit = sandbox.audit("08-11 12:00", "");
    has(&audit, json!({ "runs": 1, "unknown_runs": 1, "missed": times(&["08-11 04:00"]) }));
    sandbox.at("08-11 12:00", "audit").says("1 run of unknown trigger landed in a slot");
}

#[test]
fn a_runs_attempts_are_one_delivery_and_the_last_decides() {
    let sandbox = Sandbox::new();
    let flaky = "--retry 2 --retry-wait 0 -c 'test -e tried || ! touch tried'";
    sandbox.at("08-10 04:00", &format!("{DAILY} {flaky}")).exits(0);
    let expected =
        json!({ "healthy": true, "runs": 1, "billable_minutes": 2, "states": { "ok": 1 } });
    has(&sandbox.audit("08-10 12:00", ""), expected.clone());
    has(&sandbox.audit("08-10 12:00", "--schedule '1 4 * * *' --from 2026-08-10"), expected);
    assert_eq!(sandbox.state("08-10 12:00"), green("ok"));

    sandbox.at("08-11 04:00", &format!("{DAILY} --retry 1 --retry-wait 0 -- false")).exits(1);
    has(
        &sandbox.audit("08-11 12:00", ""),
        json!({ "runs": 2, "states": { "ok": 1, "failed": 1 } }),
    );
}

#[test]
fn an_interval_follows_its_runs() {
    let sandbox = Sandbox::new();
    let drifting = ["08-10 00:10", "08-10 01:50", "08-10 03:30", "08-10 05:10", "08-10 08:11"];
    sandbox.succeeds(&drifting, "-j j --trigger launchd --schedule 'every 90m'");
    has(&sandbox.audit("08-10 09:00", ""), json!({ "ran": 5, "missed": times(&["08-10 06:40"]) }));
    assert_eq!(sandbox.at("08-10 09:00", "status --json").json()["next_slot"], time("08-10 09:41"));
    assert_eq!(sandbox.state("09-10 00:00"), red("missed"));
}

#[test]
fn a_backlog_grows_only_when_the_rise_stands_out() {
    for (sizes, is_growing) in
        [([40, 55, 38, 60, 42, 58, 47], false), ([40, 55, 66, 85, 94, 113, 125], true)]
    {
        let sandbox = Sandbox::new();
        for (day, size) in (10..).zip(sizes) {
            let options = format!("{DAILY} --backlog due --metric 'due=echo {size}'");
            sandbox.succeeds(&[&format!("08-{day} 04:00")], &options);
        }
        assert_eq!(sandbox.audit("08-16 12:00", "")["backlog"]["growing"], is_growing);
        assert_eq!(
            sandbox.state("08-16 12:00"),
            if is_growing { red("growing") } else { green("ok") }
        );
        sandbox.at("08-16 12:00", "audit j --backlog deu").exits(1).says("no run reported");
    }
}

#[test]
fn pruned_time_is_unknown_and_not_missed() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["06-10 04:00", "07-10 04:00", "08-01 04:00"], DAILY);
    sandbox.at("08-01 12:00", "prune --keep 1h").exits(0);
    has(
        &sandbox.audit("08-01 12:00", "--from 2026-06-01"),
        json!({ "healthy": true, "expected": 1 }),
    );
    sandbox.at("08-01 12:00", "audit --from 2026-06-01").says("were pruned");
}

#[test]
fn a_large_file_is_read_whole_and_a_line_with_a_wrong_hash_is_skipped() {
    let sandbox = Sandbox::new();
    let first: Timestamp = time("08-01 00:00").parse().unwrap();
    let log: String =
        (0..10_080).map(|minute| format!("{}\n", first.as_second() + minute * 60)).collect();
    sandbox.import("", &log).exits(0);
    let options = "--schedule '* * * * *' --to 2026-08-07";
    has(
        &sandbox.audit("09-01 00:00", options),
        json!({ "runs": 10_080, "states": { "ok": 10_080 } }),
    );

    sandbox.write(
        &sandbox.ledger_files()[0],
        sandbox.ledger_text().replacen("05T12:00:00Z", "05T12:00:01Z", 1),
    );
    assert_eq!(sandbox.audit("09-01 00:00", options)["missed"], times(&["08-05 12:00"]));
    sandbox.at("09-01 00:00", &format!("audit {options}")).says("skipped 1 bad line");
}

#[test]
fn a_slot_that_stopped_firing_in_midweek_is_named() {
    let sandbox = Sandbox::new();
    let mornings = (3..=10).map(|day| format!("08-{day:02} 04:00"));
    let starts: Vec<_> = mornings.chain((3..=6).map(|day| format!("08-{day:02} 16:00"))).collect();
    sandbox.import_starts("", &starts.iter().map(String::as_str).collect::<Vec<_>>());
    let audit = sandbox.at("08-10 12:00", "audit j --schedule '0 4,16 * * *'");
    audit.exits(1).says("every miss is the 16:00 slot");
}
