//! Pure, so that they are tested on every platform.

/// Spells `${NAME}` as `%NAME%`, and quotes each unquoted word that has one. cmd expands variables
/// before it looks for `&`, so only quotes keep a path from becoming syntax.
pub fn for_cmd(line: &str, names: &[&str]) -> String {
    let line =
        names.iter().fold(line.to_owned(), |line, name| line.replace(&format!("${{{name}}}"), &format!("%{name}%")));
    let is_break = |c: char| c.is_whitespace() || "&|<>()=".contains(c);
    let has_variable = |word: &str| names.iter().any(|name| word.to_ascii_uppercase().contains(&format!("%{name}%")));
    let quote_words = |unquoted: &str| -> String {
        let pieces = unquoted.split_inclusive(is_break).map(|piece| {
            let word = piece.trim_end_matches(is_break);
            // A backslash before the closing quote would escape it for the program.
            let doubled = if word.ends_with('\\') { "\\" } else { "" };
            if has_variable(word) { format!("\"{word}{doubled}\"{}", &piece[word.len()..]) } else { piece.to_owned() }
        });
        pieces.collect()
    };
    let parts = line
        .split('"')
        .enumerate()
        .map(|(index, part)| if index % 2 == 0 { quote_words(part) } else { part.to_owned() });
    parts.collect::<Vec<_>>().join("\"")
}

/// Spells `${NAME}` and `%NAME%` as `${env:NAME}`, which PowerShell never splits.
pub fn for_powershell(line: &str, names: &[&str]) -> String {
    let spellings: Vec<_> =
        names.iter().flat_map(|name| [(format!("${{{name}}}"), name), (format!("%{name}%"), name)]).collect();
    let respell = |text: &str| {
        spellings.iter().fold(text.to_owned(), |text, (old, name)| text.replace(old, &format!("${{env:{name}}}")))
    };
    let mut script = String::new();
    let mut rest = line.trim_start();
    while let Some((start, quote)) = rest.match_indices(['"', '\'']).next() {
        let end = rest[start + 1..].find(quote).map_or(rest.len(), |length| start + length + 2);
        let string = &rest[start..end];
        script += &respell(&rest[..start]);
        script += &match string.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')) {
            // Nothing expands in single quotes, so the string moves to double ones.
            Some(text) if respell(text) != text => {
                let escaped = text.replace('`', "``").replace('"', "`\"").replace('$', "`$");
                format!("\"{}\"", respell(&escaped).replace("`${env:", "${env:"))
            }
            _ => respell(string),
        };
        rest = &rest[end..];
    }
    script += &respell(rest);
    // A line that starts with a path is an expression to PowerShell, unless `&` calls it.
    let first_word = script.split_whitespace().next().unwrap_or_default();
    let is_path = |word: &str| word.contains(['\\', '/']) && !word.contains('=');
    match first_word.strip_prefix('"') {
        Some(text) if text.starts_with("${env:") || text.starts_with("$env:") => format!("& {script}"),
        None if (first_word.starts_with("${env:") || first_word.starts_with("$env:")) && is_path(first_word) => {
            format!("& \"{first_word}\"{}", &script[first_word.len()..])
        }
        _ => script,
    }
}

#[cfg(test)]
mod tests {
    use super::super::Shell;
    use super::*;
    use crate::process::Arguments;

    #[test]
    fn r25_cmd_gets_the_line_raw_inside_one_pair_of_quotes() {
        for line in [r#""%R%\run.cmd" go"#, r#"node "%R%\a b.js" --x="y z""#] {
            assert_eq!(Shell::Cmd.arguments(line, &["R"]), Arguments::Raw(format!("/d /s /c \"{line}\"")));
        }
    }

    #[test]
    fn r26_the_root_expands_in_cmd_and_stays_one_word() {
        assert_eq!(for_cmd(r"node ${R}/a.js&&%r%\b.cmd %PATH%", &["R"]), r#"node "%R%/a.js"&&"%r%\b.cmd" %PATH%"#);
        assert_eq!(for_cmd(r#"node "${R}/a.js" --in=%R%\"#, &["R"]), r#"node "%R%/a.js" --in="%R%\\""#);
    }

    #[test]
    fn r26_the_root_expands_in_powershell() {
        let script = |line| for_powershell(line, &["R"]);
        assert_eq!(script(r#"node "${R}\it's.js" $env:R"#), r#"node "${env:R}\it's.js" $env:R"#);
        assert_eq!(script(r"node '${R}\$a.js' '$b'"), r#"node "${env:R}\`$a.js" '$b'"#);
        assert_eq!(script(r"${R}\a.ps1 -x"), r#"& "${env:R}\a.ps1" -x"#);
        assert_eq!(script(r#""%R%\a.ps1""#), r#"& "${env:R}\a.ps1""#);
        assert_eq!(script("$env:X = 1"), "$env:X = 1");
    }
}
