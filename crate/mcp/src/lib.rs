//! One supervised MCP server at a time: its transport, its saved setup and its OAuth grant.
//!
//! The SDK's types stay inside this crate. Results leave it as the JSON that the server sent. Every
//! error and event passes through a [`mask::Mask`] first.
//!
//! A [`Server`] has one instance, and one more for each project that needs its own. An instance has at most one
//! connection at a time. A caller reaches it through a [`Lease`], which keeps it running.

mod alias;
mod connect;
mod connection;
mod credentials;
mod declared;
mod destination;
mod host;
mod instance;
mod lease;
mod list_changes;
mod listing;
mod log;
mod mask;
mod oauth;
mod offload;
mod page;
mod questions;
mod resolve;
mod resources;
mod saved_list;
mod server;
mod setup;
mod status;
mod supervisor;
mod task;
mod tools;
mod transport;
mod values;
mod vault;

pub use alias::tool_in_alias;
pub use connection::{Call, OnProgress, Progress};
pub use credentials::{Credentials, PendingValues, Persist, binding};
pub use declared::{Declared, ServerContext};
pub use host::{Ask, Host};
pub use lease::Lease;
pub use oauth::{HostClient, HostClients};
pub use saved_list::SavedList;
pub use server::Server;
pub use setup::SetupChange;
pub use status::{ListKind, Notice, ServerState, Status};
pub use tools::{Json, Tool};
pub use values::{Given, GivenValues, Losses, check_given, given_texts};
pub use vault::Vault;

/// The readers of untrusted bytes, for the fuzzer.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::transport::{read_event_stream, read_stdio_output};
}
