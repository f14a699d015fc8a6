//! Feeds arbitrary bytes to the parser that `PARSER` names. Any panic or hang is a finding.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::{CommandFactory, Parser};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use runwatch::audit::Timeline;
use runwatch::calendar::{Dialect, Schedule};
use runwatch::commands::Cli;
use runwatch::inspect::Output;
use runwatch::job::{Config, Job};
use runwatch::judge::{self, Clock};
use runwatch::ledger::{Depth, Ledger, Store};
use runwatch::scheduler::{Doctor, Host, Survey};
use sha2::{Digest, Sha256};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap());
static SCRATCH: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static ZONE: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::get("America/New_York").unwrap());
const NOW: Timestamp = Timestamp::constant(1_772_000_000, 0);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "calendar" => calendar(&text),
        "crontab" => crontab(bytes),
        "config" => drop(Config::load(Some(&file("runwatch.toml", bytes)))),
        "expect" => judged(&["--expect", &text], b"id,price,at\n1,2.5,2026-01-31\n2,,x\n"),
        "import" => drop(runwatch::import::read(bytes, Some(ZONE.clone()), None)),
        "ledger" => ledger(&text),
        "output" => judged(&["--expect", "min(id) > 0"], bytes),
        other => panic!("no parser is named {other}"),
    }
});

fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = SCRATCH.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

fn calendar(text: &str) {
    for dialect in [None, Some(Dialect::Github), Some(Dialect::Kubernetes)] {
        let Ok(schedule) = Schedule::parse(text, dialect, ZONE.clone()) else { continue };
        let slots: Vec<_> = schedule.slots_after(NOW).take(3).map(|slot| slot.at).collect();
        assert!(slots.is_sorted() && slots.iter().all(|slot| *slot > NOW));
        assert!(schedule.latest_slot(NOW).is_none_or(|slot| slot.at <= NOW));
    }
}

fn crontab(bytes: &[u8]) {
    let (host, config) = (Host::current(), Config::default());
    if let Ok(survey) = Survey::of_paths(&host, &[file("crontab", bytes)]) {
        let (grammar, (retired, storage_options)) = (Cli::command(), Default::default());
        Doctor { host: &host, config: &config, grammar, now: NOW, retired, storage_options }
            .examine(&survey);
    }
}

fn judged(options: &[&str], content: &[u8]) {
    let arguments = [&["runwatch", "-c", "true"], options].concat();
    let Ok(Ok(job)) = Cli::try_parse_from(arguments).map(|cli| Job::resolve(cli.options)) else {
        return;
    };
    let (options, clock) = (job.options.checks, Clock { now: NOW, zone: &|| ZONE.clone() });
    for name in ["a.csv", "a.json", "a.dump"] {
        let outputs = [Output::read(&file(name, content), None, &options.reading(clock))];
        judge::judge_outputs(
            &[(&outputs[0], None)],
            &options,
            &judge::output_metrics(&outputs),
            clock,
        );
    }
}

/// Lines get a right hash, or nothing behind that check would be reached.
fn ledger(text: &str) {
    let seal = |line: &str| match line.rsplit_once(",\"hash\":") {
        Some((body, _)) => format!("{body},\"hash\":\"{}\"}}\n", hex::encode(Sha256::digest(body))),
        None => line.to_owned(),
    };
    let sealed: String = text.split_inclusive('\n').map(seal).collect();
    for writer in ["w", "notes-w"] {
        file(&format!("ledger/a/web-0a1b2c3d/2026-02.{writer}.jsonl"), sealed.as_bytes());
    }
    let ledger = Ledger::of(&Store::at(SCRATCH.path().into()));
    let history = ledger.job(&"a".parse().unwrap()).unwrap();
    ledger.verify(None, &[]).unwrap();
    history.last(100, Depth::Full, NOW).unwrap();
    history.last(100, Depth::Summary, NOW).unwrap();
    history.recall("web-0a1b2c3d", NOW).unwrap();
    Timeline::of(history.notes().unwrap());
}
