//! Context hooks: which are due, how one runs, what its output means and how much of it counts.
//!
//! Nothing here remembers anything. The engine keeps the journal and decides what may run.

mod boundary;
pub mod budget;
mod input;
mod interpreter;
mod launch;
pub mod output;
mod run;

pub use boundary::{Boundary, Start};
pub use input::{Input, Session};
pub use interpreter::missing_programs;
pub use run::{Outcome, Setting, run};
