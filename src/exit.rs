//! Every exit status.

use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Healthy,
    /// A command other than a run found a problem.
    Problem,
    /// A command other than a run could not answer.
    NoAnswer,
    /// The job's own status.
    Job(u8),
    /// The signal that ended the job.
    Signal(i32),
    Skipped,
    Wrong,
    TimedOut,
    NotRun,
    NotExecutable,
    NotFound,
}

impl Exit {
    pub fn from_health(healthy: bool) -> Exit {
        if healthy { Exit::Healthy } else { Exit::Problem }
    }

    /// The status as a shell reports it.
    pub fn code(self) -> u8 {
        match self {
            Exit::Healthy => 0,
            Exit::Problem => 1,
            Exit::NoAnswer => 2,
            Exit::Job(code) => code,
            Exit::Signal(signal) => (128 + signal) as u8,
            Exit::Skipped => 122,
            Exit::Wrong => 123,
            Exit::TimedOut => 124,
            Exit::NotRun => 125,
            Exit::NotExecutable => 126,
            Exit::NotFound => 127,
        }
    }

    /// Dies by the job's signal, since a plain 130 would let a calling script carry on after Ctrl-C.
    pub fn finish(self) -> ExitCode {
        if let Exit::Signal(signal) = self {
            crate::supervise::die_by(signal);
        }
        ExitCode::from(self.code())
    }
}
