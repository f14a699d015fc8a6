//! Receiving signals, and waiting for anything while they may come.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::libc::c_int;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal, Signal::*};
use nix::unistd::Pid;
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithOrigin;

use super::sys::{self, Inherited};

/// Requests to stop.
const STOPPING: [Signal; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];
/// Signals that mean whatever the job makes of them.
const PASSING: [Signal; 4] = [SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH];

/// runwatch was asked to stop, by this signal.
#[derive(Clone, Copy, Debug)]
pub struct Stopped(pub i32);

pub(super) struct Received {
    pub signal: Signal,
    /// `None` when it came from the terminal or the kernel.
    pub sender: Option<Pid>,
}

impl Received {
    pub fn asks_to_stop(&self) -> bool {
        STOPPING.contains(&self.signal)
    }
}

/// The process's signal handling. There is one, on the main thread.
pub struct Supervisor {
    delivery: SignalDelivery<UnixStream, WithOrigin>,
    pub(super) inherited: Inherited,
    /// Whether there is a controlling terminal. `isatty` would be wrong under redirection.
    pub(super) has_terminal: bool,
}

impl Supervisor {
    pub fn install() -> io::Result<Supervisor> {
        let mask = SigSet::thread_get_mask()?;
        let ignored_child = sys::is_ignored(SIGCHLD);
        // An ignored signal stays ignored, so that `nohup` works.
        let wanted = STOPPING.into_iter().chain(PASSING).filter(|&signal| !sys::is_ignored(signal));
        let handled: SigSet = wanted.chain([SIGCHLD]).collect();
        let (read, write) = UnixStream::pair()?;
        let numbers = handled.iter().map(|signal| signal as c_int);
        let delivery = SignalDelivery::with_pipe(read, write, WithOrigin::default(), numbers)?;
        // The job may unblock what it inherits blocked, so those have to be passed on too.
        handled.thread_unblock()?;
        // Past a file-size limit, a write to the ledger should fail rather than end the run.
        SigSet::from(SIGXFSZ).thread_block()?;
        let has_terminal = File::open("/dev/tty").is_ok();
        Ok(Supervisor {
            delivery,
            inherited: Inherited { mask, handled, ignored_child },
            has_terminal,
        })
    }

    /// A request to stop that has come and not been passed on.
    pub fn stop_requested(&mut self) -> Result<(), Stopped> {
        match self.received().iter().find(|received| received.asks_to_stop()) {
            Some(received) => Err(Stopped(received.signal as i32)),
            None => Ok(()),
        }
    }

    pub fn pause(&mut self, length: Duration) -> Result<(), Stopped> {
        let deadline = Instant::now() + length;
        while Instant::now() < deadline {
            self.sleep(None, Some(deadline));
            self.stop_requested()?;
        }
        Ok(())
    }

    /// Does slow work on another thread, so that a request to stop is still heard.
    pub fn attend<T: Send + 'static>(
        &mut self,
        work: impl FnMut() -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let work = Arc::new(Mutex::new(work));
        let call = move || crate::parallel::lock(&work)();
        match Task::spawn(call.clone()) {
            Ok(task) => self.wait_for(&task, None).map(|_| task.result()),
            // At the limit of processes or descriptors, the work still gets done.
            Err(_) => Ok(call()),
        }
    }

    /// Whether the task ended before the deadline.
    pub(super) fn wait_for<T>(
        &mut self,
        task: &Task<T>,
        deadline: Option<Instant>,
    ) -> Result<bool, Stopped> {
        loop {
            if self.sleep(Some(task.done.as_fd()), deadline) {
                return Ok(true);
            }
            self.stop_requested()?;
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(false);
            }
        }
    }

    pub(super) fn received(&mut self) -> Vec<Received> {
        let received = self.delivery.pending().filter_map(|origin| {
            let sender = origin.process.map(|process| Pid::from_raw(process.pid));
            Some(Received { signal: Signal::try_from(origin.signal).ok()?, sender })
        });
        received.collect()
    }

    /// Sleeps until a signal or the deadline comes, or `other` can be read, and says whether it can.
    pub(super) fn sleep(&self, other: Option<BorrowedFd>, deadline: Option<Instant>) -> bool {
        let signals = self.delivery.get_read().as_fd();
        readable([signals, other.unwrap_or(signals)], deadline)[1] && other.is_some()
    }
}

/// Waits until one of these can be read or has ended, and says which. A signal may end the wait early.
pub(super) fn readable<const N: usize>(
    files: [BorrowedFd; N],
    deadline: Option<Instant>,
) -> [bool; N] {
    let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
        let millis = deadline.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000);
        PollTimeout::try_from(millis).unwrap_or(PollTimeout::MAX)
    });
    let mut files = files.map(|file| PollFd::new(file, PollFlags::POLLIN));
    let _ = poll(&mut files, timeout);
    files.map(|file| file.any().unwrap_or(true))
}

/// A thread whose end can be waited for together with signals.
pub(super) struct Task<T> {
    done: PipeReader,
    thread: JoinHandle<T>,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl FnOnce() -> T + Send + 'static) -> io::Result<Task<T>> {
        let (done, alive) = io::pipe()?;
        let thread = thread::Builder::new().spawn(move || {
            let _closed_at_the_end = alive;
            work()
        })?;
        Ok(Task { done, thread })
    }

    pub fn result(self) -> T {
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
