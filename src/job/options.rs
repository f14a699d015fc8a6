//! The options of a run. Each is also a key of a job's table in the config file.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser;

use super::{JobName, Trigger};
use crate::calendar::Schedule;
use crate::judge::CheckOptions;
use crate::report::ping::PingUrl;
use crate::units::parse_duration;
use crate::when::When;

const RUNNING: &str = "Running";
const CHECKS: &str = "Checks";
const ALERTS: &str = "Alerts";
const SCHEDULE: &str = "Schedule";

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "The job", about = None, long_about = None)]
pub struct Options {
    /// The program to run, and its arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
    /// Run a shell script, with pipefail, in place of -- COMMAND
    #[arg(short = 'c', long, value_name = "SCRIPT", conflicts_with = "command")]
    pub shell: Option<OsString>,
    /// The job's name [default: the script's name and its first output's]
    #[arg(short, long, value_name = "NAME")]
    pub job: Option<JobName>,
    /// A file, directory or glob that the job writes, or - for standard output; may hold {date}
    #[arg(short, long, value_name = "PATH")]
    pub output: Vec<PathBuf>,

    #[command(flatten)]
    pub checks: CheckOptions,
    /// A command that must exit 0 after the job
    #[arg(long, value_name = "COMMAND", help_heading = CHECKS)]
    pub check: Vec<OsString>,
    /// Take a number from a command's output, after the job
    #[arg(long, value_name = "NAME=COMMAND", value_parser = parse_metric, help_heading = CHECKS)]
    pub metric: Vec<MetricCommand>,
    /// Also learn this metric's normal, and fail when it falls far below
    #[arg(long, value_name = "METRIC", help_heading = CHECKS)]
    pub baseline: Vec<String>,
    /// Fail if standard output or error holds this text
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    #[arg(help_heading = CHECKS)]
    pub fail_on: Vec<String>,

    /// End the job, and all that it started, after this long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = RUNNING)]
    pub timeout: Option<Duration>,
    /// The time between a timeout's TERM and its KILL [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = RUNNING)]
    pub kill_after: Option<Duration>,
    /// Skip this run, with status 122, while the job's last one is still going
    #[arg(long, help_heading = RUNNING)]
    pub lock: bool,
    /// Try a failed or wrong run again, up to N times
    #[arg(long, value_name = "N", help_heading = RUNNING)]
    pub retry: Option<u32>,
    /// The wait before the first retry; it doubles each time, up to 10m [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = RUNNING)]
    pub retry_wait: Option<Duration>,
    /// Other exit codes that mean success, such as 24 or 1,2
    #[arg(long, value_name = "CODES", value_delimiter = ',', help_heading = RUNNING)]
    pub ok_exit: Vec<u8>,
    /// Print the job's output only if the run fails
    #[arg(short, long, help_heading = RUNNING)]
    pub quiet: bool,
    /// Keep the start and end of the job's output for `runwatch show`
    #[arg(long, help_heading = RUNNING)]
    pub log: bool,

    /// When the job should run: cron, OnCalendar or 'every 90m'
    #[arg(long, value_name = "EXPR", value_parser = parse_schedule, help_heading = SCHEDULE)]
    pub schedule: Vec<String>,
    /// The time zone of the schedule and of {date} [default: this machine's]
    #[arg(long, value_name = "ZONE", help_heading = SCHEDULE)]
    pub tz: Option<String>,
    /// How late a slot may start [default: 20m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = SCHEDULE)]
    pub tolerance: Option<Duration>,
    /// The longest allowed time between working runs
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = SCHEDULE)]
    pub max_gap: Option<Duration>,
    /// A metric that counts waiting work; audits watch its slope
    #[arg(long, value_name = "METRIC", help_heading = SCHEDULE)]
    pub backlog: Option<String>,
    #[command(flatten)]
    pub occasion: Occasion,

    #[command(flatten)]
    pub alerts: Alerts,
    /// Send the end of the job's output with the final ping
    #[arg(long, help_heading = ALERTS)]
    pub ping_output: bool,
}

/// How a run, or `status`, is heard of outside.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = ALERTS, about = None, long_about = None)]
pub struct Alerts {
    /// Report to a Healthchecks-style monitor; file:PATH reads the URL from a file [env: RUNWATCH_PING]
    #[arg(long, value_name = "URL")]
    pub ping: Option<PingUrl>,
    /// Run this on failure and on recovery, with the message on its standard input
    #[arg(long, value_name = "COMMAND")]
    pub notify: Option<OsString>,
    /// Notify only from the Nth failure in a row
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=900))]
    pub notify_after: Option<u16>,
}

/// What would otherwise be detected.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = SCHEDULE, about = None, long_about = None)]
pub struct Occasion {
    /// What started this run: cron, systemd, launchd, github, kubernetes, manual, or your own label
    #[arg(long, value_name = "NAME")]
    pub trigger: Option<Trigger>,
    /// The slot that this run is for
    #[arg(long, value_name = "T")]
    pub slot: Option<When>,
}

#[derive(Clone, Debug)]
pub struct MetricCommand {
    pub name: String,
    pub command: String,
}

fn parse_metric(text: &str) -> Result<MetricCommand> {
    let expected = "expected NAME=COMMAND, such as 'pending=wc -l < queue'";
    let (name, command) = text.split_once('=').context(expected)?;
    ensure!(MetricCommand::is_name(name.trim()) && !command.trim().is_empty(), expected);
    Ok(MetricCommand { name: name.trim().to_owned(), command: command.to_owned() })
}

impl MetricCommand {
    pub fn is_name(name: &str) -> bool {
        let is_allowed = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
    }
}

fn parse_schedule(text: &str) -> Result<String> {
    // clap shows only an error's outermost layer.
    Schedule::check_syntax(text).map_err(|error| anyhow::anyhow!("{}", error.root_cause()))?;
    Ok(text.split_whitespace().collect::<Vec<_>>().join(" "))
}
