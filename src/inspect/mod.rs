//! Bytes to observations, one file for each format. Judges nothing.

mod cells;
mod compression;
mod csv;
mod file;
mod find;
mod format;
mod json;
mod name;
mod observation;
mod output;
mod parquet;
mod pg_custom;
mod sha256;
mod sql_dump;
mod sqlite;
mod tar;
mod text;
mod window;
mod zip;

pub use cells::{
    Comparison, DateOrder, Decimal, Gauge, Limit, Misses, Probe, Scale, Tally, date_readings,
    number_readings,
};
pub use format::Format;
pub use observation::{Column, Flaw, FlawKind, Observation, Reading, Table};
pub use output::{Output, OutputKind, Watch};
