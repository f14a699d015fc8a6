use super::{Nightly, night, table};
use crate::support::{Sandbox, fixture};

#[test]
fn a_collapse_is_wrong_with_no_floor_set() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..22, |_| 14_900);
    job.writes_rows(22, 400)
        .exits(123)
        .says("out.csv: 400 rows; expected at least 7,450 (recent Tuesdays: about 14,900)")
        .says("runwatch accept");
    job.sandbox.run("show job").exits(0).says("LAST GOOD RUN").says("14,900");
}

#[test]
fn it_learns_for_five_runs_and_then_judges() {
    let sandbox = Sandbox::new();
    let run = |serial, rows| {
        sandbox.write("next", table(serial, rows));
        sandbox.run("-o out.csv -- cp next out.csv")
    };
    for serial in 0..5 {
        run(serial, 283).exits(0);
        let checks = sandbox.run("log -n 1 --json").json()["checks"].clone();
        assert!(
            checks
                .as_array()
                .unwrap()
                .iter()
                .any(|it| it["name"] == "baseline" && it["result"] == "learning")
        );
    }
    run(5, 12).exits(123).says("12 rows");
    run(6, 2830).exits(0);
}

#[test]
fn an_outage_stays_red_also_when_local_is_lost() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..10, |_| 1500);
    for day in 10..45 {
        std::fs::remove_dir_all(job.sandbox.path("state/local")).unwrap();
        job.writes_rows(day, 40).exits(123);
    }
    assert!(
        job.sandbox.ledger_text().contains(r#""type":"learned""#),
        "the memory is kept in the ledger"
    );
    job.writes_rows(45, 1500).exits(0);
}

#[test]
fn usual_shapes_raise_no_alarm() {
    let shapes: [fn(i64) -> i64; 4] = [
        |day| if day % 7 >= 5 { 300 } else { 1500 },
        |day| 500 + 40 * day + day % 3 * 15,
        |day| if day == 26 { 3000 } else { 1000 },
        |_| 50,
    ];
    for shape in shapes {
        let job = Nightly::new("-o out.csv");
        job.goes_well(0..30, shape);
        job.writes_rows(30, 1).exits(123);
    }
}

#[test]
fn a_growing_export_that_collapses_is_not_taken_for_a_new_file() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..12, |day| 5000 + 100 * day);
    job.writes_rows(12, 150).exits(123).says("150 rows;");
}

#[test]
fn an_empty_backup_between_good_ones_is_not_learned() {
    let job = Nightly::new("-o 'db-*.txt'");
    for (day, content, code) in [(0, "a\n", 0), (1, "", 123), (2, "b\n", 0)] {
        job.runs(day, "cp next db-$RUNWATCH_DATE.txt", content).exits(code);
    }
    job.sandbox.run("show job").says("1 of 5 accepted runs");
}

#[test]
fn an_appended_file_is_judged_by_what_is_added() {
    // Day 27 is the 1st of February.
    for (options, script) in [
        ("-o 'log-*.txt'", "cat next >> log-${RUNWATCH_DATE%-*}.txt"),
        ("-o log.txt", "[ $RUNWATCH_DATE != 2026-02-01 ] || : > log.txt; cat next >> log.txt"),
    ] {
        let job = Nightly::new(options);
        for day in 15..32 {
            job.runs(day, script, table(day, 99)).exits(0).is_silent();
            assert_eq!(job.sandbox.run("log -n 1 --json").json()["metrics"]["added"], 100.0);
        }
        for day in 32..35 {
            job.runs(day, script, table(day, 1)).exits(123).says("2 rows added");
        }
    }
}

#[test]
fn a_month_to_date_export_may_start_afresh() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(15..27, |day| 100 * (day + 5));
    job.goes_well(27..36, |day| 100 * (day - 26));
}

#[test]
fn reported_rows_and_named_metrics_have_baselines() {
    let job = Nightly::new("--baseline ratio");
    let report = |day, text: &str| job.runs(day, "cat next >> $RUNWATCH_METRICS", text);
    for day in 0..7 {
        report(day, "rows=900\nratio=0.95").exits(0);
    }
    report(7, "rows=20\nratio=0.95").exits(123).says("20 rows");
    report(8, "rows=900\nratio=0.1").exits(123).says("ratio is 0.1");
}

#[test]
fn zero_fails_only_if_no_accepted_run_was_zero() {
    for (first, code) in [(2, 123), (0, 0)] {
        let job = Nightly::new("");
        let report =
            |day, rows| job.runs(day, "cat next >> $RUNWATCH_METRICS", format!("rows={rows}"));
        for (day, rows) in (0..).zip([first, 3, 1, 4, 2, 3]) {
            report(day, rows).exits(0);
        }
        report(7, 0).exits(code);
    }
}

#[test]
fn a_long_job_that_turns_quick_is_wrong() {
    let job = Nightly::new("--baseline duration");
    for day in 0..5 {
        job.runs(day, "sleep 0.6", "").exits(0);
    }
    job.runs(7, "true", "").exits(123).says("duration is");
}

#[test]
fn a_json_document_is_judged_by_its_size() {
    let job = Nightly::new("-o out.json");
    let document = |day: i64, items: usize| {
        format!(r#"{{"day": {}, "items": [{}1]}}"#, day + 1, "1234567, ".repeat(items))
    };
    for day in 0..7 {
        job.runs(day, "cp next out.json", document(day, 1000)).exits(0);
    }
    job.runs(7, "cp next out.json", document(7, 5)).exits(123).says("bytes");
}

#[test]
fn check_judges_by_a_jobs_history_and_records_nothing() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..8, |_| 1500);
    let before = job.sandbox.ledger_text();
    job.sandbox.write("staged/other.csv", table(9, 40));
    job.sandbox.run("check staged/other.csv").exits(0);
    job.sandbox.run_at(&night(8), "check staged/other.csv --job job").exits(1).says("40 rows");
    job.sandbox.run_at(&night(8), "check out.csv --job job").exits(0);
    job.sandbox.run("check out.csv --job jbo").exits(2).says("did you mean job");
    assert_eq!(job.sandbox.ledger_text(), before);
}

#[test]
fn a_table_that_has_only_grown_is_judged_by_its_latest_size() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..19, |day| 100 * (day + 1));
    job.writes_rows(19, 300).exits(123).says("it has only grown");
    job.goes_well(20..21, |_| 2100);
}

#[test]
fn a_queue_may_be_idle_at_an_hour_that_has_so_far_been_busy() {
    let job = Nightly::new("");
    for at in (0..12 * 24).step_by(4) {
        let is_busy = if at % 24 == 12 { at < 11 * 24 } else { at % 20 == 4 };
        let script = format!("echo rows={} >> $RUNWATCH_METRICS", if is_busy { 40 } else { 0 });
        let arguments = format!("-j job --trigger cron -c '{script}'");
        job.sandbox.run_at(&super::hour(at), &arguments).exits(0).is_silent();
    }
}

#[test]
fn a_binary_file_may_start_afresh_in_a_new_month_but_not_within_one() {
    let block = |day: i64| [0, day as u8].repeat(500);
    let job = Nightly::new("-o 'ticks-{date:%Y-%m}.bin'");
    for day in 0..32 {
        job.runs(day, "cat next >> ticks-${RUNWATCH_DATE%-*}.bin", block(day)).exits(0).is_silent();
    }
    let job = Nightly::new("-o ticks.bin");
    for day in 0..20 {
        job.runs(day, "cat next >> ticks.bin", block(day)).exits(0).is_silent();
    }
    job.runs(20, "cat next > ticks.bin", block(20)).exits(123).says("1,000 bytes; expected");
}

#[test]
fn an_output_keeps_its_history_through_a_rotation_and_a_respelling() {
    let run = |job: &Nightly, day, rows, path: &str| {
        job.sandbox.write("next", table(day, rows));
        job.sandbox.run_at(&super::night(day), &format!("-j job -o {path} -- cp next {path}"))
    };
    let job = Nightly::new("");
    for day in 0..8 {
        run(&job, day, 1000, &format!("db-{:02}.csv", day + 5)).exits(0);
    }
    run(&job, 8, 10, "db-13.csv").exits(123);
    run(&job, 9, 10, "db-99.csv").exits(0);

    let job = Nightly::new("");
    for day in 0..8 {
        run(&job, day, 1000, "out.csv").exits(0);
    }
    run(&job, 8, 10, &job.sandbox.path("out.csv").to_string_lossy()).exits(123);
}

#[test]
fn a_database_whose_rows_were_deleted_is_wrong_at_its_old_size() {
    let job = Nightly::new("-o app.db");
    let mut database = std::fs::read(fixture("backups/whole/sqlite.db")).unwrap();
    let mut copies = |day: u8, free_pages| {
        (database[39], database[5000]) = (free_pages, day);
        job.runs(day.into(), "cp next app.db", &database)
    };
    (0..10).for_each(|day| drop(copies(day, day % 3).exits(0)));
    copies(10, 14).exits(123).says("8,192 bytes; expected at least");
}
