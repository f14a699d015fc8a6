//! One HTML page about every job, which needs no script and requests nothing.
//!
//! It is made to be shared, so it shows only what a ledger may hold.

mod axes;
mod calendar;
mod chart;
mod digest;
mod story;
mod trace;

use std::fmt::Display;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Html, html};

use super::status::{Glimpse, Standing};
use super::terminal::inert;
use crate::audit::{Seconds, State, Window, instant};
use crate::units::{count, counted, duration};
use crate::when;
pub use digest::Digest;
pub use story::Story;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// Each job is drawn as it is added, so that only one audit is held at a time.
pub struct Page {
    /// What the overview's strips span.
    period: Window,
    now: Timestamp,
    rows: Vec<Html>,
    sections: Vec<Html>,
    unhealthy: u64,
}

impl Page {
    pub fn new(period: Window, now: Timestamp) -> Page {
        Page { period, now, rows: Vec::new(), sections: Vec::new(), unhealthy: 0 }
    }

    /// A job whose history can't be read has no story.
    pub fn add(&mut self, standing: &Standing, story: Option<&Story>) {
        let Standing { job, health, .. } = standing;
        // A name may hold anything, and two may differ only in what an id can't.
        let id = format!("job-{}", hex::encode(job.as_str()));
        let reason = match health.state {
            // The error may quote the config file, or name a path.
            State::Broken => "its config or ledger can't be read; runwatch status says why",
            _ => &health.reason,
        };
        let (name, reason) = (inert(job.as_str()), inert(reason));
        let badge = badge(health.state, health.healthy);
        let zone = story.map_or_else(when::machine_zone, |story| story.audited.zone());
        let distance = |at: Timestamp| match self.now.duration_since(at).as_secs().abs() {
            seconds @ ..60 => duration(seconds as f64),
            seconds => duration((seconds - seconds % 60) as f64),
        };
        let ago = |run: Glimpse| format!("{} ago", distance(run.started));
        let last_good = match health.state {
            State::Broken => "unknown".into(),
            _ => standing.last_good.map_or("never".into(), ago),
        };
        let mut headlines = vec![("Last good run", html! { (last_good) })];
        headlines
            .extend(standing.next_slot.map(|at| ("Next slot", html! { "in " (distance(at)) })));
        headlines.extend(story.into_iter().flat_map(Story::headlines));

        self.rows.push(html! { a.row href={ "#" (id) } {
            (badge)
            span.job { b { (name) } " " span.reason { (reason) } }
            (calendar::strip(story.map(|story| &story.audited.audit), &self.period, &zone))
            span.ago { (last_good) }
        } });
        self.sections.push(html! { section.card id=(id) {
            header {
                h2 { (name) } (badge)
                @if let Some(story) = story { (story.setting()) }
            }
            @if !reason.is_empty() { p.verdict.bad[!health.healthy] { (reason) } }
            @if let Some(story) = story {
                dl.headlines {
                    @for (label, value) in headlines { div { dt { (label) } dd { (value) } } }
                }
                (story.html())
            } @else if health.state != State::Broken {
                p.aside { "This period could not be audited; runwatch audit says why." }
            }
        } });
        self.unhealthy += u64::from(!health.healthy);
    }

    pub fn html(self, warnings: impl Iterator<Item = String>) -> String {
        let zone = when::machine_zone();
        let jobs = self.rows.len() as u64;
        let title = match (self.unhealthy, jobs) {
            (0, 1) => "This job is healthy".into(),
            (_, 1) => "This job needs attention".into(),
            (0, _) => format!("None of {} needs attention", counted(jobs, "job")),
            (1, _) => format!("1 of {} needs attention", counted(jobs, "job")),
            (some, _) => format!("{} of {} need attention", count(some), counted(jobs, "job")),
        };
        let now = zone.to_datetime(self.now).strftime("%A, %B %-d, %Y, %H:%M").to_string();
        let page = html! { (DOCTYPE) html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { "runwatch: " (title) }
                style { (Html::from_already_escaped_const(include_str!("page.css"))) }
            }
            body {
                (Html::from_already_escaped_const(include_str!("icons.svg")))
                header.top {
                    p.brand { "runwatch" }
                    h1 { (title) }
                    p { "As of " (now) " " (zone_name(&zone)) }
                }
                main {
                    @for warning in warnings { p.verdict.bad { (warning) } }
                    @if jobs > 1 { nav.card aria-label="Jobs, worst first" {
                        .row.heading {
                            span { "State" }
                            span { "Job" }
                            span.ends {
                                span { (day(self.period.start, &zone)) }
                                span { (day(self.period.end - 1, &zone)) }
                            }
                            span.ago { "Last good" }
                        }
                        @for row in &self.rows { (row) }
                        (calendar::strip_legend())
                    } }
                    @for section in &self.sections { (section) }
                }
                footer { "Written by runwatch " (env!("CARGO_PKG_VERSION")) }
            }
        } };
        page.into_string() + "\n"
    }
}

/// `icons.svg` has one for each state of a job or slot.
fn icon(state: impl Display) -> Html {
    html! { svg.icon { use href={ "#" (state) } {} } }
}

fn badge(state: State, is_healthy: bool) -> Html {
    html! { span.badge.(state).bad[!is_healthy] { (icon(state)) (state) } }
}

/// `Jan 31, 04:30`.
fn moment(at: Seconds, zone: &TimeZone) -> String {
    zone.to_datetime(instant(at)).strftime("%b %-d, %H:%M").to_string()
}

/// `Jan 31, 2027`.
fn day(at: Seconds, zone: &TimeZone) -> String {
    zone.to_datetime(instant(at)).strftime("%b %-d, %Y").to_string()
}

fn zone_name(zone: &TimeZone) -> &str {
    zone.iana_name().unwrap_or("local time")
}
