//! Observations and history to a verdict. Pure.

mod check;
pub mod learned;

pub use check::{Check, CheckName, Metrics, Outcome};
