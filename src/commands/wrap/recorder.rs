//! A run's dealings with the state directory. Whatever goes wrong here, the job still runs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;

use crate::audit::Timeline;
use crate::job::JobName;
use crate::judge::Check;
use crate::ledger::local::{Details, Invocation, Local};
use crate::ledger::note::Note;
use crate::ledger::record::{Finish, Plan, Start};
use crate::ledger::{ChainHead, Depth, History, Ledger, Month, Recalled, Snapshot, Store, Writer};
use crate::report::terminal::say;
use crate::supervise::StreamReport;
use crate::when;

const LOG_HEAD_BYTES: u64 = 64 << 10;
const LOG_TAIL_BYTES: u64 = 192 << 10;
const EARLIER_NAMES_KEPT: usize = 1000;

pub struct Recorder {
    job: JobName,
    store: Result<Store>,
    invocation: Invocation,
    /// Set while the ledger holds the start of the attempt that is under way.
    writer: Option<Writer>,
    running: Option<File>,
    has_complained: bool,
}

impl Recorder {
    pub fn new(store: Result<Store>, job: &JobName, arguments: Vec<OsString>) -> Recorder {
        let directory = std::env::current_dir().unwrap_or_default().into_os_string().into();
        let invocation =
            Invocation { arguments: arguments.into_iter().map(Into::into).collect(), directory };
        Recorder {
            job: job.clone(),
            store,
            invocation,
            writer: None,
            running: None,
            has_complained: false,
        }
    }

    fn store(&self) -> Result<&Store> {
        self.store.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    pub fn root(&self) -> Option<&Path> {
        self.store.as_ref().ok().map(Store::root)
    }

    pub fn dir_option(&self) -> String {
        self.store.as_ref().map(Store::as_option).unwrap_or_default()
    }

    pub fn local(&self) -> Option<Local> {
        self.store.as_ref().ok().map(|store| store.local(&self.job))
    }

    /// Where held-back output goes: beside the ledger, since `/tmp` may be memory.
    pub fn scratch_folder(&self) -> PathBuf {
        self.local().map_or_else(std::env::temp_dir, |local| local.folder().to_owned())
    }

    /// `None` while another run holds the lock.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let lock = || {
            let local = self.store()?.local(&self.job);
            local.try_lock().with_context(|| local.folder().display().to_string())
        };
        lock().with_context(|| format!("{}: not run, since --lock has nowhere to lock", self.job))
    }

    pub fn origin(&self) -> Result<String> {
        Ok(self.store()?.identity()?.origin)
    }

    pub fn history(&self) -> Result<History> {
        Ledger::of(self.store()?).job(&self.job)
    }

    pub fn start(&mut self, start: &Start) {
        if let Some(local) = self.local() {
            // Before the start, or a reader could take the run for lost.
            self.running = local.mark_running(start.run).ok();
            let invocation = Some(self.invocation.clone());
            let _ = local.add_details(&Details {
                run: start.run,
                invocation,
                checks: Default::default(),
            });
        }
        let record = || {
            let mut writer = self.store()?.writer(&self.job)?;
            let news = start
                .plan
                .as_ref()
                .and_then(|plan| self.news_of(plan, start, writer.origin()).ok()?);
            writer.append(Month::of(start.at), start)?;
            let is_filed_elsewhere =
                |slot: &Timestamp| start.slot_stated && Month::of(*slot) != Month::of(start.at);
            let backfill =
                start.slot.filter(is_filed_elsewhere).map(|slot| Note::Backfilled { slot });
            for note in [news, backfill].into_iter().flatten() {
                if let Err(error) = writer.note(start.at, note) {
                    say(format_args!(
                        "{}: this run's schedule can't be recorded: {error:#}",
                        self.job
                    ));
                }
            }
            Ok(writer)
        };
        let writer = record();
        self.writer = self.or_complain(writer);
    }

    /// A note of the run's plan, unless that is in force already.
    fn news_of(&self, plan: &Plan, start: &Start, origin: &str) -> Result<Option<Note>> {
        let (history, by_hand) = (self.history()?, start.trigger.is_by_hand());
        if !Timeline::of(history.notes()?).lacks_declared(origin, plan, by_hand) {
            return Ok(None);
        }
        let since = start.slot.unwrap_or(start.at);
        // Had this plan been there for its slot before, it would have run then.
        let just_before = since - jiff::SignedDuration::from_secs(1);
        let slots_before =
            plan.schedules.iter().filter_map(|it| it.schedule().ok()?.latest_slot(just_before));
        let runs = history.latest(Depth::Summary, start.at, |_, _| true)?;
        let runs_before = runs
            .iter()
            .filter(|run| run.chain.origin == origin)
            .map(|run| run.start.slot.unwrap_or(run.start.at));
        let others_until =
            slots_before.map(|slot| slot.at).chain(runs_before).max().unwrap_or(since).min(since);
        Ok(Some(Note::Declared { plan: plan.clone(), since, others_until, by_hand }))
    }

    /// `None` if this run isn't being recorded: a history that can't grow soon misleads.
    pub fn recall(&self) -> Option<Recalled> {
        let origin = self.writer.as_ref()?.origin();
        let recalled = self.history().and_then(|history| history.recall(origin, when::now()));
        recalled.inspect_err(|error| say(format_args!("{}: {error:#}", self.job))).ok()
    }

    /// This run's column names and those kept from earlier runs, by hash. It keeps the new ones.
    pub fn with_earlier_names(
        &self,
        mut names: BTreeMap<String, String>,
    ) -> BTreeMap<String, String> {
        let Some(local) = self.local().filter(|_| !names.is_empty()) else { return names };
        let earlier = local.column_names();
        let has_news = names.keys().any(|hash| !earlier.contains_key(hash));
        let room = names.len().max(EARLIER_NAMES_KEPT);
        names.extend(earlier.into_iter().take(room));
        if has_news {
            let _ = local.keep_column_names(&names);
        }
        names
    }

    /// Where the chain stands afterwards, if the run was recorded.
    pub fn finish(
        &mut self,
        start: &Start,
        finish: &Finish,
        checks: &[Check],
        snapshot: Option<&Snapshot>,
    ) -> Option<ChainHead> {
        let private = checks
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.private_detail.clone()?)));
        let details = Details { run: start.run, invocation: None, checks: private.collect() };
        if let Some(local) = self.local().filter(|_| !details.checks.is_empty()) {
            let _ = local.add_details(&details);
        }
        // The job may have made room, as a clean-up does.
        let is_started = self.writer.is_some();
        let writer = self.writer.take().map_or_else(|| self.store()?.writer(&self.job), Ok);
        let head = writer.and_then(|mut writer| {
            writer.append_many(Month::of(start.at), |batch| {
                if !is_started {
                    batch.push(start)?;
                }
                snapshot.map_or(Ok(()), |snapshot| batch.push(snapshot))?;
                batch.push(finish)
            })
        });
        self.running = None;
        self.or_complain(head)
    }

    pub fn keep_log(&self, start: &Start, streams: &[StreamReport]) {
        let kept: Vec<_> = streams
            .iter()
            .filter_map(|it| Some((it.stream, it.kept.as_ref().filter(|kept| !kept.is_empty())?)))
            .collect();
        let Some(local) = self.local().filter(|_| !kept.is_empty()) else { return };
        let written = local.create_log(start.run).and_then(|mut log| {
            for (index, (stream, capture)) in kept.iter().enumerate() {
                if index > 0 {
                    writeln!(log, "\n[{}]", stream.name())?;
                }
                capture.excerpt(LOG_HEAD_BYTES, LOG_TAIL_BYTES, &mut log)?;
            }
            Ok(())
        });
        if let (Err(error), false) = (written, self.has_complained) {
            say(format_args!("{}: this run's log can't be kept: {error}", self.job));
        }
    }

    fn or_complain<T>(&mut self, result: Result<T>) -> Option<T> {
        if let (Err(error), false) = (&result, self.has_complained) {
            say(format_args!("{}: this run can't be recorded in the ledger: {error:#}", self.job));
            self.has_complained = true;
        }
        result.ok()
    }
}
