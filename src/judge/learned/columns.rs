//! Whether a table has the columns that it had, and still has values in them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::RUNS_TO_LEARN;
use crate::inspect::{Observation, Output, Table};
use crate::job::dates::undated;
use crate::judge::{Check, CheckName, Outcome};
use crate::units::counted;

const HAS_VALUES: u8 = 1;
/// It has so many real values that none at all can't be chance.
const WELL_FILLED: u8 = 2;
const IN_EVERY_RECORD: u8 = 4;

const DENSE: f64 = 0.9;
const SPARSE: f64 = 0.2;
const MANY_VALUES: f64 = 20.0;
const MOST_NAMED: usize = 8;

/// A hash of each column's name, and its flags.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    ordered: bool,
    list: Vec<(String, u8)>,
}

/// A column named for a date is the same column on the next day.
fn column_hash(name: &str) -> String {
    hex::encode(&Sha256::digest(undated(name))[..4])
}

/// The names behind the hashes, from the first hundred different tables.
pub fn column_names(outputs: &[Output]) -> BTreeMap<String, String> {
    let mut tables: Vec<_> =
        outputs.iter().flat_map(|output| &output.files).map(Observation::columns).collect();
    tables.dedup_by(|a, b| a.iter().map(|it| &it.name).eq(b.iter().map(|it| &it.name)));
    tables
        .into_iter()
        .take(100)
        .flatten()
        .map(|column| (column_hash(&column.name), column.name.clone()))
        .collect()
}

impl Columns {
    /// Of the tables that are the parts of one output.
    pub fn of(parts: &[(&Table, u64)]) -> Option<Columns> {
        let (first, _) = parts.iter().find(|(table, _)| !table.columns.is_empty())?;
        let mut flags: HashMap<&str, u8> = HashMap::new();
        for (table, rows) in parts {
            for column in &table.columns {
                let is_filled = column.density >= DENSE
                    || column.density >= SPARSE && column.density * *rows as f64 >= MANY_VALUES;
                let set = |flag, is_set: bool| if is_set { flag } else { 0 };
                *flags.entry(&column.name).or_default() |= set(HAS_VALUES, column.has_real_value)
                    | set(WELL_FILLED, is_filled && column.has_real_value)
                    | set(IN_EVERY_RECORD, column.in_every_record);
            }
        }
        let mut list: Vec<_> =
            first.columns.iter().map(|it| (column_hash(&it.name), flags[&*it.name])).collect();
        // A table with a column for each day gains one daily.
        let is_dated = |hash: &str| {
            first
                .columns
                .iter()
                .any(|it| undated(&it.name) != it.name && column_hash(&it.name) == hash)
        };
        list.dedup_by(|a, b| a.0 == b.0 && is_dated(&a.0));
        Some(Columns { ordered: first.order_matters, list })
    }

    /// The flags by hash; of columns that share one, the flags that any has.
    fn flags(&self) -> HashMap<&str, u8> {
        let mut flags = HashMap::new();
        for (hash, set) in &self.list {
            *flags.entry(hash.as_str()).or_default() |= set;
        }
        flags
    }

    /// `self` becomes the latest columns, of which only those are well filled that always were.
    pub fn learn(&mut self, seen: &Columns) {
        let before = self.flags();
        let lasting = |(hash, flags): &(String, u8)| {
            let was_filled = before.get(hash.as_str()).map_or(0, |flags| flags & WELL_FILLED);
            (hash.clone(), flags & (was_filled | !WELL_FILLED))
        };
        *self = Columns { ordered: seen.ordered, list: seen.list.iter().map(lasting).collect() };
    }

    fn differ_in_names(&self, other: &Columns) -> bool {
        !self.list.iter().map(|it| &it.0).eq(other.list.iter().map(|it| &it.0))
    }

    pub fn compare(&self, seen: &Columns, names: &BTreeMap<String, String>) -> Check {
        let (before, now) = (self.flags(), seen.flags());
        let ordered = self.ordered && seen.ordered;
        let counts = |flags: u8| ordered || flags & IN_EVERY_RECORD != 0;
        let hashes = |columns: &'_ Columns, wanted: &dyn Fn(&str, u8) -> bool| -> Vec<String> {
            columns
                .list
                .iter()
                .filter(|(hash, flags)| wanted(hash, *flags))
                .map(|it| it.0.clone())
                .collect()
        };
        let removed = hashes(self, &|hash, flags| counts(flags) && !now.contains_key(hash));
        let added = hashes(seen, &|hash, _| !before.contains_key(hash));
        let (old_order, new_order) = (
            hashes(self, &|hash, _| now.contains_key(hash)),
            hashes(seen, &|hash, _| before.contains_key(hash)),
        );
        let pairs = old_order.iter().zip(&new_order).filter(|(old, new)| ordered && old != new);
        let moved: Vec<_> = pairs.map(|(_, new)| new.clone()).collect();
        if removed.is_empty() && !(ordered && self.differ_in_names(seen)) {
            return Check::new(CheckName::Columns, Outcome::Pass, "as in the last accepted run");
        }
        let changes = [("removed", removed), ("added", added), ("moved", moved)];
        let describe = |list: &dyn Fn(&[String]) -> String| {
            let changes = changes.iter().filter(|(_, hashes)| !hashes.is_empty());
            let parts: Vec<_> =
                changes.map(|(verb, hashes)| format!("{verb} {}", list(hashes))).collect();
            let parts = if parts.is_empty() {
                format!("{} where there were {}", seen.list.len(), self.list.len())
            } else {
                parts.join("; ")
            };
            format!("the columns differ from the last accepted run's: {parts}")
        };
        Check::new(
            CheckName::Columns,
            Outcome::Fail,
            describe(&|hashes| counted(hashes.len() as u64, "column")),
        )
        .privately(describe(&|hashes| named(hashes, names)))
    }

    pub fn compare_values(
        &self,
        seen: &Columns,
        names: &BTreeMap<String, String>,
        runs: u32,
    ) -> Check {
        if runs < RUNS_TO_LEARN {
            return super::judging::learning(CheckName::Values, runs);
        }
        let now = seen.flags();
        let mut listed = HashSet::new();
        let is_emptied = |(hash, flags): &&(String, u8)| {
            flags & WELL_FILLED != 0
                && now.get(hash.as_str()).is_some_and(|now| now & HAS_VALUES == 0)
        };
        let emptied: Vec<_> = self
            .list
            .iter()
            .filter(is_emptied)
            .map(|it| it.0.clone())
            .filter(|it| listed.insert(it.clone()))
            .collect();
        if emptied.is_empty() {
            return Check::new(CheckName::Values, Outcome::Pass, "no column has lost its values");
        }
        let describe = |which: String| {
            format!(
                "only blanks, zeros, NaN or 1970 in {which}; every accepted run had real values there"
            )
        };
        Check::new(
            CheckName::Values,
            Outcome::Fail,
            describe(counted(emptied.len() as u64, "column")),
        )
        .privately(describe(named(&emptied, names)))
    }
}

fn named(hashes: &[String], names: &BTreeMap<String, String>) -> String {
    let known = hashes.iter().filter_map(|hash| names.get(hash)).take(MOST_NAMED);
    let known: Vec<_> =
        known.map(|name| format!("`{}`", name.chars().take(60).collect::<String>())).collect();
    match (known.len(), hashes.len() - known.len()) {
        (0, rest) => counted(rest as u64, "column"),
        (_, 0) => known.join(", "),
        (_, rest) => format!("{} and {rest} more", known.join(", ")),
    }
}
