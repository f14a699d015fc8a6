//! Black-box tests: each drives the built binary in a scratch directory.

pub mod support;

mod alerts;
mod audits;
mod learning;
mod ledger;
mod manual;
mod monitors;
mod month;
mod outputs;
mod schedulers;
mod wrapping;
