//! The bytes of one stream, on their way from the job.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use memchr::memmem::Finder;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::signals::readable;
use super::streams::{PIPE_BYTES, SharedReport};
use crate::parallel::lock;

/// How long after the job's end a process that it left behind may keep a stream open.
const LINGER: Duration = Duration::from_secs(1);

/// Waits out a descriptor that someone else has made non-blocking.
pub(super) struct Patient(pub File);

impl Write for Patient {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.0.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let _ = poll(
                        &mut [PollFd::new(self.0.as_fd(), PollFlags::POLLOUT)],
                        PollTimeout::NONE,
                    );
                }
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

enum Phase {
    Flowing,
    Lingering {
        until: Instant,
    },
    /// Only what the pipe already holds is still taken.
    Emptying {
        budget: usize,
    },
}

/// Reads a job's stream, and passes on, keeps and searches each byte that it reads.
pub struct Tap {
    pipe: Option<PipeReader>,
    job_ended: PipeReader,
    phase: Phase,
    onward: Patient,
    needles: Vec<Finder<'static>>,
    /// The last bytes read, in which a needle may begin.
    seam: Vec<u8>,
    report: SharedReport,
}

impl Read for Tap {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.take_from_pipe(buffer)?;
        self.search(&buffer[..length]);
        self.deliver(&buffer[..length]);
        Ok(length)
    }
}

impl Tap {
    pub(super) fn new(
        pipe: PipeReader,
        job_ended: PipeReader,
        onward: File,
        needles: &[Vec<u8>],
        report: SharedReport,
    ) -> Tap {
        Tap {
            pipe: Some(pipe),
            job_ended,
            phase: Phase::Flowing,
            onward: Patient(onward),
            needles: needles.iter().map(|it| Finder::new(it).into_owned()).collect(),
            seam: Vec::new(),
            report,
        }
    }

    fn take_from_pipe(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(pipe) = &mut self.pipe {
            let is_ready = match self.phase {
                Phase::Flowing => {
                    let [is_ready, has_ended] =
                        readable([pipe.as_fd(), self.job_ended.as_fd()], None);
                    if has_ended {
                        self.phase = Phase::Lingering { until: Instant::now() + LINGER };
                    }
                    is_ready
                }
                Phase::Lingering { until } => {
                    if Instant::now() >= until {
                        self.phase = Phase::Emptying { budget: PIPE_BYTES + 1 };
                    }
                    readable([pipe.as_fd()], Some(until))[0]
                }
                Phase::Emptying { budget } => {
                    if budget == 0 || !readable([pipe.as_fd()], Some(Instant::now()))[0] {
                        lock(&self.report).left_open = true;
                        self.pipe = None;
                        break;
                    }
                    true
                }
            };
            if is_ready {
                let length = pipe.read(buffer)?;
                if let Phase::Emptying { budget } = &mut self.phase {
                    *budget = budget.saturating_sub(length);
                }
                return Ok(length);
            }
        }
        Ok(0)
    }

    fn search(&mut self, bytes: &[u8]) {
        let Some(overlap) = self.needles.iter().map(|it| it.needle().len()).max() else { return };
        self.seam.extend_from_slice(bytes);
        let mut report = lock(&self.report);
        for (index, needle) in self.needles.iter().enumerate() {
            if !report.found.contains(&index) && needle.find(&self.seam).is_some() {
                report.found.push(index);
            }
        }
        self.seam.drain(..self.seam.len().saturating_sub(overlap));
    }

    fn deliver(&mut self, bytes: &[u8]) {
        let mut report = lock(&self.report);
        report.bytes += bytes.len() as u64;
        // With the disk full, output that can't be held back is shown rather than lost.
        let is_kept = report.kept.as_mut().is_some_and(|kept| kept.keep(bytes).is_ok());
        let released = report.kept.take_if(|_| !is_kept).filter(|_| report.held);
        report.held &= is_kept;
        if report.held || report.write_error.is_some() {
            return;
        }
        // A slow reader must not keep the report locked.
        drop(report);
        let earlier = released.map_or(Ok(()), |kept| kept.replay(&mut self.onward));
        if let Err(error) = earlier.and_then(|()| self.onward.write_all(bytes)) {
            // The job should meet a closed pipe too, so that `yes | head` ends.
            if error.kind() == ErrorKind::BrokenPipe {
                self.pipe = None;
            }
            lock(&self.report).write_error = Some(error);
        }
    }
}
