//! Bytes to observations, one file for each format. Judges nothing.

mod file;
mod find;
mod format;
mod observation;
mod output;
mod sha256;

pub use format::Format;
pub use observation::{Column, Flaw, FlawKind, Observation, Reading, Table};
pub use output::{Output, OutputKind, Watch};
