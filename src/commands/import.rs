use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::Global;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::import::{self, ImportedRun};
use crate::job::{JobName, Trigger};
use crate::ledger::record::{Finish, Start};
use crate::ledger::{Depth, History, Ledger, Month, RunId, Store, Writer};
use crate::report::terminal::answer;
use crate::units::{count, counted};
use crate::when;

const MOST_BYTES: u64 = 2 << 30;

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
    let mut import =
        read(&args.file).and_then(|bytes| import::read(&bytes, zone)).context(place.clone())?;
    let bad = import.first_bad_line.map(|line| {
        format!("{} (the first is line {line})", counted(import.bad_lines, "bad line"))
    });
    if let (Some(bad), true) = (&bad, import.runs.is_empty()) {
        bail!(
            "{place}: no run in it, only {bad}; a run needs a field such as time, started or date, or a line that begins with a time"
        );
    }
    args.keep_one_workflow(&mut import.runs)?;
    import.runs.sort_by_key(|run| run.at);

    let history = Ledger::of(&store).job(&args.job)?;
    let pruned_before = Timeline::of(history.notes()?, |_| true).pruned_before;
    let mut writer = store.writer(&args.job)?.apart("import");
    let mut added = 0;
    for runs in import.runs.chunk_by(|a, b| Month::of(a.at) == Month::of(b.at)) {
        if pruned_before.is_none_or(|before| runs[0].at >= before) {
            added += args.add_month(runs, &history, &mut writer, now)?;
        }
    }

    let known = import.runs.len() as u64 - added;
    let mut text = format!("{}: imported {}", args.job, counted(added, "run"));
    text.extend((known > 0).then(|| format!("; {} already known", count(known))));
    text.extend(bad.map(|bad| format!("; skipped {bad}")));
    answer(&text, args.json.then(|| serde_json::json!({ "job": args.job, "imported": added, "known": known, "skipped": import.bad_lines })))?;
    Ok(Exit::Healthy)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "it is larger than 2 GiB; import it in parts");
    Ok(bytes)
}

impl Args {
    /// Another workflow's runs would fill this one's missed slots.
    fn keep_one_workflow(&self, runs: &mut Vec<ImportedRun>) -> Result<()> {
        let scheduled = runs.iter().filter(|run| run.event.as_deref() == Some("schedule"));
        let workflows: BTreeMap<_, _> = scheduled.filter_map(|run| run.workflow.clone()).collect();
        let names =
            || workflows.values().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ");
        match &self.workflow {
            Some(wanted) => {
                runs.retain(|run| {
                    run.workflow.as_ref().is_some_and(|(id, name)| id == wanted || name == wanted)
                });
                ensure!(
                    !runs.is_empty(),
                    "no run is of the workflow {wanted:?}; the scheduled ones are of {}",
                    names()
                );
            }
            None => ensure!(
                workflows.len() <= 1,
                "the scheduled runs are of several workflows, {}; choose one with --workflow",
                names()
            ),
        }
        Ok(())
    }

    fn trigger_of(&self, run: &ImportedRun) -> Trigger {
        let by_hand = ["manual", "rerun", "workflow_dispatch", "push", "pull_request"];
        let said = match run.event.as_deref() {
            Some("schedule") => Trigger::Github,
            Some(event)
                if run.is_from_github
                    || by_hand.iter().any(|it| it.eq_ignore_ascii_case(event)) =>
            {
                return Trigger::Manual;
            }
            // Only a scheduler's name is kept, since other text has no place in the ledger.
            event => match event.map(|event| Trigger::from(event.to_owned())) {
                None | Some(Trigger::Label(_)) => Trigger::Label("imported".into()),
                Some(known) => known,
            },
        };
        self.trigger.clone().unwrap_or(said)
    }

    fn start_of(&self, run: &ImportedRun) -> Start {
        let trigger = self.trigger_of(run);
        // GitHub's lists don't all have ids, and one workflow has one scheduled run in a second.
        let key = match (run.is_from_github, run.github.filter(|_| trigger.is_by_hand())) {
            (true, Some(github)) => format!("{} github {}", self.job, github.id),
            (true, None) => format!("{} github {} {}", self.job, trigger.is_by_hand(), run.at),
            (false, _) => format!("{} {trigger} {}", self.job, run.at),
        };
        Start {
            github: run.github,
            imported: true,
            ..Start::new(RunId::derived(key.as_bytes(), run.at), run.at, trigger)
        }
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
        let (mut is_finished, mut recorded) = (HashMap::new(), HashSet::new());
        for (_, chains) in history.months().filter(|(other, _)| *other == month) {
            history.scan(chains, Depth::Summary, now, |run| match run.start.github {
                _ if run.start.imported => {
                    *is_finished.entry(run.start.run).or_default() |= run.finish.is_some()
                }
                Some(github) if github.attempt == 1 => drop(recorded.insert(github.id)),
                _ => {}
            })?;
        }
        let mut news = Vec::new();
        for run in
            runs.iter().filter(|run| run.github.is_none_or(|github| !recorded.contains(&github.id)))
        {
            let start = self.start_of(run);
            match is_finished.get(&start.run).copied() {
                Some(true) => {}
                Some(false) if run.verdict.is_none() => {}
                known => {
                    is_finished.insert(start.run, run.verdict.is_some());
                    news.push((start, known.is_none(), run));
                }
            }
        }
        if !news.is_empty() {
            writer.append_many(month, |batch| {
                for (start, is_new, run) in &news {
                    is_new.then(|| batch.push(start)).transpose()?;
                    let finish = run.verdict.map(|verdict| Finish {
                        exit_code: run.exit_code,
                        duration_s: run.duration_s,
                        metrics: run.metrics.clone(),
                        ..Finish::new(start.run, run.at, verdict)
                    });
                    finish.map(|finish| batch.push(&finish)).transpose()?;
                }
                Ok(())
            })?;
        }
        Ok(news.len() as u64)
    }
}
