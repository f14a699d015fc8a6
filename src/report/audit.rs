//! An audit, in words.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::grid;
use super::table::{Cell, Table};
use super::terminal::{BAD, BOLD, DIM, GOOD, inert, styled};
use crate::audit::{Audit, Backlog, Problem, Seconds, Slot, SlotState, instant};
use crate::job::JobName;
use crate::units::{count, counted, duration, number};
use crate::when;

const MOST_SLOTS_NAMED: usize = 6;

pub struct Audited {
    pub job: JobName,
    pub audit: Audit,
    pub zone: TimeZone,
    /// None means healthy.
    pub problems: Vec<String>,
    /// What the misses have in common, and the like.
    pub findings: Vec<String>,
    pub next_steps: Vec<String>,
}

/// `2027-01-31 04:30`, with seconds only if it has some.
pub fn slot_time(at: Seconds, zone: &TimeZone) -> String {
    let text = when::local(instant(at), zone);
    text.strip_suffix(":00").unwrap_or(&text).to_owned()
}

pub fn describe_problem(problem: &Problem, audit: &Audit, zone: &TimeZone) -> String {
    match *problem {
        Problem::Slots { state, count: 1, latest } => {
            format!("the slot at {} {}", slot_time(latest, zone), past(state, "was"))
        }
        Problem::Slots { state, count, latest } => {
            format!(
                "{} {}, the last at {}",
                counted(count, "slot"),
                past(state, "were"),
                slot_time(latest, zone)
            )
        }
        Problem::Runs { count } => format!("{} went wrong or failed", counted(count, "run")),
        Problem::Gap => format!(
            "no working run for {} from {}; --max-gap is {}",
            duration(audit.gaps.max as f64),
            minute(audit.gaps.longest.start, zone),
            duration(audit.expectation.max_gap.unwrap_or(0.0))
        ),
        Problem::Growing => format!(
            "the backlog is growing: {}",
            audit.backlog.as_ref().map(describe_backlog).unwrap_or_default()
        ),
        Problem::NoBacklog => format!(
            "no run reported the backlog's metric, {}",
            audit.expectation.backlog.as_deref().unwrap_or_default()
        ),
    }
}

fn past(state: SlotState, was: &str) -> String {
    if state == SlotState::Failed { state.to_string() } else { format!("{was} {state}") }
}

fn minute(at: Seconds, zone: &TimeZone) -> String {
    zone.to_datetime(instant(at)).strftime("%Y-%m-%d %H:%M").to_string()
}

pub fn describe_backlog(backlog: &Backlog) -> String {
    let slope = backlog.slope_per_day.map(|slope| {
        format!(
            ", {}{} a day",
            if slope > 0.0 { "+" } else { "" },
            number((slope * 10.0).round() / 10.0)
        )
    });
    let doubling = backlog
        .days_to_double
        .filter(|_| backlog.growing)
        .map(|days| format!(", doubles in {}", counted(days, "day")));
    format!(
        "{} is {}{}{}",
        backlog.metric,
        number(backlog.latest),
        slope.unwrap_or_default(),
        doubling.unwrap_or_default()
    )
}

fn percent(share: f64) -> String {
    // 99.96% is not all.
    format!("{:.1}%", if share < 1.0 { (share * 100.0).min(99.9) } else { share * 100.0 })
}

impl Audited {
    pub fn zone(&self) -> TimeZone {
        self.zone.clone()
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let (audit, zone) = (&self.audit, self.zone());
        let health = if self.problems.is_empty() {
            styled(GOOD, "healthy")
        } else {
            styled(BAD, "unhealthy")
        };
        let window = format!(
            "{} to {}, {}",
            minute(audit.window.start, &zone),
            minute(audit.window.end, &zone),
            zone.iana_name().unwrap_or("local time")
        );
        writeln!(out, "{}: {health}  {}", styled(BOLD, &self.job), styled(DIM, window))?;
        let mut table = Table::default().indented(2);
        for (label, text) in self.figures(&zone) {
            table.push([Cell::styled(DIM, label), Cell::plain(text)]);
        }
        table.write(out)?;
        grid::write(out, &audit.slots, &zone)?;
        if !self.problems.is_empty() || !self.findings.is_empty() {
            writeln!(out)?;
        }
        self.problems.iter().try_for_each(|problem| {
            writeln!(out, "  {} {}", styled(BAD, "problem:"), inert(problem))
        })?;
        self.findings.iter().try_for_each(|finding| writeln!(out, "  note: {}", inert(finding)))?;
        self.next_steps.iter().try_for_each(|step| writeln!(out, "  {}", inert(step)))
    }

    /// By their labels.
    pub fn figures(&self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let audit = &self.audit;
        let figures = [
            ("schedule", Some(describe_schedules(audit))),
            ("slots", audit.has_schedule().then(|| describe_slots(audit))),
            ("missed", name_slots(audit.missed(), zone)),
            ("late", name_slots(audit.late(), zone)),
            ("runs", Some(describe_runs(audit))),
            ("lateness", describe_lateness(audit)),
            ("gaps", Some(describe_gaps(audit, zone))),
            ("cost", describe_cost(audit)),
            ("backlog", audit.backlog.as_ref().map(describe_backlog)),
        ];
        figures.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }
}

fn describe_schedules(audit: &Audit) -> String {
    let texts: Vec<_> = audit.expectation.current().iter().map(|it| it.text()).collect();
    match texts[..] {
        [] if audit.has_schedule() => "none any more".into(),
        [] => "none known; give --schedule".into(),
        _ => texts.join(";  "),
    }
}

fn describe_slots(audit: &Audit) -> String {
    let mut text = format!("{} expected, {} ran", count(audit.expected()), count(audit.ran()));
    text.extend(audit.share(audit.ran()).map(|share| format!(", coverage {}", percent(share))));
    text
}

fn describe_runs(audit: &Audit) -> String {
    let mut text = format!("{} scheduled", count(audit.runs()));
    let rate = audit.per_day(audit.runs()).filter(|_| has_rates(audit));
    text.extend(rate.map(|rate| format!(", {rate:.1} a day")));
    text.extend(audit.share(audit.runs()).map(|share| format!(", delivery {}", percent(share))));
    let mut triggers = Vec::new();
    for (trigger, &runs) in &audit.delivered {
        let share = audit.share(runs).filter(|_| audit.delivered.len() > 1);
        let share = share.map(|share| format!(": {}", percent(share))).unwrap_or_default();
        triggers.push(format!("{trigger} {}{share}", count(runs)));
    }
    if !triggers.is_empty() {
        text += &format!(" ({})", triggers.join("; "));
    }
    if audit.by_hand > 0 {
        text += &format!("; {} by hand", count(audit.by_hand));
    }
    if audit.strays > 0 {
        text += &format!("; {} of unknown trigger outside any slot", count(audit.strays));
    }
    text
}

/// A day's or a month's rate means nothing after less than an hour.
fn has_rates(audit: &Audit) -> bool {
    audit.window.end - audit.window.start >= 3600
}

fn describe_lateness(audit: &Audit) -> Option<String> {
    let (median, worst) = audit.lateness()?;
    Some(format!("median {}, worst {}", duration(median.max(0.0)), duration(worst.max(0) as f64)))
}

fn describe_gaps(audit: &Audit, zone: &TimeZone) -> String {
    let gaps = &audit.gaps;
    let mut text =
        String::from_iter(gaps.median.map(|it| format!("median {}, ", duration(it as f64))));
    text +=
        &format!("longest {} from {}", duration(gaps.max as f64), minute(gaps.longest.start, zone));
    text.extend(audit.expectation.max_gap.map(|limit| format!("; --max-gap {}", duration(limit))));
    text
}

fn describe_cost(audit: &Audit) -> Option<String> {
    let mut text = counted(audit.billable_minutes?, "billable minute");
    let monthly = audit.minutes_per_month().filter(|_| has_rates(audit));
    text.extend(monthly.map(|monthly| format!(", about {} a month", number(monthly))));
    Some(text)
}

fn name_slots<'a>(
    slots: impl Iterator<Item = &'a Slot> + Clone,
    zone: &TimeZone,
) -> Option<String> {
    let named: Vec<_> =
        slots.clone().take(MOST_SLOTS_NAMED).map(|slot| slot_time(slot.at, zone)).collect();
    match slots.count() - named.len() {
        _ if named.is_empty() => None,
        0 => Some(named.join(", ")),
        more => Some(format!("{} and {} more", named.join(", "), count(more as u64))),
    }
}
