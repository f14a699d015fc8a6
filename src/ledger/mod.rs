//! The record of runs: append-only, hash-chained files, and what lies beside them in `local/`.

mod id;
pub mod record;

pub use id::{Month, RunId};
