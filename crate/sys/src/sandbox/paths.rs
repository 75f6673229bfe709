//! The paths that a confined process may use. Each stands for all that is below it.

use std::path::{Path, PathBuf};

pub struct Paths {
    /// These may also be executed.
    pub read: Vec<PathBuf>,
    /// These may also be read and executed.
    pub write: Vec<PathBuf>,
}

/// Paths that together cover as much of `path` as can be covered without `hidden`.
///
/// Landlock cannot take a folder out of one that it allows. So each folder on the way to `hidden` is replaced by its
/// other entries, and those folders themselves can be neither listed nor changed.
pub fn without(path: &Path, hidden: &Path) -> Vec<PathBuf> {
    if path.starts_with(hidden) {
        return Vec::new();
    }
    if !hidden.starts_with(path) {
        return vec![path.to_owned()];
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let not_links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    not_links.flat_map(|entry| without(&entry.path(), hidden)).collect()
}

/// Leaves out each path that another one covers.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}
