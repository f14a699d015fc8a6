//! How low an amount may fall, going by the accepted runs most like this one.

use std::collections::BTreeSet;

use super::amounts::Point;
use super::moment::Moment;
use super::noise::{KINDS, Noise, chance_floor, kind_of, median};

/// How many runs of one weekday and hour the usual amount is the median of.
pub(super) const RECENT: usize = 5;
/// With fewer runs than this, a median says little.
const ENOUGH: usize = 3;
/// The deviation from which noise, not the rule of half, sets the limit.
const NOISY: f64 = 0.25;
/// A limit stays at this share of amounts that have been accepted.
pub(super) const HEADROOM: f64 = 0.6;
/// With too few comparable runs, the share of the lowest of them.
const CAUTIOUS_SHARE: f64 = 0.1;

pub struct Limit {
    pub lowest_passing: f64,
    pub usual: f64,
    /// Which runs `usual` comes from, such as `recent Tuesdays`.
    pub basis: String,
    pub unprecedented: bool,
}

/// The accepted runs that bear on one moment. Of these, `alike` share its weekday and hour, and
/// `kindred` its hour and its kind of day: weekday or weekend.
pub(super) struct Past {
    pub points: Vec<Point>,
    pub moment: Moment,
    pub is_daily: bool,
    pub are_counts: bool,
    /// The moment is older than all of the points.
    pub is_before_all: bool,
    /// A person has called its hour unlike the others; or any hour.
    pub is_apart: bool,
    pub has_hours_apart: bool,
}

/// The lowest passing amount, the usual one, and where that comes from.
type Estimate = (f64, f64, String);

impl Past {
    pub fn limit(&self, is_alike: impl Fn(Moment) -> bool) -> Option<Limit> {
        let alike = self.select(is_alike);
        let kindred =
            self.select(|other| self.is_same_kind_of_day(other) && self.hours_off(other) == 0);
        let (lowest_passing, usual, basis) = if !self.is_before_all && alike.len() >= ENOUGH {
            self.by_weekday(&alike, &kindred)
        } else if !self.is_before_all && kindred.len() >= ENOUGH && !self.is_apart {
            self.by_kind_of_day(&alike, &kindred)
        } else {
            self.by_caution(&alike, &kindred)?
        };
        let (lowest_passing, usual, basis) = match self.by_growth() {
            Some(grown)
                if !self.is_before_all && grown.0 > lowest_passing && !self.has_hours_apart =>
            {
                grown
            }
            _ if self.idles_at(usual) => (0.0, usual, basis),
            _ => (lowest_passing, usual, basis),
        };
        Some(Limit { lowest_passing, usual, basis, unprecedented: alike.is_empty() })
    }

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

    /// What has only ever grown is far above its own weekday's median.
    fn by_growth(&self) -> Option<Estimate> {
        let days = self.points.last()?.0.day() - self.points.first()?.0.day();
        let amounts = self.select(|_| true);
        let usual = lowest(last(&amounts, RECENT));
        // Within a week, it may yet start afresh on a Monday.
        (days > 7 && amounts.is_sorted() && usual > amounts[0]).then(|| {
            let limit = (usual / 2.0).min(chance_floor(usual, self.are_counts));
            (limit, usual, "it has only grown; recent runs".to_owned())
        })
    }

    /// Whether hours that can bring about this much also bring nothing, as a queue's do. Zeros on
    /// one or two weekdays only may be closing days.
    fn idles_at(&self, usual: f64) -> bool {
        let mut most = [0.0_f64; KINDS];
        for &Point(moment, amount) in &self.points {
            let kind = kind_of(moment, self.is_daily);
            most[kind] = most[kind].max(amount);
        }
        let is_idle = |Point(moment, amount): &&Point| {
            *amount == 0.0 && 4.0 * most[kind_of(*moment, self.is_daily)] >= usual
        };
        let weekdays: BTreeSet<_> =
            self.points.iter().filter(is_idle).map(|point| point.0.weekday()).collect();
        weekdays.len() >= ENOUGH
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
        let has_idled = !self.is_daily && self.points.iter().any(|point| point.1 == 0.0);
        let share = if has_idled { 0.0 } else { CAUTIOUS_SHARE };
        Some(((floor * share).min(chance_floor(floor, self.are_counts)), floor, basis))
    }
}

fn last(amounts: &[f64], count: usize) -> &[f64] {
    &amounts[amounts.len().saturating_sub(count)..]
}

fn lowest(amounts: &[f64]) -> f64 {
    amounts.iter().copied().fold(f64::INFINITY, f64::min)
}
