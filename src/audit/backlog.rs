//! Whether waiting work is piling up.

use serde::Serialize;

use super::{DAY, Seconds};

pub const BACKLOG_SPAN: Seconds = 7 * DAY;
/// A slope over less time than this says nothing about days.
const LEAST_DAYS: f64 = 1.9;

#[derive(Clone, Debug, Serialize)]
pub struct Backlog {
    pub metric: String,
    pub latest: f64,
    /// `None` until there are two samples.
    pub slope_per_day: Option<f64>,
    pub days_to_double: Option<u64>,
    pub growing: bool,
    /// The line of least squares, from the first sample's time to the last's.
    #[serde(skip)]
    pub fit: [(Seconds, f64); 2],
}

impl Backlog {
    /// Over the seven days up to the last of the samples, which are in order.
    pub(super) fn of(metric: &str, samples: &[(Seconds, f64)]) -> Option<Backlog> {
        let &(end, latest) = samples.last()?;
        // An hour's slack keeps the sample of a week ago out, also when it came a little late.
        let samples =
            &samples[samples.partition_point(|(at, _)| *at <= end - BACKLOG_SPAN + 3600)..];
        let count = samples.len() as f64;
        let points = || samples.iter().map(|&(at, size)| ((at - end) as f64 / DAY as f64, size));
        let mean = |of: &dyn Fn((f64, f64)) -> f64| points().map(of).sum::<f64>() / count;
        let (mean_day, mean_size) = (mean(&|(day, _)| day), mean(&|(_, size)| size));
        let spread = mean(&|(day, _)| (day - mean_day).powi(2));
        let covariance = mean(&|(day, size)| (day - mean_day) * (size - mean_size));
        let slope = (spread > 0.0).then(|| (covariance / spread * 1e6).round() / 1e6);
        let fitted = |day: f64| mean_size + slope.unwrap_or(0.0) * (day - mean_day);
        let days = (end - samples[0].0) as f64 / DAY as f64;

        let freedom = count - 2.0;
        let noise = (mean(&|(day, size)| (size - fitted(day)).powi(2)) * count / freedom).sqrt();
        let rising = slope.filter(|slope| *slope > 0.0);
        let stands_out = |slope: f64| {
            // Student's t, raised for few samples. Many samples that swing together can pass that
            // test alone, so the rise must also be large beside the swings, and more than a few items.
            let is_significant = slope * (spread * count).sqrt() > noise * (3.0 + 8.0 / freedom);
            let are_counts = samples.iter().all(|(_, size)| size.fract() == 0.0);
            is_significant && slope * days > 3.0 * noise.max(if are_counts { 1.0 } else { 0.0 })
        };
        Some(Backlog {
            metric: metric.to_owned(),
            latest,
            slope_per_day: slope,
            days_to_double: rising
                .filter(|_| latest > 0.0)
                .map(|slope| (latest / slope).ceil() as u64),
            growing: freedom >= 1.0 && days >= LEAST_DAYS && rising.is_some_and(stands_out),
            fit: [(samples[0].0, fitted(-days)), (end, fitted(0.0))],
        })
    }
}
