//! Tells which syntax a text has, and hands it to that reader.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Candidate, command, damaged, json, unreadable};
use crate::Result;
use crate::bounds::parse_toml;
use crate::secrecy::pattern;

/// A word or a line takes a hundred bytes to hold, and only the files in which apps keep JSON grow large.
const MAX_OTHER_BYTES: usize = 512 * 1024;

/// An object, a list of objects, a member without its braces, or a comment.
static JSON_START: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(\{|\[\s*\{|//|/\*|["'“][^\n]*?["'”]\s*:[^\\/])"#));
/// A table's header, or a key with a space before its `=`, which no shell would accept.
static TOML_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\s*(\[\[?\s*[\w"']|[\w."-]+[ \t]+=)"#));

pub fn read(text: &str) -> Result<Vec<Candidate>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if text.len() > MAX_OTHER_BYTES && !JSON_START.is_match(text.trim_start()) {
        return Err(damaged(1, "it is larger than 512 KiB, which only JSON may be"));
    }
    // A web page indents its examples with these.
    let text = inside_fence(&text.replace('\u{a0}', " "))?;
    if JSON_START.is_match(text.trim_start()) {
        json::read(&text)
    } else if TOML_LINE.is_match(&text) {
        read_toml(&text)
    } else {
        command::read(&text)
    }
}

/// Empties the lines outside a Markdown code fence, so that the others keep their numbers.
fn inside_fence(text: &str) -> Result<String> {
    let is_fence = |line: &str| line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
    let before_fence: Vec<_> = text.lines().take_while(|line| !is_fence(line)).collect();
    // A long string in a TOML file may hold Markdown of its own.
    let is_part_of_a_file = before_fence.iter().any(|line| line.contains("\"\"\"") || line.contains("'''"));
    let trimmed = text.trim();
    if is_part_of_a_file {
        return Ok(text.to_owned());
    }
    if trimmed.starts_with('`') && trimmed.ends_with('`') && !trimmed.contains('\n') {
        return Ok(trimmed.trim_matches('`').to_owned());
    }
    if !text.lines().any(is_fence) {
        return Ok(text.to_owned());
    }
    let (mut kept, mut fences) = (Vec::new(), 0);
    for (index, line) in text.lines().enumerate() {
        fences += usize::from(is_fence(line));
        if fences > 2 {
            return Err(damaged(index + 1, "a second code block begins; paste only one"));
        }
        kept.push(if fences == 1 && !is_fence(line) { line } else { "" });
    }
    // With a single fence and nothing after it, the selection missed the opening one.
    if fences == 1 && kept.iter().all(|line| line.trim().is_empty()) {
        return Ok(before_fence.join("\n"));
    }
    Ok(kept.join("\n"))
}

fn read_toml(text: &str) -> Result<Vec<Candidate>> {
    let table = parse_toml(text).map_err(unreadable)?;
    let mut document = serde_json::json!(table);
    let port =
        document.as_object_mut().and_then(|keys| keys.shift_remove("mcp_oauth_callback_port")).unwrap_or_default();
    let servers = document
        .get_mut("mcp_servers")
        .and_then(serde_json::Value::as_object_mut)
        .into_iter()
        .flat_map(|servers| servers.values_mut());
    for server in servers.filter(|server| port.is_number() && server["url"].is_string() && server["oauth"].is_null()) {
        server["oauth"] = serde_json::json!({ "callback_port": port });
    }
    json::read(&document.to_string())
}
