//! Looking at a package before it is installed. Nothing here changes what runs.

pub mod diff;
pub mod inspection;
pub mod prepared;
pub mod signed_addresses;
