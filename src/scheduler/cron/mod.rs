//! Crontabs.

mod read;
mod write;

pub use read::{read_file, read_machine};
pub use write::{join, lines, replace_lines};

use super::host::Host;

const LONGEST_DEBIAN_COMMAND: usize = 998;
/// Where cron keeps users' crontabs: Debian and busybox, cronie, macOS.
const SPOOLS: [&str; 3] = ["/var/spool/cron/crontabs", "/var/spool/cron", "/var/at/tabs"];

/// Debian's daemon is `cron`; cronie's and busybox's is `crond`.
fn is_debian(host: &Host) -> bool {
    !["/usr/sbin/crond", "/usr/bin/crond", "/var/at/tabs"]
        .iter()
        .any(|path| host.path(path).exists())
}
