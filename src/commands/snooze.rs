use anyhow::{Result, ensure};

use super::Global;
use super::survey::Survey;
use crate::exit::Exit;
use crate::job::JobName;
use crate::ledger::note::Note;
use crate::ledger::{Ledger, Store};
use crate::report::terminal::answer;
use crate::when::{self, When};

/// Excuse a job's missed and failed slots for a period
///
/// The job still runs. `--until now` ends a snooze early.
#[derive(clap::Args)]
pub struct Args {
    job: JobName,
    /// The period's start, which may lie in the past [default: now]
    #[arg(long, value_name = "T")]
    from: Option<When>,
    /// The period's end: a time, a date (which is included), or a span from now such as 3d
    #[arg(long, value_name = "T")]
    until: When,
    /// The zone of --from and --until [default: the job's, else this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let (store, now) = (Store::locate(&global.dir)?, when::now());
    let survey = Survey::take(Ledger::of(&store), global, now)?;
    survey.names(Some(&args.job))?;
    let zone = survey.subject(&args.job)?.zone(args.tz.as_deref())?;
    let from = args.from.map_or(Ok(now), |from| from.start(&zone, now))?;
    let until = args.until.until(&zone, now)?;
    ensure!(
        from <= until,
        "--until {} comes before the period's start; to excuse the past, give --from too",
        when::local(until, &zone)
    );
    store.writer(&args.job)?.note(now, Note::Snooze { from, until })?;
    let text = format!(
        "{}: snoozed from {} until {}",
        args.job,
        when::local(from, &zone),
        when::local(until, &zone)
    );
    answer(
        &text,
        args.json.then(|| serde_json::json!({ "job": args.job, "from": from, "until": until })),
    )?;
    Ok(Exit::Healthy)
}
