//! An audit, for a terminal and as JSON.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::tz::TimeZone;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::grid;
use super::table::{Cell, Table};
use super::terminal::{BAD, BOLD, DIM, GOOD, inert, styled};
use crate::audit::{Audit, Backlog, Problem, Seconds, Slot, SlotState, instant};
use crate::job::{JobName, Trigger};
use crate::units::{count, counted, duration, number};
use crate::when;

const MOST_SLOTS_NAMED: usize = 6;

pub struct Audited {
    pub job: JobName,
    pub audit: Audit,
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
        self.audit.zone().cloned().unwrap_or_else(when::machine_zone)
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
        let schedules: Vec<_> = audit.expectation.current().iter().map(|it| it.text()).collect();
        let coverage =
            audit.share(audit.ran()).map(|share| format!(", coverage {}", percent(share)));
        let slots = format!(
            "{} expected, {} ran{}",
            count(audit.expected()),
            count(audit.ran()),
            coverage.unwrap_or_default()
        );
        let lateness = audit.lateness().map(|(median, worst)| {
            format!("median {}, worst {}", duration(median.max(0.0)), duration(worst.max(0) as f64))
        });
        let gaps = &audit.gaps;
        let median = gaps.median.map(|median| format!("median {}, ", duration(median as f64)));
        let deadline =
            audit.expectation.max_gap.map(|deadline| format!("; --max-gap {}", duration(deadline)));
        let gap = format!(
            "{}longest {} from {}{}",
            median.unwrap_or_default(),
            duration(gaps.max as f64),
            minute(gaps.longest.start, zone),
            deadline.unwrap_or_default()
        );
        let cost = audit.billable_minutes.zip(
            audit.minutes_per_month().filter(|_| audit.window.end - audit.window.start >= 3600),
        );
        let figures = [
            (
                "schedule",
                Some(if schedules.is_empty() {
                    "none known; give --schedule".into()
                } else {
                    schedules.join(";  ")
                }),
            ),
            ("slots", audit.has_schedule().then_some(slots)),
            ("missed", name_slots(audit.missed(), zone)),
            ("late", name_slots(audit.late(), zone)),
            ("runs", Some(self.describe_runs())),
            ("lateness", lateness),
            ("gaps", Some(gap)),
            (
                "cost",
                cost.map(|(minutes, monthly)| {
                    format!(
                        "{}, about {} a month",
                        counted(minutes, "billable minute"),
                        number(monthly)
                    )
                }),
            ),
            ("backlog", audit.backlog.as_ref().map(describe_backlog)),
        ];
        figures.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    fn describe_runs(&self) -> String {
        let audit = &self.audit;
        let mut text = format!("{} scheduled", count(audit.runs()));
        if let Some(rate) =
            audit.per_day(audit.runs()).filter(|_| audit.window.end - audit.window.start >= 3600)
        {
            text += &format!(", {rate:.1} a day");
        }
        if let Some(delivery) = audit.share(audit.runs()) {
            text += &format!(", delivery {}", percent(delivery));
        }
        let by_trigger = |(trigger, &runs): (&Trigger, &u64)| match audit
            .share(runs)
            .filter(|_| audit.delivered.len() > 1)
        {
            Some(share) => format!("{trigger} {}: {}", count(runs), percent(share)),
            None => format!("{trigger} {}", count(runs)),
        };
        if !audit.delivered.is_empty() {
            text += &format!(
                " ({})",
                audit.delivered.iter().map(by_trigger).collect::<Vec<_>>().join("; ")
            );
        }
        for (runs, kind) in
            [(audit.by_hand, "by hand"), (audit.strays, "of unknown trigger outside any slot")]
        {
            if runs > 0 {
                text += &format!("; {} {kind}", count(runs));
            }
        }
        text
    }

    pub fn json(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Json<Slots> {
            #[serde(flatten)]
            figures: Value,
            missed: Slots,
            late: Slots,
            recovered: Slots,
        }
        let audit = &self.audit;
        let of_slots = |count: u64| audit.has_schedule().then_some(count);
        let by_trigger = |&runs: &u64| json!({ "runs": runs, "runs_per_day": audit.per_day(runs), "delivery": audit.share(runs) });
        let figures = json!({
            "job": self.job,
            "healthy": self.problems.is_empty(),
            "problems": self.problems,
            "findings": self.findings,
            "from": instant(audit.window.start),
            "to": instant(audit.window.end),
            "schedules": audit.expectation.current().iter().map(|it| it.text()).collect::<Vec<_>>(),
            "expected": of_slots(audit.expected()),
            "ran": of_slots(audit.ran()),
            "coverage": audit.share(audit.ran()),
            "states": audit.states().into_iter().map(|(state, (count, _))| (state.to_string(), count)).collect::<BTreeMap<_, _>>(),
            "lateness": audit.lateness().map(|(median, worst)| json!({ "median_s": median, "max_s": worst })),
            "runs": audit.runs(),
            "runs_per_day": audit.per_day(audit.runs()),
            "delivery": audit.share(audit.runs()),
            "triggers": audit.delivered.iter().map(|(trigger, runs)| (trigger.as_str(), by_trigger(runs))).collect::<BTreeMap<_, _>>(),
            "unknown_runs": audit.delivered.get(&Trigger::Unknown).unwrap_or(&0),
            "manual_runs": audit.by_hand,
            "gap": {
                "median_s": audit.gaps.median,
                "max_s": audit.gaps.max,
                "max_from": instant(audit.gaps.longest.start),
                "max_to": instant(audit.gaps.longest.end),
                "limit_s": audit.expectation.max_gap,
            },
            "billable_minutes": audit.billable_minutes.unwrap_or(0),
            "billable_minutes_per_month": audit.minutes_per_month(),
            "backlog": audit.backlog,
        });
        let times =
            |slots: &mut dyn Iterator<Item = &Slot>| Times(slots.map(|slot| slot.at).collect());
        let mut recovered = audit.slots.iter().filter(|slot| slot.state == SlotState::Recovered);
        Json {
            figures,
            missed: times(&mut audit.missed()),
            late: times(&mut audit.late()),
            recovered: times(&mut recovered),
        }
    }
}

/// Written as they go, since there may be a million.
struct Times(Vec<Seconds>);

impl Serialize for Times {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|&at| instant(at)))
    }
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
