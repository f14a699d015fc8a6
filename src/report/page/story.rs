//! One job's period: its figures, calendar, charts and failures.

use std::cmp::Reverse;

use jiff::tz::TimeZone;
use maud::{Html, html};

use super::axes::Unit;
use super::calendar::calendar;
use super::chart::{Chart, Shape};
use super::digest::Digest;
use super::trace::Series;
use super::{badge, day, moment, zone_name};
use crate::audit::State;
use crate::report::audit::{Audited, describe_backlog};
use crate::report::terminal::inert;
use crate::units::{count, counted, duration};

const MOST_VOLUME_CHARTS: usize = 4;

pub struct Story {
    pub audited: Audited,
    pub digest: Digest,
}

impl Story {
    /// Its schedules, period and zone.
    pub(super) fn setting(&self) -> Html {
        let (audit, zone) = (&self.audited.audit, self.audited.zone());
        let (first, last) = (day(audit.window.start, &zone), day(audit.window.end - 1, &zone));
        html! { p.setting {
            @for schedule in audit.expectation.current() { code { (inert(schedule.text())) } }
            @if !audit.has_schedule() { span { "No known schedule" } }
            span { @if first != last { (first) " to " } (last) " · " (zone_name(&zone)) }
        } }
    }

    /// By their labels.
    pub(super) fn headlines(&self) -> Vec<(&'static str, Html)> {
        let audit = &self.audited.audit;
        let runs = audit.runs_in_window().count() as u64;
        let failed = audit.runs_in_window().filter(|run| run.verdict.is_failure()).count() as u64;
        let of = |part, whole| {
            (whole > 0).then(|| html! { (count(part)) " " small { "of " (count(whole)) } })
        };
        let headlines = [
            ("Slots started on time", of(audit.ran(), audit.expected())),
            ("Runs wrong or failed", of(failed, runs)),
            (
                "Longest gap",
                (audit.runs() > 1).then(|| html! { (duration(audit.gaps.max as f64)) }),
            ),
        ];
        headlines.into_iter().filter_map(|(label, value)| Some((label, value?))).collect()
    }

    pub(super) fn html(&self) -> Html {
        let (Audited { audit, problems, findings, .. }, zone) =
            (&self.audited, self.audited.zone());
        html! {
            (calendar(audit, &zone))
            .charts {
                (self.volumes(&zone))
                (self.backlog(&zone))
                (self.durations(&zone))
                (self.gaps(&zone))
            }
            (self.failures(&zone))
            @if audit.runs_in_window().next().is_none() {
                p.aside { "No run is recorded in this period." }
            }
            @for finding in findings { p.aside { b { "Note" } (inert(finding)) } }
            @if let Some(note) = &self.digest.note.1 {
                p.aside { b { "Its last run said" } (inert(note)) }
            }
            details {
                summary { "The audit of this period" }
                dl.figures {
                    @for problem in problems { dt { "problem" } dd { (inert(problem)) } }
                    @for (label, figure) in self.audited.figures(&zone) {
                        dt { (label) } dd { (inert(&figure)) }
                    }
                }
            }
        }
    }

    /// Those with wrong runs come first.
    fn volumes(&self, zone: &TimeZone) -> Html {
        let mut volumes: Vec<_> = self.digest.volumes.iter().collect();
        // A glob that matches one file is learned both as a whole and as that file.
        volumes.dedup_by(|((file, _), one), ((glob, _), all)| {
            file.starts_with(&format!("{glob} ")) && one == all
        });
        volumes.sort_by_key(|(_, series)| Reverse((series.bad.count(), series.count())));
        let left_out = volumes.len().saturating_sub(MOST_VOLUME_CHARTS) as u64;
        html! {
            @for ((name, unit), series) in volumes.into_iter().take(MOST_VOLUME_CHARTS) {
                @let subject = match name.as_str() {
                    "-" => format!("{unit} of standard output"),
                    _ if name == unit => name.clone(),
                    _ => format!("{unit} of {name}"),
                };
                @let unit = if unit == "bytes" { Unit::Bytes } else { Unit::Number };
                @let chart = Chart::new("Volume", subject, unit, series);
                (Chart { unmeasured: Some(&self.digest.unmeasured), ..chart }.html(zone))
            }
            @if left_out > 0 { p.aside { "Not drawn: " (counted(left_out, "more volume")) "." } }
        }
    }

    fn durations(&self, zone: &TimeZone) -> Html {
        let series = &self.digest.durations;
        let chart = Chart::new("Duration", "of each run".into(), Unit::Seconds, series);
        html! { @if series.count() > 0 { (chart.html(zone)) } }
    }

    fn gaps(&self, zone: &TimeZone) -> Html {
        let audit = &self.audited.audit;
        let (window, deadline) = (&audit.window, audit.expectation.max_gap);
        let mut series = Series::new(window);
        for gap in audit.stretches() {
            let length = (gap.end - gap.start) as f64;
            // Snoozed time is in a gap's length, but doesn't count against the deadline.
            let is_snoozed =
                audit.expectation.excused.iter().any(|it| it.start < gap.end && gap.start < it.end);
            let counted = if gap == audit.gaps.longest {
                audit.gaps.max as f64
            } else if is_snoozed {
                0.0
            } else {
                length
            };
            series.add((gap.end, length), deadline.is_some_and(|deadline| counted > deadline));
        }
        let chart = Chart {
            shape: Shape::Gaps,
            guide: deadline.map(|it| {
                ([(window.start, it), (window.end, it)], format!("deadline, {}", duration(it)))
            }),
            ..Chart::new("Gaps", "time since the last working run".into(), Unit::Seconds, &series)
        };
        html! { @if audit.runs() > 1 || deadline.is_some() { (chart.html(zone)) } }
    }

    fn backlog(&self, zone: &TimeZone) -> Html {
        let audit = &self.audited.audit;
        let Some(backlog) = &audit.backlog else { return html! {} };
        // The slope is taken over a week, however short the period.
        let window = audit.window.start.min(backlog.fit[0].0)..audit.window.end;
        let mut series = Series::new(&window);
        let samples = audit.backlog_samples().iter().filter(|(at, _)| window.contains(at));
        samples.for_each(|&sample| series.good.add(sample));
        let chart = Chart::new("Backlog", describe_backlog(backlog), Unit::Number, &series);
        let guide = backlog.slope_per_day.map(|_| (backlog.fit, "the last week's slope".into()));
        Chart { guide, ..chart }.html(zone)
    }

    fn failures(&self, zone: &TimeZone) -> Html {
        html! { @if !self.digest.failures.is_empty() {
            h3 { "Recent failures" }
            ol.failures { @for ((at, run), failure) in self.digest.failures.iter().rev() {
                li {
                    (badge(State::of_verdict(failure.verdict), false))
                    time datetime=(format_args!("{at:.0}")) { (moment(at.as_second(), zone)) }
                    span.why {
                        (inert(&failure.reason))
                        @if let Some(note) = &failure.note { " " q { (inert(note)) } }
                    }
                    code { (run.short()) }
                }
            } }
        } }
    }
}
