//! Refuses a document that is too deep or has too many values, before any parser builds it.
//!
//! A parsed value takes about a hundred bytes however short its text is, and parsers recurse for each level. So a small
//! file could otherwise take gigabytes, or overflow the stack and end the app.

use serde_json::Value;
use toml_parser::lexer::TokenKind;

use crate::text::{head, mend_json, size};

/// Real files nest about ten levels deep.
const MAX_DEPTH: usize = 100;
/// A catalogue of 10,000 plugins has about 200,000.
const MAX_JSON_VALUES: usize = 500_000;
/// The TOML parser needs a hundred times the size of its text. Real files have a few kilobytes.
const MAX_TOML_BYTES: usize = 512 * 1024;

/// Why a document cannot be read, as words that follow its name, and the line at fault.
pub type Unreadable = (String, Option<u32>);

fn too_deep(text: &str, offset: usize) -> Unreadable {
    (format!("is nested more than {MAX_DEPTH} levels deep"), Some(line_at(text, offset)))
}

fn line_at(text: &str, offset: usize) -> u32 {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() as u32 + 1
}

/// `text` need not be valid, and may have comments and single quotes.
pub fn check_json(text: &str) -> Result<(), Unreadable> {
    let (bytes, mut offset) = (text.as_bytes(), 0);
    let (mut depth, mut values) = (0_usize, 0);
    let past =
        |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |length| from + length + end.len() - 1);
    while let Some(&byte) = bytes.get(offset) {
        match (byte, bytes.get(offset + 1)) {
            (b'"' | b'\'', _) => {
                offset += 1;
                while let Some(&inner) = bytes.get(offset).filter(|inner| **inner != byte) {
                    offset += if inner == b'\\' { 2 } else { 1 };
                }
            }
            (b'/', Some(b'/')) => offset = past(offset, "\n"),
            (b'/', Some(b'*')) => offset = past(offset + 2, "*/"),
            (b'[' | b'{', _) => (depth, values) = (depth + 1, values + 1),
            (b']' | b'}', _) => depth = depth.saturating_sub(1),
            (b',', _) => values += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(too_deep(text, offset));
        }
        if values > MAX_JSON_VALUES {
            return Err((format!("has more than {MAX_JSON_VALUES} values"), Some(line_at(text, offset))));
        }
        offset += 1;
    }
    Ok(())
}

pub fn parse_json(text: &str) -> Result<Value, Unreadable> {
    check_json(text)?;
    serde_json::from_str(&mend_json(text))
        .map_err(|error| (format!("is not valid JSON: {error}"), Some(error.line().max(1) as u32)))
}

pub fn parse_toml(text: &str) -> Result<toml::Table, Unreadable> {
    if text.len() > MAX_TOML_BYTES {
        return Err((
            format!("is {} of TOML; the limit is {}", size(text.len() as u64), size(MAX_TOML_BYTES as u64)),
            None,
        ));
    }
    check_toml_depth(text)?;
    // The error's own display would quote the line, which may hold a secret.
    text.parse().map_err(|error: toml::de::Error| {
        (
            format!("is not valid TOML ({})", head(error.message().trim(), 160)),
            error.span().map(|span| line_at(text, span.start)),
        )
    })
}

/// The parser limits brackets and dotted keys each by themselves, but their depths multiply. A table's header adds to
/// the depth only once, so the parser's own limit is enough for that.
fn check_toml_depth(text: &str) -> Result<(), Unreadable> {
    // For each open bracket, the depth at which its items begin.
    let (mut open, mut depth) = (Vec::new(), 0);
    for token in toml_parser::Source::new(text).lex() {
        match token.kind() {
            TokenKind::Dot => depth += 1,
            TokenKind::LeftCurlyBracket | TokenKind::LeftSquareBracket => {
                depth += 1;
                open.push(depth);
            }
            TokenKind::RightCurlyBracket | TokenKind::RightSquareBracket => drop(open.pop()),
            TokenKind::Comma => depth = open.last().copied().unwrap_or_default(),
            TokenKind::Newline if open.is_empty() => depth = 0,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(too_deep(text, token.span().start()));
        }
    }
    Ok(())
}
