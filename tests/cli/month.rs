//! A month of five jobs in Berlin, across the end of summer time and the start of a month.

use std::io::Write;

use jiff::civil::{Date, Weekday, date};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::support::{Ran, Sandbox, fixture};

const CONFIG: &str = r#"
[defaults]
tz = "Europe/Berlin"
cwd = "~/"
lock = true

[jobs.backup]
shell = "cp next db-{date}.sql.gz"
output = "db-{date}.sql.gz"
schedule = "30 2 * * *"

[jobs.orders]
shell = "cp next orders-{date}.csv"
output = "orders-{date}.csv"
schedule = "0 5 * * *"

[jobs.scraper]
shell = "cp next ads.csv"
output = "ads.csv"
schedule = "0 6 * * *"

[jobs.collector]
shell = "f=ticks-{date:%Y-%m}.csv; test -e $f || echo id,price > $f; cat next >> $f"
output = "ticks-{date:%Y-%m}.csv"
schedule = "0 7,19 * * *"

[jobs.queue]
shell = "cat next >> $RUNWATCH_METRICS"
schedule = "0 1,9,13,17 * * *"
"#;

/// Each day's slots, in order.
const SLOTS: [(&str, i8, i8); 9] = [
    ("queue", 1, 0),
    ("backup", 2, 30),
    ("orders", 5, 0),
    ("scraper", 6, 0),
    ("collector", 7, 0),
    ("queue", 9, 0),
    ("queue", 13, 0),
    ("queue", 17, 0),
    ("collector", 19, 0),
];

/// In the hour that comes twice, the first time.
fn at(day: Date, hour: i8, minute: i8) -> String {
    let zone = TimeZone::get("Europe/Berlin").unwrap();
    let time: Timestamp = zone.to_timestamp(day.at(hour, minute, 1, 0)).unwrap();
    time.to_string()
}

fn rows(count: i32, price: i32) -> String {
    (1..=count).map(|id| format!("{id},{price}\n")).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(text.as_bytes()).unwrap();
    gzip.finish().unwrap()
}

fn dump(day: Date) -> String {
    let dump = std::fs::read_to_string(fixture("backups/whole/pg_dump.sql")).unwrap();
    dump.replacen("\\.\n", &format!("{day}\n\\.\n"), 1)
}

/// What the job finds when all is well. The orders fall to a tenth for good on 27 October.
fn healthy(job: &str, day: Date, hour: i8) -> Vec<u8> {
    let n = i32::from(day.day_of_year());
    let table = |count| format!("id,price\n{}", rows(count, n));
    let is_weekend = matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday);
    match job {
        "backup" => return gzip(&dump(day)),
        "orders" if day >= date(2026, 10, 27) => table(100 + n % 7),
        "orders" => table(1000 + n * 37 % 90),
        "scraper" => table(if is_weekend { 0 } else { 300 + n * 13 % 40 }),
        "collector" => rows(100 + n * 7 % 20, n),
        _ => format!("rows={}\n", ((n * n + i32::from(hour) * 3) % 7 - 4).max(0) * 20),
    }
    .into()
}

fn planted(job: &str, day: Date, hour: i8) -> Option<Vec<u8>> {
    let whole = dump(day);
    Some(match (job, day.month(), day.day(), hour) {
        ("backup", 10, 9, _) => gzip(""),
        ("backup", 10, 25, _) => gzip(&whole[..whole.len() / 2]),
        ("backup", 10, 30, _) => gzip(&dump(day - 1.day())),
        ("orders", 10, 8, _) => format!("id,price\n{}", rows(12, 5)).into(),
        ("orders", 10, 14, _) => format!("id,price\n{}", rows(1000, 0)).into(),
        ("orders", 10, 21, _) => format!("price,id\n{}", rows(1000, 5)).into(),
        ("scraper", 10, 13, _) => "<!DOCTYPE html><html>404</html>".into(),
        ("scraper", 10, 26, _) => "id,price\n".into(),
        ("collector", 10, 23, 7) => rows(1, 5).into(),
        _ => return None,
    })
}

/// Runs the command that follows a label, as a person would paste it.
fn paste(sandbox: &Sandbox, now: &str, said: &str, label: &str) -> Ran {
    let line = said.lines().find_map(|line| Some(line.split_once(label)?.1));
    let line = line.unwrap_or_else(|| panic!("no {label:?} in:\n{said}"));
    Ran::of(sandbox.program("sh").args(["-c", line]).current_dir("/").env("RUNWATCH_NOW", now))
}

/// Does what the alerts suggest for a job that is red.
fn mend(sandbox: &Sandbox, job: &str, day: Date, alert: &str) {
    let now = at(day, 22, 10);
    let audit = sandbox.run_at(&now, &format!("audit {job}")).exits(1).stdout;
    let (said, label) = match (job, day.day()) {
        ("scraper", 3 | 4) => (alert, "if this is normal for this weekday and hour: "),
        ("orders", 28) => (alert, "if this is the new normal: "),
        ("collector", _) => (&*audit, "to excuse it: "),
        _ => (&*audit, "to make up for it: "),
    };
    sandbox.write("next", healthy(job, day, 0));
    paste(sandbox, &now, said, label).exits(0);
    sandbox.run_at(&at(day, 22, 20), &format!("status {job}")).exits(0);
}

#[test]
fn only_the_planted_failures_are_red_and_each_has_a_way_back() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/runwatch/runwatch.toml", CONFIG);
    let mut red = Vec::new();
    for day in date(2026, 10, 1).series(1.day()).take(34) {
        let mut alert = String::new();
        for (job, hour, minute) in SLOTS {
            if (job, day, hour) == ("collector", date(2026, 10, 19), 19) {
                continue;
            }
            sandbox.write("next", planted(job, day, hour).unwrap_or(healthy(job, day, hour)));
            let ran = sandbox.run_at(&at(day, hour, minute), &format!("run {job} --trigger cron"));
            assert_eq!(ran.status.success(), ran.stderr.is_empty(), "{day}: {}", ran.stderr);
            alert += &ran.stderr;
        }
        let standings = sandbox.run_at(&at(day, 22, 0), "status --json").json_lines();
        for standing in standings.iter().filter(|it| it["healthy"] != true) {
            let [job, state] = ["job", "state"].map(|key| standing[key].as_str().unwrap());
            red.push(format!("{} {job} {state}", day.strftime("%m-%d")));
            // Nobody looks on the first day of the lower level.
            if day != date(2026, 10, 27) {
                mend(&sandbox, job, day, &alert);
            }
        }
    }
    let expected = [
        "10-03 scraper wrong",
        "10-04 scraper wrong",
        "10-08 orders wrong",
        "10-09 backup wrong",
        "10-13 scraper wrong",
        "10-14 orders wrong",
        "10-19 collector missed",
        "10-21 orders wrong",
        "10-23 collector wrong",
        "10-25 backup wrong",
        "10-26 scraper wrong",
        "10-27 orders wrong",
        "10-28 orders wrong",
        "10-30 backup wrong",
    ];
    assert_eq!(red, expected);
    let end = at(date(2026, 11, 3), 23, 0);
    sandbox.run_at(&end, "audit --from 2026-10-01").exits(0);
    assert_eq!(
        sandbox.run_at(&end, "audit backup --from 2026-10-01 --json").json()["expected"],
        34
    );
    sandbox.run("verify").exits(0);
}
