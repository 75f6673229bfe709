//! Everything under a `dataDir`. Every call blocks.
//!
//! Files are put in place and flushed first; then one transaction switches the record. A folder that
//! no record names is swept at the next start, so recovery is safe to repeat.

mod database;
mod journal;
mod plugins;
mod runs;
mod snapshot;
mod store;

pub use journal::{Admission, Context, Handler, Input};
pub use plugins::{NewRevision, PluginRecord, Revision, ServerRecord};
pub use runs::{Ending, NewRun, RunRecord, RunStatus, Share};
pub use snapshot::{Files, Snapshot};
pub use store::Store;
