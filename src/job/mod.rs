//! Options or a config table, resolved into a validated job.

mod config;
pub mod dates;
mod default_name;
mod name;
mod options;
mod resolve;
mod trigger;

pub use config::Config;
pub use name::JobName;
pub use options::{Alerts, MetricCommand, Occasion, Options};
pub use resolve::{Declaration, Job, OutputSpec};
pub use trigger::Trigger;
