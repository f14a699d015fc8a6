mod choose;
mod command;
mod trust;

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::survey::{Subject, Survey};
use super::{Global, wrap};
use crate::audit::{DEFAULT_TOLERANCE, Expectation, slot_of_run};
use crate::exit::Exit;
use crate::job::{JobName, Occasion, OutputSpec, Trigger};
use crate::ledger::record::{Plan, Start, Verdict};
use crate::ledger::{Depth, Ledger, Store};
use crate::report::audit::slot_time;
use crate::report::terminal::{self, inert, json_line, say};
use crate::supervise::Supervisor;
use crate::when::{self, When};
use command::Rerun;

/// How many of the latest runs are searched for a command.
const RUNS_SEARCHED: usize = 20_000;

/// Run one slot again, each missed one, or a range
///
/// Runs the slot's recorded command, or the config file's, in its directory and with its checks and
/// lock. RUNWATCH_SLOT, RUNWATCH_DATE and {date} are the slot's.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("slots").args(["slot", "missed", "from"]).required(true).multiple(true))]
pub struct Args {
    job: JobName,
    /// The slot, such as '2027-01-31 04:30'; a date will do if it has only one
    #[arg(long, value_name = "T", conflicts_with_all = ["missed", "from", "to"])]
    slot: Option<When>,
    /// Each missed or failed slot, oldest first: of the last seven days, or from --from
    #[arg(long)]
    missed: bool,
    /// Each slot from this time on, also before the job's first record
    #[arg(long, value_name = "T")]
    from: Option<When>,
    /// Up to this time; a date includes that day [default: now]
    #[arg(long, value_name = "T")]
    to: Option<When>,
    /// The zone of these times [default: the job's, else this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Also run a slot that has already succeeded
    #[arg(long)]
    force: bool,
    /// Only show what would run
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, print one JSON object for each slot
    #[arg(long, requires = "dry_run")]
    json: bool,
}

/// What is known of the job, from which slots and their commands are chosen.
struct Planner<'a> {
    survey: &'a Survey,
    subject: Subject,
    store: &'a Store,
    zone: TimeZone,
    expectation: Expectation,
    /// Newest first.
    precedents: Vec<Precedent>,
}

/// An earlier run, whose command may serve.
struct Precedent {
    start: Start,
    /// Its start, if it had no slot.
    slot: Timestamp,
    verdict: Verdict,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let store = Store::locate(&global.dir)?;
    let survey = Survey::take(Ledger::of(&store), global, when::now())?;
    survey.names(Some(&args.job))?;
    let planner = Planner::new(&survey, &store, &args)?;
    // All are planned first, so that a refusal comes before any has run.
    let slots = planner.slots(&args)?;
    let reruns = slots.into_iter().map(|slot| planner.rerun(slot)).collect::<Result<Vec<_>>>()?;
    if reruns.is_empty() {
        say(format_args!("{}: no slot needs a rerun", args.job));
        return Ok(Exit::Healthy);
    }
    say("a rerun has this shell's environment, not the scheduler's");
    if args.dry_run {
        return show(&reruns, &planner.zone, args.json);
    }
    let streams = |rerun: &Rerun| rerun.job.outputs.iter().any(OutputSpec::is_stdout);
    ensure!(
        !(reruns.iter().any(streams) && std::io::stdout().is_terminal()),
        "not run: the result of {} is its standard output, which this terminal wouldn't keep\n  \
         redirect it as the scheduler's entry does, one --slot at a time",
        args.job
    );
    let mut supervisor = Supervisor::install()?;
    let mut first_failure = None;
    for rerun in reruns {
        say(describe(&rerun, &planner.zone)?);
        match execute(rerun, &mut supervisor, &store)? {
            exit @ Exit::Signal(_) => return Ok(exit),
            exit if exit.code() != 0 => first_failure = first_failure.or(Some(exit)),
            _ => {}
        }
    }
    Ok(first_failure.unwrap_or(Exit::Healthy))
}

fn describe(rerun: &Rerun, zone: &TimeZone) -> Result<String> {
    let (slot, directory) = (slot_time(rerun.slot.as_second(), zone), rerun.directory.display());
    Ok(format!("{}: slot {slot}, in {directory}: {}", rerun.job.name, rerun.command_line()?))
}

fn show(reruns: &[Rerun], zone: &TimeZone, as_json: bool) -> Result<Exit> {
    let mut out = terminal::stdout();
    for rerun in reruns {
        if as_json {
            let line = json!({
                "job": rerun.job.name,
                "slot": rerun.slot,
                "directory": rerun.directory.to_string_lossy(),
                "command": rerun.command_line()?,
            });
            json_line(&mut out, &line)?;
        } else {
            writeln!(out, "{}", inert(&describe(rerun, zone)?))?;
        }
    }
    out.flush()?;
    Ok(Exit::Healthy)
}

fn execute(rerun: Rerun, supervisor: &mut Supervisor, store: &Store) -> Result<Exit> {
    let Rerun { slot, mut job, directory, arguments } = rerun;
    std::env::set_current_dir(&directory)
        .with_context(|| format!("can't enter {}", directory.display()))?;
    job.options.occasion =
        Occasion { trigger: Some(Trigger::Rerun), slot: Some(When::Instant(slot)) };
    wrap::run_with(supervisor, &job, Ok(store.clone()), arguments)
}

impl<'a> Planner<'a> {
    fn new(survey: &'a Survey, store: &'a Store, args: &Args) -> Result<Planner<'a>> {
        let subject = survey.subject(&args.job)?;
        let expectation = subject.expected(&Plan::default())?.expectation;
        let schedules = expectation.schedules();
        let mut precedents = Vec::new();
        for run in
            subject.history.last(RUNS_SEARCHED, Depth::Summary, subject.now)?.into_iter().rev()
        {
            let (verdict, start) = (subject.timeline.verdict(&run), run.start);
            let by_time = || slot_of_run(&schedules, (start.at, &start.trigger), DEFAULT_TOLERANCE);
            let slot = start.slot.or_else(by_time).unwrap_or(start.at);
            precedents.push(Precedent { start, slot, verdict });
        }
        let zone = subject.zone(args.tz.as_deref())?;
        Ok(Planner { survey, subject, store, zone, expectation, precedents })
    }

    fn time(&self, slot: Timestamp) -> String {
        slot_time(slot.as_second(), &self.zone)
    }
}
