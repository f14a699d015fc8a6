//! Standing between a job and its standard output and error, when an option needs to see them.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::signals::Task;
use super::tap::{Patient, Tap};
use super::{Capture, Stopped, Supervisor};
use crate::parallel::lock;

/// How long a reader that has stalled may hold up a run that timed out or was told to stop.
const URGENT_DRAIN: Duration = Duration::from_secs(2);
pub(super) const PIPE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn name(self) -> &'static str {
        match self {
            Stream::Stdout => "standard output",
            Stream::Stderr => "standard error",
        }
    }

    /// runwatch's own, with no buffer in between.
    pub fn open(self) -> io::Result<impl Write + Send + use<>> {
        self.file().map(Patient)
    }

    fn file(self) -> io::Result<File> {
        match self {
            Stream::Stdout => io::stdout().as_fd().try_clone_to_owned().map(File::from),
            Stream::Stderr => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling {
    Pass,
    PassAndKeep,
    /// Keep it, and pass nothing on.
    Hold,
}

type TapReader<T> = Box<dyn FnOnce(&mut Tap) -> T + Send>;

pub struct Streams<T> {
    pub stdout: Handling,
    pub stderr: Handling,
    /// Keep the two apart even when they go to the same file.
    pub apart: bool,
    /// Texts to look for in both.
    pub needles: Vec<Vec<u8>>,
    /// Where to keep what is kept.
    pub folder: PathBuf,
    /// Reads standard output as it passes.
    pub reader: Option<TapReader<T>>,
}

impl<T> Streams<T> {
    pub fn inherited() -> Streams<T> {
        let (stdout, stderr) = (Handling::Pass, Handling::Pass);
        Streams {
            stdout,
            stderr,
            apart: false,
            needles: Vec::new(),
            folder: PathBuf::new(),
            reader: None,
        }
    }
}

/// What passed through one pipe.
pub struct StreamReport {
    pub stream: Stream,
    pub bytes: u64,
    pub kept: Option<Capture>,
    /// What is kept has not been passed on.
    pub held: bool,
    /// The places of the needles that were found.
    pub found: Vec<usize>,
    pub write_error: Option<io::Error>,
    /// A process that outlived the job still had the pipe.
    pub left_open: bool,
}

impl StreamReport {
    fn new(stream: Stream) -> StreamReport {
        let (kept, found) = (None, Vec::new());
        StreamReport {
            stream,
            bytes: 0,
            kept,
            held: false,
            found,
            write_error: None,
            left_open: false,
        }
    }
}

pub(super) type SharedReport = Arc<Mutex<StreamReport>>;

/// The pipes of one command, and the threads that empty them.
pub(super) struct Plumbing<T> {
    stdout: Option<PipeWriter>,
    stderr: Option<PipeWriter>,
    /// Each is closed to tell its tap that the job has ended.
    job_alive: Vec<PipeWriter>,
    taps: Vec<(Task<Option<T>>, SharedReport)>,
}

impl<T: Send + 'static> Plumbing<T> {
    pub fn lay(mut streams: Streams<T>) -> io::Result<Plumbing<T>> {
        let mut plumbing = Plumbing { stdout: None, stderr: None, job_alive: vec![], taps: vec![] };
        let is_needed = |handling| handling != Handling::Pass || !streams.needles.is_empty();
        let (taps_stdout, taps_stderr) = (is_needed(streams.stdout), is_needed(streams.stderr));
        let reader = streams.reader.take();
        let may_share = reader.is_none() && !streams.apart && streams.stdout == streams.stderr;
        if taps_stdout || reader.is_some() {
            plumbing.stdout =
                Some(plumbing.tap(Stream::Stdout, streams.stdout, &streams, reader)?);
        }
        plumbing.stderr = match &plumbing.stdout {
            _ if !taps_stderr => None,
            // Two pipes would lose the order of the lines.
            Some(pipe) if may_share && go_to_one_file()? => Some(pipe.try_clone()?),
            _ => Some(plumbing.tap(Stream::Stderr, streams.stderr, &streams, None)?),
        };
        Ok(plumbing)
    }

    fn tap(
        &mut self,
        stream: Stream,
        handling: Handling,
        streams: &Streams<T>,
        reader: Option<TapReader<T>>,
    ) -> io::Result<PipeWriter> {
        let ((pipe, writing_end), (job_ended, job_alive)) = (io::pipe()?, io::pipe()?);
        #[cfg(target_os = "linux")]
        let _ = nix::fcntl::fcntl(&pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let kept =
            (handling != Handling::Pass).then(|| Capture::create(&streams.folder).ok()).flatten();
        let held = handling == Handling::Hold && kept.is_some();
        let report = Arc::new(Mutex::new(StreamReport { kept, held, ..StreamReport::new(stream) }));
        let mut tap = Tap::new(pipe, job_ended, stream.file()?, &streams.needles, report.clone());
        let task = Task::spawn(move || {
            let read = reader.map(|reader| reader(&mut tap));
            let mut buffer = vec![0; 128 << 10];
            while tap.read(&mut buffer).is_ok_and(|length| length > 0) {}
            read
        })?;
        self.job_alive.push(job_alive);
        self.taps.push((task, report));
        Ok(writing_end)
    }

    pub fn connect(&self, command: &mut Command) -> io::Result<()> {
        if let Some(pipe) = &self.stdout {
            command.stdout(pipe.try_clone()?);
        }
        if let Some(pipe) = &self.stderr {
            command.stderr(pipe.try_clone()?);
        }
        Ok(())
    }

    pub fn close_writing_ends(&mut self) {
        (self.stdout, self.stderr) = (None, None);
    }

    /// Waits until all output has been passed on.
    pub fn drain(
        self,
        supervisor: &mut Supervisor,
        is_urgent: bool,
    ) -> (Vec<StreamReport>, Option<T>, Option<Stopped>) {
        drop(self.job_alive);
        let mut deadline = is_urgent.then(|| Instant::now() + URGENT_DRAIN);
        let (mut reports, mut read, mut stopped) = (Vec::new(), None, None);
        for (task, report) in self.taps {
            let waited = supervisor.wait_for(&task, deadline);
            if let Ok(true) = waited {
                read = read.or(task.result());
            } else {
                lock(&report).write_error = Some(io::Error::other("its reader had stalled"));
                (stopped, deadline) = (stopped.or(waited.err()), Some(Instant::now()));
            }
            let mut report = lock(&report);
            let emptied = StreamReport::new(report.stream);
            reports.push(std::mem::replace(&mut *report, emptied));
        }
        (reports, read, stopped)
    }
}

fn go_to_one_file() -> io::Result<bool> {
    let identity = |stream: Stream| stream.file()?.metadata().map(|it| (it.dev(), it.ino()));
    Ok(identity(Stream::Stdout)? == identity(Stream::Stderr)?)
}
