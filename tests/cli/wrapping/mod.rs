//! A wrapped command behaves as the bare one does.

mod config;
mod names;
mod options;
mod reporting;
mod session;
mod signals;
mod timeouts;
mod transparency;

use serde_json::Value;

use crate::support::Sandbox;

pub fn last_run(sandbox: &Sandbox) -> Value {
    sandbox.run("log -n 1 --json").exits(0).json()
}

/// A zombie has ended, though nobody may have reaped it.
pub fn is_alive(sandbox: &Sandbox, pid: &str) -> bool {
    let state = match std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())) {
        Ok(stat) => stat.rsplit(") ").next().unwrap().to_owned(),
        Err(_) if cfg!(target_os = "linux") => String::new(),
        Err(_) => sandbox.shell(&format!("ps -o state= -p {pid}")).stdout,
    };
    !state.is_empty() && !state.starts_with('Z')
}
