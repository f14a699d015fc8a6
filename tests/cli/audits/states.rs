//! What `status` says.

use serde_json::json;

use super::*;

#[test]
fn one_screen_shows_the_worst_first() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00", "08-11 04:00"], &DAILY.replace("-j j", "-j a"));
    sandbox.succeeds(&["08-10 04:00"], DAILY);
    sandbox.at("08-11 04:00", &format!("{DAILY} -o absent -- true")).exits(123);
    (sandbox.at("08-11 12:00", "status").exits(1))
        .says("JOB  STATE  LAST RUN  LAST GOOD  NEXT SLOT  RECENT\nj    wrong  8h ago    1d 8h ago  in 16h     +W\na    ok ")
        .says("j: wrong: absent");
    sandbox.at("08-11 12:00", "status --quiet").exits(1).says("j: wrong").never_says("JOB");
    sandbox.at("08-11 12:00", "status a --quiet").exits(0).is_silent();
    sandbox.at("08-11 12:00", "audit a --quiet").exits(0).is_silent();
    has(
        &sandbox.at("08-11 12:00", "status a --json").json(),
        json!({ "next_slot": time("08-12 04:00"), "recent": ["ok", "ok"] }),
    );
}

#[test]
fn nothing_known_is_never_healthy() {
    let sandbox = Sandbox::new();
    for command in ["status", "status --quiet", "audit"] {
        sandbox.run(command).exits(2).says("is that the right --dir?");
    }
    sandbox.succeeds(&["08-10 04:00"], "-j backup");
    for command in ["status", "audit", "retire", "snooze --until 1d", "rerun --missed"] {
        sandbox.run(&format!("{command} bakup")).exits(2).says("did you mean backup?");
    }
    sandbox.run("status --dir state --dir stat").exits(2).says("there is no ledger in");
    sandbox.run("status --origin nowhere").exits(2);
}

#[test]
fn a_job_that_loses_every_afternoon_is_red_in_the_morning_too() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(
        &["08-10 04:30", "08-11 04:30"],
        "-j j --trigger cron --schedule '30 4,16 * * *'",
    );
    assert_eq!(sandbox.state("08-11 09:00"), red("missed"));
}

#[test]
fn a_job_with_no_schedule_is_held_to_its_own_rhythm() {
    let sandbox = Sandbox::new();
    let weekdays: Vec<_> = [3, 4, 5, 6, 7, 10, 11, 12, 13, 14]
        .iter()
        .flat_map(|day| (9..18).map(move |hour| format!("08-{day:02} {hour:02}:00")))
        .collect();
    sandbox.import_starts("", &weekdays.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(sandbox.state("08-17 08:00"), green("ok"));
    assert_eq!(sandbox.state("08-19 08:00"), red("overdue"));
    sandbox.at("08-19 08:00", "audit").exits(1).says("overdue: silent for 4d 15h");
    sandbox.at("08-19 08:00", "audit --max-gap 5d").exits(0);
}

#[test]
fn a_rare_job_with_no_schedule_may_have_a_quiet_week() {
    let sandbox = Sandbox::new();
    sandbox.import_starts("", &["05-01 04:00", "06-01 04:00", "07-01 04:00", "08-01 04:00"]);
    assert_eq!(sandbox.audit("08-20 00:00", "")["healthy"], true);
    assert_eq!(sandbox.audit("08-20 00:00", "--from 2026-08-10")["healthy"], false);
}

#[test]
fn a_job_only_run_by_hand_is_unscheduled_unless_it_is_declared() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 09:00"], "-j j --trigger manual");
    assert_eq!(sandbox.state("12-01 00:00"), green("unscheduled"));
    sandbox.set_crontab("08-10 10:00", &["0 4 * * *"]);
    assert_eq!(sandbox.state("12-01 00:00"), red("never-ran"));
}

#[test]
fn a_run_that_lasts_far_longer_than_usual_is_stuck() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00", "08-11 04:00", "08-12 04:00"], DAILY);
    let mut held = sandbox.hold("08-13 04:00", DAILY);
    assert_eq!(sandbox.state("08-13 04:10"), green("running"));
    assert_eq!(sandbox.state("08-13 06:00"), red("stuck"));
    held.0.kill().unwrap();
    drop(held);
    assert_eq!(sandbox.state("08-13 04:10"), red("lost"));
}

#[test]
fn a_hung_job_whose_later_runs_are_all_skipped_is_stuck() {
    let sandbox = Sandbox::new();
    let _hung = sandbox.hold("08-10 04:00", "-j j --trigger cron --lock");
    sandbox.at("08-10 04:01", "-j j --trigger manual --lock -- true").exits(122);
    assert_eq!(sandbox.state("08-10 04:02"), green("running"));
    for day in 11..31 {
        sandbox.at(&format!("08-{day} 04:00"), "-j j --trigger cron --lock -- true").exits(122);
    }
    assert_eq!(sandbox.state("08-30 05:00"), red("stuck"));
}

#[test]
fn a_lock_that_no_run_holds_is_a_problem() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], "-j j --trigger cron --lock");
    let lock = File::open(sandbox.path("state/local/j/lock")).unwrap();
    lock.lock().unwrap();
    sandbox.at("08-11 04:00", "-j j --trigger cron --lock -- true").exits(122);
    assert_eq!(sandbox.state("08-11 05:00"), red("skipped"));
}

#[test]
fn a_job_whose_runs_were_all_pruned_is_not_ok() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["03-10 04:00"], "-j j --trigger cron");
    sandbox.at("08-10 00:00", "prune --keep 30d").exits(0);
    assert_eq!(sandbox.state("08-10 01:00"), red("overdue"));
    assert_eq!(sandbox.audit("08-10 01:00", "")["healthy"], false);
}

#[test]
fn a_broken_job_hides_no_other() {
    let sandbox = Sandbox::new();
    sandbox.succeeds(&["08-10 04:00"], "-j other --trigger cron");
    sandbox.set_config("08-01 00:00", "shedule = 'daily'");
    sandbox.at("08-10 05:00", "status").exits(1).says("j: broken").says("other  ok");
    sandbox.at("08-10 05:00", "audit").exits(2).says("shedule").says("other: healthy");
}
