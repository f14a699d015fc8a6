//! Black-box tests: each drives the built binary in a scratch directory.

pub mod support;

mod outputs;
mod schedulers;
