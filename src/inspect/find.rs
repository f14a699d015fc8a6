//! The files that a path, directory or glob stands for.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::output::OutputKind;

/// As in a shell, `*` leaves out hidden files, such as another program's temporary ones.
const AS_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub struct Found<'a> {
    pub path: PathBuf,
    pub in_directory: bool,
    entry: Option<&'a DirEntry>,
}

impl Found<'_> {
    /// Follows a link. An entry is looked up in its open directory, which is quicker.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.entry.map_or_else(|| self.path.metadata(), DirEntry::metadata)
    }
}

pub struct Finder<'a> {
    left_out: Option<(u64, u64)>,
    visit: &'a mut dyn FnMut(Found),
}

impl Finder<'_> {
    /// Visits each file. A directory that can't be listed is visited as if it were one, so that
    /// reading it fails.
    pub fn run(path: &Path, leave_out: Option<&Path>, visit: &mut dyn FnMut(Found)) -> OutputKind {
        let left_out = leave_out.and_then(identity);
        let mut finder = Finder { left_out, visit };
        let is_literal = path.symlink_metadata().is_ok() || pattern(path.as_os_str()).is_none();
        if is_literal {
            finder.named(path.into());
            return if path.is_dir() { OutputKind::Directory } else { OutputKind::File };
        }
        finder.expand(PathBuf::new(), &path.iter().collect::<Vec<_>>());
        OutputKind::Glob
    }

    fn named(&mut self, path: PathBuf) {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => self.walk(&path),
            Err(error) if is_absent(&error) => {}
            _ => (self.visit)(Found { path, in_directory: false, entry: None }),
        }
    }

    /// Links, sockets and the like inside a directory are not what a job wrote.
    fn walk(&mut self, directory: &Path) {
        for entry in self.entries(directory) {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.walk(&entry.path()),
                Ok(kind) if kind.is_file() => {
                    let path = entry.path();
                    (self.visit)(Found { path, in_directory: true, entry: Some(&entry) });
                }
                _ => {}
            }
        }
    }

    fn expand(&mut self, base: PathBuf, parts: &[&OsStr]) {
        let Some((&part, rest)) = parts.split_first() else { return self.named(base) };
        let literal = base.join(part);
        let Some(pattern) = pattern(part).filter(|_| !literal.exists()) else {
            return self.expand(literal, rest);
        };
        let any_depth = part == "**" && !rest.is_empty();
        if any_depth {
            self.expand(base.clone(), rest);
        }
        for entry in self.entries(&base) {
            let name = entry.file_name();
            if !pattern.matches_with(&name.to_string_lossy(), AS_A_SHELL) {
                continue;
            }
            let path = base.join(name);
            match entry.file_type() {
                Ok(kind) if any_depth && kind.is_dir() => self.expand(path, parts),
                _ if any_depth => {}
                Ok(kind) if kind.is_file() && rest.is_empty() => {
                    (self.visit)(Found { path, in_directory: false, entry: Some(&entry) });
                }
                _ => self.expand(path, rest),
            }
        }
    }

    fn entries(&mut self, directory: &Path) -> impl Iterator<Item = DirEntry> + use<> {
        let directory = if directory.as_os_str().is_empty() { Path::new(".") } else { directory };
        let is_left_out = self.left_out.is_some() && self.left_out == identity(directory)
            || directory.ends_with("lost+found");
        let listing = (!is_left_out).then(|| fs::read_dir(directory));
        if listing.as_ref().is_some_and(|listing| listing.as_ref().is_err_and(|e| !is_absent(e))) {
            (self.visit)(Found { path: directory.into(), in_directory: true, entry: None });
        }
        listing.into_iter().flatten().flatten().flatten()
    }
}

fn pattern(text: &OsStr) -> Option<Pattern> {
    let text = text.to_string_lossy();
    let pattern = if text == "**" { "*" } else { &text };
    text.contains(['*', '?', '[']).then(|| Pattern::new(pattern).ok())?
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
