//! GitHub Actions: workflows, and a failure's annotation.

mod annotate;
mod read;
mod write;

use std::path::Path;

pub use annotate::annotate_failure;
pub use read::{read_file, read_repository};
pub use write::{apply, document, remove};

pub const WORKFLOWS: &str = ".github/workflows";

/// The root of the repository that holds a path.
pub fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors()
        .find(|directory| directory.join(".git").exists() || directory.join(WORKFLOWS).is_dir())
}
