//! systemd timers and the services that they start.

mod read;
mod unit;
mod write;

pub use read::{EXEC_FLAGS, read_file, read_machine};
pub use write::{activate, apply, documents, join, remove};

const SYSTEM_UNITS: &str = "/etc/systemd/system";
/// Under the user's home.
const USER_UNITS: &str = ".config/systemd/user";

pub fn systemctl(per_user: bool) -> &'static [&'static str] {
    if per_user { &["systemctl", "--user"] } else { &["systemctl"] }
}
