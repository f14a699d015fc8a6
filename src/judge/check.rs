//! The result of one check.

use std::collections::BTreeMap;
use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// A run's named numbers.
pub type Metrics = BTreeMap<String, f64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub enum CheckName {
    Exists,
    Fresh,
    Nonempty,
    Format,
    Whole,
    Columns,
    Values,
    Baseline,
    Changed,
    MinRows,
    MinSize,
    MustChange,
    Expect,
    Check,
    Metric,
    FailOn,
}

impl fmt::Display for CheckName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| value.get_name().fmt(formatter))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Pass,
    Learning,
    Warn,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: CheckName,
    pub result: Outcome,
    /// The file or output that was judged, if any.
    pub output: Option<String>,
    /// What was seen and what was expected. It goes into the ledger, so it holds numbers,
    /// never cell text, column names, job output or commands.
    pub detail: String,
    /// The same with whatever helps a reader. It is shown, and kept only in `local/`.
    pub private_detail: Option<String>,
}

impl Check {
    pub fn new(name: CheckName, result: Outcome, detail: impl Into<String>) -> Check {
        Check { name, result, output: None, detail: detail.into(), private_detail: None }
    }

    pub fn of(self, output: impl Into<String>) -> Check {
        Check { output: Some(output.into()), ..self }
    }

    pub fn privately(self, detail: impl Into<String>) -> Check {
        Check { private_detail: Some(detail.into()), ..self }
    }

    pub fn full_detail(&self) -> &str {
        self.private_detail.as_deref().unwrap_or(&self.detail)
    }

    pub fn failed(&self) -> bool {
        self.result == Outcome::Fail
    }
}
