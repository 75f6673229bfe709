//! The three transports. Each hands incoming text to one [`Wire`].

mod calls;
mod events;
mod framing;
mod header_tools;
mod legacy_sse;
mod newer_protocol;
mod outline;
mod remote;
mod requests;
mod stdio;
mod streamable;
mod wire;

pub use calls::Reply;
pub use events::read_event_stream;
pub use framing::read_stdio_output;
pub use legacy_sse::LegacySse;
pub use remote::Remote;
pub use stdio::{LAST_OUTPUT, Process, Stdio};
pub use streamable::Streamable;
pub use wire::{Wire, rpc_error};
