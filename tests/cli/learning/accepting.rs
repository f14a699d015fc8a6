use super::{Nightly, table};

#[test]
fn one_accept_makes_a_step_the_new_normal_for_every_weekday_and_check() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..28, |day| if day % 7 >= 5 { 1000 } else { 5000 });
    let smaller =
        |day: i64| table(day, if day % 7 >= 5 { 100 } else { 500 }).replace("amount", "total");
    job.writes(28, smaller(28)).exits(123).says("500 rows").says("columns differ");
    job.accepts(28, "").exits(0).says("new normal");
    assert_eq!(job.sandbox.run("log -n 1 --json").json()["accepted"], true);
    for day in 29..42 {
        job.writes(day, smaller(day)).exits(0).is_silent();
    }
    job.writes(42, table(42, 15).replace("amount", "total")).exits(123);
    job.sandbox.run("verify").exits(0);
}

#[test]
fn a_step_that_does_not_last_is_forgotten() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..14, |_| 1500);
    job.writes_rows(14, 100).exits(123);
    job.accepts(14, "").exits(0);
    job.goes_well(15..17, |_| 1500);
    job.writes_rows(17, 100).exits(123);
}

#[test]
fn like_is_suggested_for_a_first_saturday_and_teaches_only_saturdays() {
    for saturday in [0, 30] {
        let job = Nightly::new("-o out.csv");
        job.goes_well(0..5, |_| 1500);
        job.writes_rows(5, saturday).exits(123).says("--like");
        job.accepts(5, "--like").exits(0);
        job.goes_well(6..29, |day| if day % 7 == 5 { saturday } else { 1500 });
        job.writes_rows(29, saturday).exits(123).never_says("--like");
        job.writes_rows(34, saturday).exits(123);
    }
}

#[test]
fn once_excuses_and_teaches_nothing() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..8, |_| 1500);
    job.writes_rows(8, 40).exits(123);
    job.accepts(8, "--once").exits(0);
    job.sandbox.run("show job").says("wrong (accepted)");
    job.writes_rows(9, 40).exits(123);
}

#[test]
fn accept_says_what_it_cannot_teach() {
    let job = Nightly::new("-o out.csv --min-rows 10");
    job.runs(0, "false", "").exits(1);
    job.accepts(0, "").exits(2).says("--once");
    job.writes_rows(1, 5).exits(123).never_says("runwatch accept");
    job.accepts(1, "").exits(0).says("min-rows isn't learned");
}

#[test]
fn accept_also_excuses_the_runs_beside_it_that_had_the_same_result() {
    let job = Nightly::new("-o out.csv");
    job.goes_well(0..10, |_| 1500);
    let alerts = [5, 100, 110, 90].into_iter().zip(10..);
    let alerts: Vec<_> = alerts.map(|(rows, day)| job.writes_rows(day, rows).exits(123)).collect();
    let accept = alerts[2].stderr.split("normal: runwatch ").nth(1).unwrap();
    job.sandbox.run_at(&super::night(14), accept).exits(0).says("also excused: 2 runs");
    let runs = job.sandbox.run("log -n 4 --json").json_lines();
    let accepted: Vec<_> = runs.iter().map(|run| run["accepted"] == true).collect();
    assert_eq!(accepted, [false, true, true, true]);
}

#[test]
fn like_excuses_no_other_hour_even_one_that_was_never_seen() {
    let job = Nightly::new("-o out.csv");
    for at in 0..8 {
        job.writes_at_hour(at, "cron", table(at, 200)).exits(0);
    }
    job.writes_at_hour(8, "cron", table(8, 0)).exits(123).says("--like");
    job.sandbox.run_at(&super::hour(8).replace(":00:00", ":30:00"), "accept job --like").exits(0);
    for at in [9, 24 + 8, 5 * 24] {
        job.writes_at_hour(at, "cron", table(at, 0)).exits(123);
    }
    job.writes_at_hour(7 * 24 + 8, "cron", table(0, 0)).exits(0);
}
