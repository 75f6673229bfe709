//! The Node addon. Only strings and copied bytes cross, which is what Electron allows.
//!
//! Every export is synchronous, returns at once and catches panics. `npm/lib/binding.d.ts` describes them.

mod author;
mod engine;
mod promise;

#[cfg(not(panic = "unwind"))]
compile_error!("A panic must unwind, because an abort would take the host app down.");
