//! What is said when a run ends: what was seen, what was expected, and the next command.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::exit::Exit;
use crate::job::JobName;
use crate::judge::learned::Acceptance;
use crate::judge::{Check, Outcome};
use crate::ledger::ChainHead;
use crate::ledger::record::{Finish, Verdict};
use crate::supervise::{Ending, Stopped, StreamReport};
use crate::units;

/// How an attempt ended.
pub struct Conclusion {
    pub job: JobName,
    pub finish: Finish,
    pub exit: Exit,
    pub checks: Vec<Check>,
    /// `None` if the run couldn't be recorded.
    pub head: Option<ChainHead>,
    pub streams: Vec<StreamReport>,
    pub timeout: Option<Duration>,
    /// What the suggested commands need to find the ledger.
    pub dir_option: String,
    pub may_retry: bool,
}

impl Conclusion {
    pub fn has_warnings(&self) -> bool {
        self.checks.iter().any(|check| check.result == Outcome::Warn)
    }

    /// Prints what `--quiet` held back, if the run failed.
    pub fn replay_held_output(&self) {
        for report in self.streams.iter().filter(|it| it.held && self.finish.verdict.is_failure()) {
            if let (Some(kept), Ok(mut stream)) = (&report.kept, report.stream.open()) {
                let _ = kept.replay(&mut stream);
            }
        }
    }

    pub fn message(&self) -> String {
        self.told(Check::full_detail)
    }

    /// With only what the ledger may hold, for sending off the machine.
    pub fn public_message(&self) -> String {
        self.told(|check| &check.detail)
    }

    fn told(&self, detail: impl Fn(&Check) -> &str) -> String {
        let mut lines = vec![format!("{}: {}", self.job, headline(&self.finish, self.timeout))];
        for result in [Outcome::Fail, Outcome::Warn] {
            let label = if result == Outcome::Warn { "warning: " } else { "" };
            let checks = self.checks.iter().filter(|check| check.result == result);
            lines.extend(
                checks.map(|it| format!("  {label}{}", about(it.output.as_deref(), detail(it)))),
            );
        }
        if self.head.is_some()
            && self.finish.verdict.is_failure()
            && !was_never_launched(&self.finish)
        {
            let look =
                format!("look: runwatch show {}{}", self.finish.run.short(), self.dir_option);
            lines.push(match advice(&self.finish, &self.dir_option) {
                Some(advice) if self.dir_option.is_empty() => format!("  {look}    {advice}"),
                Some(advice) => format!("  {look}\n  {advice}"),
                None => format!("  {look}"),
            });
        }
        lines.join("\n")
    }

    pub fn retry_notice(&self, attempt: u32, tries: u32, wait: Duration) -> String {
        let (headline, wait) =
            (headline(&self.finish, self.timeout), units::duration(wait.as_secs_f64()));
        format!("{}: attempt {attempt} of {tries} {headline}; trying again in {wait}", self.job)
    }
}

/// A check's detail after the name of what it judged.
pub fn about(output: Option<&str>, detail: &str) -> String {
    match output {
        Some("-") => format!("standard output: {detail}"),
        // A newline in a name must not begin a line of the message.
        Some(output) => format!("{}: {detail}", output.replace('\n', "\\n")),
        None => detail.to_owned(),
    }
}

/// `accept`, where that would turn the next such run green.
pub fn advice(finish: &Finish, dir_option: &str) -> Option<String> {
    let cures = |how: Acceptance| finish.failures().all(|check| how.teaches(check));
    let samples = &finish.lesson.as_ref().filter(|_| finish.verdict == Verdict::Wrong)?.samples;
    let is_new_time =
        samples.iter().any(|it| it.unprecedented && (it.is_low() || it.judged().0 == 0.0));
    let accept = format!("runwatch accept {}", finish.run.short());
    if is_new_time && cures(Acceptance::Like) {
        Some(format!("if this is normal for this weekday and hour: {accept} --like{dir_option}"))
    } else {
        cures(Acceptance::Lasting)
            .then(|| format!("if this is the new normal: {accept}{dir_option}"))
    }
}

/// How a run ended, to follow the job's name.
pub fn headline(finish: &Finish, timeout: Option<Duration>) -> String {
    let code = finish.exit_code.unwrap_or(0);
    let after =
        finish.duration_s.map(|it| format!(" after {}", units::duration(it))).unwrap_or_default();
    match finish.verdict {
        Verdict::Ok if finish.checks.iter().any(|it| it.result == Outcome::Warn) => {
            "ok, with warnings".into()
        }
        Verdict::Ok => "ok".into(),
        Verdict::Wrong => format!("exited {code}, but its result is wrong"),
        Verdict::Failed if was_never_launched(finish) => finish.remarks.join("; "),
        Verdict::Failed if finish.exit_code.is_none() => format!("failed{after}"),
        Verdict::Failed => format!("failed with exit status {code}{after}"),
        Verdict::Timeout if timeout.is_some() => timed_out(timeout),
        Verdict::Timeout => format!("timed out{after}"),
        Verdict::Killed => {
            format!("{}{after}", finish.signal.map_or("was cancelled".into(), killed_by))
        }
        Verdict::Skipped => "skipped: its previous run is still going and holds the lock".into(),
        Verdict::Running | Verdict::Lost | Verdict::Ran => finish.verdict.to_string(),
    }
}

fn was_never_launched(finish: &Finish) -> bool {
    !finish.remarks.is_empty()
        && finish.usage.is_some_and(|usage| usage.peak_memory_bytes == 0)
        && finish.verdict == Verdict::Failed
}

/// How a command other than the job ended.
pub fn describe_ending(ending: &Ending, timeout: Option<Duration>) -> String {
    match ending {
        Ending::Exited(status) => match status.code() {
            Some(code) => format!("exited {code}"),
            None => killed_by(status.signal().unwrap_or(0)),
        },
        Ending::TimedOut(_) => timed_out(timeout),
        Ending::NotLaunched(error) => format!("could not be started: {}", error.reason),
        Ending::Stopped(Stopped(signal)) => killed_by(*signal),
    }
}

fn timed_out(timeout: Option<Duration>) -> String {
    format!("timed out after {}", units::duration(timeout.unwrap_or_default().as_secs_f64()))
}

fn killed_by(signal: i32) -> String {
    format!(
        "was killed by {}",
        Signal::try_from(signal).map_or_else(|_| format!("signal {signal}"), |it| it.to_string())
    )
}
