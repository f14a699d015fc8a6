//! Cron, systemd, launchd, GitHub and Kubernetes: detect them, read their entries, write entries.

mod annotate;
mod detect;

pub use annotate::annotate_failure;
pub use detect::{Detected, detect};
