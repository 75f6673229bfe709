//! One supervised MCP server at a time: its transport, its saved setup and its OAuth grant.
//!
//! The SDK's types stay inside this crate. Results leave it as the JSON that the server sent. Every
//! error and event passes through a [`mask::Mask`] first.

mod connection;
mod credentials;
mod listing;
mod mask;
mod oauth;
mod resolve;
mod server;
mod supervisor;
mod tools;
mod transport;
mod vault;

pub use connection::{OnProgress, Progress};
pub use credentials::{Credentials, Persist, binding, check_names};
pub use server::{Host, ListKind, Notice, Server, ServerState, Site, Status};
pub use tools::Tool;
pub use vault::Vault;

/// The readers of untrusted bytes, for the fuzzer.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::transport::read_event_stream;
}
