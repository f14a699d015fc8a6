use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use serde_json::json;

use super::Global;
use super::survey::is_retired;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::ledger::note::Note;
use crate::ledger::record::Verdict;
use crate::ledger::{ChainFile, Depth, History, Ledger, Month, Store, head_of};
use crate::report::terminal::answer;
use crate::units::{counted, parse_duration, size};
use crate::when;

/// Drop whole months of old runs, and their logs
///
/// Keeps schedules, accepts and what the learned checks know, and leaves a record so that `verify`
/// still passes. Audits treat pruned time as unknown.
#[derive(clap::Args)]
pub struct Args {
    /// Keep every month that reaches into this much of the past, such as 400d
    #[arg(long, value_name = "DURATION", value_parser = parse_keep)]
    keep: Duration,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object for each job that loses something
    #[arg(long)]
    json: bool,
}

/// `90` or `6m` would be seconds or minutes, and what is pruned can't be brought back.
fn parse_keep(text: &str) -> Result<Duration> {
    let keep = parse_duration(text)?;
    let is_vague = !text.ends_with(char::is_alphabetic)
        || text.trim_start_matches(|c: char| !c.is_alphabetic()) == "m";
    ensure!(!is_vague, "give days, months or years in full, such as 90d, 6months or 2y");
    Ok(keep)
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (store, now) = (Store::locate(&global.dir)?, when::now());
    let (histories, oldest_kept) =
        (Ledger::of(&store).jobs()?, Month::of(now.checked_sub(args.keep)?));
    ensure!(!histories.is_empty(), "there is no ledger in {}", store.root().display());
    let mut has_pruned = false;
    for history in &histories {
        let chains = expired(history, oldest_kept, now)?;
        let (Some(first), Some(last)) = (chains.first(), chains.last()) else { continue };
        let bytes: u64 =
            chains.iter().filter_map(|it| it.path.metadata().ok()).map(|it| it.len()).sum();
        if !args.dry_run {
            prune(&store, history, chains, now)
                .with_context(|| format!("{}: can't be pruned", history.job))?;
        }
        let verb = if args.dry_run { "would drop" } else { "dropped" };
        let files = counted(chains.len() as u64, "file");
        let text = format!(
            "{}: {verb} {} to {}: {files}, {}",
            history.job,
            first.month,
            last.month,
            size(bytes)
        );
        let names: Vec<_> = chains.iter().map(ChainFile::name).collect();
        let json =
            json!({ "job": history.job, "files": names, "bytes": bytes, "dry_run": args.dry_run });
        answer(&text, args.json.then_some(json))?;
        has_pruned = true;
    }
    if !has_pruned && !args.json {
        answer(&format!("nothing to prune: no whole month comes before {oldest_kept}"), None)?;
    }
    Ok(Exit::Healthy)
}

/// The chains before a month, but not the last month's if a run of it is still going, or the job
/// has yet to get over its failure.
fn expired(history: &History, oldest_kept: Month, now: Timestamp) -> Result<&[ChainFile]> {
    let before = |month: Month| {
        &history.run_chains()[..history.run_chains().partition_point(|it| it.month < month)]
    };
    let Some((month, chains)) = history.months().rfind(|(month, _)| *month < oldest_kept) else {
        return Ok(&[]);
    };
    let timeline = Timeline::of(history.notes()?);
    let ends_badly = history
        .last(1, Depth::Summary, now)?
        .last()
        .is_some_and(|run| run.chain.month == month && timeline.verdict(run).is_failure());
    let mut is_open = ends_badly && !is_retired(history)?;
    history.scan(chains, Depth::Summary, now, |run| is_open |= run.verdict == Verdict::Running)?;
    Ok(before(if is_open { month } else { oldest_kept }))
}

/// All that must survive is on disk before anything is deleted.
fn prune(store: &Store, history: &History, chains: &[ChainFile], now: Timestamp) -> Result<()> {
    let writer = store.writer(&history.job)?;
    history.preserve_memories(&writer, now)?;
    let mut heads = Vec::new();
    for chain in chains {
        heads.extend(head_of(chain)?);
    }
    let before = chains.last().map_or(Timestamp::MIN, |last| last.month.next().start());
    writer.note(now, Note::Pruned { before, chains: heads })?;
    for chain in chains {
        fs::remove_file(&chain.path).with_context(|| chain.path.display().to_string())?;
    }
    let tags: BTreeSet<_> = chains.iter().map(|chain| hex::encode([chain.month.tag()])).collect();
    for (name, path) in store.local(&history.job).logs()? {
        if name.get(..2).is_some_and(|tag| tags.contains(tag)) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
