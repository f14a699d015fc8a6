//! launchd's property lists.

mod read;
mod write;

pub use read::{read_file, read_machine};
pub use write::{activate, document, remove};

/// Under the user's home.
const AGENTS: &str = "Library/LaunchAgents";
/// In the order of cron's fields.
const CALENDAR_KEYS: [&str; 5] = ["Minute", "Hour", "Day", "Month", "Weekday"];

fn user_domain() -> String {
    format!("gui/{}", nix::unistd::Uid::effective())
}
