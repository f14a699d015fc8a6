//! How much a job's amounts vary by chance.

use super::amounts::Point;
use super::baseline::{HEADROOM, Past};
use super::moment::Moment;

/// A limit lies this many deviations of the job's own noise below the usual amount.
const DEVIATIONS: f64 = 2.8;
/// But noise alone takes it no lower than this share, which is as many times below the usual amount
/// as it is above a drop to 3%.
const NOISIEST_SHARE: f64 = 1.0 / 6.0;
/// Each hour of a weekday, and of a weekend day.
pub(super) const KINDS: usize = 2 * 24;

pub(super) fn kind_of(moment: Moment, is_daily: bool) -> usize {
    usize::from(moment.is_weekend()) * 24 + if is_daily { 0 } else { moment.hour().into() }
}

/// How much runs that should be alike differ.
pub(super) struct Noise {
    /// The deviation of the log ratio between one such run and the next.
    pub deviation: f64,
    /// The share of the usual amount to which the lowest runs fall.
    dip: f64,
    are_counts: bool,
}

impl Noise {
    pub fn of(&Past { ref points, is_daily, are_counts, .. }: &Past) -> Noise {
        // Keeps zeros and tiny counts out of the logarithm's steep end.
        let cushion = if are_counts { 1.0 } else { f64::MIN_POSITIVE };
        let log = |amount: f64| (amount.max(0.0) + cushion).ln();
        // In the first weeks, too few runs share a weekday to measure anything by.
        let has_weeks =
            points.first().zip(points.last()).is_some_and(|(a, b)| b.0.day() - a.0.day() >= 21);
        let (mut steps, mut offsets) = (Vec::new(), Vec::new());
        let mut kinds = vec![Vec::new(); KINDS];
        for Point(moment, amount) in points {
            let kind = kind_of(*moment, is_daily);
            kinds[kind].push((if has_weeks { moment.weekday() } else { 0 }, log(*amount)));
        }
        for mut kind in kinds {
            kind.sort_by_key(|(weekday, _)| *weekday);
            let logs = |group: &[(u8, f64)]| group.iter().map(|(_, log)| *log).collect::<Vec<_>>();
            let middle_of_kind = median(&logs(&kind));
            for logs in kind.chunk_by(|a, b| a.0 == b.0).map(logs).filter(|logs| logs.len() >= 2) {
                steps.extend(logs.array_windows().map(|[before, after]| (after - before).abs()));
                // Beside a weekday's chance run of bursts, its ordinary runs are no dips.
                let middle = median(&logs).min(middle_of_kind);
                offsets.extend(logs.iter().map(|log| log - middle));
            }
        }
        // 1.48 turns a median absolute deviation into a normal distribution's standard one.
        Noise { deviation: 1.48 * median(&steps), dip: quantile(&offsets, 0.01).exp(), are_counts }
    }

    pub fn below(&self, usual: f64) -> f64 {
        let by_noise = (-DEVIATIONS * self.deviation).exp().max(NOISIEST_SHARE);
        (usual * by_noise.min(0.5).min(HEADROOM * self.dip))
            .min(chance_floor(usual, self.are_counts))
    }
}

/// A count varies by chance alone, by about its square root.
pub(super) fn chance_floor(usual: f64, is_count: bool) -> f64 {
    if is_count { usual - DEVIATIONS * usual.max(0.0).sqrt() } else { usual }
}

/// The lower of the middle two, so that it is an amount that was seen.
pub(super) fn median(amounts: &[f64]) -> f64 {
    quantile(amounts, 0.5)
}

fn quantile(amounts: &[f64], share: f64) -> f64 {
    let Some(top) = amounts.len().checked_sub(1) else { return 0.0 };
    *amounts.to_vec().select_nth_unstable_by((top as f64 * share) as usize, f64::total_cmp).1
}
