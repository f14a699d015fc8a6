//! What one run can teach. It is part of the finish record, so it holds no names of columns.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Moment;
use super::columns::Columns;
use super::growth::Growth;
use crate::judge::CheckName;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lesson {
    /// The slot, else the start.
    pub moment: Moment,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_slot: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
    /// It was for a slot before the latest accepted run's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_old: bool,
    pub samples: Vec<Sample>,
}

/// One output or metric in one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// The output's undated path, or the metric's name.
    pub series: String,
    /// `rows`, `bytes`, or the metric's name.
    pub unit: String,
    pub value: f64,
    /// The lowest amount that `baseline` would have passed: of rows added, if the file is appended to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<f64>,
    /// `baseline` had no run of this weekday and hour to go by.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unprecedented: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    /// The start of the content's digest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<Columns>,
}

impl Sample {
    pub fn new(series: &str, unit: &str, value: f64) -> Sample {
        Sample { series: series.to_owned(), unit: unit.to_owned(), value, ..Sample::default() }
    }

    /// `baseline` found too little.
    pub fn is_low(&self) -> bool {
        self.limit.is_some_and(|limit| self.judged().0 < limit)
    }

    /// Another run of the same output had about as much, and the same columns.
    pub fn resembles(&self, other: &Sample) -> bool {
        let (mine, theirs) = (self.judged().0, other.judged().0);
        self.series == other.series
            && mine.max(theirs) <= 2.0 * mine.min(theirs)
            && self.columns == other.columns
    }

    /// The amount that `limit` is about, and its unit.
    pub fn judged(&self) -> (f64, &str) {
        match &self.growth {
            Some(growth) if growth.is_judged && self.unit == "rows" => (growth.gain, "rows added"),
            _ => (self.value, &self.unit),
        }
    }
}

/// What a person means by accepting a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Acceptance {
    /// This is the new normal.
    Lasting,
    /// This is normal for its weekday and hour.
    Like,
    /// It was right, and teaches nothing.
    Once,
}

impl Acceptance {
    /// Whether the check of this name then passes a run like the accepted one.
    pub fn teaches(self, check: &str) -> bool {
        match CheckName::from_str(check, false) {
            Ok(
                CheckName::Baseline | CheckName::Columns | CheckName::Values | CheckName::Changed,
            ) => self != Acceptance::Once,
            Ok(CheckName::Nonempty) => self == Acceptance::Like,
            _ => false,
        }
    }
}
