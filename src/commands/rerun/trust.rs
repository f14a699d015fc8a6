//! Whoever can write a file of commands could run their own as the user who reruns.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, bail};
use nix::unistd::{getegid, geteuid};

const STICKY: u32 = 0o1000;
const GROUP_WRITES: u32 = 0o020;
const ANYONE_WRITES: u32 = 0o002;

pub(super) fn ensure_trusted(path: &Path) -> Result<()> {
    for part in path.canonicalize()?.ancestors() {
        if let Some(flaw) = flaw(&part.metadata()?) {
            bail!(
                "not run: the command comes from a file that another user could write: {} {flaw}",
                part.display()
            );
        }
    }
    Ok(())
}

fn flaw(metadata: &Metadata) -> Option<String> {
    if ![0, geteuid().as_raw()].contains(&metadata.uid()) {
        return Some(format!("belongs to user {}; rerun as that user", metadata.uid()));
    }
    let forbidden = match metadata.is_dir() {
        true if metadata.mode() & STICKY != 0 => 0,
        // Many systems let a user's own group write their folders.
        true if metadata.gid() == getegid().as_raw() => ANYONE_WRITES,
        _ => GROUP_WRITES | ANYONE_WRITES,
    };
    (metadata.mode() & forbidden != 0)
        .then(|| "is writable by others; mend that with chmod go-w".into())
}
