//! Whether a path is fit to hold a log or a ledger.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{AccessFlags, access};

use crate::scheduler::account::Account;
use crate::scheduler::host::Host;

const TEMPORARY: [&str; 8] = [
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/run",
    "/var/run",
    "/private/tmp",
    "/private/var/tmp",
    "/var/folders",
];

/// The directory above this path that a reboot or a cleaner empties. A home counts as lasting.
pub fn temporary_parent(path: &Path, host: &Host) -> Option<&'static str> {
    let parent = TEMPORARY.into_iter().find(|directory| path.starts_with(directory))?;
    let is_in_home = path.starts_with(&host.home) && !Path::new(parent).starts_with(&host.home);
    (!is_in_home && !path.starts_with("/run/media")).then_some(parent)
}

/// The directory that keeps a user from writing at a path, if one surely does.
pub fn obstacle<'a>(path: &'a Path, user: &str, host: &Host) -> Option<&'a Path> {
    let (nearest, found) =
        path.ancestors().find_map(|place| Some((place, place.metadata().ok()?)))?;
    let is_writable = if user == host.user {
        access(nearest, AccessFlags::W_OK | AccessFlags::X_OK).is_ok()
    } else {
        let account = Account::find(user)?;
        // What lies in a directory that is closed to us can't be judged.
        access(nearest, AccessFlags::X_OK).ok()?;
        let needed = if found.uid() == account.uid { 0o200 } else { 0o022 };
        account.uid == 0 || found.mode() & needed != 0
    };
    (!found.is_dir() || !is_writable).then_some(nearest)
}
