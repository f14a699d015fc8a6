//! Ledgers of any size, as a job that writes one CSV file would leave them.

use std::fmt::Write;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use runwatch::job::Trigger;
use runwatch::ledger::note::Note;
use runwatch::ledger::record::{Finish, Plan, Planned, Start};
use runwatch::ledger::{Month, RunId, Store};
use serde_json::json;

/// Every ledger ends here; give it to the binary as `RUNWATCH_NOW`.
pub const NOW: &str = "2027-01-31T00:00:00Z";
/// One slot in this many is missed, though none among the last this many.
const MISSED_EVERY: i64 = 5000;

/// A schedule, and the seconds between its slots.
#[derive(Clone, Copy)]
pub struct Pace(pub &'static str, pub i64);

pub const HOURLY: Pace = Pace("0 * * * *", 3600);
pub const FIVE_MINUTES: Pace = Pace("*/5 * * * *", 300);
/// A million of these fit in one month, and so in one file.
pub const TWO_SECONDS: Pace = Pace("*:*:0/2", 2);

/// Records a job's last `count` slots in the state directory `root`.
pub fn generate(root: &Path, job: &str, pace: Pace, count: i64) {
    let mut writer = Store::at(root.into()).writer(&job.parse().unwrap()).unwrap();
    let plan = Plan { schedules: vec![Planned::new(pace.0, Some("UTC"), None)], ..Plan::default() };
    let slots = slots(pace, count);
    let (since, others_until) = (slots[0], slots[0]);
    writer
        .note(since, Note::Declared { plan: plan.clone(), since, others_until, by_hand: false })
        .unwrap();
    let (mut random, finish) = (fastrand::Rng::with_seed(1), finish());
    for slots in slots.chunk_by(|a, b| Month::of(*a) == Month::of(*b)) {
        let written = writer.append_many(Month::of(slots[0]), |batch| {
            for &slot in slots {
                let at = slot + SignedDuration::from_micros(random.i64(0..1_000_000));
                let (run, micros) = (RunId::new(at), random.i64(100_000..900_000));
                let (program, plan) = (Some("export.sh".into()), Some(plan.clone()));
                batch.push(&Start {
                    slot: Some(slot),
                    program,
                    plan,
                    ..Start::new(run, at, Trigger::Cron)
                })?;
                let (at, duration_s) =
                    (at + SignedDuration::from_micros(micros), Some(micros as f64 / 1e6));
                batch.push(&Finish { run, at, duration_s, ..finish.clone() })?;
            }
            Ok(())
        });
        written.unwrap();
    }
}

/// The same runs as JSON Lines, for `import`.
pub fn export(path: &Path, pace: Pace, count: i64) {
    let mut text = String::new();
    for (index, slot) in slots(pace, count).iter().enumerate() {
        let rows = 14_000 + index % 1000;
        writeln!(text, r#"{{"time":"{slot}","status":"ok","duration":4.5,"rows":{rows}}}"#)
            .unwrap();
    }
    std::fs::write(path, text).unwrap();
}

fn slots(Pace(_, period): Pace, count: i64) -> Vec<Timestamp> {
    let now: Timestamp = NOW.parse().unwrap();
    let kept = (1..=count).rev().filter(|back| back % MISSED_EVERY != 0 || *back == count);
    kept.map(|back| now - SignedDuration::from_secs(back * period)).collect()
}

fn finish() -> Finish {
    let checks = [
        "exists", "fresh", "nonempty", "format", "whole", "columns", "values", "baseline",
        "changed",
    ]
    .map(|name| json!({ "name": name, "result": "pass", "output": "orders.csv" }));
    let output = json!({
        "path": "orders.csv",
        "bytes": 1_204_331,
        "sha256": "5f".repeat(32),
        "format": "csv",
        "rows": 14_900,
    });
    let finish = json!({
        "run": "00".repeat(16),
        "at": NOW,
        "verdict": "ok",
        "exit_code": 0,
        "metrics": { "added": 12, "bytes": 1_204_331, "duration": 0.52, "files": 1, "rows": 14_900 },
        "usage": { "cpu_s": 0.31, "peak_memory_bytes": 53_657_600 },
        "directory": "/srv/shop",
        "outputs": [output],
        "checks": checks,
    });
    serde_json::from_str(&finish.to_string()).unwrap()
}
