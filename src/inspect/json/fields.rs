//! The tree of keys in a file's records. `account.balance` is a column, and so is `items.price`
//! for the prices in an array of items.

use std::collections::HashMap;

use super::tokens::{Key, unescape};
use crate::inspect::cells::{Cell, ColumnScan, Decimal};
use crate::inspect::observation::{Column, Reading};
use crate::inspect::text;

/// A record itself. It is a column, `value`, only where records aren't objects.
pub const ROOT: usize = 0;
/// Stands for all fields past the limits, which an object keyed by ids soon reaches.
const UNLISTED: usize = 1;
const MOST_FIELDS: usize = 25_000;
const LONGEST_NAME: usize = 300;

struct Field {
    scan: ColumnScan,
    key: Key,
    members: HashMap<Box<[u8]>, usize>,
    /// The keys that last came first in it, and next after it.
    first: usize,
    next: usize,
    parent: usize,
    last_row: u64,
    has_gaps: bool,
    /// It has held something other than an object with members.
    is_column: bool,
    is_array: bool,
    only_null: bool,
    /// Its key, or a parent's, is a date or an id.
    is_keyed_by_data: bool,
}

pub struct Fields<'a> {
    all: Vec<Field>,
    reading: &'a Reading,
    /// The current record, from 1.
    pub row: u64,
}

impl<'a> Fields<'a> {
    pub fn new(reading: &'a Reading) -> Fields<'a> {
        let mut fields = Fields { all: Vec::new(), reading, row: 0 };
        fields.add(ROOT, "value".into(), b"");
        fields.add(ROOT, String::new(), b"");
        fields
    }

    /// The field that is likely to follow `previous` in `parent`, and its key.
    #[inline(always)]
    pub fn likely(&self, parent: usize, previous: Option<usize>) -> (usize, &Key) {
        let field = previous.map_or_else(|| self.all[parent].first, |it| self.all[it].next);
        (field, &self.all[field].key)
    }

    pub fn look_up(&mut self, parent: usize, previous: Option<usize>, key: &[u8]) -> usize {
        if parent == UNLISTED {
            return UNLISTED;
        }
        let name = unescape(key);
        let known = self.all[parent].members.get(&*name).copied();
        let field = known.unwrap_or_else(|| self.discover(parent, &name, key));
        match previous {
            None => self.all[parent].first = field,
            Some(UNLISTED) => {}
            Some(previous) => self.all[previous].next = field,
        }
        field
    }

    fn discover(&mut self, parent: usize, name: &[u8], key: &[u8]) -> usize {
        let is_full = self.all.len() >= MOST_FIELDS;
        if is_full && self.reading.probes.is_empty() {
            return UNLISTED;
        }
        let path = match parent {
            ROOT => text::decode(name).into_owned(),
            _ => format!("{}.{}", self.all[parent].scan.name(), text::decode(name)),
        };
        let is_probed = || self.reading.probes.iter().any(|probe| probe.column.starts_with(&path));
        if (is_full || path.len() > LONGEST_NAME) && !is_probed() {
            return UNLISTED;
        }
        let field = self.add(parent, path, key);
        self.all[field].is_keyed_by_data = self.all[parent].is_keyed_by_data || is_data(name);
        self.all[parent].members.insert(name.into(), field);
        field
    }

    fn add(&mut self, parent: usize, name: String, key: &[u8]) -> usize {
        self.all.push(Field {
            scan: ColumnScan::new(name, self.reading, Decimal::Point),
            key: Key::new(key),
            members: HashMap::new(),
            first: UNLISTED,
            next: UNLISTED,
            parent,
            last_row: 0,
            has_gaps: false,
            is_column: false,
            is_array: false,
            only_null: true,
            is_keyed_by_data: false,
        });
        self.all.len() - 1
    }

    /// The current record has this key.
    #[inline(always)]
    pub fn arrive(&mut self, field: usize) {
        let field = &mut self.all[field];
        if field.last_row + 1 < self.row {
            field.has_gaps = true;
            field.scan.skip(field.last_row + 1..self.row);
        }
        field.last_row = self.row;
    }

    /// Takes a string with its quotes, a number or a word, if it could tell anything new.
    #[inline(always)]
    pub fn offer(&mut self, field: usize, token: &[u8]) {
        let Field { scan, is_column, .. } = &self.all[field];
        if scan.wants(self.row) || !is_column {
            self.see_token(field, token);
        }
    }

    #[inline(never)]
    fn see_token(&mut self, field: usize, token: &[u8]) {
        match token {
            [b'"', ..] => self.see(field, Cell::Text(&unescape(token))),
            [b'n' | b't' | b'f', ..] => self.see(field, Cell::Text(token)),
            _ => self.see(field, fast_float2::parse(token).map_or(Cell::Text(token), Cell::Number)),
        }
    }

    pub fn see(&mut self, field: usize, cell: Cell) {
        let is_null = matches!(cell, Cell::Text(b"" | b"null"));
        if field == ROOT {
            self.arrive(ROOT);
        }
        let field = &mut self.all[field];
        field.is_column = true;
        field.only_null &= is_null;
        field.scan.see(self.row, cell);
    }

    #[inline]
    pub fn see_object(&mut self, field: usize) {
        if field != ROOT && self.all[field].scan.wants(self.row) {
            self.all[field].scan.see(self.row, Cell::Text(b"{...}"));
        }
    }

    pub fn enter_array(&mut self, field: usize) {
        let field = &mut self.all[field];
        (field.is_array, field.is_column, field.only_null) = (true, true, false);
    }

    pub fn finish(self) -> Vec<Column> {
        let mut in_array = vec![false; self.all.len()];
        for (index, field) in self.all.iter().enumerate().skip(1) {
            in_array[index] = in_array[field.parent] || self.all[field.parent].is_array;
        }
        let column = |(index, mut field): (usize, Field)| {
            field.scan.skip(field.last_row + 1..self.row + 1);
            let is_always_there = !field.has_gaps && field.last_row >= self.row;
            let may_come_and_go = in_array[index] || field.is_keyed_by_data || field.only_null;
            let in_every_record = is_always_there && !may_come_and_go;
            let column = Column { in_every_record, ..field.scan.finish(self.row) };
            let is_listed = match index {
                ROOT => field.is_column && !field.only_null,
                UNLISTED => false,
                _ => field.is_column || !column.gauges.is_empty(),
            };
            is_listed.then_some(column)
        };
        self.all.into_iter().enumerate().filter_map(column).collect()
    }
}

/// `2027-01-31`, `1042`, or a UUID or hash.
fn is_data(key: &[u8]) -> bool {
    let is_hex =
        key.len() >= 16 && key.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_hex || key.first().is_some_and(u8::is_ascii_digit)
}
