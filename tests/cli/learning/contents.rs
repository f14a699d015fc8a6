use std::io::Write;

use super::{Nightly, night, table};

#[test]
fn a_valid_zero_is_wrong_after_five_real_balances() {
    let job = Nightly::new("-o account.json");
    let fetch = |day, balance: &str| {
        job.runs(
            day,
            "cp next account.json",
            format!(r#"{{"balance": {balance}, "at": {}}}"#, day + 1),
        )
    };
    for day in 0..5 {
        fetch(day, "1520.5").exits(0);
    }
    fetch(5, "0").exits(123).says("`balance`");
    Nightly::new("-o a.json --expect 'balance > 0'")
        .runs(0, "cp next a.json", r#"{"balance": 0}"#)
        .exits(123);
}

#[test]
fn a_column_that_loses_its_values_is_named_unless_it_was_sparse() {
    for lost in ["0", "", "NaN", "1970-01-01T00:00:00Z"] {
        let job = Nightly::new("-o out.csv");
        let rows = |day: i64, at: &str, coupon: &str| {
            (1..=50).fold("id,at,coupon\n".to_owned(), |text, id| {
                text + &format!("{},{at},{}\n", id + day, if id == 7 { coupon } else { "" })
            })
        };
        for day in 0..5 {
            job.writes(day, rows(day, "2026-01-01", "SALE")).exits(0);
        }
        job.writes(5, rows(5, "2026-01-01", "")).exits(0);
        job.writes(6, rows(6, lost, "SALE")).exits(123).says("`at`").never_says("coupon");
    }
}

#[test]
fn changed_columns_are_shown_under_dated_names() {
    let job = Nightly::new("-o 'out-{date}.csv'");
    let export = |day, content: &str| job.runs(day, "cp next out-$RUNWATCH_DATE.csv", content);
    export(0, "a,b\n1,2\n").exits(0);
    export(1, "b,a\n2,1\n").exits(123).says("moved `b`, `a`");
    export(2, "a,c\n1,3\n").exits(123).says("removed `b`; added `c`");
    job.sandbox.run("show job").says("removed `b`");
    std::fs::remove_dir_all(job.sandbox.path("state/local")).unwrap();
    export(3, "a,c\n1,3\n").exits(123).says("removed 1 column; added `c`");
    export(4, "a,b\n1,4\n").exits(0);
}

#[test]
fn a_column_named_for_the_day_is_the_same_column() {
    let job = Nightly::new("-o out.csv");
    job.writes(0, "shop,sales 2026-01-04\nx,2\n").exits(0);
    job.writes(1, "shop,sales 2026-01-05\nx,3\n").exits(0);
}

#[test]
fn json_may_gain_keys_and_lose_optional_ones() {
    let job = Nightly::new("-o out.jsonl");
    let export = |day, content: &str| job.runs(day, "cp next out.jsonl", content);
    export(0, "{\"a\":1,\"b\":1}\n{\"a\":2,\"b\":1,\"optional\":1}\n").exits(0);
    export(1, "{\"new\":1,\"b\":1,\"a\":1}\n{\"a\":2,\"b\":2}\n").exits(0);
    export(2, "{\"a\":1}\n{\"a\":3}\n").exits(123).says("removed `b`");
}

#[test]
fn an_unchanged_database_is_stale_through_its_stamps() {
    let job = Nightly::new("-o db.sql.gz");
    let backup = |day: i64, data: i64| {
        let dump =
            std::fs::read_to_string(crate::support::fixture("backups/whole/pg_dump.sql")).unwrap();
        let key = dump.split("\\restrict ").nth(1).unwrap().lines().next().unwrap();
        let dump =
            dump.replace(key, &format!("key{day}")).replacen("\\.\n", &format!("{data}\n\\.\n"), 1);
        let mut gzip =
            flate2::GzBuilder::new().mtime(day as u32 + 1).write(Vec::new(), Default::default());
        gzip.write_all(dump.as_bytes()).unwrap();
        job.runs(day, "cp next db.sql.gz", gzip.finish().unwrap())
    };
    for day in 0..7 {
        backup(day, day).exits(0).is_silent();
    }
    for day in 7..12 {
        backup(day, 6).exits(123).says("unchanged").says("changed in every run");
    }
    backup(12, 12).exits(0);
    backup(13, 12).exits(123);
}

#[test]
fn still_weekends_are_learned_in_the_first_week() {
    let job = Nightly::new("-o out.csv");
    let last_weekday = |day: i64| day - (day % 7 - 4).max(0);
    for day in 0..21 {
        let ran = job.writes(day, table(last_weekday(day), 50)).exits(0);
        assert_eq!(ran.stderr.contains("warning"), day == 5 || day == 6, "day {day}");
    }
    let codes: Vec<_> =
        (21..26).map(|day| job.writes(day, table(18, 50)).status.code().unwrap()).collect();
    assert_eq!(codes, [0, 0, 0, 123, 123]);
}

#[test]
fn a_table_that_never_varies_is_fine_unless_it_must_change() {
    let job = Nightly::new("-o out.csv");
    (0..12).for_each(|day| drop(job.writes(day, table(0, 50)).exits(0).is_silent()));
    let job = Nightly::new("-o out.csv --must-change");
    for (day, content, code) in [(0, 0, 0), (1, 0, 123), (2, 0, 123), (3, 1, 0)] {
        job.writes(day, table(content, 5)).exits(code);
    }
}

#[test]
fn a_run_by_hand_may_repeat_and_an_old_slot_never_becomes_the_latest() {
    let job = Nightly::new("-o out.csv --must-change");
    job.goes_well(0..9, |_| 50);
    let again = |options: &str, content: String| {
        job.sandbox.write("next", content);
        job.sandbox.run_at(
            &night(8).replace("T04", "T05"),
            &format!("-j job {} {options} -- cp next out.csv", job.options),
        )
    };
    again("--trigger manual", table(8, 50)).exits(0);
    again(&format!("--trigger rerun --slot {}", night(2)), table(2, 50)).exits(0);
    job.writes(9, table(8, 50)).exits(123).says("same content");
}

#[test]
fn a_run_of_unknown_trigger_may_repeat_only_a_scheduled_one() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..9, |_| 50);
    job.writes_at_hour(8 * 24 + 11, "unknown", table(8, 50)).exits(0).is_silent();

    let job = Nightly::new("-o out.csv");
    for day in 0..9 {
        job.writes_at_hour(day * 24, "unknown", table(day, 50)).exits(0);
    }
    job.writes_at_hour(8 * 24 + 7, "unknown", table(8, 50)).exits(123).says("unchanged");
}

#[test]
fn a_first_still_night_warns_once() {
    let job = Nightly::new("-o out.csv");
    let warned = (0..16).filter(|&at| {
        job.writes_at_hour(at, "cron", table(at.min(7), 50)).exits(0).stderr.contains("warning")
    });
    assert_eq!(warned.collect::<Vec<_>>(), [8]);
}

#[test]
fn a_rerun_does_not_clear_stale_content_by_fetching_it_again() {
    let job = Nightly::new("-o out.csv --schedule '0 4 * * *'");
    job.goes_well(0..10, |_| 50);
    job.writes(10, table(9, 50)).exits(123);
    job.sandbox
        .run_at(&super::hour(10 * 24 + 9), "rerun job --missed")
        .exits(123)
        .says("unchanged");
    job.sandbox.write("next", table(10, 50));
    job.sandbox.run_at(&super::hour(10 * 24 + 10), "rerun job --missed").exits(0);
}
