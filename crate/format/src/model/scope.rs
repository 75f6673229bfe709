//! The project folders in which a plugin applies.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::path::collision_key;

/// Each folder is absolute, has no link in it, and stands for all that is below it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields)]
pub struct ProjectScope {
    /// If present, the plugin applies only in these folders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<String>>,
    /// It never applies in these. They win over `only`.
    pub except: Vec<String>,
}

fn is_within(path: impl AsRef<Path>, folders: &[String]) -> bool {
    folders.iter().any(|folder| path.as_ref().starts_with(folder))
}

/// A folder that did not exist when it was excluded may since have been made with its name in another case or Unicode
/// form, which is the same folder on most disks of macOS and Windows.
fn is_within_any_spelling(path: &Path, folders: &[String]) -> bool {
    let key = PathBuf::from(collision_key(&path.to_string_lossy()));
    folders.iter().any(|folder| key.starts_with(collision_key(folder)))
}

impl ProjectScope {
    pub fn nowhere() -> Self {
        Self { only: Some(Vec::new()), except: Vec::new() }
    }

    pub fn is_everywhere(&self) -> bool {
        self.only.is_none() && self.except.is_empty()
    }

    /// `paths` are all that name one project. A request with no folder has none.
    pub fn applies_in(&self, paths: &[PathBuf]) -> bool {
        let is_in = |folders: &Vec<String>| paths.iter().any(|path| is_within(path, folders));
        let is_excluded = if cfg!(any(target_os = "macos", windows)) {
            paths.iter().any(|path| is_within_any_spelling(path, &self.except))
        } else {
            is_in(&self.except)
        };
        self.only.as_ref().is_none_or(is_in) && !is_excluded
    }

    /// Whether it may apply somewhere that `earlier` did not.
    pub fn is_wider_than(&self, earlier: &Self) -> bool {
        let adds_a_folder = match (&self.only, &earlier.only) {
            (_, None) => false,
            (None, Some(_)) => true,
            (Some(now), Some(before)) => !now.iter().all(|folder| is_within(folder, before)),
        };
        adds_a_folder || !earlier.except.iter().all(|folder| is_within(folder, &self.except))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_found_in_any_case_and_unicode_form_but_only_by_whole_parts() {
        let folders = ["/work/Caf\u{e9}".to_owned()];
        assert!(is_within_any_spelling(Path::new("/WORK/cafe\u{301}/notes"), &folders));
        assert!(!is_within_any_spelling(Path::new("/work/Caf\u{e9}s"), &folders));
    }
}
