//! Observations and history to a verdict. Pure.

mod check;
pub mod learned;
mod options;
mod outputs;

pub use check::{Check, CheckName, Metrics, Outcome};
pub use options::{CheckOptions, Clock};
pub use outputs::{Declared, judge_outputs, output_metrics};
