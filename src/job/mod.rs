//! Options or a config table, resolved into a validated job.

mod name;
mod trigger;

pub use name::JobName;
pub use trigger::Trigger;
