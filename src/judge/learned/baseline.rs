//! How low an amount may fall, going by the accepted runs most like this one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::moment::{Moment, WeekHour};

/// How many runs of one weekday and hour the usual amount is the median of.
const RECENT: usize = 5;
/// With fewer runs than this, a median says little.
const ENOUGH: usize = 3;
/// A limit lies this many deviations of the job's own noise below the usual amount.
const DEVIATIONS: f64 = 2.8;
/// But noise alone takes it no lower than this share, which is as many times below the usual amount
/// as it is above a drop to 3%.
const NOISIEST_SHARE: f64 = 1.0 / 6.0;
/// The deviation from which noise, not the rule of half, sets the limit.
const NOISY: f64 = 0.25;
/// A limit stays at this share of amounts that have been accepted.
const HEADROOM: f64 = 0.6;
/// With too few comparable runs, the share of the lowest of them.
const CAUTIOUS_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Point(Moment, f64);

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

pub struct Limit {
    pub lowest_passing: f64,
    pub usual: f64,
    /// Which runs `usual` comes from, such as `recent Tuesdays`.
    pub basis: String,
    pub unprecedented: bool,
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
        let past =
            Past { points, moment, is_daily: self.is_daily(), are_counts: self.are_counts() };
        let alike = past.select(is_alike);
        let kindred =
            past.select(|other| past.is_same_kind_of_day(other) && past.hours_off(other) == 0);
        let (lowest_passing, usual, basis) = if has_earlier && alike.len() >= ENOUGH {
            past.by_weekday(&alike, &kindred)
        } else if has_earlier && kindred.len() >= ENOUGH && !self.is_apart(moment) {
            past.by_kind_of_day(&alike, &kindred)
        } else {
            past.by_caution(&alike, &kindred)?
        };
        Some(Limit { lowest_passing, usual, basis, unprecedented: alike.is_empty() })
    }
}

/// The accepted runs that bear on one moment. Of these, `alike` share its weekday and hour, and
/// `kindred` its hour and its kind of day: weekday or weekend.
struct Past {
    points: Vec<Point>,
    moment: Moment,
    is_daily: bool,
    are_counts: bool,
}

/// The lowest passing amount, the usual one, and where that comes from.
type Estimate = (f64, f64, String);

impl Past {
    fn select(&self, is_wanted: impl Fn(Moment) -> bool) -> Vec<f64> {
        self.points.iter().filter(|point| is_wanted(point.0)).map(|point| point.1).collect()
    }

    fn hours_off(&self, other: Moment) -> u8 {
        if self.is_daily { 0 } else { self.moment.hours_apart(other) }
    }

    fn is_same_kind_of_day(&self, other: Moment) -> bool {
        other.is_weekend() == self.moment.is_weekend()
    }

    fn at_hour(&self) -> String {
        if self.is_daily { String::new() } else { format!(" at {:02}:00", self.moment.hour()) }
    }

    fn of_kind(&self) -> String {
        format!(
            "recent {}{}",
            if self.moment.is_weekend() { "weekends" } else { "weekdays" },
            self.at_hour()
        )
    }

    fn by_weekday(&self, alike: &[f64], kindred: &[f64]) -> Estimate {
        let noise = Noise::of(self);
        let is_first_day = self
            .points
            .iter()
            .all(|it| it.0.weekday() != self.moment.weekday() || it.0.day() == self.moment.day());
        let mut usual = median(last(alike, RECENT));
        let mut basis = match is_first_day {
            true => "recent runs".to_owned(),
            false => format!("recent {}s{}", self.moment.weekday_name(), self.at_hour()),
        };
        // Where noise drowns the difference between weekdays, more runs give a steadier median.
        let pooled = median(last(kindred, 4 * RECENT));
        if noise.deviation > NOISY && (usual / pooled).ln().abs() < 1.5 * noise.deviation {
            (usual, basis) = (pooled, self.of_kind());
        }
        let mut limit = noise.below(usual).min(HEADROOM * lowest(last(alike, 2 * RECENT)));
        // On a holiday, a job that runs around the clock has the hours of a weekend.
        if self.points.iter().map(|point| point.0.hour()).collect::<BTreeSet<_>>().len() > 6 {
            let quietest = lowest(&self.select(|other| self.hours_off(other) == 0));
            limit = limit.min((quietest / 2.0).max(usual / 8.0));
        }
        (limit, usual, basis)
    }

    /// This weekday may yet prove to be a quiet one, and one busy run of it may have been a burst.
    fn by_kind_of_day(&self, alike: &[f64], kindred: &[f64]) -> Estimate {
        let of_kind = median(last(kindred, RECENT));
        let (usual, ceiling) = match alike {
            [] => (of_kind, 0.2 * lowest(last(kindred, 2 * RECENT))),
            _ => (median(alike).min(of_kind), 0.4 * lowest(alike)),
        };
        (Noise::of(self).below(usual).min(ceiling), usual, self.of_kind())
    }

    /// Leaves room for a first night or weekend.
    fn by_caution(&self, alike: &[f64], kindred: &[f64]) -> Option<Estimate> {
        let nearest = self.points.iter().map(|point| self.hours_off(point.0)).min()?;
        let is_near = |other: Moment| {
            let is_neighbour =
                other.weekday() == self.moment.weekday() && self.hours_off(other) <= 1;
            is_neighbour
                || self.hours_off(other) == nearest
                    && (self.is_same_kind_of_day(other) || kindred.is_empty())
        };
        let floor = if alike.is_empty() { lowest(&self.select(is_near)) } else { lowest(alike) };
        let basis = format!(
            "few runs like this {}{} yet; the lowest near it",
            self.moment.weekday_name(),
            self.at_hour()
        );
        Some(((floor * CAUTIOUS_SHARE).min(chance_floor(floor, self.are_counts)), floor, basis))
    }
}

/// How much runs that should be alike differ.
struct Noise {
    /// The deviation of the log ratio between one such run and the next.
    deviation: f64,
    /// The share of the usual amount to which the lowest runs fall.
    dip: f64,
    are_counts: bool,
}

impl Noise {
    fn of(&Past { ref points, is_daily, are_counts, .. }: &Past) -> Noise {
        // Keeps zeros and tiny counts out of the logarithm's steep end.
        let cushion = if are_counts { 1.0 } else { f64::MIN_POSITIVE };
        let log = |amount: f64| (amount.max(0.0) + cushion).ln();
        // In the first weeks, too few runs share a weekday to measure anything by.
        let has_weeks =
            points.first().zip(points.last()).is_some_and(|(a, b)| b.0.day() - a.0.day() >= 21);
        let (mut steps, mut offsets) = (Vec::new(), Vec::new());
        let mut kinds = vec![Vec::new(); 2 * 24];
        for Point(moment, amount) in points {
            let kind = usize::from(moment.is_weekend()) * 24
                + if is_daily { 0 } else { moment.hour().into() };
            kinds[kind].push((if has_weeks { moment.weekday() } else { 0 }, log(*amount)));
        }
        for mut kind in kinds {
            kind.sort_by_key(|(weekday, _)| *weekday);
            let logs = |group: &[(u8, f64)]| group.iter().map(|(_, log)| *log).collect::<Vec<_>>();
            let middle_of_kind = median(&logs(&kind));
            for logs in kind.chunk_by(|a, b| a.0 == b.0).map(logs).filter(|logs| logs.len() >= 2) {
                steps.extend(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
                // Beside a weekday's chance run of bursts, its ordinary runs are no dips.
                let middle = median(&logs).min(middle_of_kind);
                offsets.extend(logs.iter().map(|log| log - middle));
            }
        }
        // 1.48 turns a median absolute deviation into a normal distribution's standard one.
        Noise { deviation: 1.48 * median(&steps), dip: quantile(&offsets, 0.01).exp(), are_counts }
    }

    fn below(&self, usual: f64) -> f64 {
        let by_noise = (-DEVIATIONS * self.deviation).exp().max(NOISIEST_SHARE);
        (usual * by_noise.min(0.5).min(HEADROOM * self.dip))
            .min(chance_floor(usual, self.are_counts))
    }
}

/// A count varies by chance alone, by about its square root.
fn chance_floor(usual: f64, is_count: bool) -> f64 {
    if is_count { usual - DEVIATIONS * usual.max(0.0).sqrt() } else { usual }
}

fn last(amounts: &[f64], count: usize) -> &[f64] {
    &amounts[amounts.len().saturating_sub(count)..]
}

fn lowest(amounts: &[f64]) -> f64 {
    amounts.iter().copied().fold(f64::INFINITY, f64::min)
}

/// The lower of the middle two, so that it is an amount that was seen.
fn median(amounts: &[f64]) -> f64 {
    quantile(amounts, 0.5)
}

fn quantile(amounts: &[f64], share: f64) -> f64 {
    let Some(top) = amounts.len().checked_sub(1) else { return 0.0 };
    *amounts.to_vec().select_nth_unstable_by((top as f64 * share) as usize, f64::total_cmp).1
}
