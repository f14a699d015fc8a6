//! Statistics of the columns that expectations name, taken in the one pass.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::memo::{Key, Memo};
use super::{Cell, Decimal, Parsed, SAMPLE_ROWS, date, is_blank, is_missing_number, number};
use crate::inspect::observation::Reading;
use crate::inspect::text;

/// What to measure in one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    /// Matches in any letter case.
    pub column: String,
    pub scale: Scale,
    /// The values that break it are counted.
    pub limit: Option<Limit>,
}

/// How a value becomes a number.
#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    Number,
    /// Seconds since 1970. The zone is for times that name none.
    Time(TimeZone),
    /// 1 for this text, 0 for any other.
    Equals(String),
    /// 1 for anything that isn't blank.
    Presence,
}

/// A bit each for less, equal and greater, so that testing a value takes no branch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Less = 0b100,
    AtMost = 0b110,
    Equal = 0b010,
    NotEqual = 0b101,
    AtLeast = 0b011,
    Greater = 0b001,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub comparison: Comparison,
    pub bound: f64,
}

impl Limit {
    #[inline]
    pub fn allows(self, value: f64) -> bool {
        let Limit { comparison, bound } = self;
        let order = u8::from(value < bound) * 4 + u8::from(value == bound) * 2;
        (order + u8::from(value > bound)) & comparison as u8 != 0
    }
}

/// Values of one kind: how many, and the first with its row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Misses {
    pub count: u64,
    pub first: Option<(u64, String)>,
}

impl Misses {
    #[cold]
    fn add(&mut self, row: u64, cell: &Cell, count: u64) {
        self.count += count;
        self.first.get_or_insert_with(|| (row, shown(cell)));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    /// How many could be read.
    pub values: u64,
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    /// What rounding has so far added to the sum (Kahan's method).
    excess: f64,
    pub blank: Misses,
    pub unreadable: Misses,
    pub outside: Vec<(Limit, Misses)>,
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, row: u64, cell: &Cell, value: Option<f64>) {
        let Some(value) = value else { return self.unreadable.add(row, cell, 1) };
        self.values += 1;
        if !(self.min..=self.max).contains(&value) {
            (self.min, self.max) = (self.min.min(value), self.max.max(value));
        }
        let (before, step) = (self.sum, value - self.excess);
        self.sum += step;
        self.excess = (self.sum - before) - step;
        for (limit, misses) in &mut self.outside {
            if !limit.allows(value) {
                misses.add(row, cell, 1);
            }
        }
    }
}

/// One column on one scale. `1,234` and `01/02/2027` can each be read in two ways, so both are
/// tallied until a value such as `1,5` or `13/02/2027` rules one out.
#[derive(Clone, Debug, PartialEq)]
pub struct Gauge {
    /// As the file spells it.
    pub column: String,
    pub scale: Scale,
    pub tally: Tally,
    /// The second way, and the first value that needed it.
    pub rival: Option<Box<(Tally, String)>>,
    /// Which way is right, once that is known.
    way: Option<usize>,
    usual: Decimal,
    dates: Memo,
}

impl Gauge {
    pub(super) fn for_column(name: &str, reading: &Reading, usual: Decimal) -> Vec<Gauge> {
        let mut gauges: Vec<Gauge> = Vec::new();
        for probe in reading.probes.iter().filter(|probe| probe.column.eq_ignore_ascii_case(name)) {
            let index = gauges.iter().position(|gauge| gauge.scale == probe.scale);
            let index = index.unwrap_or_else(|| {
                gauges.push(Gauge::new(name, &probe.scale, reading, usual));
                gauges.len() - 1
            });
            gauges[index].tally.outside.extend(probe.limit.map(|limit| (limit, Misses::default())));
        }
        gauges
    }

    fn new(name: &str, scale: &Scale, reading: &Reading, usual: Decimal) -> Gauge {
        let way = match scale {
            Scale::Time(_) => reading.date_order.map(|order| order as usize),
            _ => reading.decimal.map(|decimal| decimal as usize),
        };
        let tally = Tally {
            values: 0,
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            sum: 0.0,
            excess: 0.0,
            blank: Misses::default(),
            unreadable: Misses::default(),
            outside: Vec::new(),
        };
        let (column, scale) = (name.into(), scale.clone());
        Gauge { column, scale, tally, rival: None, way, usual, dates: Memo::default() }
    }

    #[inline(always)]
    pub(super) fn see(&mut self, row: u64, cell: &Cell) {
        let usual = match (&self.scale, *cell) {
            (Scale::Number, Cell::Text(text)) => number::plain(text, self.way),
            (Scale::Number, Cell::Number(number)) => Some(number).filter(|it| it.is_finite()),
            (Scale::Time(zone), Cell::Text(text)) => match Key::of(text) {
                Some(key) => self.dates.get(key),
                None => date::iso(text, zone),
            },
            _ => None,
        };
        match usual {
            Some(_) if self.rival.is_none() => self.tally.add(row, cell, usual),
            _ => self.see_unusual(row, cell),
        }
    }

    #[inline(never)]
    fn see_unusual(&mut self, row: u64, cell: &Cell) {
        let values = match self.parse(cell) {
            Some(Parsed::Plain(value)) => [Some(value); 2],
            Some(Parsed::Either(values)) => values,
            None => return self.see_blanks(row..row + 1),
        };
        self.see_either(row, cell, values);
        if let (Scale::Time(_), Cell::Text(text)) = (&self.scale, cell)
            && row > SAMPLE_ROWS
            && self.rival.is_none()
            && let Some((key, value)) = Key::of(text).zip(values[self.way.unwrap_or(0)])
        {
            self.dates.put(key, value);
        }
    }

    pub(super) fn see_blanks(&mut self, rows: Range<u64>) {
        let rival = self.rival.as_mut().map(|rival| &mut rival.0);
        for tally in std::iter::once(&mut self.tally).chain(rival) {
            tally.blank.add(rows.start, &Cell::NULL, rows.end - rows.start);
        }
    }

    /// With nothing against it, the decimal mark that is usual in such a file is taken as one.
    pub(super) fn finish(&mut self) {
        self.dates = Memo::default();
        let is_usual = |rival: &(Tally, String)| rival.1.contains(self.usual.mark());
        if self.scale == Scale::Number && self.rival.as_deref().is_some_and(is_usual) {
            self.settle(self.usual as usize);
        }
    }

    /// Nothing for a blank.
    #[inline]
    fn parse(&self, cell: &Cell) -> Option<Parsed> {
        let plain = |value: Option<f64>| value.map_or(Parsed::UNREADABLE, Parsed::Plain);
        let parsed = match (&self.scale, *cell) {
            (Scale::Number, Cell::Text(text)) => number::parse(text.trim_ascii(), self.way),
            (Scale::Time(zone), Cell::Text(text)) => date::parse(text.trim_ascii(), zone),
            (_, Cell::Number(number)) if number.is_nan() => return None,
            (Scale::Equals(wanted), Cell::Text(text)) if is_same(wanted, text.trim_ascii()) => {
                Parsed::Plain(1.0)
            }
            (_, Cell::Text(text)) if is_blank(text.trim_ascii()) => return None,
            (Scale::Equals(_), Cell::Text(_)) => Parsed::Plain(0.0),
            (Scale::Equals(wanted), _) => Parsed::Plain(f64::from(shown(cell) == *wanted)),
            (Scale::Presence, _) => Parsed::Plain(1.0),
            (Scale::Number, Cell::Number(number)) => {
                plain(Some(number).filter(|it| it.is_finite()))
            }
            (Scale::Number, _) => Parsed::UNREADABLE,
            (Scale::Time(zone), Cell::Number(number)) => plain(date::from_number(number, zone)),
            (Scale::Time(_), Cell::Instant(seconds)) => Parsed::Plain(seconds),
            (Scale::Time(zone), Cell::WallClock(seconds)) => plain(date::in_zone(seconds, zone)),
        };
        let is_null = |text: &[u8]| is_blank(text) || is_missing_number(text);
        match (parsed, *cell) {
            (Parsed::Either([None, None]), Cell::Text(text)) if is_null(text.trim_ascii()) => None,
            _ => Some(parsed),
        }
    }

    #[inline(always)]
    fn see_either(&mut self, row: u64, cell: &Cell, values: [Option<f64>; 2]) {
        match (self.way, values) {
            (None, [Some(_), None]) => self.settle(0),
            (None, [None, Some(_)]) => self.settle(1),
            (None, [first, second]) if first != second && self.rival.is_none() => {
                self.rival = Some(Box::new((self.tally.clone(), shown(cell))));
            }
            _ => {}
        }
        self.tally.add(row, cell, values[self.way.unwrap_or(0)]);
        if let Some(rival) = &mut self.rival {
            rival.0.add(row, cell, values[1]);
        }
    }

    fn settle(&mut self, way: usize) {
        self.way = Some(way);
        if let Some(rival) = self.rival.take().filter(|_| way == 1) {
            self.tally = rival.0;
        }
    }
}

/// `true` is also Python's `True` and a spreadsheet's `TRUE`.
fn is_same(wanted: &str, text: &[u8]) -> bool {
    let is_boolean = matches!(wanted, "true" | "false");
    text::decode(text) == wanted || is_boolean && text.eq_ignore_ascii_case(wanted.as_bytes())
}

#[cold]
fn shown(cell: &Cell) -> String {
    let time = |seconds: f64| Timestamp::from_second(seconds as i64).unwrap_or(Timestamp::MAX);
    match *cell {
        Cell::Text(text) => text::excerpt(text),
        Cell::Number(number) => number.to_string(),
        Cell::Instant(seconds) => time(seconds).to_string(),
        Cell::WallClock(seconds) => TimeZone::UTC.to_datetime(time(seconds)).to_string(),
    }
}
