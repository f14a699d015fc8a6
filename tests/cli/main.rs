//! Black-box tests: each drives the built binary in a scratch directory.

pub mod support;

mod audits;
mod monitors;
mod outputs;
mod schedulers;
