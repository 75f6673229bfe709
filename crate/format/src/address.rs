//! Git addresses as people paste them.

use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Debug, PartialEq)]
pub struct GitAddress {
    pub repository: Url,
    /// What followed `/tree/` in a browser's address: a ref and then a folder. A ref may have
    /// slashes, so only the server can say where it ends.
    pub tree_path: Option<String>,
    /// What followed `#`.
    pub r#ref: Option<String>,
}

/// The error completes "the address ...", and never repeats it: it may hold a token.
pub fn parse_git(text: &str) -> Result<GitAddress, &'static str> {
    let text = text.trim().trim_start_matches("git+");
    let full = match text.split_once('/') {
        _ if text.contains("://") => text.replacen("ssh://git@", "https://", 1),
        _ if text.starts_with("git@") => format!("https://{}", text["git@".len()..].replacen(':', "/", 1)),
        _ if text.starts_with(['.', '/', '\\', '~']) || crate::path::is_absolute(text) => return Err(NOT_HTTPS),
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => format!("https://{text}"),
        Some((_, name)) if !name.is_empty() && !text.contains(' ') => format!("https://github.com/{text}"),
        _ => return Err(NOT_HTTPS),
    };
    let mut url = Url::parse(&full).ok().filter(|url| url.scheme() == "https").ok_or(NOT_HTTPS)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a user name or token; only public repositories are supported");
    }
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let path = url.path().to_owned();
    let mut parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    let is_view = |index: &usize| match parts[*index] {
        "tree" | "blob" | "commit" => *index == 2 || parts[index - 1] == "-",
        _ => false,
    };
    let tree_path = (2..parts.len().saturating_sub(1)).find(is_view).map(|index| {
        let mut rest = parts.split_off(index);
        parts.pop_if(|part| *part == "-");
        if rest[0] == "blob" && rest.len() > 2 {
            rest.pop();
        }
        // The address of a manifest's folder means its package.
        rest.pop_if(|folder| folder.starts_with('.') && folder.ends_with("-plugin"));
        decode(&rest[1..].join("/"))
    });
    let r#ref = url.fragment().filter(|name| tree_path.is_none() && !matches!(*name, "" | "readme")).map(decode);
    url.set_path(&parts.join("/"));
    url.set_query(None);
    url.set_fragment(None);
    Ok(GitAddress { repository: url, tree_path, r#ref })
}

const NOT_HTTPS: &str = "must be an HTTPS address such as https://github.com/owner/repository";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_forms_name_the_same_repository() {
        for (text, repository, tree_path) in [
            (" o/r ", "https://github.com/o/r", None),
            ("github.com/o/r/?tab=readme", "https://github.com/o/r", None),
            ("git@host.example:o/r.git", "https://host.example/o/r.git", None),
            ("https://h.example/o/r/tree/a/b/my%20plugin", "https://h.example/o/r", Some("a/b/my plugin")),
            ("https://h.example/g/s/r/-/blob/v1/p/.codex-plugin/plugin.json", "https://h.example/g/s/r", Some("v1/p")),
            ("https://h.example/o/tree", "https://h.example/o/tree", None),
        ] {
            let parsed = parse_git(text).map(|address| (address.repository.to_string(), address.tree_path));
            assert_eq!(parsed, Ok((repository.to_owned(), tree_path.map(str::to_owned))), "{text}");
        }
    }

    #[test]
    fn local_and_plain_addresses_are_refused() {
        for text in ["http://h/o/r", "file:///r", "./r", "/srv/r", "C:/r", "https://token@h/o/r", "word"] {
            assert!(parse_git(text).is_err(), "{text}");
        }
    }
}
