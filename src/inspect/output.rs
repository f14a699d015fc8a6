//! An output as a whole: which of its files a run wrote, and what they hold.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::file::{observe_file, observe_stream};
use super::find::Finder;
use super::observation::{Columns, Observation, Reading};
use crate::parallel;

/// Each may hold a few blocks, a long record and a compressor's window.
const MOST_READERS: usize = 4;
const QUIET_BEFORE_PROGRESS: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKind {
    /// Also a plain path at which there is nothing.
    File,
    Directory,
    Glob,
    Stream,
}

#[derive(Clone, Debug)]
pub struct Output {
    /// As the user gave it.
    pub path: PathBuf,
    pub kind: OutputKind,
    /// The files that the run wrote, sorted by path.
    pub files: Vec<Observation>,
    /// How many others there are, untouched and unread.
    pub old_files: u64,
    /// When the newest of those was written.
    pub newest_old_file: Option<SystemTime>,
    /// Whether a snapshot told the two apart.
    pub watched: bool,
}

impl Output {
    /// Reads every file as it is.
    pub fn read(path: &Path, leave_out: Option<&Path>, reading: &Reading) -> Output {
        Watch::blind(path, leave_out).read(reading)
    }

    /// Reads a stream to its end, or to its first error.
    pub fn read_stream(stream: impl Read + Send, reading: &Reading) -> Output {
        Output {
            path: "-".into(),
            kind: OutputKind::Stream,
            files: vec![observe_stream(stream, reading)],
            old_files: 0,
            newest_old_file: None,
            watched: false,
        }
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

/// An output before the job runs.
#[derive(Debug)]
pub struct Watch {
    path: PathBuf,
    leave_out: Option<PathBuf>,
    /// By device and inode, so that an old file stays old when rotation renames it.
    before: Option<HashMap<(u64, u64), Stamp>>,
}

/// The change time is left out: `chmod` on yesterday's backup must not make it today's.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Stamp {
        Stamp { bytes: metadata.len(), modified: metadata.modified().ok() }
    }
}

impl Watch {
    /// Takes the snapshot. Nothing under the directory `leave_out` counts as output.
    pub fn start(path: &Path, leave_out: Option<&Path>) -> Watch {
        let mut before = HashMap::new();
        let mut wait = Duration::ZERO;
        let now = file_clock();
        Finder::run(path, leave_out, &mut |found| {
            if let Ok(metadata) = found.metadata() {
                wait = wait.max(until_next_tick(&metadata, now));
                before.insert((metadata.dev(), metadata.ino()), Stamp::of(&metadata));
            }
        });
        while file_clock().duration_since(now).is_ok_and(|waited| waited < wait) {
            thread::sleep(Duration::from_micros(250));
        }
        Watch { before: Some(before), ..Watch::blind(path, leave_out) }
    }

    fn blind(path: &Path, leave_out: Option<&Path>) -> Watch {
        Watch { path: path.into(), leave_out: leave_out.map(Into::into), before: None }
    }

    /// Reads the files that were written since the snapshot.
    pub fn read(&self, reading: &Reading) -> Output {
        let (mut written, mut old_files, mut newest_old_file) = (Vec::new(), 0, None);
        let kind = Finder::run(&self.path, self.leave_out.as_deref(), &mut |found| {
            let stamps = self.before.as_ref().and_then(|before| {
                // What isn't a regular file is read, so that the failure names what it is.
                let now = found.metadata().ok().filter(|it| it.is_file() || it.is_dir())?;
                Some((*before.get(&(now.dev(), now.ino()))?, Stamp::of(&now)))
            });
            match stamps {
                Some((before, now)) if before == now => {
                    old_files += 1;
                    newest_old_file = newest_old_file.max(now.modified);
                }
                _ => {
                    let grew = stamps.is_some_and(|(before, now)| now.bytes > before.bytes);
                    written.push((found.path.into_os_string(), found.in_directory, grew));
                }
            }
        });
        written.sort_unstable();
        written.dedup_by(|a, b| a.0 == b.0);
        let unread = |(path, in_directory, grew): (OsString, _, _)| Observation {
            path: path.into(),
            in_directory,
            grew,
            ..Observation::default()
        };
        let mut files: Vec<_> = written.into_iter().map(unread).collect();
        with_progress(&mut files, |files, progress| read_all(files, reading, progress));
        let watched = self.before.is_some();
        Output { path: self.path.clone(), kind, files, old_files, newest_old_file, watched }
    }
}

/// The clock that stamps files, which on Linux moves in ticks of up to 10 ms.
fn file_clock() -> SystemTime {
    #[cfg(target_os = "linux")]
    if let Ok(now) = nix::time::ClockId::CLOCK_REALTIME_COARSE.now() {
        return SystemTime::UNIX_EPOCH + Duration::from(now);
    }
    SystemTime::now()
}

/// A file written in this very tick could be written again with no change to its stamp.
fn until_next_tick(file: &Metadata, now: SystemTime) -> Duration {
    let keeps_whole_seconds = file.mtime_nsec() == 0 && file.ctime_nsec() == 0;
    let tick = if keeps_whole_seconds { Duration::from_secs(2) } else { Duration::from_nanos(1) };
    let age = file.modified().ok().and_then(|modified| now.duration_since(modified).ok());
    age.map_or(Duration::ZERO, |age| tick.saturating_sub(age))
}

fn read_all(files: &mut [Observation], reading: &Reading, progress: Option<&ProgressBar>) {
    let batch = (files.len() / 256).clamp(1, 64);
    parallel::for_each_on(MOST_READERS, files.chunks_mut(batch), |batch| {
        let mut last_columns = Columns::default();
        for file in batch {
            let mut seen = observe_file(&file.path, reading, progress);
            match &mut seen.table {
                Some(table) if table.columns == last_columns => {
                    table.columns = last_columns.clone()
                }
                Some(table) => last_columns = table.columns.clone(),
                None => {}
            }
            let path = std::mem::take(&mut file.path);
            *file = Observation { path, grew: file.grew, in_directory: file.in_directory, ..seen };
        }
    });
}

/// Shows a bar on a terminal, once the scan has proved to be a long one.
fn with_progress(
    files: &mut [Observation],
    scan: impl FnOnce(&mut [Observation], Option<&ProgressBar>),
) {
    if !io::stderr().is_terminal() {
        return scan(files, None);
    }
    let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
    let bar = ProgressBar::hidden().with_finish(ProgressFinish::AndClear);
    let (done, is_done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let bar = &bar;
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            if is_done.recv_timeout(QUIET_BEFORE_PROGRESS) == Err(mpsc::RecvTimeoutError::Timeout) {
                let template = "runwatch: checking {wide_bar} {decimal_bytes}, {eta} left";
                bar.set_style(ProgressStyle::with_template(template).expect("it is valid"));
                bar.set_length(paths.iter().flat_map(|it| it.metadata()).map(|it| it.len()).sum());
                bar.set_draw_target(ProgressDrawTarget::stderr());
            }
        });
        scan(files, Some(bar));
        drop(done);
    });
}
