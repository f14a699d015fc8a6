//! Observations and history to a verdict. Pure.

mod check;
mod expect;
mod expression;
pub mod learned;
mod options;
mod outputs;

pub use check::{Check, CheckName, Metrics, Outcome};
pub use expression::Expectation;
pub use options::{CheckOptions, Clock};
pub use outputs::{Declared, judge_outputs, output_metrics};
