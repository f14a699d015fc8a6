use anyhow::{Context, Result, bail};

use super::Global;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::judge::Outcome;
use crate::judge::learned::Acceptance;
use crate::ledger::note::Note;
use crate::ledger::record::Verdict;
use crate::ledger::{Ledger, Store};
use crate::report::terminal::answer;
use crate::when;

/// Tell the learned checks that a wrong run was right
///
/// The run becomes the new normal of every learned check, for all weekdays at once.
#[derive(clap::Args)]
pub struct Args {
    /// A run's id or its first few digits, or a job's name for its latest run
    #[arg(value_name = "RUN")]
    run: String,
    /// It is normal only for its weekday and hour, such as a silent Saturday
    #[arg(long)]
    like: bool,
    /// Excuse it, such as on a holiday, and teach nothing. Also for a failed or lost run
    #[arg(long, conflicts_with = "like")]
    once: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (store, now) = (Store::locate(&global.dir)?, when::now());
    let (history, id) = Ledger::of(&store).find_run(&args.run, now)?;
    let run = history.run(id, now)?.context("the run has just been pruned")?;
    let (how, meaning) = match (args.like, args.once) {
        (true, _) => (Acceptance::Like, "it is now normal for its weekday and hour"),
        (_, true) => (Acceptance::Once, "it is excused, and teaches nothing"),
        _ => (Acceptance::Lasting, "it is the new normal"),
    };
    let (short, verdict) = (id.short(), run.verdict);
    let earlier = Timeline::of(history.notes()?, |_| true).accepted.get(&id).copied();
    let checks = run.finish.iter().flat_map(|finish| &finish.checks);
    let standing = [
        "min-rows",
        "min-size",
        "must-change",
        "expect",
        "check",
        "fail-on",
        "exists",
        "fresh",
        "format",
        "whole",
    ];
    let still_failing = checks.clone().find(|it| {
        it.result == Outcome::Fail
            && (standing.contains(&&*it.name) || it.name == "nonempty" && !args.like)
    });
    let meaning = match verdict {
        Verdict::Ok => "it was ok already".to_owned(),
        _ if earlier == Some(how) => "it was accepted already".to_owned(),
        _ if earlier.is_some_and(|earlier| earlier != Acceptance::Once) => {
            bail!("run {short} was accepted already, and what that taught can't be taken back")
        }
        _ if verdict == Verdict::Wrong || args.once && verdict.is_failure() => {
            let lesson =
                run.finish.as_ref().and_then(|finish| finish.lesson.clone()).filter(|_| !args.once);
            store.writer(&history.job)?.note(
                now,
                Note::Accept { run: id, origin: run.chain.origin.clone(), how, lesson },
            )?;
            match still_failing.filter(|_| !args.once) {
                Some(check) => format!(
                    "{meaning}. But {} isn't learned, and will fail such a run again until its option changes",
                    check.name
                ),
                None => meaning.to_owned(),
            }
        }
        _ if verdict.is_failure() => {
            bail!(
                "run {short} is {verdict}, not wrong, so it has nothing to teach; to excuse it: runwatch accept {short} --once{}",
                store.as_option()
            )
        }
        _ => bail!("run {short} is {verdict}, so there is nothing to accept"),
    };
    let json =
        args.json.then(|| serde_json::json!({ "run": id, "job": history.job, "accepted": how }));
    answer(&format!("{}: accepted run {short}: {meaning}", history.job), json)?;
    Ok(Exit::Healthy)
}
