//! The facade. It alone decides what may run, and it knows nothing of Node or of any UI.
//!
//! An engine runs on one thread, so calls take effect in the order they were made. Whatever blocks
//! goes to a pool.

pub mod api;
mod boundary;
mod calls;
mod changes;
mod confirmation;
mod engine;
mod events;
mod handle;
mod lanes;
mod logging;
mod plugin;
mod prepared;
mod status;
#[doc(hidden)]
pub mod typescript;

pub use engine::{Engine, blocking};
pub use events::Events;
pub use handle::{Handle, Reply, guarded, run_on_thread};
pub use plugin::plugin_environment;
