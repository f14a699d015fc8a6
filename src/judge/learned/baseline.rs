//! How low an amount may fall, going by the accepted runs most like this one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::moment::{Moment, WeekHour};

/// How many runs of one weekday and hour the usual amount is the median of.
const RECENT: usize = 5;
/// With fewer runs than this, a median says little.
const ENOUGH: usize = 3;
/// A limit lies this many deviations of the job's own noise below the usual amount.
const DEVIATIONS: f64 = 4.0;
/// However noisy the job, one part in this many of its lowest comparable run is too little.
const CAUTION: f64 = 10.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Point(Moment, f64);

/// The amounts of accepted runs, oldest first: at most ten for each hour of the week.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Amounts {
    points: Vec<Point>,
    /// Hours of the week that a person has called unlike the others.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    apart: BTreeSet<WeekHour>,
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
        self.points.retain(|point| !replaces || point.0 != moment);
        let place = self.points.partition_point(|point| point.0 <= moment);
        self.points.insert(place, Point(moment, amount));
        self.trim(moment.week_hour());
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
    pub fn scale(&mut self, factor: f64) {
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
        let (is_daily, is_alike) = (self.is_daily(), self.likeness(moment));
        let has_earlier = self.points.first()?.0 <= moment;
        // An old slot is judged by what was known in its own time.
        let known = self.points.iter().filter(|point| !has_earlier || point.0 <= moment);
        let known: Vec<Point> = known
            .filter(|it| is_alike(it.0) || !self.apart.contains(&it.0.week_hour()))
            .copied()
            .collect();
        let select = |wanted: &dyn Fn(Moment) -> bool| -> Vec<f64> {
            known.iter().filter(|point| wanted(point.0)).map(|point| point.1).collect()
        };
        let hours_off = |other: Moment| if is_daily { 0 } else { moment.hours_apart(other) };
        let same_kind = |other: Moment| other.is_weekend() == moment.is_weekend();
        let alike = select(&is_alike);
        let kindred = select(&|other| same_kind(other) && hours_off(other) == 0);
        let at = if is_daily { String::new() } else { format!(" at {:02}:00", moment.hour()) };
        let noise = || Noise::of(&known, is_daily, self.are_counts());

        let (lowest_passing, usual, basis) = if has_earlier && alike.len() >= ENOUGH {
            let usual = median(last(&alike, RECENT));
            let mut limit = noise().below(usual).min(0.6 * lowest(last(&alike, 2 * RECENT)));
            // On a holiday, a job that runs around the clock has the hours of a weekend.
            if known.iter().map(|point| point.0.hour()).collect::<BTreeSet<_>>().len() > 6 {
                let quietest = lowest(&select(&|other| hours_off(other) == 0));
                limit = limit.min((quietest / 2.0).max(usual / 8.0));
            }
            let is_first_day = known.iter().all(|it| !is_alike(it.0) || it.0.day() == moment.day());
            let basis = if is_first_day {
                "recent runs".into()
            } else {
                format!("recent {}s{at}", moment.weekday_name())
            };
            (limit, usual, basis)
        } else if has_earlier && !self.is_apart(moment) && kindred.len() >= ENOUGH {
            // This weekday may yet prove to be a quiet one.
            let usual = median(if alike.is_empty() { last(&kindred, RECENT) } else { &alike });
            let share = if alike.is_empty() { 0.2 } else { 0.4 };
            let floor =
                if alike.is_empty() { lowest(last(&kindred, 2 * RECENT)) } else { lowest(&alike) };
            let days = if moment.is_weekend() { "weekends" } else { "weekdays" };
            (noise().below(usual).min(share * floor), usual, format!("recent {days}{at}"))
        } else {
            let nearest = known.iter().map(|point| hours_off(point.0)).min()?;
            let is_neighbour =
                |other: Moment| other.weekday() == moment.weekday() && hours_off(other) <= 1;
            let has_kindred = !kindred.is_empty();
            let nearby = match alike.is_empty() {
                false => alike.clone(),
                true => select(&|other| {
                    is_neighbour(other)
                        || hours_off(other) == nearest && (same_kind(other) || !has_kindred)
                }),
            };
            let floor = lowest(&nearby);
            let limit = (floor / CAUTION).min(chance_floor(floor, self.are_counts()));
            (
                limit,
                floor,
                format!("few runs like this {}{at} yet; the lowest near it", moment.weekday_name()),
            )
        };
        Some(Limit { lowest_passing, usual, basis, unprecedented: alike.is_empty() })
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
    fn of(points: &[Point], is_daily: bool, are_counts: bool) -> Noise {
        // Keeps zeros and tiny counts out of the logarithm's steep end.
        let cushion = if are_counts { 1.0 } else { f64::MIN_POSITIVE };
        let log = |amount: f64| (amount.max(0.0) + cushion).ln();
        // In the first weeks, too few runs share a weekday to measure anything by.
        let has_weeks =
            points.first().zip(points.last()).is_some_and(|(a, b)| b.0.day() - a.0.day() >= 21);
        let mut groups = vec![Vec::new(); 7 * 24];
        for Point(moment, amount) in points {
            let day = if has_weeks { moment.weekday() } else { u8::from(moment.is_weekend()) };
            groups[usize::from(day * 24 + if is_daily { 0 } else { moment.hour() })]
                .push(log(*amount));
        }
        let (mut steps, mut offsets) = (Vec::new(), Vec::new());
        for logs in groups.iter().filter(|logs| logs.len() >= 2) {
            steps.extend(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
            let middle = median(logs);
            offsets.extend(logs.iter().map(|log| log - middle));
        }
        // 1.48 turns a median absolute deviation into a normal distribution's standard one.
        Noise { deviation: 1.48 * median(&steps), dip: quantile(&offsets, 0.01).exp(), are_counts }
    }

    fn below(&self, usual: f64) -> f64 {
        let by_noise = (-DEVIATIONS * self.deviation).exp().max(1.0 / CAUTION);
        (usual * by_noise.min(0.5).min(0.6 * self.dip)).min(chance_floor(usual, self.are_counts))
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
