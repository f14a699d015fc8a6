use std::io::Write;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::Time;
use serde::Serialize;

use super::Global;
use crate::calendar::{self, Dialect, Due, Schedule};
use crate::exit::Exit;
use crate::report::terminal::{self, CAUTION, DIM, json_line, say, styled};
use crate::units;
use crate::when::{self, When};

/// Print a schedule's next slots and its traps
///
/// Exits 1 if the schedule never fires.
#[derive(clap::Args)]
pub struct Args {
    /// Cron ('30 4 * * *'), OnCalendar ('Mon..Fri 04:30') or 'every 90m'
    #[arg(value_name = "EXPR")]
    schedule: String,
    /// The schedule's time zone [default: this machine's; UTC for GitHub]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Whose rules apply [default: Debian's for cron, systemd's for OnCalendar]
    #[arg(long)]
    dialect: Option<Dialect>,
    /// Start after this time
    #[arg(long, value_name = "T", default_value = "now")]
    after: When,
    /// How many slots to print
    #[arg(short = 'n', long, value_name = "N", default_value_t = 5)]
    count: usize,
    /// Say how long an item that falls due at this time of day waits; repeatable
    #[arg(long, value_name = "HH:MM", value_parser = time_of_day)]
    due: Vec<Time>,
    /// Print one JSON object for each slot, and the rest on standard error
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    slot: Timestamp,
    optional: bool,
}

pub fn run(args: Args, _: &Global) -> Result<Exit> {
    let dialect = args.dialect.or(calendar::is_cron(&args.schedule).then_some(Dialect::Cron));
    let default_zone = (dialect == Some(Dialect::Github)).then_some("UTC");
    let zone = when::zone(args.tz.as_deref().or(default_zone))?;
    let after = args.after.start(&zone, when::now())?;
    let schedule = Schedule::parse(&args.schedule, dialect, zone)?;

    let mut out = terminal::stdout();
    for slot in schedule.slots_after(after).take(args.count) {
        if args.json {
            json_line(&mut out, &Line { slot: slot.at, optional: slot.optional })?;
        } else if slot.optional {
            writeln!(out, "{}  {}", local(&schedule, slot.at), styled(DIM, "may not fire"))?;
        } else {
            writeln!(out, "{}", local(&schedule, slot.at))?;
        }
    }
    let mut remarks = Vec::new();
    if let Some((from, wait)) = schedule.longest_wait(after).filter(|_| !args.json) {
        let wait = units::duration(wait.as_secs_f64());
        remarks.push((DIM, format!("longest wait: {wait}, after {}", local(&schedule, from))));
    }
    remarks.extend(args.due.iter().filter_map(|&due| describe_due(&schedule, due, after)));
    remarks.extend(schedule.traps(after).iter().map(|trap| (CAUTION, format!("trap: {trap}"))));
    out.flush()?;
    for (style, remark) in remarks {
        if args.json {
            say(remark);
        } else {
            writeln!(out, "{}", styled(style, remark))?;
        }
    }
    out.flush()?;
    Ok(Exit::from_health(!schedule.never_fires(after)))
}

fn local(schedule: &Schedule, instant: Timestamp) -> String {
    instant
        .to_zoned_datetime(schedule.zone().clone())
        .strftime("%a %Y-%m-%d %H:%M:%S %Z")
        .to_string()
}

fn describe_due(
    schedule: &Schedule,
    due: Time,
    after: Timestamp,
) -> Option<(anstyle::Style, String)> {
    let Due { shortest, longest, races } = schedule.due(due, after)?;
    let [shortest, longest] = [shortest, longest].map(|wait| match wait.as_secs() {
        seconds @ 60..3600 if seconds % 60 == 0 => units::counted(seconds as u64 / 60, "minute"),
        seconds => units::duration(seconds as f64),
    });
    let wait = if shortest == longest { longest } else { format!("{shortest} to {longest}") };
    let due = due.strftime("%H:%M");
    Some(if races {
        (CAUTION, format!("due {due}: races with the firing; if it loses, it waits {wait}"))
    } else {
        (terminal::PLAIN, format!("due {due}: waits {wait}"))
    })
}

fn time_of_day(text: &str) -> Result<Time> {
    let time = Time::strptime("%H:%M", text).or_else(|_| Time::strptime("%H:%M:%S", text));
    time.ok().context("expected a time of day such as 09:30")
}
