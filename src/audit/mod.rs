//! Slots, gaps, cost and backlog, from runs, schedules and a given now. Pure.

mod backlog;
mod change;
mod entries;
mod expected;
mod gaps;
mod health;
mod patterns;
mod placing;
mod slots;
mod summary;
mod timeline;

pub use backlog::{BACKLOG_SPAN, Backlog};
pub use change::Change;
pub use entries::{Entries, Entry};
pub use expected::{Expectation, Term};
pub use gaps::Gaps;
pub use health::{Health, Rhythm, State};
pub use placing::{DEFAULT_TOLERANCE, Slot, SlotState, slot_of_run, slots_around};
pub use summary::{Audit, Problem, Window};
pub use timeline::{Stint, Timeline};

/// Unix time. An audit holds millions of these, and a slot is a whole second.
pub type Seconds = i64;

pub const DAY: Seconds = 86_400;

pub fn instant(seconds: Seconds) -> jiff::Timestamp {
    jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX)
}
