//! Any number of values over time, thinned to what a chart can show.

use std::collections::BTreeMap;

use crate::audit::{DAY, Seconds, Window};

/// At most; each is then a few pixels wide.
const COLUMNS: i64 = 240;
/// Sums and axes of anything larger would overflow.
const LARGEST: f64 = 1e300;

pub type Point = (Seconds, f64);

/// The values that fell into one slice of time.
#[derive(PartialEq)]
pub struct Column {
    pub low: Point,
    pub high: Point,
    sum: f64,
    count: u32,
}

impl Column {
    pub fn mean(&self) -> Point {
        (self.low.0.midpoint(self.high.0), self.sum / f64::from(self.count))
    }
}

#[derive(PartialEq)]
pub struct Trace {
    pub window: Window,
    columns: BTreeMap<i64, Column>,
}

impl Trace {
    pub fn new(window: &Window) -> Trace {
        Trace { window: window.clone(), columns: BTreeMap::new() }
    }

    pub fn add(&mut self, (at, value): Point) {
        let point @ (at, value) = (at, value.clamp(-LARGEST, LARGEST));
        let place = (at - self.window.start) / self.column_width();
        let empty = Column { low: point, high: point, sum: 0.0, count: 0 };
        let column = self.columns.entry(place).or_insert(empty);
        // The time breaks ties, so that the page doesn't depend on the order of reading.
        if (value, at) < (column.low.1, column.low.0) {
            column.low = point;
        }
        if (value, at) > (column.high.1, column.high.0) {
            column.high = point;
        }
        column.sum += value;
        column.count += 1;
    }

    pub fn column_width(&self) -> Seconds {
        let least = (self.window.end - self.window.start) / COLUMNS + 1;
        // Slices that cut across a job's daily rhythm would draw a ripple that isn't there.
        let unit = [DAY, 3600].into_iter().find(|unit| least * 2 > *unit).unwrap_or(1);
        (least + unit - 1) / unit * unit
    }

    pub fn columns(&self) -> impl DoubleEndedIterator<Item = &Column> + Clone {
        self.columns.values()
    }

    /// Each column's lowest and highest value.
    pub fn extremes(&self) -> impl Iterator<Item = Point> {
        self.columns().flat_map(|it| [it.low].into_iter().chain((it.count > 1).then_some(it.high)))
    }

    pub fn count(&self) -> u64 {
        self.columns().map(|column| u64::from(column.count)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn is_thinned(&self) -> bool {
        self.columns().any(|column| column.count > 1)
    }
}

/// What one chart shows. The bad values are kept apart, so that thinning never hides one.
#[derive(PartialEq)]
pub struct Series {
    pub good: Trace,
    pub bad: Trace,
    pub limit: Trace,
    pub latest: Option<Point>,
}

impl Series {
    pub fn new(window: &Window) -> Series {
        let empty = || Trace::new(window);
        Series { good: empty(), bad: empty(), limit: empty(), latest: None }
    }

    pub fn add(&mut self, point: Point, is_bad: bool) {
        self.latest = self.latest.filter(|latest| *latest > point).or(Some(point));
        if is_bad { self.bad.add(point) } else { self.good.add(point) }
    }

    pub fn count(&self) -> u64 {
        self.good.count() + self.bad.count()
    }
}
