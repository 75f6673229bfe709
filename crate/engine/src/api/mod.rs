//! The public contract. Names here are never changed or removed.

mod channels;
mod events;
mod options;
mod replies;
mod requests;
mod review;

#[cfg(test)]
pub(crate) use channels::{CHANNELS, visit_channel_types};
pub(crate) use channels::{Reach, reach_of};
pub use channels::{parse, validate};
pub use events::*;
pub use options::*;
pub use replies::*;
pub use requests::*;
pub use review::*;
