//! Turns a Git repository, a ZIP, a folder or an MCP configuration into checked files in a staging folder.
//!
//! Each kind of source that has files only implements [`tree::Tree`]. One shared pipeline finds the package, lists its
//! files, and then checks, hashes and writes them in a single pass. Nothing from a package runs here.
//! Every call blocks.

mod browse;
mod config;
mod directory;
mod extract;
mod git;
mod job;
mod links;
mod locate;
mod plan;
mod stage;
mod tree;
mod zip;

pub use browse::{Catalogue, browse, catalogues, packages};
pub use config::find_configs;
pub use job::{Job, Phase};
pub use stage::{Staged, copy_folder, find_package, local_path, stage};

/// The readers of untrusted bytes, for the fuzzer.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::git::Packs;
}
