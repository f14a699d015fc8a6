//! Values over time as SVG. Shapes stretch with the page; text and marks keep their size.

use jiff::tz::TimeZone;
use maud::{Html, html};

use super::axes::{TimeAxis, Unit, ValueAxis};
use super::moment;
use super::trace::{Point, Series, Trace};
use crate::report::terminal::inert;

/// More would run together on a phone.
const MOST_DOTS: u64 = 65;
const MOST_TEETH: u64 = 125;

#[derive(PartialEq)]
pub enum Shape {
    Line,
    /// Each value is a length of time that ended at its instant.
    Gaps,
}

pub struct Chart<'a> {
    pub title: &'a str,
    pub subject: String,
    pub unit: Unit,
    pub shape: Shape,
    pub series: &'a Series,
    /// A straight line, and its name.
    pub guide: Option<([Point; 2], String)>,
    pub unmeasured: Option<&'a Trace>,
}

impl<'a> Chart<'a> {
    pub fn new(title: &'a str, subject: String, unit: Unit, series: &'a Series) -> Chart<'a> {
        Chart { title, subject, unit, shape: Shape::Line, series, guide: None, unmeasured: None }
    }

    pub fn html(&self, zone: &TimeZone) -> Html {
        let Series { good, bad, limit, latest } = self.series;
        let guide = self.guide.iter().flat_map(|(ends, _)| *ends);
        let points =
            good.extremes().chain(bad.extremes()).chain(limit.extremes()).chain(guide.clone());
        let plot = Plot {
            time: TimeAxis::over(&good.window, zone),
            values: ValueAxis::holding(points.map(|(_, value)| value), self.unit),
        };
        let percent = |place: f64| format!("{place:.1}%");
        let mark = |point @ (at, value): Point| {
            let (x, y) = plot.place(point);
            html! { use href="#cross" x=(percent(x)) y=(percent(y)) {
                title { (moment(at, zone)) ": " (self.unit.exact(value)) }
            } }
        };
        let unmeasured = self.unmeasured.filter(|trace| !trace.is_empty());
        html! { figure.chart {
            figcaption {
                @if let (Some((_, value)), Shape::Line) = (latest, &self.shape) {
                    span.latest { "latest " b { (self.unit.exact(*value)) } }
                }
                b { (self.title) } " " (inert(&self.subject))
            }
            svg.plot role="img" aria-label={ (self.title) ": " (inert(&self.subject)) } {
                @for (y, label) in plot.values.ticks() {
                    line x2="100%" y1=(percent(y)) y2=(percent(y)) {}
                    text.y x="-8" y=(percent(y)) { (label) }
                }
                @for (x, label) in plot.time.ticks() {
                    line x1=(percent(x)) x2=(percent(x)) y1="100%" y2="104%" {}
                    text.x x=(percent(x)) y="100%" dy="19" { (label) }
                }
                svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                    @match self.shape {
                        Shape::Line => (plot.line(self.series)),
                        Shape::Gaps => (plot.gaps(self.series)),
                    }
                    @if self.guide.is_some() { path.guide d=(plot.path(guide)) {} }
                }
                @for column in unmeasured.into_iter().flat_map(Trace::columns) {
                    use href="#wedge" x=(percent(plot.time.place(column.low.0))) y="100%" {}
                }
                @if self.shape == Shape::Line { @for point in bad.extremes() { (mark(point)) } }
            }
            ul.legend {
                @if self.shape == Shape::Line && good.is_thinned() {
                    li { i.key.range {} "mean and range" }
                }
                @if !limit.is_empty() { li { i.key.dashes {} "learned limit" } }
                @if let Some((_, name)) = &self.guide { li { i.key.dashes {} (name) } }
                @if !bad.is_empty() { @match self.shape {
                    Shape::Line => (key("#cross", "wrong or failed")),
                    Shape::Gaps => li { i.key.over {} "past the deadline" },
                } }
                @if unmeasured.is_some() { (key("#wedge", "failed, nothing to measure")) }
            }
        } }
    }
}

fn key(mark: &str, name: &str) -> Html {
    html! { li { svg.key { use href=(mark) x="50%" y="50%" {} } (name) } }
}

struct Plot<'a> {
    time: TimeAxis<'a>,
    values: ValueAxis,
}

impl Plot<'_> {
    fn place(&self, (at, value): Point) -> (f64, f64) {
        (self.time.place(at), self.values.place(value))
    }

    fn path(&self, points: impl IntoIterator<Item = Point>) -> String {
        let places = points.into_iter().map(|point| self.place(point));
        let pairs: Vec<_> = places.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        if pairs.is_empty() { String::new() } else { format!("M{}", pairs.join(" ")) }
    }

    fn line(&self, Series { good, limit, .. }: &Series) -> Html {
        let limits = limit.columns().map(|column| column.mean());
        let ends = [limits.clone().next_back(), limits.clone().next()];
        let floor = ends.into_iter().flatten().map(|(at, _)| (at, 0.0));
        let highs = good.columns().map(|it| (it.mean().0, it.high.1));
        let lows = good.columns().rev().map(|it| (it.mean().0, it.low.1));
        let dots = good.extremes().map(|point| self.path([point]) + "h0");
        html! {
            @if !limit.is_empty() {
                path.below d=(self.path(limits.clone().chain(floor))) {}
                path.guide d=(self.path(limits)) {}
            }
            @if good.is_thinned() { path.range d={ (self.path(highs.chain(lows))) "z" } {} }
            path.line d=(self.path(good.columns().map(|column| column.mean()))) {}
            @if good.count() <= MOST_DOTS || good.columns().count() == 1 {
                path.dots d=(dots.collect::<String>()) {}
            }
        }
    }

    /// A tooth for each gap, which rises as the wait goes on. Many short ones make a bar.
    fn gaps(&self, series: &Series) -> Html {
        let width = series.good.column_width();
        let shape = |(end, length): Point| {
            let start = end - length as i64;
            if series.count() <= MOST_TEETH || length > 3.0 * width as f64 {
                return self.path([(start, 0.0), (end, length), (end, 0.0)]) + "z";
            }
            let column = end - (end - series.good.window.start) % width;
            let (left, right) = (start.min(column), column + width);
            self.path([(left, 0.0), (left, length), (right, length), (right, 0.0)]) + "z"
        };
        let shapes = |trace: &Trace| trace.columns().map(|it| shape(it.high)).collect::<String>();
        html! {
            path.gaps d=(shapes(&series.good)) {}
            path.gaps.over d=(shapes(&series.bad)) {}
        }
    }
}
