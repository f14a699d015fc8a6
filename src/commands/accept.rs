use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::json;

use super::Global;
use crate::audit::Timeline;
use crate::exit::Exit;
use crate::judge::learned::Acceptance;
use crate::ledger::note::Note;
use crate::ledger::record::{Finish, Verdict};
use crate::ledger::{Depth, History, Ledger, Run, RunId, Store};
use crate::report::terminal::answer;
use crate::{units, when};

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
    let how = match (args.like, args.once) {
        (true, _) => Acceptance::Like,
        (_, true) => Acceptance::Once,
        _ => Acceptance::Lasting,
    };
    let (short, verdict) = (id.short(), run.verdict);
    let accepted = Timeline::of(history.notes()?).accepted;
    let earlier = accepted.get(&id).copied();
    let mut others = Vec::new();
    let meaning = match verdict {
        Verdict::Ok => "it was ok already".to_owned(),
        _ if earlier == Some(how) => "it was accepted already".to_owned(),
        _ if earlier.is_some_and(|earlier| earlier != Acceptance::Once) => {
            bail!("run {short} was accepted already, and what that taught can't be taken back")
        }
        _ if verdict == Verdict::Wrong || args.once && verdict.is_failure() => {
            let (writer, origin) = (store.writer(&history.job)?, &run.chain.origin);
            let note = |run, how, lesson| {
                writer.note(now, Note::Accept { run, origin: origin.clone(), how, lesson })
            };
            let finish = run.finish.as_ref().filter(|_| !args.once);
            let untaught = finish.and_then(|finish| untaught_failure(finish, how));
            if finish.is_some() && untaught.is_none() {
                others = same_outage(&history, &run, now)?;
                others.retain(|other| !accepted.contains_key(other));
            }
            note(id, how, finish.and_then(|finish| finish.lesson.clone()))?;
            others.iter().try_for_each(|other| note(*other, Acceptance::Once, None).map(drop))?;
            meaning(how, untaught)
        }
        _ if verdict.is_failure() => bail!(
            "run {short} is {verdict}, not wrong, so it has nothing to teach; to excuse it: runwatch accept {short} --once{}",
            store.as_option()
        ),
        _ => bail!("run {short} is {verdict}, so there is nothing to accept"),
    };
    let mut text = format!("{}: accepted run {short}: {meaning}", history.job);
    if !others.is_empty() {
        let others = units::counted(others.len() as u64, "run");
        text += &format!("; also excused: {others} next to it with the same result");
    }
    let json = json!({ "run": id, "job": history.job, "accepted": how, "excused": others });
    answer(&text, args.json.then_some(json))?;
    Ok(Exit::Healthy)
}

fn meaning(how: Acceptance, untaught: Option<&str>) -> String {
    let meaning = match how {
        Acceptance::Like => "it is now normal for its weekday and hour",
        Acceptance::Once => "it is excused, and teaches nothing",
        Acceptance::Lasting => "it is the new normal",
    };
    untaught.map_or(meaning.to_owned(), |check| {
        format!("{meaning}. But {check} isn't learned, and will fail such a run again")
    })
}

/// A failed check that accepting the run won't change.
fn untaught_failure(finish: &Finish, how: Acceptance) -> Option<&str> {
    finish.failures().find(|name| !how.teaches(name))
}

/// The unbroken runs before and after this one that were wrong in the same way. A frequent job has
/// many by the time that a person looks.
fn same_outage(history: &History, run: &Run, now: Timestamp) -> Result<Vec<RunId>> {
    let mut runs = history.latest(Depth::Full, now, |start, verdict| {
        start.at < run.start.at && verdict != Some(Verdict::Wrong)
    })?;
    runs.retain(|other| other.chain.origin == run.chain.origin);
    let is_alike = |other: &&Run| {
        run.finish.as_ref().zip(other.finish.as_ref()).is_some_and(|(a, b)| fail_alike(a, b))
    };
    let sides = || runs.splitn(2, |other| other.start.run == run.start.run);
    let before = sides().next().unwrap_or_default().iter().rev().take_while(is_alike);
    let after = sides().nth(1).unwrap_or_default().iter().take_while(is_alike);
    Ok(before.chain(after).map(|other| other.start.run).collect())
}

fn fail_alike(a: &Finish, b: &Finish) -> bool {
    let Some((mine, theirs)) = a.lesson.as_ref().zip(b.lesson.as_ref()) else { return false };
    a.failures().eq(b.failures())
        && mine.samples.len() == theirs.samples.len()
        && mine.samples.iter().zip(&theirs.samples).all(|(a, b)| a.resembles(b))
}
