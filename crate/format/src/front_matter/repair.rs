//! Reads a header as its author meant it, where it is not quite YAML.

use std::collections::HashMap;

use super::restrictions::RESTRICTING_KEYS;

/// A description that runs on into unindented examples ends at one of these, or at a key that restricts.
const OTHER_KNOWN_KEYS: [&str; 25] = [
    "agent",
    "allowed-tools",
    "alwaysApply",
    "argument-hint",
    "arguments",
    "background",
    "color",
    "compatibility",
    "context",
    "description",
    "effort",
    "globs",
    "hooks",
    "license",
    "maxTurns",
    "mcpServers",
    "memory",
    "metadata",
    "model",
    "name",
    "permissionMode",
    "shell",
    "skills",
    "version",
    "when_to_use",
];

/// Editors and web pages leave characters that look like spaces or line ends, or like nothing, and that YAML refuses or
/// takes for part of a key.
pub fn without_odd_characters(yaml: &str) -> String {
    let mut cleaned = String::with_capacity(yaml.len());
    for c in yaml.replace("\r\n", "\n").chars() {
        match c {
            '\r' => cleaned.push('\n'),
            '\n' | '\t' => cleaned.push(c),
            '\u{200b}' | '\u{feff}' => {}
            _ if c.is_control() => {}
            _ if c.is_whitespace() && (cleaned.is_empty() || cleaned.ends_with([':', ',', '-', ' ', '\n'])) => {
                cleaned.push(' ')
            }
            _ => cleaned.push(c),
        }
    }
    cleaned
}

struct Entry<'a> {
    key: &'a str,
    /// The text after the colon, and the lines that follow.
    lines: Vec<&'a str>,
}

/// Keeps each top-level entry that `is_valid` by itself, and makes the value of each other one a plain text.
///
/// `None` if there is no entry, or if that could lose a restriction or change its meaning.
pub fn entry_by_entry(yaml: &str, is_valid: impl Fn(&str) -> bool) -> Option<String> {
    let (mut repaired, mut seen) = (String::new(), HashMap::new());
    for Entry { key, lines } in entries(yaml).filter(|entries| !entries.is_empty())? {
        let restricts = RESTRICTING_KEYS.contains(&key);
        let mut entry = format!("{key}: {}\n", lines.join("\n"));
        if !is_valid(&entry) {
            let filled: Vec<_> = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
            // The review must be able to say what these two hold, and a skill's hooks may be meant to guard it.
            if matches!(key, "hooks" | "mcpServers") {
                return None;
            }
            if (restricts && filled.len() > 1) || lines[1..].iter().any(|line| starts_like_a_restriction(line)) {
                return None;
            }
            // A name does not run on over several lines, and the file's own name can stand in for it.
            if key == "name" && filled.len() > 1 {
                continue;
            }
            let text = filled
                .iter()
                .skip_while(|line| matches!(**line, "|" | "|-" | ">" | ">-"))
                .copied()
                .collect::<Vec<_>>()
                .join(" ");
            entry = format!("{key}: {}\n", serde_json::Value::from(text));
        }
        match seen.insert(key, entry.clone()) {
            None => repaired += &entry,
            Some(earlier) if restricts && earlier.trim() != entry.trim() => return None,
            Some(_) => {}
        }
    }
    Some(repaired)
}

/// `None` if something other than a comment stands before the first key.
fn entries(yaml: &str) -> Option<Vec<Entry<'_>>> {
    let (mut entries, mut is_running_on) = (Vec::<Entry>::new(), false);
    for line in yaml.lines() {
        let is_known = |key: &str| RESTRICTING_KEYS.contains(&key) || OTHER_KNOWN_KEYS.contains(&key);
        let is_plain = |key: &str| {
            key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_')
        };
        let starts_entry = |(key, value): &(&str, &str)| {
            is_known(key) || (is_plain(key) && !is_running_on && (value.is_empty() || value.starts_with([' ', '\t'])))
        };
        let split = line.split_once(':').map(|(key, value)| (key.trim_end().trim_matches(['"', '\'']), value));
        let is_blank = line.trim().is_empty() || line.starts_with('#');
        match (split.filter(starts_entry), entries.last_mut()) {
            (Some((key, value)), _) => {
                entries.push(Entry { key, lines: vec![value.trim_start()] });
                is_running_on = false;
            }
            (None, Some(entry)) => {
                entry.lines.push(line);
                is_running_on |= entry.key == "description" && !is_blank && !line.starts_with([' ', '\t']);
            }
            (None, None) if is_blank => {}
            (None, None) => return None,
        }
    }
    Some(entries)
}

fn starts_like_a_restriction(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '"', '\'']);
    let mut rests = RESTRICTING_KEYS.iter().filter_map(|key| line.strip_prefix(key));
    rests.any(|rest| rest.trim_start_matches([' ', '"', '\'']).starts_with([':', '=', '：']))
}
