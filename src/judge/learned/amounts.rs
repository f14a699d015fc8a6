//! The amounts of accepted runs, and what a person has said about them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::baseline::{HEADROOM, Limit, Past, RECENT};
use super::moment::{Moment, WeekHour};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Point(pub Moment, pub f64);

/// The amounts of accepted runs, oldest first: at most ten for each hour of the week.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Amounts {
    points: Vec<Point>,
    /// Hours of the week that a person has called unlike the others.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    apart: BTreeSet<WeekHour>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    step: Option<Box<Step>>,
}

/// An accepted step, until the runs after it show whether it lasts.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Step {
    moment: Moment,
    before: Amounts,
    /// A run since then was back at the old level.
    has_rebounded: bool,
}

impl Amounts {
    pub fn add(&mut self, moment: Moment, amount: f64, replaces: bool) {
        self.watch_step(moment, amount);
        self.points.retain(|point| !replaces || point.0 != moment);
        let place = self.points.partition_point(|point| point.0 <= moment);
        self.points.insert(place, Point(moment, amount));
        self.trim(moment.week_hour());
    }

    /// A fluke that was accepted as a step must not leave the limit low for weeks.
    fn watch_step(&mut self, moment: Moment, amount: f64) {
        let Some(mut step) = self.step.take_if(|step| step.moment < moment) else { return };
        let limit = step.before.limit(moment).filter(|limit| !limit.unprecedented);
        match limit.is_some_and(|limit| amount * HEADROOM > limit.lowest_passing) {
            true if step.has_rebounded => *self = step.before,
            true => {
                step.before.add(moment, amount, false);
                self.step = Some(Box::new(Step { has_rebounded: true, ..*step }));
            }
            false => {}
        }
    }

    /// Keeps an hour's last few runs and, for a job that runs many times in it, each recent day's lowest.
    fn trim(&mut self, hour: WeekHour) {
        let points = &self.points;
        let newest_first: Vec<usize> =
            (0..points.len()).rev().filter(|&it| points[it].0.week_hour() == hour).collect();
        let days = newest_first.chunk_by(|&a, &b| points[a].0.day() == points[b].0.day());
        let lowest = |day: &[usize]| {
            day.iter().copied().min_by(|&a, &b| points[a].1.total_cmp(&points[b].1))
        };
        let lows: Vec<usize> = days.take(RECENT).filter_map(lowest).collect();
        for index in newest_first.into_iter().skip(RECENT).filter(|index| !lows.contains(index)) {
            self.points.remove(index);
        }
    }

    pub fn clear(&mut self) {
        self.points.clear();
    }

    /// Makes a step change the normal of every weekday at once.
    pub fn scale(&mut self, moment: Moment, factor: f64) {
        let before = Amounts { step: None, ..self.clone() };
        self.step = Some(Box::new(Step { moment, before, has_rebounded: false }));
        let is_count = self.are_counts();
        for Point(_, amount) in &mut self.points {
            *amount = if is_count { (*amount * factor).round() } else { *amount * factor };
        }
    }

    /// Forgets what this weekday and hour were like, and keeps what they become from the others.
    pub fn set_apart(&mut self, moment: Moment) {
        let is_alike = self.likeness(moment);
        self.points.retain(|point| !is_alike(point.0));
        self.apart.insert(moment.week_hour());
    }

    pub fn is_apart(&self, moment: Moment) -> bool {
        let is_alike = |hour: &WeekHour| {
            hour / 24 == moment.weekday() && (hour % 24 == moment.hour() || self.is_daily())
        };
        self.apart.iter().any(is_alike)
    }

    /// A person has said that nothing is a right result at this weekday and hour.
    pub fn may_be_silent(&self, moment: Moment) -> bool {
        let is_alike = self.likeness(moment);
        self.is_apart(moment) && self.points.iter().any(|point| point.1 == 0.0 && is_alike(point.0))
    }

    /// No accepted run had this weekday and hour.
    pub fn is_unprecedented(&self, moment: Moment) -> bool {
        let is_alike = self.likeness(moment);
        !self.points.is_empty() && !self.points.iter().any(|point| is_alike(point.0))
    }

    pub fn highest(&self) -> Option<f64> {
        self.points.iter().map(|point| point.1).reduce(f64::max)
    }

    /// How many days the latest amount would take to build up from nothing, at the rate seen.
    pub fn days_to_build_up(&self) -> Option<f64> {
        let (first, last) = (self.points.first()?, self.points.last()?);
        let days = last.0.minutes_since(first.0) as f64 / (24.0 * 60.0);
        (last.1 > first.1).then(|| last.1 / (last.1 - first.1) * days)
    }

    fn are_counts(&self) -> bool {
        self.points.iter().all(|point| point.1.fract() == 0.0)
    }

    /// For a job that runs about once a day or less, a drifting hour means nothing.
    fn is_daily(&self) -> bool {
        let days = self.points.chunk_by(|a, b| a.0.day() == b.0.day()).count();
        days * 4 >= self.points.len() * 3
    }

    fn likeness(&self, moment: Moment) -> impl Fn(Moment) -> bool + use<> {
        let is_daily = self.is_daily();
        move |other| {
            other.weekday() == moment.weekday() && (is_daily || other.hour() == moment.hour())
        }
    }

    pub fn limit(&self, moment: Moment) -> Option<Limit> {
        let is_alike = self.likeness(moment);
        // An old slot is judged by what was known in its own time, if anything was.
        let has_earlier = self.points.first()?.0 <= moment;
        let is_known = |Point(other, _): &Point| {
            (!has_earlier || *other <= moment)
                && (is_alike(*other) || !self.apart.contains(&other.week_hour()))
        };
        let points: Vec<Point> = self.points.iter().copied().filter(is_known).collect();
        let past = Past {
            points,
            moment,
            is_daily: self.is_daily(),
            are_counts: self.are_counts(),
            is_before_all: !has_earlier,
            is_apart: self.is_apart(moment),
            has_hours_apart: !self.apart.is_empty(),
        };
        past.limit(is_alike)
    }
}
