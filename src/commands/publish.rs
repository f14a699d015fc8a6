//! Putting a document where a web server or a collector may be reading it.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// `-` is standard output. With no `mode`, a file keeps its own, and a new one follows the umask.
pub fn publish(path: &Path, text: &str, mode: Option<u32>) -> Result<()> {
    if path == Path::new("-") {
        let mut out = io::stdout().lock();
        out.write_all(text.as_bytes())?;
        return Ok(out.flush()?);
    }
    replace(path, text, mode).with_context(|| format!("can't write {}", path.display()))
}

fn replace(path: &Path, text: &str, mode: Option<u32>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A rename would put a file in the place of a device or a pipe.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, text);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(&path))?;
    if let Some(permissions) = mode.map(Permissions::from_mode).or(old.map(|it| it.permissions())) {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.write_all(text.as_bytes())?;
    Ok(draft.persist(&path).map(drop)?)
}
