//! Files that grow from run to run: how many rows a run added, and when a new file begins.

use serde::{Deserialize, Serialize};

use super::lesson::Sample;
use super::parts::Part;

use super::Moment;
use super::amounts::Amounts;

/// A file that has once shrunk must be appended to this often in a row to count as appended to.
const APPENDS_AFTER_SHRINKING: u32 = 20;
/// A new file holds at most this many times what the busiest run added.
const FRESH_START: f64 = 3.0;
/// A month-to-date file took about this long to fill.
const LONGEST_MONTH_DAYS: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    First,
    Appended,
    /// Written anew, and no shorter.
    Rewritten,
    /// A file that fills up has begun again from nothing.
    Restarted,
    Shrank,
}

/// How one run changed a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Growth {
    pub change: Change,
    /// The rows gained, else the bytes; all of them, in a file that has begun again.
    pub gain: f64,
    /// `baseline` judges the gain, not the total.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_judged: bool,
    /// A hash of the file's own, dated name.
    pub name: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GrowthMemory {
    /// From the last run that read the file, accepted or not: an outage's trickle mustn't add up.
    last: Option<Seen>,
    appends: u32,
    has_shrunk: bool,
    pub gains: Amounts,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Seen {
    moment: Moment,
    rows: f64,
    name: String,
}

impl GrowthMemory {
    fn is_appended_to(&self) -> bool {
        self.appends >= if self.has_shrunk { APPENDS_AFTER_SHRINKING } else { 1 }
    }

    pub fn classify(
        &self,
        moment: Moment,
        part: &Part,
        sample: &Sample,
        was_appended: bool,
        totals: &Amounts,
    ) -> Growth {
        let (amount, name) = (sample.value, part.dated_name());
        let Some(last) = &self.last else {
            return Growth { change: Change::First, gain: amount, is_judged: false, name };
        };
        let is_small = self.gains.highest().is_some_and(|most| amount <= FRESH_START * most);
        let is_new_month_to_date = !self.has_shrunk
            && moment.civil().month() != last.moment.civil().month()
            && totals.days_to_build_up().is_some_and(|days| days <= LONGEST_MONTH_DAYS);
        // A log is rotated, but a database that is suddenly small has lost its data.
        let may_rotate = self.is_appended_to() && part.has_rows();
        let change = match amount >= last.rows {
            _ if self.is_appended_to() && name != last.name => Change::Restarted,
            true if was_appended => Change::Appended,
            true => Change::Rewritten,
            false if is_small && (may_rotate || is_new_month_to_date) => Change::Restarted,
            false => Change::Shrank,
        };
        let gain = if change == Change::Restarted { amount } else { amount - last.rows };
        // A database grows by whole pages, so its gain in bytes says little.
        let is_steady = sample.unit == "rows" && self.is_appended_to() && change != Change::Shrank;
        Growth { change, gain, is_judged: is_steady || change == Change::Restarted, name }
    }

    /// The metric `added`, which counts from zero in a file of a new name.
    pub fn added(&self, growth: &Growth, rows: f64) -> f64 {
        if self.last.as_ref().is_some_and(|last| last.name == growth.name) {
            growth.gain
        } else {
            rows
        }
    }

    pub fn see(&mut self, moment: Moment, rows: f64, growth: &Growth) {
        self.last = Some(Seen { moment, rows, name: growth.name.clone() });
    }

    pub fn learn(&mut self, moment: Moment, growth: &Growth) {
        match growth.change {
            Change::First => return,
            Change::Appended => self.appends = self.appends.saturating_add(1),
            Change::Rewritten | Change::Restarted => {}
            Change::Shrank => (self.appends, self.has_shrunk) = (0, true),
        }
        if self.has_shrunk && self.appends == 0 {
            self.gains.clear();
        } else {
            self.gains.add(moment, growth.gain, false);
        }
    }
}
