//! OAuth 2.1 for remote servers. rmcp discovers, registers and builds the authorization request.
//! Token requests are made here, because recovery depends on their exact errors.

mod authorization;
mod callback;
mod discovery;
mod renewal;
mod token;
mod unattended;

pub use authorization::{Attempt, failed};
pub use callback::Callback;
pub use renewal::bearer;
