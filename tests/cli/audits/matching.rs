//! Slot matching against a plain model of its rules.

use std::collections::BTreeMap;

use serde_json::json;

use super::*;

const DAY: i64 = 86_400;

#[test]
fn one_run_fills_one_slot() {
    let midnight = time("08-31 00:00").parse::<Timestamp>().unwrap().as_second();
    let text = |second: i64| Timestamp::from_second(midnight + second).unwrap().to_string();
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (schedule, period) =
            [("*/5 * * * *", 300), ("0 * * * *", 3600), ("0 */6 * * *", 21_600)][random.usize(..3)];
        let tolerance = [10, 120, 1200, 7200][random.usize(..4)];
        let earliest = tolerance.min(period / 10);
        // Often on an edge, and on both sides of the window, which ends with the month.
        let offsets =
            [0, -earliest, -earliest - 1, tolerance, tolerance + 1, random.i64(0..period)];
        let mut runs: Vec<i64> = (0..DAY / period)
            .map(|_| random.i64(-1..=DAY / period) * period + offsets[random.usize(..6)])
            .collect();
        runs.sort();

        let mut lateness = BTreeMap::new();
        for run in &runs {
            let slot = (run + earliest).div_euclid(period) * period;
            lateness.entry(slot).or_insert(run - slot);
        }
        let slots = |wanted: &dyn Fn(Option<&i64>) -> bool| -> Vec<String> {
            (0..DAY)
                .step_by(period as usize)
                .filter(|slot| wanted(lateness.get(slot)))
                .map(text)
                .collect()
        };
        let expected = json!({
            "expected": DAY / period,
            "ran": slots(&|late| late.is_some_and(|late| *late <= tolerance)).len(),
            "late": slots(&|late| late.is_some_and(|late| *late > tolerance)),
            "missed": slots(&|late| late.is_none()),
        });

        let sandbox = Sandbox::new();
        random.shuffle(&mut runs);
        sandbox.import("", &runs.iter().map(|run| text(*run) + "\n").collect::<String>()).exits(0);
        let options = format!(
            "--schedule '{schedule}' --tolerance {tolerance} --from 2026-08-31 --to 2026-08-31"
        );
        println!("seed {seed}");
        has(&sandbox.audit("10-01 00:00", &options), expected);
    }
}
