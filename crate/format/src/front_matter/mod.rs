//! The YAML header of a skill, command, agent or rule. It is parsed as data and never run.

mod fields;
mod repair;
mod restrictions;

pub use fields::{Fields, allows_implicit_use};
pub use restrictions::Restrictions;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub struct FrontMatter {
    pub name: Option<String>,
    pub description: Option<String>,
    pub compatibility: Option<Value>,
    pub hooks: Option<Value>,
    #[serde(rename = "mcpServers")]
    pub mcp_servers: Option<Value>,
    pub allowed_tools: Option<Value>,
    pub shell: Option<Value>,
}

#[derive(Debug, PartialEq)]
pub enum Header<T = FrontMatter> {
    Missing,
    Valid(T),
    /// Invalid YAML that parses once its faulty values are taken as plain text. Other hosts make such repairs too.
    Loose(T, Fault),
    Invalid(Fault),
    /// `---js` and the like, which some parsers would run.
    Code,
}

#[derive(Debug, PartialEq)]
pub struct Fault {
    pub message: String,
    pub line: Option<u32>,
}

const MAX_BYTES: usize = 64 * 1024;

/// Splits a Markdown file into its parsed header and the body that follows.
pub fn split(text: &str) -> (Header, &str) {
    split_as(text)
}

fn split_as<T: DeserializeOwned + Default>(text: &str) -> (Header<T>, &str) {
    let trimmed = text.trim_start();
    let lines_before = text[..text.len() - trimmed.len()].matches('\n').count() as u32;
    // A line may end with LF, with CRLF or with CR alone.
    let (first, rest) = trimmed.split_once(['\n', '\r']).unwrap_or((trimmed, ""));
    let rest = rest.strip_prefix('\n').filter(|_| trimmed[first.len()..].starts_with('\r')).unwrap_or(rest);
    match first.strip_prefix("---").map(|language| language.trim().to_ascii_lowercase()).as_deref() {
        Some("" | "yaml" | "yml" | "json") => {}
        Some(language) if language.starts_with(char::is_alphabetic) => return (Header::Code, rest),
        _ => return (Header::Missing, text),
    }
    let mut length = 0;
    for line in rest.split_inclusive(['\n', '\r']) {
        if line.trim_end() == "---" {
            let body = &rest[length + line.len()..];
            let body = body.strip_prefix('\n').filter(|_| line.ends_with('\r')).unwrap_or(body);
            return (parse(&rest[..length], lines_before + 1), body);
        }
        length += line.len();
    }
    (Header::Invalid(Fault { message: "it has no closing `---` line".into(), line: Some(lines_before + 1) }), rest)
}

fn parse<T: DeserializeOwned + Default>(yaml: &str, lines_before: u32) -> Header<T> {
    if yaml.len() > MAX_BYTES {
        return Header::Invalid(Fault { message: "it is larger than 64 KiB".into(), line: None });
    }
    let yaml = repair::without_odd_characters(yaml);
    let error = match from_yaml(&yaml) {
        Ok(header) => return Header::Valid(header),
        Err(_) if yaml.contains("!!js/") || yaml.contains("yaml.org,2002:js/") => return Header::Code,
        Err(error) => error,
    };
    let line = error.location().map(|location| location.line() as u32 + lines_before);
    // Drop the position from the parser's message, as it counts lines from the start of the header, not the file.
    let message = error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
    let is_valid = |entry: &str| from_yaml::<Value>(entry).is_ok() && from_yaml::<FrontMatter>(entry).is_ok();
    match repair::entry_by_entry(&yaml, is_valid).and_then(|repaired| from_yaml(&repaired).ok()) {
        Some(header) => Header::Loose(header, Fault { message, line }),
        None => Header::Invalid(Fault { message, line }),
    }
}

fn from_yaml<T: DeserializeOwned + Default>(yaml: &str) -> Result<T, serde_saphyr::Error> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        reject_unsupported_tags: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_nodes: 5_000, max_depth: 32, max_total_scalar_bytes: 4 * MAX_BYTES },
    };
    Ok(serde_saphyr::from_str_with_options::<Option<T>>(yaml, options)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn description(text: &str) -> Option<String> {
        match split(text).0 {
            Header::Valid(header) | Header::Loose(header, _) => header.description,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn loose_values_keep_their_text() {
        assert_eq!(
            description("---\r\ndescription: Use when: x\r\n  and y\r\n---\r\n").as_deref(),
            Some("Use when: x and y")
        );
        assert_eq!(description("---\nhint: [a] [b]\ndescription: \"q\"\n---\n").as_deref(), Some("q"));
        assert_eq!(description("---\ndescription: 1.10\n---").as_deref(), Some("1.10"));
        assert_eq!(description("---\n---\nbody"), None);
    }

    #[test]
    fn code_is_never_taken_for_data() {
        for text in ["---js\n{ name: 'a' }\n---\n", "--- JavaScript\n---\n", "---\nname: !!js/function 'f'\n---\n"] {
            assert_eq!(split(text).0, Header::Code, "{text}");
        }
    }
}
