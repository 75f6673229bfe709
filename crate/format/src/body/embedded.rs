//! Finds the shell commands that a skill or command embeds.

use std::ops::Range;

use super::code::{code_spans, contains};

/// Where one command is in a body.
pub struct Embedded {
    /// With the marks around it.
    pub whole: Range<usize>,
    pub line: Range<usize>,
}

/// In order: each span of inline code that follows a `!`, and each fenced block that is marked `!`.
pub fn embedded_commands(body: &str) -> Vec<Embedded> {
    let mut found: Vec<Embedded> = Vec::new();
    let code_spans = code_spans(body);
    for (mark, _) in body.match_indices('!') {
        if found.last().is_none_or(|last| mark >= last.whole.end) {
            let command = fenced(body, mark).or_else(|| inline(body, mark).filter(|_| !contains(&code_spans, mark)));
            // The fence that closes one block cannot also open the next.
            found.extend(command.filter(|new| found.last().is_none_or(|last| new.whole.start >= last.whole.end)));
        }
    }
    found
}

/// `mark` is the position of a `!`.
fn fenced(body: &str, mark: usize) -> Option<Embedded> {
    let before = body[..mark].strip_suffix("```")?;
    let unindented = before.trim_end_matches([' ', '\t']);
    if !unindented.is_empty() && !unindented.ends_with('\n') {
        return None;
    }
    let rest = &body[mark + 1..];
    // Backticks in the middle of a line are part of the script.
    let closes = |at: &usize| {
        rest[at + 3..].trim_start_matches([' ', '\t']).chars().next().is_none_or(|c| c == '\n')
            || rest[..*at].trim_end_matches([' ', '\t']).ends_with('\n')
    };
    let end = mark + 1 + rest.match_indices("```").map(|(at, _)| at).find(closes)?;
    trimmed(body, before.len()..end + 3, mark + 1..end)
}

fn inline(body: &str, mark: usize) -> Option<Embedded> {
    // A `!` that ends a word, or follows a backslash, is ordinary text.
    let previous = body[..mark].chars().next_back();
    if !previous.is_none_or(|c| c.is_whitespace() || "(\"'=:*".contains(c)) {
        return None;
    }
    let code = body[mark + 1..].strip_prefix('`')?;
    let length = code.find(['`', '\n']).filter(|length| code[*length..].starts_with('`'))?;
    trimmed(body, mark..mark + length + 3, mark + 2..mark + 2 + length)
}

pub fn trimmed(body: &str, whole: Range<usize>, line: Range<usize>) -> Option<Embedded> {
    let text = body[line.clone()].trim_start();
    let start = line.end - text.len();
    (!text.is_empty()).then(|| Embedded { whole, line: start..start + text.trim_end().len() })
}
