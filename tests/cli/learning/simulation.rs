//! Seeded jobs of many shapes, from their first run on. Tens of thousands of runs are too many
//! for the binary, so this calls the judge itself. `--nocapture` prints the table in the docs.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use runwatch::judge::learned::{
    Acceptance, Evidence, Judged, Memory, Moment, Setting, judge_learned,
};
use runwatch::judge::{Check, CheckOptions};

struct Shape {
    name: &'static str,
    hours_apart: i64,
    runs: i64,
    seeds: u64,
    /// The usual rows at this many hours after a Monday's 00:00; `None` if it doesn't run then.
    level: fn(i64, &mut Rng) -> Option<f64>,
    /// The deviation of the logarithm.
    noise: f64,
}

const fn daily(name: &'static str, noise: f64, level: fn(i64, &mut Rng) -> Option<f64>) -> Shape {
    Shape { name, hours_apart: 24, runs: 120, seeds: 28, level, noise }
}

fn is_weekend(hour: i64) -> bool {
    hour / 24 % 7 >= 5
}

const SHAPES: [Shape; 12] = [
    daily("flat", 0.05, |_, _| Some(15_000.0)),
    daily("constant", 0.0, |_, _| Some(283.0)),
    daily("quiet weekends", 0.1, |hour, _| Some(if is_weekend(hour) { 2200.0 } else { 15_000.0 })),
    daily("weekdays only", 0.1, |hour, _| (!is_weekend(hour)).then_some(15_000.0)),
    daily("growing 2% a day", 0.05, |hour, _| Some(5000.0 * 1.02f64.powi(hour as i32 / 24))),
    daily("shrinking 2% a day", 0.05, |hour, _| Some(50_000.0 * 0.98f64.powi(hour as i32 / 24))),
    daily("noisy", 0.45, |_, _| Some(15_000.0)),
    daily("bursty", 0.2, |_, rng| Some(if rng.f64() < 0.1 { 40_000.0 } else { 5000.0 })),
    daily("month end", 0.1, |hour, _| Some(if hour / 24 % 30 >= 28 { 45_000.0 } else { 15_000.0 })),
    // A year, since its first zero is a false alarm by design, and comes once.
    Shape {
        runs: 365,
        seeds: 7,
        ..daily("tiny counts", 0.0, |_, rng| {
            Some((0..100).filter(|_| rng.f64() < 0.04).count() as f64)
        })
    },
    Shape { hours_apart: 168, runs: 52, ..daily("weekly", 0.15, |_, _| Some(15_000.0)) },
    Shape {
        hours_apart: 1,
        runs: 42 * 24,
        seeds: 7,
        ..daily("hourly, day and night", 0.15, |hour, _| {
            let daylight =
                (1.0 - ((hour % 24 - 4) as f64 / 24.0 * std::f64::consts::TAU).cos()) / 2.0;
            Some((600.0 + 9400.0 * daylight) * if is_weekend(hour) { 0.5 } else { 1.0 })
        })
    },
];

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (rng.f64() * std::f64::consts::TAU).cos()
}

/// Each seed begins on another weekday.
fn series(shape: &Shape, seed: u64, runs: i64) -> Vec<(i64, f64)> {
    let mut rng = Rng::with_seed(seed);
    let hours = (0..runs).map(|run| seed as i64 % 7 * 24 + 4 + run * shape.hours_apart);
    hours
        .filter_map(|hour| {
            Some((
                hour,
                ((shape.level)(hour, &mut rng)? * (shape.noise * normal(&mut rng)).exp()).round(),
            ))
        })
        .collect()
}

fn judge(memory: &Memory, hour: i64, rows: f64) -> Judged {
    let at = "2026-01-05T00:00:00Z".parse::<Timestamp>().unwrap() + hour.hours();
    let evidence = Evidence {
        outputs: &[],
        options: &CheckOptions::default(),
        metrics: &[("rows".to_owned(), rows)].into(),
        baselines: &["rows".to_owned()],
        bytes_written: None,
        column_names: &BTreeMap::new(),
    };
    judge_learned(
        &evidence,
        Setting { moment: Moment::of(at, &TimeZone::UTC), has_slot: true, by_hand: false },
        memory,
    )
}

/// Whether the run is red. A person accepts a false alarm as the message suggests.
fn live(memory: &mut Memory, hour: i64, rows: f64, is_right: bool) -> bool {
    let judged = judge(memory, hour, rows);
    let is_red = judged.checks.iter().any(Check::failed);
    memory.observe(&judged.lesson, !is_red);
    if is_red && is_right {
        let how = if judged.lesson.samples[0].unprecedented {
            Acceptance::Like
        } else {
            Acceptance::Lasting
        };
        memory.accept(&judged.lesson, how);
    }
    is_red
}

/// The usual rule: outside the mean ± 3σ of the last 14 runs.
fn three_sigma(past: &[f64], rows: f64) -> bool {
    let past = &past[past.len().saturating_sub(14)..];
    let mean = past.iter().sum::<f64>() / past.len() as f64;
    let variance =
        past.iter().map(|rows| (rows - mean).powi(2)).sum::<f64>() / (past.len() as f64 - 1.0);
    past.len() >= 5 && (rows - mean).abs() > 3.0 * variance.sqrt()
}

fn dropped(rows: f64) -> f64 {
    (rows * 0.03).round()
}

/// The shares of false alarms and of drops caught, and the fewest red days in a 20-day outage.
#[derive(Default)]
struct Score {
    alarms: f64,
    caught: f64,
    red_days: usize,
}

fn score(shape: &Shape) -> [Score; 2] {
    let mut scores = [(); 2].map(|()| Score { red_days: 20, ..Score::default() });
    let (mut runs, mut drops) = (0.0, 0.0);
    for seed in 0..shape.seeds {
        let series = series(shape, seed, shape.runs + 30 * (24 / shape.hours_apart).max(1));
        let (healthy, later) = series.split_at(
            series.partition_point(|(hour, _)| hour - series[0].0 < shape.runs * shape.hours_apart),
        );
        let (mut memory, mut past) = (Memory::default(), Vec::new());
        for &(hour, rows) in healthy {
            if past.len() >= 5 {
                drops += 1.0;
                scores[0].caught +=
                    f64::from(judge(&memory, hour, dropped(rows)).checks[0].failed());
                scores[1].caught += f64::from(three_sigma(&past, dropped(rows)));
            }
            runs += 1.0;
            scores[0].alarms += f64::from(live(&mut memory, hour, rows, true));
            scores[1].alarms += f64::from(three_sigma(&past, rows));
            past.push(rows);
        }
        let mut red_days = [0, 0];
        for day in later.chunk_by(|a, b| (a.0 - 4) / 24 == (b.0 - 4) / 24).take(20) {
            let mut are_red = [false, false];
            for &(hour, rows) in day {
                are_red[0] |= live(&mut memory, hour, dropped(rows), false);
                are_red[1] |= three_sigma(&past, dropped(rows));
                past.push(dropped(rows));
            }
            red_days = [0, 1].map(|rule| red_days[rule] + usize::from(are_red[rule]));
        }
        scores
            .iter_mut()
            .zip(red_days)
            .for_each(|(score, days)| score.red_days = score.red_days.min(days));
    }
    scores.map(|score| Score { alarms: score.alarms / runs, caught: score.caught / drops, ..score })
}

#[test]
fn few_false_alarms_nearly_every_drop_and_a_whole_outage() {
    let scores = runwatch::parallel::map(&SHAPES, score);
    for (shape, rules) in SHAPES.iter().zip(&scores) {
        let cells = rules.iter().map(|it| {
            format!("{:.2}% | {:.1}% | {}", it.alarms * 100.0, it.caught * 100.0, it.red_days)
        });
        println!("| {} | {} |", shape.name, cells.collect::<Vec<_>>().join(" | "));
    }
    for (shape, [ours, _]) in SHAPES.iter().zip(&scores) {
        assert!(ours.alarms <= 0.005, "{}", shape.name);
        assert!(
            shape.name == "tiny counts" || ours.caught >= 0.95 && ours.red_days == 20,
            "{}",
            shape.name
        );
    }
}
