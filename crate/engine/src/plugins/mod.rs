//! Installed plugins. Each module here uses only those after it: `lifecycle`, `supplied`, `loader`, `integrity`,
//! `registry`, `plugin`, `hook_settings`.

pub mod hook_settings;
pub mod integrity;
pub mod lifecycle;
pub mod loader;
pub mod plugin;
pub mod registry;
mod supplied;
