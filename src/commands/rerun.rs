use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::survey::{Bounds, Subject, Survey};
use super::{Global, invocation, wrap};
use crate::audit::{DAY, DEFAULT_TOLERANCE, Seconds, SlotState, instant, slot_of_run};
use crate::calendar::Schedule;
use crate::exit::Exit;
use crate::job::{Job, JobName, Occasion, Trigger, dates};
use crate::ledger::local::Invocation;
use crate::ledger::record::{Plan, Verdict};
use crate::ledger::{Depth, Ledger, Store};
use crate::report::audit::slot_time;
use crate::report::terminal::{self, inert, json_line, say};
use crate::supervise::Supervisor;
use crate::when::{self, When};

const MOST_SLOTS: usize = 10_000;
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

/// An earlier run, whose command may serve.
struct Precedent {
    start: crate::ledger::record::Start,
    slot: Timestamp,
    verdict: Verdict,
}

struct Rerun {
    slot: Timestamp,
    job: Job,
    invocation: Invocation,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let store = Store::locate(&global.dir)?;
    let survey = Survey::take(Ledger::of(&store), global, when::now())?;
    survey.names(Some(&args.job))?;
    let subject = survey.subject(&args.job)?;
    let planner = Planner::new(&survey, &subject, &store, subject.zone(args.tz.as_deref())?)?;
    // All are planned first, so that a refusal comes before any has run.
    let reruns = planner
        .slots(&args)?
        .into_iter()
        .map(|slot| planner.plan(slot))
        .collect::<Result<Vec<_>>>()?;
    if reruns.is_empty() {
        say(format_args!("{}: no slot needs a rerun", args.job));
    }

    let mut supervisor = Supervisor::install()?;
    let mut worst = Exit::Healthy;
    for (index, Rerun { slot, mut job, invocation }) in reruns.into_iter().enumerate() {
        let declared = job.declaration.as_ref().and_then(|it| it.cwd.clone());
        let directory =
            declared.unwrap_or_else(|| OsString::from(invocation.directory.clone()).into());
        let command = job.command_line(job.zone.to_datetime(slot).date())?;
        let shown = format!(
            "{}: slot {}, in {}: {command}",
            job.name,
            slot_time(slot.as_second(), &planner.zone),
            directory.display()
        );
        if args.dry_run {
            let mut out = terminal::stdout();
            match args.json {
                true => json_line(
                    &mut out,
                    &serde_json::json!({ "job": job.name, "slot": slot, "directory": directory.to_string_lossy(), "command": command }),
                )?,
                false => writeln!(out, "{}", inert(&shown))?,
            }
            out.flush()?;
        } else {
            say(shown);
        }
        if index == 0 {
            say("a rerun has this shell's environment, not the scheduler's");
        }
        if args.dry_run {
            continue;
        }
        std::env::set_current_dir(&directory)
            .with_context(|| format!("can't enter {}", directory.display()))?;
        job.options.occasion =
            Occasion { trigger: Some(Trigger::Rerun), slot: Some(When::Instant(slot)) };
        let arguments = invocation.arguments.into_iter().map(OsString::from).collect();
        match wrap::run_with(&mut supervisor, &job, Ok(store.clone()), arguments)? {
            exit @ Exit::Signal(_) => return Ok(exit),
            exit if worst.code() == 0 => worst = exit,
            _ => {}
        }
    }
    Ok(worst)
}

struct Planner<'a> {
    survey: &'a Survey,
    subject: &'a Subject,
    store: &'a Store,
    zone: TimeZone,
    schedules: Vec<Schedule>,
    /// This machine's, newest first.
    precedents: Vec<Precedent>,
}

impl<'a> Planner<'a> {
    fn new(
        survey: &'a Survey,
        subject: &'a Subject,
        store: &'a Store,
        zone: TimeZone,
    ) -> Result<Planner<'a>> {
        let schedules = subject.expected(&Plan::default())?.expectation.schedules();
        let mut precedents = Vec::new();
        for run in
            subject.history.last(RUNS_SEARCHED, Depth::Summary, subject.now)?.into_iter().rev()
        {
            let start = &run.start;
            let slot = start
                .slot
                .or_else(|| slot_of_run(&schedules, (start.at, &start.trigger), DEFAULT_TOLERANCE));
            let verdict = if subject.timeline.accepted.contains_key(&start.run) {
                Verdict::Ok
            } else {
                run.verdict
            };
            precedents.push(Precedent {
                slot: slot.unwrap_or(start.at),
                start: run.start,
                verdict,
            });
        }
        Ok(Planner { survey, subject, store, zone, schedules, precedents })
    }

    /// The slots to run, oldest first.
    fn slots(&self, args: &Args) -> Result<Vec<Timestamp>> {
        let (now, zone) = (self.subject.now, &self.zone);
        let from = args.slot.or(args.from).map(|from| from.start(zone, now)).transpose()?;
        let to = match args.slot {
            Some(date @ When::Date(_)) => Some(date.end(zone, now)?),
            Some(_) => from.map(|slot| instant(slot.as_second() + 1)),
            None => args.to.map(|to| to.end(zone, now)).transpose()?,
        };
        ensure!(from.is_none_or(|from| from <= now), "that slot is yet to come");
        ensure!(from.zip(to).is_none_or(|(from, to)| from < to), "--from must come before --to");
        let has_calendar = self.schedules.iter().any(|it| it.interval().is_none());
        ensure!(
            !self.schedules.is_empty() || args.slot.is_some(),
            "no schedule is known for {}, so name each slot with --slot",
            args.job
        );

        let audit = self
            .subject
            .audit(self.subject.expected(&Plan::default())?, Bounds { from, to, span: None })?;
        let mut slots: Vec<Seconds> = audit.slots.iter().map(|slot| slot.at).collect();
        if args.missed {
            slots = audit
                .slots
                .iter()
                .filter(|slot| slot.state.needs_rerun())
                .map(|slot| slot.at)
                .collect();
        } else if let (Some(from), true) = (from, has_calendar) {
            // Before the first record, and while a slot is still within its tolerance, an audit expects nothing.
            let audited = slots.first().copied().unwrap_or(Seconds::MAX)
                ..=slots.last().copied().unwrap_or(Seconds::MIN);
            for schedule in self.current().iter().filter(|it| it.interval().is_none()) {
                let coming =
                    schedule.slots_after(instant(from.as_second() - 1)).take(MOST_SLOTS + 1);
                let due =
                    coming.take_while(|slot| slot.at <= now && to.is_none_or(|to| slot.at < to));
                slots
                    .extend(due.map(|slot| slot.at.as_second()).filter(|at| !audited.contains(at)));
            }
        } else if args.slot.is_some() {
            slots = from.iter().map(|slot| slot.as_second()).collect();
        }
        slots.sort_unstable();
        slots.dedup();
        ensure!(
            slots.len() <= MOST_SLOTS,
            "that is more than 10,000 slots; choose a shorter range"
        );

        let has_succeeded = |slot: Seconds| {
            let state = audit
                .slots
                .binary_search_by_key(&slot, |it| it.at)
                .ok()
                .map(|place| audit.slots[place].state);
            let is_good = |it: &Precedent| it.slot.as_second() == slot && it.verdict == Verdict::Ok;
            matches!(
                state,
                Some(SlotState::Ok | SlotState::Late | SlotState::Recovered | SlotState::Running)
            ) || self.precedents.iter().any(is_good)
        };
        if let Some(asked) = from.filter(|_| args.slot.is_some()) {
            match slots[..] {
                [slot] if has_succeeded(slot) && !args.force => {
                    bail!(
                        "the slot at {} already succeeded, or is running; give --force to run it again",
                        slot_time(slot, zone)
                    )
                }
                [_] => {}
                [] => bail!(
                    "{} is not a slot of {}; the nearest are {}",
                    slot_time(asked.as_second(), zone),
                    args.job,
                    self.nearest(asked)
                ),
                [first, ..] => bail!(
                    "that day has {} slots; give one, such as '{}'",
                    slots.len(),
                    slot_time(first, zone)
                ),
            }
        }
        Ok(slots
            .into_iter()
            .filter(|&slot| args.force || !has_succeeded(slot))
            .map(instant)
            .collect())
    }

    /// The schedules in force, or all of a retired job's.
    fn current(&self) -> Vec<Schedule> {
        let planned = self.subject.timeline.current().flat_map(|stint| &stint.plan.schedules);
        let current: Vec<_> = planned.filter_map(|planned| planned.schedule().ok()).collect();
        if current.is_empty() { self.schedules.clone() } else { current }
    }

    fn nearest(&self, asked: Timestamp) -> String {
        let schedules = self.current();
        let before = schedules.iter().filter_map(|it| it.latest_slot(asked)).max();
        let after = schedules.iter().filter_map(|it| it.slots_after(asked).next()).min();
        let named = before
            .into_iter()
            .chain(after)
            .map(|slot| format!("'{}' ({})", slot_time(slot.at.as_second(), &self.zone), slot.at));
        named.collect::<Vec<_>>().join(" and ")
    }

    /// The config file's command, else the slot's own, else the latest at its time of day.
    fn plan(&self, slot: Timestamp) -> Result<Rerun> {
        let name = &self.subject.history.job;
        let local = self.store.local(name);
        let time = |at: Timestamp| self.zone.to_datetime(at).time();
        let ranks: [&dyn Fn(&&Precedent) -> bool; 4] = [
            &|it| it.slot == slot,
            &|it| time(it.slot) == time(slot),
            &|it| !it.start.trigger.is_by_hand(),
            &|_| true,
        ];
        let mut candidates = ranks.into_iter().flat_map(|rank| {
            self.precedents.iter().filter(|it| !it.start.imported).filter(rank).take(3)
        });
        let recorded =
            candidates.find_map(|it| Some((it, local.details(it.start.run).invocation?)));
        if recorded.is_some() {
            local
                .details_files()
                .iter()
                .filter(|path| path.exists())
                .try_for_each(|path| ensure_trusted(path))?;
        }
        let (job, invocation) = match (&self.survey.config.path, &recorded) {
            (Some(config), _) if self.survey.config.jobs.contains_key(name) => {
                let directory = recorded.as_ref().map_or_else(
                    || std::env::current_dir().unwrap_or_default().into_os_string().into(),
                    |it| it.1.directory.clone(),
                );
                let arguments =
                    invocation::of_declared(name, config).into_iter().map(Into::into).collect();
                (self.survey.config.job(name)?, Invocation { arguments, directory })
            }
            (_, Some((_, invocation))) => (invocation::job(invocation)?, invocation.clone()),
            _ => bail!(
                "no command of {name} is known on this machine: {} has none, nor has the config file",
                local.folder().display()
            ),
        };
        match (&job.declaration, recorded) {
            (Some(declared), _) => ensure_trusted(&declared.file)?,
            (None, Some((precedent, _))) => self.ensure_undated(&invocation, precedent, slot)?,
            (None, None) => {}
        }
        Ok(Rerun { slot, job, invocation })
    }

    /// A date that the scheduler's shell filled in would send this slot's work to another day's file.
    fn ensure_undated(
        &self,
        invocation: &Invocation,
        precedent: &Precedent,
        slot: Timestamp,
    ) -> Result<()> {
        let (day, its_day) =
            (self.zone.to_datetime(slot).date(), self.zone.to_datetime(precedent.slot).date());
        let job = invocation::job(invocation)?;
        let outputs = job.outputs.iter().map(|output| output.path.to_string_lossy().into_owned());
        let words = job
            .options
            .command
            .iter()
            .chain(&job.options.shell)
            .chain(&job.options.check)
            .map(|word| word.to_string_lossy().into_owned());
        for word in words.chain(outputs).filter(|_| day != its_day) {
            // A date long before that run is a constant, such as the start of an export.
            let is_near = |other: &jiff::civil::Date| {
                other.duration_since(its_day).as_secs().abs() <= 32 * DAY
            };
            if let Some(other) = dates::days_in(&word).into_iter().find(is_near) {
                bail!(
                    "not run: the only command known is that of {its_day}, and it holds the date {other}, so it would overwrite that day's file\n  \
                     write {{date}} in -o and in a config file's command, and $RUNWATCH_DATE in a -c script; each is the slot's date"
                );
            }
        }
        Ok(())
    }
}

/// Whoever can write a file of commands could run their own as the user who reruns.
fn ensure_trusted(path: &Path) -> Result<()> {
    let (me, real): (_, PathBuf) = (nix::unistd::geteuid().as_raw(), path.canonicalize()?);
    for part in real.ancestors() {
        let metadata = part.metadata()?;
        let is_sticky = metadata.is_dir() && metadata.mode() & 0o1000 != 0;
        // Many systems let a user's own group write their folders.
        let others = if metadata.is_dir() && metadata.gid() == nix::unistd::getegid().as_raw() {
            0o002
        } else {
            0o022
        };
        let why = match metadata.uid() {
            owner if owner != me && owner != 0 => {
                format!("belongs to user {owner}; rerun as that user")
            }
            _ if metadata.mode() & others != 0 && !is_sticky => {
                "is writable by others; mend that with chmod go-w".to_owned()
            }
            _ => continue,
        };
        bail!(
            "not run: the command comes from a file that another user could write: {} {why}",
            part.display()
        );
    }
    Ok(())
}
