use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::Global;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::import::{self, ImportedRun};
use crate::inspect::DateOrder;
use crate::job::{JobName, Trigger};
use crate::ledger::record::{Finish, Start};
use crate::ledger::{Depth, History, Ledger, Month, RunId, Store, Writer};
use crate::report::terminal::answer;
use crate::units::{count, counted};
use crate::when;

/// Bring in runs that were recorded elsewhere
///
/// Reads GitHub's runs API and `gh run list --json`; JSON, JSON Lines or CSV with a time in each
/// row; and log lines that begin with a time. Importing twice adds nothing.
#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// The job that they are runs of
    #[arg(short, long, value_name = "NAME")]
    job: JobName,
    /// What started the scheduled ones [default: github for GitHub's, else imported]
    #[arg(long, value_name = "NAME")]
    trigger: Option<Trigger>,
    /// The zone of times that have no offset
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// How to read 01/02/2027, if no date in the file settles it
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Of GitHub's runs, only those of the workflow with this name or id
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (store, now) = (Store::locate(&global.dir)?, when::now());
    let zone = args.tz.as_deref().map(|name| when::zone(Some(name))).transpose()?;
    let place = args.file.display().to_string();
    let mut import = super::read_input(&args.file)
        .and_then(|bytes| import::read(&bytes, zone, args.date_order))
        .context(place.clone())?;
    let bad = import.first_bad_line.map(|line| {
        format!("{} (the first is line {line})", counted(import.bad_lines, "bad line"))
    });
    if let (Some(bad), true) = (&bad, import.runs.is_empty()) {
        bail!(
            "{place}: no run in it, only {bad}; a run needs a time such as 2027-01-31 04:30, with its year and not a spreadsheet's day number, in a field such as time, started or date, or at the start of a line"
        );
    }
    args.keep_one_workflow(&mut import.runs)?;
    let count_read = import.runs.len();
    // A run that is listed twice, as on two pages, is kept in its finished form.
    import.runs.sort_by_key(|run| (run.at, run.github.map(|it| it.id), run.verdict.is_none()));
    import.runs.dedup_by(|a, b| a.github.zip(b.github).is_some_and(|(a, b)| a.id == b.id));

    let history = Ledger::of(&store).job(&args.job)?;
    let pruned_before = Timeline::of(history.notes()?).pruned_before;
    let mut writer = store.writer(&args.job)?.apart("import");
    let pruned = import.runs.partition_point(|run| pruned_before.is_some_and(|it| run.at < it));
    let mut added = 0;
    for runs in import.runs[pruned..].chunk_by(|a, b| Month::of(a.at) == Month::of(b.at)) {
        added += args.add_month(runs, &history, &mut writer, now)?;
    }

    let known = (count_read - pruned) as u64 - added;
    let mut text = format!("{}: imported {}", args.job, counted(added, "run"));
    text.extend((known > 0).then(|| format!("; {} already known", count(known))));
    text.extend(
        (pruned > 0).then(|| format!("; left out {} of pruned months", count(pruned as u64))),
    );
    text.extend(bad.map(|bad| format!("; skipped {bad}")));
    let json = json!({
        "job": args.job,
        "imported": added,
        "known": known,
        "pruned": pruned,
        "skipped": import.bad_lines,
    });
    answer(&text, args.json.then_some(json))?;
    Ok(Exit::Healthy)
}

impl Args {
    /// Another workflow's runs would fill this one's missed slots.
    fn keep_one_workflow(&self, runs: &mut Vec<ImportedRun>) -> Result<()> {
        let scheduled = runs.iter().filter(|run| run.trigger == Some(Trigger::Github));
        let workflows = scheduled.filter_map(|run| run.workflow.as_ref());
        let workflows: BTreeMap<_, _> = workflows.map(|it| (&it.id, &it.name)).collect();
        let names: Vec<_> = workflows.values().map(|name| format!("{name:?}")).collect();
        let listed = names.join(", ");
        let Some(wanted) = &self.workflow else {
            ensure!(
                names.len() <= 1,
                "the scheduled runs are of several workflows, {listed}; choose one with --workflow"
            );
            return Ok(());
        };
        runs.retain(|run| {
            run.workflow.as_ref().is_some_and(|it| [&it.id, &it.name].contains(&wanted))
        });
        ensure!(
            !runs.is_empty(),
            "no run is of the workflow {wanted:?}; the scheduled ones are of {listed}"
        );
        Ok(())
    }

    fn trigger_of(&self, run: &ImportedRun) -> Trigger {
        let by_hand = run.trigger.clone().filter(Trigger::is_by_hand);
        let trigger = by_hand.or(self.trigger.clone()).or(run.trigger.clone());
        trigger.unwrap_or(Trigger::Imported)
    }

    /// The same each time that a run is imported.
    fn id_of(&self, run: &ImportedRun, previous: Option<&ImportedRun>) -> RunId {
        let trigger = self.trigger_of(run);
        let key = match run.github {
            Some(github) if previous.is_some_and(|it| it.at == run.at) => {
                format!("github {}", github.id)
            }
            // GitHub's lists don't all have ids, so an id only tells apart the runs of one second.
            _ if run.is_from_github => format!("github {} {}", trigger.is_by_hand(), run.at),
            _ => format!("{trigger} {}", run.at),
        };
        RunId::derived(format!("{} {key}", self.job).as_bytes(), run.at)
    }

    /// How many of these runs were new, or newly finished.
    fn add_month(
        &self,
        runs: &[ImportedRun],
        history: &History,
        writer: &mut Writer,
        now: Timestamp,
    ) -> Result<u64> {
        let month = Month::of(runs[0].at);
        let mut known = Known::of(history, month, now)?;
        let mut news = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            let id = self.id_of(run, runs[..index].last());
            let was_recorded = run.github.is_some_and(|github| known.recorded.contains(&github.id));
            let was_finished = known.is_finished.get(&id).copied();
            if !was_recorded && was_finished < Some(run.verdict.is_some()) {
                known.is_finished.insert(id, run.verdict.is_some());
                news.push((run, id, was_finished.is_none()));
            }
        }
        if news.is_empty() {
            return Ok(0);
        }
        writer.append_many(month, |batch| {
            for &(run, id, is_new) in &news {
                if is_new {
                    let start = Start::new(id, run.at, self.trigger_of(run));
                    batch.push(&Start { github: run.github, imported: true, ..start })?;
                }
                if let Some(finish) = finish_of(run, id) {
                    batch.push(&finish)?;
                }
            }
            Ok(())
        })?;
        Ok(news.len() as u64)
    }
}

fn finish_of(run: &ImportedRun, id: RunId) -> Option<Finish> {
    let duration = run.duration_s.and_then(|it| SignedDuration::try_from_secs_f64(it).ok());
    let ended = run.at.checked_add(duration.unwrap_or_default()).unwrap_or(run.at);
    Some(Finish {
        exit_code: run.exit_code,
        duration_s: run.duration_s,
        metrics: run.metrics.clone(),
        ..Finish::new(id, ended, run.verdict?)
    })
}

/// What the ledger already has of one month.
#[derive(Default)]
struct Known {
    /// Of each imported run.
    is_finished: HashMap<RunId, bool>,
    /// GitHub's ids of the runs that runwatch itself recorded.
    recorded: HashSet<u64>,
}

impl Known {
    fn of(history: &History, month: Month, now: Timestamp) -> Result<Known> {
        let mut known = Known::default();
        for (_, chains) in history.months().filter(|(other, _)| *other == month) {
            history.scan(chains, Depth::Summary, now, |run| {
                if run.start.imported {
                    *known.is_finished.entry(run.start.run).or_default() |= run.finish.is_some();
                } else if let Some(github) = run.start.github.filter(|it| it.attempt == 1) {
                    known.recorded.insert(github.id);
                }
            })?;
        }
        Ok(known)
    }
}
