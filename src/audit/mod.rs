//! Slots, gaps, cost and backlog, from runs, schedules and a given now. Pure.

mod placing;
mod timeline;

pub use placing::{DEFAULT_TOLERANCE, slot_of_run};
pub use timeline::Timeline;
