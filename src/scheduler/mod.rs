//! Cron, systemd, launchd, GitHub and Kubernetes: detect them, read their entries, write entries.

mod account;
mod calls;
mod cron;
mod detect;
mod doctor;
mod entry;
mod github;
mod host;
mod install;
mod launchd;
mod launchers;
mod script;
mod survey;
mod systemd;
mod words;

pub use account::Account;
pub use calls::{Watched, watched_entries};
pub use detect::{Detected, detect};
pub use doctor::{Diagnosis, Doctor, write_entries, write_findings};
pub use entry::{Entry, Finding, Severity, Source, Survey, Timing};
pub use github::annotate_failure;
pub use host::Host;
pub use install::{Order, Target};
