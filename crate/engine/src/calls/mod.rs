//! The calls of the table in `api/channels.rs`, by subject.

mod lifecycle;
mod mcp;
mod review;
mod sessions;
mod skills;
