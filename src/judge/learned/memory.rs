//! What the accepted runs have taught. Its size is bounded, however long the history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::amounts::Amounts;
use super::columns::Columns;
use super::content::ContentMemory;
use super::growth::{Change, GrowthMemory};
use super::moment::WeekHour;
use super::{Acceptance, Lesson, Moment, Sample};
use crate::job::dates::rotates;
use crate::judge::Outcome;

/// Past this, the series that was seen longest ago is forgotten.
const MOST_SERIES: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// Of the latest accepted run.
    pub(super) latest: Option<Moment>,
    series: BTreeMap<String, Series>,
}

/// One output or metric over time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Series {
    last_seen: Option<Moment>,
    pub runs: u32,
    pub totals: Amounts,
    pub growth: GrowthMemory,
    /// Some accepted run had nothing, in total or in gain.
    pub had_zero: bool,
    /// `baseline` has failed since the last accepted run.
    pub is_low: bool,
    pub content: Option<ContentMemory>,
    pub columns: Option<Columns>,
    /// Hours of the week at which a person has said that content may repeat.
    pub still_hours: BTreeSet<WeekHour>,
    /// And at which columns may be other, or blank.
    pub odd_hours: BTreeSet<WeekHour>,
}

impl Series {
    pub fn amounts(&self, sample: &Sample) -> &Amounts {
        if is_gain(sample) { &self.growth.gains } else { &self.totals }
    }

    fn amounts_mut(&mut self, sample: &Sample) -> &mut Amounts {
        if is_gain(sample) { &mut self.growth.gains } else { &mut self.totals }
    }

    fn learn(&mut self, lesson: &Lesson, sample: &Sample) {
        let hour = lesson.moment.week_hour();
        self.runs = self.runs.saturating_add(1);
        self.is_low &= lesson.is_old;
        self.had_zero |= sample.judged().0 == 0.0 && !self.amounts(sample).is_apart(lesson.moment);
        if let Some(growth) = &sample.growth {
            if growth.change == Change::Restarted {
                self.totals.clear();
            }
            self.growth.learn(lesson.moment, growth);
        }
        self.totals.add(lesson.moment, sample.value, lesson.has_slot);
        match (&mut self.content, &sample.content) {
            (Some(known), Some(content)) => {
                known.learn(lesson, content, !self.still_hours.contains(&hour))
            }
            (None, Some(content)) => self.content = Some(ContentMemory::new(lesson, content)),
            (_, None) => {}
        }
        match (&mut self.columns, &sample.columns) {
            _ if lesson.is_old || self.odd_hours.contains(&hour) => {}
            (Some(known), Some(seen)) => known.learn(seen),
            (None, Some(seen)) => self.columns = Some(seen.clone()),
            (_, None) => {}
        }
    }

    /// Makes room for a run that a person has called the new normal.
    fn adopt(&mut self, lesson: &Lesson, sample: &Sample) {
        let (amount, _) = sample.judged();
        let limit = self.amounts(sample).limit(lesson.moment);
        if let Some(limit) = limit.filter(|limit| {
            sample.is_low() && amount < limit.usual / 2.0 && limit.lowest_passing > 0.0
        }) {
            self.amounts_mut(sample).scale(lesson.moment, amount / limit.usual);
        }
        if let (Some(known), Some(content)) = (&mut self.content, &sample.content) {
            known.excuse(content);
        }
    }

    /// Makes room for it at its weekday and hour only.
    fn set_apart(&mut self, lesson: &Lesson, sample: &Sample) {
        let (amount, hour) = (sample.judged().0, lesson.moment.week_hour());
        let limit = self.amounts(sample).limit(lesson.moment);
        if amount == 0.0 || limit.is_some_and(|limit| amount < limit.lowest_passing) {
            self.amounts_mut(sample).set_apart(lesson.moment);
        }
        if let (Some(known), Some(content)) = (&self.content, &sample.content)
            && known.changed(lesson.moment, content, self.runs).result >= Outcome::Warn
        {
            self.still_hours.insert(hour);
        }
        if let (Some(known), Some(seen)) = (&self.columns, &sample.columns) {
            let names = BTreeMap::new();
            if known.compare(seen, &names).failed()
                || known.compare_values(seen, &names, self.runs).failed()
            {
                self.odd_hours.insert(hour);
            }
        }
    }
}

fn is_gain(sample: &Sample) -> bool {
    sample.growth.as_ref().is_some_and(|growth| growth.is_judged)
}

fn key(sample: &Sample) -> String {
    format!("{} {}", sample.unit, sample.series)
}

impl Memory {
    pub(super) fn series(&self, sample: &Sample) -> &Series {
        static UNKNOWN: LazyLock<Series> = LazyLock::new(Series::default);
        self.series.get(&key(sample)).unwrap_or(&UNKNOWN)
    }

    /// The name under which an output's history is kept, where that isn't its own: one that spells
    /// the same path from another directory, or the first of a rotation.
    pub(super) fn series_name(&self, own: &str, moment: Moment) -> String {
        let known = || self.series.keys().filter_map(|key| Some(key.split_once(' ')?.1));
        let is_respelling = |other: &&str| {
            let (own, other) = (Path::new(own), Path::new(other));
            own.is_absolute() != other.is_absolute()
                && (own.ends_with(other) || other.ends_with(own))
        };
        let is_same = |other: &&str| is_respelling(other) || rotates(other, own, moment.civil());
        let found = known().find(|other| *other == own).or_else(|| known().find(is_same));
        found.unwrap_or(own).to_owned()
    }

    /// The output that a file from elsewhere stands in for: the one of its name, else the only one.
    pub(super) fn counterpart(&self, sample: &Sample) -> Option<&Series> {
        let file_name = |key: &str| key.rsplit([' ', '/']).next().map(str::to_owned);
        let is_sum = |key: &str| {
            self.series
                .keys()
                .any(|other| other.strip_prefix(key).is_some_and(|it| it.starts_with(' ')))
        };
        let is_output = |(key, series): &(&String, &Series)| {
            key.starts_with(&sample.unit) && series.content.is_some() && !is_sum(key)
        };
        let outputs: Vec<_> = self.series.iter().filter(is_output).collect();
        let named = outputs.iter().filter(|(key, _)| file_name(key) == file_name(&sample.series));
        let best = named.max_by_key(|(other, series)| (**other == key(sample), series.last_seen));
        best.or(outputs.first().filter(|_| outputs.len() == 1)).map(|(_, series)| *series)
    }

    fn series_mut(&mut self, moment: Moment, sample: &Sample) -> &mut Series {
        let key = key(sample);
        if self.series.len() >= MOST_SERIES && !self.series.contains_key(&key) {
            let stalest = self.series.iter().min_by_key(|(_, series)| series.last_seen);
            let stalest = stalest.map(|(key, _)| key.clone()).unwrap_or_default();
            self.series.remove(&stalest);
        }
        let series = self.series.entry(key).or_default();
        series.last_seen = series.last_seen.max(Some(moment));
        series
    }

    /// Takes in a finished run. A wrong one teaches only how long its files were.
    pub fn observe(&mut self, lesson: &Lesson, was_ok: bool) {
        for sample in &lesson.samples {
            let series = self.series_mut(lesson.moment, sample);
            if was_ok {
                series.learn(lesson, sample);
            } else if let (Some(known), Some(content)) = (&mut series.content, &sample.content) {
                known.see_wrong(content);
            }
            series.is_low |= !was_ok && !lesson.is_old && sample.is_low();
            if let Some(growth) = &sample.growth {
                series.growth.see(lesson.moment, sample.value, growth);
            }
        }
        if was_ok && !lesson.is_old {
            self.latest = Some(lesson.moment);
        }
    }

    /// Takes in a wrong run that a person has accepted.
    pub fn accept(&mut self, lesson: &Lesson, how: Acceptance) {
        // If later runs were ok as things stood, the change wasn't a lasting one.
        let is_old = lesson.is_old || self.latest.is_some_and(|latest| latest > lesson.moment);
        let lesson = Lesson { is_old, ..lesson.clone() };
        if how == Acceptance::Once || how == Acceptance::Lasting && is_old {
            return;
        }
        for sample in &lesson.samples {
            let series = self.series_mut(lesson.moment, sample);
            match how {
                Acceptance::Like => series.set_apart(&lesson, sample),
                _ => series.adopt(&lesson, sample),
            }
            series.learn(&lesson, sample);
        }
        if !is_old {
            self.latest = Some(lesson.moment);
        }
    }
}
