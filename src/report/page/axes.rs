//! Scales with round, readable ticks. Positions are percentages of the plot.

use std::iter::successors;

use jiff::Span;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::audit::{DAY, Seconds, Window, instant};
use crate::units;

/// As many as fit on a phone.
const MOST_TIME_TICKS: i64 = 5;
const MOST_VALUE_STEPS: f64 = 4.0;
const HEADROOM: f64 = 1.04;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Number,
    Bytes,
    Seconds,
}

impl Unit {
    pub fn exact(self, value: f64) -> String {
        match self {
            Unit::Number if value.abs() >= 1e15 => self.short(value),
            Unit::Number => units::number(value),
            Unit::Bytes => units::size(value as u64),
            Unit::Seconds => units::duration(value),
        }
    }

    /// `15k`, `1.5 MB`, `30m`.
    fn short(self, value: f64) -> String {
        let prefixes = match self {
            _ if value == 0.0 => return "0".into(),
            Unit::Seconds => return units::duration(value),
            Unit::Number => ["", "k", "M", "G", "T"],
            Unit::Bytes => [" B", " kB", " MB", " GB", " TB"],
        };
        let power = (value.abs().log10() / 3.0).floor();
        match prefixes.get(power as usize).filter(|_| value.abs() >= 1e-4) {
            Some(prefix) => {
                format!("{}{prefix}", (value / 1000f64.powf(power.max(0.0)) * 1e6).round() / 1e6)
            }
            None => format!("{value:.1e}"),
        }
    }

    /// The least round step that is at least this long.
    fn step(self, least: f64) -> f64 {
        const CLOCK: [f64; 17] = [
            1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900., 1800., 3600., 7200., 10800.,
            21600., 43200.,
        ];
        let decimal = |least: f64| {
            let power = 10f64.powf(least.log10().floor());
            power * [1.0, 2.0, 5.0].into_iter().find(|it| it * power >= least).unwrap_or(10.0)
        };
        match self {
            Unit::Seconds if least > 0.5 => {
                let days = || decimal((least / DAY as f64).max(1.0)) * DAY as f64;
                CLOCK.into_iter().find(|step| *step >= least).unwrap_or_else(days)
            }
            Unit::Seconds => decimal(least.max(0.001)),
            Unit::Bytes => decimal(least.max(1.0)),
            Unit::Number => decimal(least),
        }
    }
}

/// It always holds zero, so that a halving looks like one.
pub struct ValueAxis {
    unit: Unit,
    step: f64,
    /// In steps.
    bottom: f64,
    top: f64,
}

impl ValueAxis {
    pub fn holding(values: impl Iterator<Item = f64>, unit: Unit) -> ValueAxis {
        let (low, high) = values.fold((0f64, 0f64), |(low, high), it| (low.min(it), high.max(it)));
        let high = high * HEADROOM;
        let least = high / MOST_VALUE_STEPS - low / MOST_VALUE_STEPS;
        let step = if least.is_normal() { unit.step(least) } else { 1.0 };
        let bottom = (low / step).floor();
        ValueAxis { unit, step, bottom, top: (high / step).ceil().max(bottom + 1.0) }
    }

    /// From the top.
    pub fn place(&self, value: f64) -> f64 {
        100.0 * (self.top - value / self.step) / (self.top - self.bottom)
    }

    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let values = (self.bottom as i32..=self.top as i32).map(|it| f64::from(it) * self.step);
        values.map(|value| (self.place(value), self.unit.short(value)))
    }
}

pub struct TimeAxis<'a> {
    window: Window,
    pub zone: &'a TimeZone,
}

impl TimeAxis<'_> {
    pub fn over<'a>(window: &Window, zone: &'a TimeZone) -> TimeAxis<'a> {
        // The margin keeps the first and last marks off the frame, and a lone run in the middle.
        let margin = ((window.end - window.start) / 60).max(60);
        TimeAxis { window: window.start - margin..window.end + margin, zone }
    }

    pub fn place(&self, at: Seconds) -> f64 {
        let share = (at - self.window.start) as f64 / (self.window.end - self.window.start) as f64;
        100.0 * share.clamp(0.0, 1.0)
    }

    pub fn ticks(&self) -> Vec<(f64, String)> {
        let least = (self.window.end - self.window.start) / MOST_TIME_TICKS;
        let round =
            |steps: &[i64], unit: Seconds| steps.iter().copied().find(|it| it * unit >= least);
        let day = self.zone.to_datetime(instant(self.window.start)).date();
        let (first, step, format) =
            if let Some(minutes) = round(&[1, 2, 5, 15, 30, 60, 120, 180, 360, 720], 60) {
                (day, Span::new().minutes(minutes), "%H:%M")
            } else if let Some(days) = round(&[1, 2, 4, 7, 14], DAY) {
                (monday_of(day), Span::new().days(days), "%b %-d")
            } else if let Some(months) = round(&[1, 2, 3, 6], 30 * DAY) {
                (day.first_of_year(), Span::new().months(months), "%b")
            } else {
                (day.first_of_year(), Span::new().years(least / (365 * DAY) + 1), "%Y")
            };
        successors(Some(DateTime::from(first)), |local| local.checked_add(step).ok())
            .map_while(|local| Some((local, self.zone.to_timestamp(local).ok()?.as_second())))
            .skip_while(|(_, at)| *at < self.window.start)
            .take_while(|(_, at)| *at < self.window.end)
            .map(|(local, at)| {
                let label = local.strftime(match format {
                    "%H:%M" if (local.hour(), local.minute()) == (0, 0) => "%b %-d",
                    "%b" if local.month() == 1 => "%Y",
                    _ => format,
                });
                (self.place(at), label.to_string())
            })
            .collect()
    }
}

pub fn monday_of(day: Date) -> Date {
    day.saturating_sub(Span::new().days(day.weekday().to_monday_zero_offset()))
}
