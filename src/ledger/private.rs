//! Creating files that only the state directory's owner can read, also under `sudo`.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use nix::libc::{O_NOFOLLOW, O_NONBLOCK};

/// Opens a regular file, and never waits on a FIFO that has taken its place.
pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(O_NONBLOCK).open(path)
}

pub fn open_to_read(path: &Path) -> io::Result<File> {
    open(path, File::options().read(true))
}

/// Opens a file to read and append, and creates it and its folders if need be.
pub fn open_or_create(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).append(true).mode(0o600).custom_flags(O_NONBLOCK | O_NOFOLLOW);
    match options.open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        opened => return opened,
    }
    create_folders(parent(path))?;
    match options.clone().create_new(true).open(path) {
        Ok(file) => hand_over(&file, path).map(|()| file),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => options.open(path),
        Err(error) => Err(error),
    }
}

/// Puts a whole file in place, so that no reader sees half of it.
pub fn write_whole(path: &Path, content: &[u8], placing: Placing) -> io::Result<()> {
    create_folders(parent(path))?;
    let mut draft = tempfile::NamedTempFile::new_in(parent(path))?;
    io::Write::write_all(&mut draft, content)?;
    hand_over(draft.as_file(), path)?;
    match placing {
        Placing::Replace => draft.persist(path).map(drop).map_err(io::Error::from),
        Placing::FirstWins => {
            draft.as_file().sync_all()?;
            match draft.persist_noclobber(path) {
                Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
                _ => sync_folder_of(path),
            }
        }
    }
}

pub enum Placing {
    Replace,
    /// And durably.
    FirstWins,
}

pub fn create_folders(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if path != parent(path) {
        create_folders(parent(path))?;
    }
    match DirBuilder::new().mode(0o700).create(path) {
        Ok(()) => {
            hand_over(&File::options().read(true).custom_flags(O_NOFOLLOW).open(path)?, path)?;
            // A folder that can be written but not read can't be synced, and is no reason to give up.
            let _ = sync_folder_of(path);
            Ok(())
        }
        Err(_) if path.is_dir() => Ok(()),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(ErrorKind::NotADirectory.into())
        }
        Err(error) => Err(error),
    }
}

/// A new file survives a power cut only once its folder is synced.
pub fn sync_folder_of(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}

/// What root makes in a user's folder becomes that user's, or `sudo` would lock them out.
fn hand_over(made: &File, path: &Path) -> io::Result<()> {
    if nix::unistd::geteuid().is_root() {
        let folder = fs::metadata(parent(path))?;
        if folder.uid() != 0 {
            // Root in a container, or on NFS, may be refused; the file still serves this run.
            let _ = fchown(made, Some(folder.uid()), Some(folder.gid()));
        }
    }
    Ok(())
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
