//! Reading a long history.

use crate::harness::Bench;
use crate::ledgers::{self, FIVE_MINUTES, HOURLY, NOW, Pace, TWO_SECONDS};

/// A quick command is timed this many times over, so that the shell's own start doesn't count.
const REPEATS: usize = 20;

pub fn run(bench: &Bench) {
    let million = (1e6 * bench.scale) as i64;
    let ledger =
        |name, pace, count| bench.input(name, |root| ledgers::generate(root, "job", pace, count));
    let export = |name, count| bench.input(name, |path| ledgers::export(path, FIVE_MINUTES, count));
    let years = || ledger("years", FIVE_MINUTES, million);
    let imported = || {
        export("runs.jsonl", million);
        bench.input("imported", |_| {
            _ = bench.time(&runwatch("imported", "import -j job runs.jsonl"))
        });
    };

    let audit = |name, prepare: &dyn Fn(), dir, pace @ Pace(schedule, period): Pace| {
        let audit =
            format!("audit job --json --schedule '{schedule}' --from {}s", million * period);
        let ours = format!("{} || [ $? = 1 ]", runwatch(dir, &audit));
        bench.compare(name, prepare, &ours, &count_slots(dir, pace), Some(0.5));
    };
    audit("audit", &years, "years", FIVE_MINUTES);
    audit("audit-month", &|| ledger("one-file", TWO_SECONDS, million), "one-file", TWO_SECONDS);
    audit("audit-import", &imported, "imported", FIVE_MINUTES);

    let both = || {
        years();
        ledger("last-month", FIVE_MINUTES, 30 * 288);
    };
    for (name, arguments) in [
        ("status", "status"),
        ("log", "log job -n 10"),
        ("show", "show job"),
        ("week", "audit job"),
    ] {
        let [ours, peer] = ["years", "last-month"].map(|dir| repeated(&runwatch(dir, arguments)));
        bench.compare(&format!("flat-{name}"), both, &ours, &peer, Some(1.5));
    }

    let fleet = || {
        ledger("one-job", HOURLY, 365 * 24);
        bench.input("many-jobs", |root| {
            (0..100)
                .for_each(|job| ledgers::generate(root, &format!("job-{job}"), HOURLY, 365 * 24));
        });
    };
    let [ours, peer] = ["many-jobs", "one-job"].map(|dir| repeated(&runwatch(dir, "status")));
    bench.compare("status-100", fleet, &ours, &peer, Some(10.0));

    let exports = || {
        export("runs.jsonl", million);
        export("tenth.jsonl", million / 10);
    };
    let import =
        |file| format!("rm -rf fresh; {}", runwatch("fresh", &format!("import -j job {file}")));
    bench.compare("import-10x", exports, &import("runs.jsonl"), &import("tenth.jsonl"), Some(11.0));

    let both = || {
        years();
        ledger("tenth", FIVE_MINUTES, million / 10);
    };
    for (name, arguments) in [("verify", "verify"), ("report", "report --from 4000d -o page.html")]
    {
        let [ours, peer] = ["years", "tenth"].map(|dir| runwatch(dir, arguments));
        bench.compare(&format!("{name}-10x"), both, &ours, &peer, Some(11.0));
    }

    let crontab = |name, lines| {
        let line = |n| {
            format!("{} 4 * * * /bin/env runwatch -j job-{n} -o /srv/{n}.csv -- true\n", n % 60)
        };
        bench.input(name, |path| {
            std::fs::write(path, String::from_iter((0..lines).map(line))).unwrap()
        });
    };
    let both = || {
        crontab("long.crontab", 5000);
        crontab("short.crontab", 500);
    };
    let [ours, peer] =
        ["long", "short"].map(|it| format!("runwatch doctor {it}.crontab || [ $? = 1 ]"));
    bench.compare("doctor-10x", both, &ours, &peer, Some(11.0));
}

fn runwatch(dir: &str, arguments: &str) -> String {
    format!("RUNWATCH_NOW={NOW} runwatch --dir {dir} {arguments}")
}

fn repeated(command: &str) -> String {
    format!("for _ in {{1..{REPEATS}}}; do {command} || exit; done")
}

/// The least that an audit does: it reads three fields, and checks no hash.
fn count_slots(dir: &str, Pace(_, period): Pace) -> String {
    format!(
        "duckdb -c \"SELECT count(DISTINCT epoch(\\\"at\\\")::BIGINT // {period}) \
         FROM read_ndjson('{dir}/ledger/job/*/*.jsonl', \
         columns = {{type: 'VARCHAR', 'at': 'TIMESTAMP', trigger: 'VARCHAR'}}) \
         WHERE type = 'start' AND trigger != 'manual'\""
    )
}
