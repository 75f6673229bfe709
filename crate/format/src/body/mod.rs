//! The body of a skill or prompt, as text with placeholders and embedded commands in it.

mod arguments;
mod code;
mod embedded;
pub mod gemini;
mod slots;

use std::ops::Range;

pub use arguments::Arguments;
use embedded::Embedded;
pub use embedded::embedded_commands;
pub use slots::Slot;

use crate::front_matter::Fields;

/// Text as the author wrote it, or a placeholder with its spelling.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    Slot(Slot<'a>, &'a str),
}

#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Piece(Piece<'a>),
    /// `written` is the command as the review lists it.
    Command {
        written: &'a str,
        pieces: Vec<Piece<'a>>,
    },
}

/// Splits `body` once, before anything is filled in. So no argument or output can become a placeholder or a command.
pub fn parts<'a>(body: &'a str, fields: &Fields, has_commands: bool) -> Vec<Part<'a>> {
    let commands = if has_commands { embedded_commands(body) } else { Vec::new() };
    let slots = slots::find(body, fields, &commands);
    split(body, commands, slots)
}

fn split<'a>(body: &'a str, commands: Vec<Embedded>, slots: Vec<(Range<usize>, Slot<'a>)>) -> Vec<Part<'a>> {
    let mut slots = slots.into_iter().peekable();
    let mut pieces_of = |range: Range<usize>| {
        let (mut pieces, mut copied) = (Vec::new(), range.start);
        while let Some((span, slot)) = slots.next_if(|(span, _)| span.end <= range.end) {
            pieces.push(Piece::Text(&body[copied..span.start]));
            copied = span.end;
            pieces.push(Piece::Slot(slot, &body[span]));
        }
        pieces.push(Piece::Text(&body[copied..range.end]));
        pieces
    };
    let (mut parts, mut copied) = (Vec::new(), 0);
    for command in commands {
        parts.extend(pieces_of(copied..command.whole.start).into_iter().map(Part::Piece));
        parts.push(Part::Command { written: &body[command.line.clone()], pieces: pieces_of(command.line) });
        copied = command.whole.end;
    }
    parts.extend(pieces_of(copied..body.len()).into_iter().map(Part::Piece));
    parts
}

impl Part<'_> {
    pub fn takes_arguments(&self) -> bool {
        let is_argument = |piece: &Piece| matches!(piece, Piece::Slot(Slot::All | Slot::Word(_) | Slot::Named(_), _));
        match self {
            Self::Piece(piece) => is_argument(piece),
            Self::Command { pieces, .. } => pieces.iter().any(is_argument),
        }
    }
}
