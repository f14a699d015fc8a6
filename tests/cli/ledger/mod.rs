//! The ledger: its format, what it proves, and what it survives.

mod faults;
mod format;
mod proof;
mod pruning;
mod sweeps;

use std::path::PathBuf;

use crate::support::Sandbox;

/// A ledger of one job with a run on each of these days of 2026, and its files.
fn with_runs(days: &[&str]) -> (Sandbox, Vec<PathBuf>) {
    let sandbox = Sandbox::new();
    for day in days {
        sandbox.run_at(&format!("2026-{day}T04:00:00Z"), "-j a --trigger cron -- true").exits(0);
    }
    let files = sandbox.ledger_files();
    (sandbox, files)
}

fn verdicts(sandbox: &Sandbox) -> Vec<String> {
    sandbox
        .run("log --json")
        .exits(0)
        .json_lines()
        .iter()
        .map(|run| run["verdict"].as_str().unwrap().to_owned())
        .collect()
}

/// A line with its hash made right, as the format's description says to.
fn sealed(before_hash: &str) -> String {
    let hash = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(before_hash));
    format!("{before_hash},\"hash\":\"{hash}\"}}\n")
}

fn unsealed(line: &str) -> &str {
    line.rsplit_once(",\"hash\":").unwrap().0
}
