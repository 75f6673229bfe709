//! The three transports. Each hands incoming text to one [`Wire`].

mod events;
mod legacy_sse;
mod remote;
mod stdio;
mod streamable;
mod wire;

pub use events::read_event_stream;
pub use legacy_sse::LegacySse;
pub use remote::{Remote, read_body};
pub use stdio::{Process, Stdio};
pub use streamable::Streamable;
pub use wire::{Reply, Wire, rpc_error};
