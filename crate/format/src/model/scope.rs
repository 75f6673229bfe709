//! The project folders in which a plugin applies.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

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
        self.only.as_ref().is_none_or(is_in) && !is_in(&self.except)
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
