//! A job's workflow, and the action that it uses.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{WORKFLOWS, repository_of};
use crate::job::JobName;
use crate::scheduler::install::{
    Document, Order, SIGNATURE, file_stem, remove_documents, write_documents,
};

const ACTION: &str = ".github/actions/runwatch";
const ACTION_FILES: [(&str, &str); 3] = [
    ("action.yml", include_str!("../../../packaging/github/action/action.yml")),
    ("install.sh", include_str!("../../../packaging/github/action/install.sh")),
    ("ledger.sh", include_str!("../../../packaging/github/action/ledger.sh")),
];
const SHORTEST_PERIOD_MINUTES: i64 = 5;

fn path(job: &JobName) -> PathBuf {
    Path::new(WORKFLOWS).join(format!("runwatch-{}.yml", file_stem(job)))
}

fn repository() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    Ok(repository_of(&here).context("this directory is in no git repository")?.to_owned())
}

/// Its path is relative to the repository.
pub fn document(order: &Order) -> Result<Document> {
    // A JSON string is a YAML one.
    let quote = |text: &str| serde_json::Value::from(text).to_string();
    let mut schedules = String::new();
    for timing in &order.timings {
        let schedule = timing.schedule()?;
        let slots: Vec<_> = schedule.slots_after(jiff::Timestamp::UNIX_EPOCH).take(200).collect();
        let is_spaced = slots.array_windows().all(|[slot, next]| {
            next.at.duration_since(slot.at).as_mins() >= SHORTEST_PERIOD_MINUTES
        });
        ensure!(is_spaced, "its slots are at least {SHORTEST_PERIOD_MINUTES} minutes apart");
        schedules += &format!("    - cron: {}\n", quote(&timing.text));
        if let Some(zone) = timing.zone.as_ref().filter(|zone| *zone != "UTC") {
            schedules += &format!("      timezone: {}\n", quote(zone));
        }
    }
    let command = shell_words::join(&order.words);
    ensure!(!command.contains("${{"), "it would evaluate the ${{{{ in {command}");
    let (name, command) = (quote(order.job.as_str()), quote(&command));
    let text = format!(
        "\
# {SIGNATURE}
name: {name}
on:
  schedule:
{schedules}  workflow_dispatch:
permissions:
  contents: write
jobs:
  run:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./{ACTION}
        with:
          tarball: ${{{{ vars.RUNWATCH_TARBALL }}}}
          sha256: ${{{{ vars.RUNWATCH_SHA256 }}}}
          run: {command}
"
    );
    Ok(Document { path: path(&order.job), text })
}

/// Leaves the action alone where the repository has it already.
pub fn apply(order: &Order) -> Result<bool> {
    let (root, workflow) = (repository()?, document(order)?);
    let action = ACTION_FILES
        .map(|(name, text)| Document { path: root.join(ACTION).join(name), text: text.to_owned() });
    let mut documents = vec![Document { path: root.join(workflow.path), ..workflow }];
    documents.extend(action.into_iter().filter(|file| !file.path.exists()));
    write_documents(&documents)
}

pub fn remove(job: &JobName) -> Result<bool> {
    remove_documents(&[repository()?.join(path(job))])
}
