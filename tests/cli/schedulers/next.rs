use jiff::Timestamp;
use jiff::tz::TimeZone;
use runwatch::calendar::Schedule;
use serde_json::Value;

use crate::support::{Ran, Sandbox, fixture};

fn next(arguments: &str) -> Ran {
    Sandbox::new().run_at("2026-01-05T00:00:30Z", &format!("next {arguments}"))
}

fn slots(arguments: &str) -> Vec<Value> {
    let lines = next(&format!("--json {arguments}")).exits(0).json_lines();
    lines.iter().map(|line| line["slot"].clone()).collect()
}

fn recorded_cases() -> Vec<Value> {
    let read = |name| std::fs::read_to_string(fixture(name)).unwrap();
    let text = read("schedules/cron.jsonl") + &read("schedules/systemd.jsonl");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn agrees_with_real_cron_and_systemd() {
    for case in recorded_cases() {
        let expected = case["next"].as_array().unwrap();
        let (expr, tz, after) = (&case["expr"], &case["tz"], &case["after"]);
        let found = slots(&format!("{expr} --tz {tz} --after {after} -n {}", expected.len()));
        assert_eq!(&found, expected, "{case}");
    }
}

#[test]
fn looking_back_finds_the_same_slots() {
    for case in recorded_cases() {
        let zone = TimeZone::get(case["tz"].as_str().unwrap()).unwrap();
        let schedule = Schedule::parse(case["expr"].as_str().unwrap(), None, zone).unwrap();
        let expected: Vec<Timestamp> = serde_json::from_value(case["next"].clone()).unwrap();
        for &[slot, next] in expected.array_windows() {
            let just_before = Timestamp::from_millisecond(next.as_millisecond() - 1).unwrap();
            assert_eq!(schedule.latest_slot(next).unwrap().at, next, "{case}");
            assert_eq!(schedule.latest_slot(just_before).unwrap().at, slot, "{case}");
        }
    }
}

#[test]
fn the_dialect_decides_a_repeated_hour() {
    let count = |dialect: &str| {
        let window = "--tz America/New_York --after 2023-11-05T04:59:00Z -n 12";
        let slots = slots(&format!("'*/15 * * * *' {window} --dialect {dialect}"));
        slots.iter().filter(|slot| slot.as_str().unwrap() <= "2023-11-05T06:45:00Z").count()
    };
    assert_eq!((count("cron"), count("systemd")), (8, 4));
    let berlin = slots("'20 2 * * *' --tz Europe/Berlin --after 2024-10-27 -n 2");
    assert_eq!(berlin, ["2024-10-27T00:20:00Z", "2024-10-28T01:20:00Z"]);
}

#[test]
fn the_dialect_decides_steps_and_stars() {
    next("'5/20 * * * *'").exits(2).says("5-59/20");
    assert_eq!(slots("'5/20 * * * *' --dialect github -n 2")[1], "2026-01-05T00:25:00Z");
    assert_eq!(slots("'0 0 */2 * 1' -n 1"), ["2026-01-19T00:00:00Z"]);
    assert_eq!(slots("'0 0 */2 * 1' -n 1 --dialect kubernetes"), ["2026-01-07T00:00:00Z"]);
}

#[test]
fn the_slot_that_systemd_carries_over_is_optional() {
    let ran = next("'*:0/7' --after '2026-01-05 23:50' -n 3 --json").says("write 0..59/7");
    let optional: Vec<_> = ran.json_lines().iter().map(|line| line["optional"].clone()).collect();
    assert_eq!(optional, [false, true, false]);
    next("'*:0..59/7' --after '2026-01-05 23:50'").never_says("may not fire").never_says("trap");
}

#[test]
fn an_interval_counts_from_the_start() {
    let found = slots("'every 90m' --after 2026-01-05 -n 2");
    assert_eq!(found, ["2026-01-05T01:30:00Z", "2026-01-05T03:00:00Z"]);
}

#[test]
fn says_how_long_work_waits() {
    next("'7 * * * *' --due 09:12 --due 15:07")
        .exits(0)
        .says("due 09:12: waits 55 minutes")
        .says("due 15:07: races with the firing")
        .says("longest wait: 1h,");
    next("'0 9 * * 1-5' --due 10:00").says("longest wait: 3d,").says("waits 23h to 2d 23h");
}

#[test]
fn names_traps() {
    next("'*/90 * * * *'").exits(0).says("not every 90 minutes").says("minute 0 only");
    next("'0 9 * * sat-sun'").exits(1).says("runs backwards").says("never fires");
    next("'0 9 1-7 * 1'").exits(0).says("either is enough");
    next("'0 9 * * 1#2'").says("as just 1");
    next("'30 2 * * *' --tz Europe/Berlin").says("02:30 on 2026-03-29 falls in a gap, and fires");
    next("02:30 --tz Europe/Berlin").says("is skipped");
    next("'0 0 30 2 *'").exits(1).says("never fires");
    next("'Sun *-03-8..14 02:30 America/New_York' --after 2026-01-01").exits(1);
    next("2020-01-01").exits(1).says("has passed");
    next("'0 0 31 * *'").says("no day 31");
    for plain in ["'*/15 * * * *'", "'30 4,16 * * 1-5'", "@weekly", "'Mon..Fri 09:00'"] {
        next(&format!("{plain} --tz Europe/Berlin")).exits(0).never_says("trap");
    }
}

#[test]
fn refuses_what_no_scheduler_takes() {
    next("'0 15 */1 * * *'").exits(2).says("six fields");
    next("'0 4 * *'").exits(2).says("4 fields");
    next("'0 24 * * *'").exits(2).says("hour 24: expected 0 to 23");
    next("'*:*/5'").exits(2).says("0/5");
    next("'04:00 Mars/Olympus'").exits(2).says("unknown time zone");
    for bad in ["''", "@reboot", "@DAILY", "Fri..Mon", "'every 0s'", "'every 5'", "'0 0 L * *'"] {
        next(bad).exits(2);
    }
}
