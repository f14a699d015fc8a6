//! Seeing one command through: from its spawn, past signals and a timeout, to the end of its output.

use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{SIGCHLD, SIGCONT, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGWINCH};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use super::signals::Received;
use super::streams::{Plumbing, StreamReport, Streams};
use super::sys::{self, Reaped, Usage};
use super::tree::Tree;
use super::{LaunchError, Stopped, Supervisor};

/// Only a child's end is signalled, so the rest of a dying tree is looked at this often.
const SWEEP_PAUSE: Duration = Duration::from_millis(20);
/// A process stuck in the kernel outlives even KILL.
const LONGEST_KILL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub timeout: Duration,
    /// From TERM to KILL.
    pub grace: Duration,
}

#[derive(Debug)]
pub enum Ending {
    Exited(ExitStatus),
    /// With no status if even KILL didn't end it.
    TimedOut(Option<ExitStatus>),
    NotLaunched(LaunchError),
    /// runwatch was asked to stop before the spawn, or while it passed the last output on.
    Stopped(Stopped),
}

pub struct Ended<T> {
    pub ending: Ending,
    pub duration: Duration,
    pub usage: Usage,
    /// A request to stop came, whatever the job made of it.
    pub stop_request: Option<Stopped>,
    pub streams: Vec<StreamReport>,
    /// What the reader of standard output made of it.
    pub read: Option<T>,
}

#[derive(Clone, Copy)]
enum State {
    Running { until: Option<Instant> },
    Terminating { until: Instant },
    Killing { until: Instant },
}

impl Supervisor {
    /// `prepare` sets the command's environment, directory and standard input.
    pub fn run<T: Send + 'static>(
        &mut self,
        words: &[OsString],
        prepare: &dyn Fn(&mut Command),
        limit: Option<Limit>,
        streams: Streams<T>,
    ) -> io::Result<Ended<T>> {
        let mut plumbing = Plumbing::lay(streams)?;
        let watched = limit.map(|limit| (limit, Tree::watch()));
        let started = Instant::now();
        let launched = self.stop_requested().map_err(Ending::Stopped).and_then(|()| {
            let prepare = |command: &mut Command| {
                prepare(command);
                plumbing.connect(command)
            };
            self.launch(words, &prepare).map_err(Ending::NotLaunched)
        });
        plumbing.close_writing_ends();
        let (mut ending, usage, mut stop_request) = match launched {
            Ok(child) => self.see_through(child, started, watched),
            Err(ending) => (ending, Usage::default(), None),
        };
        let duration = started.elapsed();
        let is_urgent = stop_request.is_some() || matches!(ending, Ending::TimedOut(_));
        let (streams, read, stopped) = plumbing.drain(self, is_urgent);
        if let (Some(stopped), Ending::Exited(_)) = (stopped, &ending) {
            ending = Ending::Stopped(stopped);
        }
        if let Ending::Stopped(stopped) = ending {
            stop_request = Some(stopped);
        }
        Ok(Ended { ending, duration, usage, stop_request, streams, read })
    }

    fn see_through(
        &mut self,
        child: Pid,
        started: Instant,
        watched: Option<(Limit, Tree)>,
    ) -> (Ending, Usage, Option<Stopped>) {
        let group = (!self.has_terminal).then_some(child);
        let until = watched.as_ref().map(|(limit, _)| started + limit.timeout);
        let mut state = State::Running { until };
        let (mut status, mut usage, mut stop_request) = (None, Usage::default(), None);
        loop {
            self.sleep(
                None,
                match state {
                    State::Running { until } => until,
                    _ => Some(Instant::now() + SWEEP_PAUSE),
                },
            );
            for received in self.received() {
                if received.asks_to_stop() && received.sender != Some(child) {
                    stop_request = Some(Stopped(received.signal as i32));
                }
                if status.is_none() {
                    self.pass_on(&received, child);
                }
            }
            // Every child, since orphans come here too when runwatch is PID 1 or a subreaper.
            while let Reaped::Child(pid, ended, used) = sys::reap() {
                if pid == child {
                    (status, usage) = (Some(ended), used);
                }
            }
            let signal_all = |signal: Option<Signal>| {
                let any = watched.as_ref().is_some_and(|(_, tree)| tree.signal(group, signal));
                // With no list of processes to be had, the child at least is known.
                if !any && group.is_none() && status.is_none() {
                    let _ = kill(child, signal);
                }
                any || status.is_none()
            };
            let now = Instant::now();
            state = match (state, status, &watched) {
                (State::Running { .. }, Some(status), _) => {
                    return (Ending::Exited(status), usage, stop_request);
                }
                (State::Running { until: Some(until) }, None, Some((limit, _))) if now >= until => {
                    signal_all(Some(SIGTERM));
                    signal_all(Some(SIGCONT));
                    State::Terminating { until: now + limit.grace }
                }
                (State::Running { .. }, None, _) => state,
                (State::Terminating { until }, ..) if now < until && signal_all(None) => state,
                (State::Terminating { .. }, ..) if signal_all(Some(SIGKILL)) => {
                    State::Killing { until: now + LONGEST_KILL }
                }
                (State::Killing { until }, ..) if now < until && signal_all(Some(SIGKILL)) => state,
                (State::Terminating { .. } | State::Killing { .. }, ..) => {
                    return (Ending::TimedOut(status), usage, stop_request);
                }
            };
        }
    }

    fn pass_on(&self, received: &Received, child: Pid) {
        let Received { signal, sender } = *received;
        let from_terminal = sender.is_none() && matches!(signal, SIGINT | SIGQUIT | SIGWINCH);
        // The terminal has signalled the job already, and a job's own signal isn't sent back.
        if signal == SIGCHLD || sender == Some(child) || (self.has_terminal && from_terminal) {
            return;
        }
        let to_group = !self.has_terminal && received.asks_to_stop();
        // A job that has left its group is still reached directly.
        if !to_group || killpg(child, signal).is_err() {
            let _ = kill(child, signal);
        }
    }
}
