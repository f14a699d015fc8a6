use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use super::{NOW, declare_unrun_and_broken_jobs, export, week_of_orders};
use crate::support::Sandbox;

/// By series, without the prefix. No series may come twice.
fn metrics(sandbox: &Sandbox, now: &str) -> BTreeMap<String, f64> {
    let mut series = BTreeMap::new();
    let text = sandbox.run_at(now, "metrics").exits(0).stdout;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (name, value) = line.strip_prefix("runwatch_").unwrap().rsplit_once(' ').unwrap();
        assert_eq!(series.insert(name.to_owned(), value.parse().unwrap()), None, "{name}");
    }
    series
}

fn seconds(time: &str) -> f64 {
    time.parse::<jiff::Timestamp>().unwrap().as_second() as f64
}

#[test]
fn a_wrong_run_keeps_the_last_success_and_names_its_check() {
    let series = metrics(&week_of_orders(), NOW);
    let of = |name: &str, more: &str| series[&format!(r#"{name}{{job_name="orders"{more}}}"#)];
    assert_eq!(of("job_healthy", ""), 0.0);
    assert_eq!(of("job_state", r#",state="wrong""#), 1.0);
    assert_eq!((of("last_run_success", ""), of("last_run_exit_code", "")), (0.0, 0.0));
    assert_eq!(of("check_success", r#",check="baseline""#), 0.0);
    assert_eq!(of("check_success", r#",check="exists""#), 1.0);
    assert_eq!(of("output_rows", r#",output="orders-#.csv""#), 12.0);
    assert_eq!(of("next_deadline_timestamp_seconds", ""), seconds("2027-01-08T04:20:00Z"));
    let last_success = of("last_success_timestamp_seconds", "") - seconds("2027-01-06T04:00:00Z");
    assert!((0.0..60.0).contains(&last_success), "{last_success}");
}

#[test]
fn an_accepted_run_is_a_success() {
    let sandbox = week_of_orders();
    sandbox.run_at(NOW, "accept orders").exits(0);
    let series = metrics(&sandbox, NOW);
    assert_eq!(series[r#"last_run_success{job_name="orders"}"#], 1.0);
    assert_eq!(series[r#"job_healthy{job_name="orders"}"#], 1.0);
}

#[test]
fn jobs_that_never_ran_or_are_broken_are_unhealthy() {
    let sandbox = Sandbox::new();
    declare_unrun_and_broken_jobs(&sandbox);
    let series = metrics(&sandbox, NOW);
    for (job, state) in [("inbox", "never-ran"), ("typo", "broken")] {
        assert_eq!(series[&format!(r#"job_healthy{{job_name="{job}"}}"#)], 0.0);
        assert_eq!(series[&format!(r#"job_state{{job_name="{job}",state="{state}"}}"#)], 1.0);
        assert_eq!(series[&format!(r#"last_success_timestamp_seconds{{job_name="{job}"}}"#)], 0.0);
    }
}

#[test]
fn a_missed_slot_counts_until_the_job_is_snoozed_and_has_no_deadline() {
    let (sandbox, now) = (Sandbox::new(), "2027-01-02T05:00:00Z");
    export(&sandbox, 1, 5).exits(0);
    assert_eq!(metrics(&sandbox, now)[r#"slots_missed{job_name="orders"}"#], 1.0);
    sandbox.run_at(now, "snooze orders --until 7d").exits(0);
    let series = metrics(&sandbox, "2027-01-02T06:00:00Z");
    assert_eq!(series[r#"job_healthy{job_name="orders"}"#], 1.0);
    assert!(!series.contains_key(r#"next_deadline_timestamp_seconds{job_name="orders"}"#));
}

#[test]
fn labels_are_escaped_and_dated_files_share_a_series() {
    let sandbox = Sandbox::new();
    let write = "echo ab > 2027-01-01.txt; echo cde > 2027-01-02.txt";
    sandbox.run_at(NOW, &format!(r#"-j 'a"b\c' -o '*.txt' -c '{write}'"#)).exits(0);
    let series = metrics(&sandbox, "2027-01-07T05:00:00Z");
    assert_eq!(series[r##"output_size_bytes{job_name="a\"b\\c",output="#.txt"}"##], 7.0);
}

#[test]
fn the_file_is_replaced_whole_and_readable_whatever_the_umask() {
    let sandbox = Sandbox::new();
    export(&sandbox, 1, 5).exits(0);
    let path = sandbox.write("textfile/jobs.prom", "old");
    let old = path.metadata().unwrap();
    sandbox.shell("umask 077; runwatch metrics -o textfile/jobs.prom").exits(0).is_silent();
    let new = path.metadata().unwrap();
    assert_ne!(new.ino(), old.ino());
    assert_eq!(new.mode() & 0o777, 0o644);
    assert!(sandbox.read(&path).starts_with("# HELP runwatch_job_healthy"));
    assert_eq!(sandbox.path("textfile").read_dir().unwrap().count(), 1);
}
