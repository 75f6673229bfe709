//! The prompt of a Gemini CLI command, where `{{args}}` takes the arguments and `!{...}` runs a command.

use super::embedded::{Embedded, trimmed};
use super::{Part, Slot};

const ARGUMENTS: &str = "{{args}}";

/// A command ends at the brace that balances its first. One that never ends is text, as is all that follows it.
pub fn embedded_commands(body: &str) -> Vec<Embedded> {
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, brace) in body.match_indices(['{', '}']) {
        match (brace, depth) {
            ("{", 0) if body[..at].ends_with('!') => (start, depth) = (at - 1, 1),
            (_, 0) => {}
            ("{", _) => depth += 1,
            (_, 1) => {
                depth = 0;
                found.extend(trimmed(body, start..at + 1, start + 2..at));
            }
            _ => depth -= 1,
        }
    }
    found
}

/// Like [`super::parts`].
pub fn parts(body: &str) -> Vec<Part<'_>> {
    // In `!{{args}}`, the first brace opens a command.
    let slots = body.match_indices(ARGUMENTS).filter(|(at, _)| !body[..*at].ends_with('!'));
    super::split(body, embedded_commands(body), slots.map(|(at, _)| (at..at + ARGUMENTS.len(), Slot::All)).collect())
}
