//! Names a tool for model providers, which accept only short names of letters, digits, `_` and `-`.

use ape_format::fingerprint;

const MAX_ALIAS: usize = 64;
const SHORT_HASH: usize = 6;
const LONG_HASH: usize = 22;

/// `<server>__<tool>_<tag><hash>`. It depends only on the names of the server and the tool.
pub fn alias(server_id: &str, server_name: &str, tool: &str) -> String {
    with_hash_length(server_id, server_name, tool, SHORT_HASH)
}

/// For a tool whose usual alias is the same as another's.
pub fn longer_alias(server_id: &str, server_name: &str, tool: &str) -> String {
    with_hash_length(server_id, server_name, tool, LONG_HASH)
}

fn with_hash_length(server_id: &str, server_name: &str, tool: &str, hash_length: usize) -> String {
    let suffix = format!("_{}{}", server_tag(server_id), &fingerprint(&[tool])[..hash_length]);
    let mut tool = safe_characters(tool);
    tool.truncate(46 - hash_length);
    let mut server = safe_characters(server_name);
    // Some providers want a letter first.
    if !server.starts_with(|c: char| c.is_ascii_alphabetic()) {
        server.insert(0, 's');
    }
    server.truncate(MAX_ALIAS - suffix.len() - tool.len() - "__".len());
    format!("{server}__{tool}{suffix}")
}

fn safe_characters(text: &str) -> String {
    text.chars().take(MAX_ALIAS).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

fn server_tag(server_id: &str) -> String {
    fingerprint(&[server_id])[..6].to_owned()
}

/// Lets a call by alias find its server before that server has listed its tools.
pub fn is_alias_of(server_id: &str, alias: &str) -> bool {
    alias.rsplit_once('_').is_some_and(|(_, suffix)| suffix.starts_with(&server_tag(server_id)))
}

/// The tool's name, if the alias shows it whole. A long or unusual name is not whole there, and its hash then differs.
pub fn whole_tool_in_alias<'a>(server_id: &str, server_name: &str, given: &'a str) -> Option<&'a str> {
    let (names, _) = given.rsplit_once('_')?;
    let mut candidates = names.match_indices("__").map(|(end, _)| &names[end + "__".len()..]);
    candidates.find(|tool| alias(server_id, server_name, tool) == given)
}
