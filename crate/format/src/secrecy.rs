//! Tells which names, and which parts of a text, hold a secret. Configuration rarely says so itself.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::template::placeholders;

const SECRET_WORDS: [&str; 15] = [
    "AUTH",
    "AUTHORIZATION",
    "BEARER",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "JWT",
    "KEY",
    "PASS",
    "PASSPHRASE",
    "PASSWD",
    "PAT",
    "PWD",
    "SIG",
    "SIGNATURE",
];
/// These count even at the end of a longer word, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 5] = ["ACCESSKEY", "APIKEY", "PASSWORD", "SECRET", "TOKEN"];

/// The words of a name such as `API_KEY`, `--api-key` or `apiKey`, in upper case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for c in name.chars() {
        if c.is_ascii_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        follows_lower_case = c.is_ascii_lowercase();
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn last_word(name: &str) -> String {
    words(name).pop().unwrap_or_default()
}

/// Only the last word counts, so `KEY_FILE` and `MAX_TOKENS` name no secret.
pub fn names_a_secret(name: &str) -> bool {
    let word = last_word(name);
    SECRET_WORDS.contains(&word.as_str()) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Whether `text` is long and random enough that nobody chose it as a name.
pub fn looks_like_a_token(text: &str) -> bool {
    let is_mixed = |part: &str| part.contains(|c: char| c.is_ascii_digit()) && part.contains(char::is_alphabetic);
    let is_uuid = text.len() == 36 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let has_random_run = text.split(['-', '_']).any(|run| run.len() >= 16 && is_mixed(run));
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+%".contains(c)) && (is_uuid || has_random_run)
}

/// A secret inside a longer text.
pub struct Part {
    pub span: Range<usize>,
    /// What the text calls it. `None` if only its look gives it away.
    pub name: Option<String>,
}

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a pattern of our own is valid")
}

/// `scheme://user:PASSWORD@host`, where people leave `@` and `/` unescaped. Digits before a slash are a port.
static PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://[^/\s:@]*:(\d*[^\d/\s@][^\s?#,]*|[^/\s]+)@|^[\w.-]+:(\S+)@tcp\("));
/// `name=VALUE`, `name: Bearer VALUE`, `"name": "VALUE"` and `--name VALUE`. An unquoted value ends where a shell
/// would go on.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[\w.-]*(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|pat|auth(?:orization)?|cookie|credentials?|jwt|sig(?:nature)?)";
    let label = format!(r#"(?:({name})\\?["']?\s*[=:]\s*|(--{name}) +)"#);
    let scheme = "(?:(?:Bearer|Basic|Token) +)?";
    let value =
        format!(r#"(?:\\"{scheme}([^"\\]+)\\"|"{scheme}([^"]+)"|'{scheme}([^']+)'|{scheme}(<[^<>]+>|[^\s&;|<>"']+))"#);
    pattern(&format!("(?i){label}{value}"))
});
/// A token with a well-known start, one after `Bearer`, and one in the place of an address's user name.
static CERTAIN_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let start = "gh[pousr]_|github_pat_|glpat-|[sr]k[-_]|xox[a-z]-|AKIA|AIza|ntn_|hf_|sbp_|eyJ";
    pattern(&format!(r"\b((?:{start})[\w.-]{{16,}})|Bearer +([\w.+/=-]{{16,}})|://([\w%-]{{16,}})@"))
});
/// A part of a path, or a value in a query.
static PIECE_OF_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"/([^/?#\s]+)|=([^&#\s]+)"));
static LATER_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[=:, ]([\w+%-]{16,}=*)"));
static FIRST_OF_LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\w+%-]{16,}),"));

/// The secrets in `text`, in order. They overlap neither each other nor a placeholder.
pub fn secret_parts(text: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    for span in captured(&PASSWORD, text) {
        parts.push(Part { span, name: Some("PASSWORD".to_owned()) });
    }
    for found in PAIR.captures_iter(text) {
        if let [name, value] = found.iter().skip(1).flatten().collect::<Vec<_>>()[..]
            && names_a_secret(name.as_str())
            && !value.as_str().starts_with("--")
        {
            parts.push(Part { span: value.range(), name: Some(name.as_str().to_owned()) });
        }
    }
    // A package's name may start like a token, but it has no digits.
    let certain = captured(&CERTAIN_TOKEN, text)
        .filter(|span| text[span.clone()].contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase()));
    parts.extend(certain.map(|span| Part { span, name: Some("TOKEN".to_owned()) }));
    let pieces = if text.contains("://") { &PIECE_OF_ADDRESS } else { &LATER_WORD };
    let candidates = captured(pieces, text).chain(captured(&FIRST_OF_LIST, text));
    let tokens = candidates.filter(|span| looks_like_a_token(&text[span.clone()]));
    parts.extend(tokens.map(|span| Part { span, name: None }));

    let mut is_taken = vec![false; text.len()];
    for placeholder in placeholders(text) {
        is_taken[placeholder.span].fill(true);
    }
    parts.retain(|part| {
        let is_free = !is_taken[part.span.clone()].contains(&true);
        if is_free {
            is_taken[part.span.clone()].fill(true);
        }
        is_free
    });
    parts.sort_by_key(|part| part.span.start);
    parts
}

/// For each match, the first group that took part in it.
fn captured(regex: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    regex.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(text: &str) -> Vec<&str> {
        secret_parts(text).into_iter().map(|part| &text[part.span]).collect()
    }

    #[test]
    fn finds_the_secret_in_each_common_form() {
        assert_eq!(secrets("postgres://app:p@ss/w0rd@db.example/x"), ["p@ss/w0rd"]);
        assert_eq!(secrets("app:hunter2@tcp(db:3306)/x"), ["hunter2"]);
        assert_eq!(secrets("Server=db;User Id=app;Password=hunter2;"), ["hunter2"]);
        assert_eq!(secrets("https://a.example/mcp?region=eu&apiKey=abc"), ["abc"]);
        assert_eq!(secrets("https://a.example/s/Zm9vYmFyMTIzNDU2Nzg5MA==/mcp"), ["Zm9vYmFyMTIzNDU2Nzg5MA=="]);
        assert_eq!(secrets(r#"{"Authorization": "Bearer a b", "mode": "x"}"#), ["a b"]);
    }

    #[test]
    fn leaves_ports_placeholders_and_ordinary_words() {
        for text in ["https://a.example:8080/@scope/x", "db://u:${PASSWORD}@h", "monkey=1", "token=${T}", "a/b-c-2"] {
            assert_eq!(secrets(text), Vec::<&str>::new(), "{text}");
        }
    }
}
