//! Rewrites command lines for cmd, PowerShell and Git Bash. These functions only transform text, so their
//! tests run on every platform.

use crate::Environment;

/// Spells `${NAME}` as `%NAME%`, and quotes each unquoted word that has one. cmd expands variables
/// before it looks for `&`, so only quotes keep a path from becoming syntax.
pub fn for_cmd(line: &str, names: &[&str]) -> String {
    let mut line = line.to_owned();
    for name in names {
        line = line.replace(&format!("${{{name}}}"), &format!("%{name}%"));
    }
    let mut parts = Vec::new();
    for (index, part) in line.split('"').enumerate() {
        let is_quoted = index % 2 == 1;
        parts.push(if is_quoted { part.to_owned() } else { quote_cmd_words(part, names) });
    }
    parts.join("\"")
}

/// Puts double quotes around each word of `unquoted` that uses one of `names`.
fn quote_cmd_words(unquoted: &str, names: &[&str]) -> String {
    let is_separator = |c: char| c.is_whitespace() || "&|<>()=".contains(c);
    let mut quoted = String::new();
    for piece in unquoted.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let has_variable = names.iter().any(|name| word.to_ascii_uppercase().contains(&format!("%{name}%")));
        if has_variable {
            let separator = &piece[word.len()..];
            quoted.push_str(&format!("\"{word}\"{separator}"));
        } else {
            quoted.push_str(piece);
        }
    }
    quoted
}

/// Doubles the backslashes that come just before a closing quote once the variables are filled in, as in `"C:\"`. The
/// program would otherwise read that quote as escaped, and split its arguments in other places.
pub fn with_closing_quotes_kept(line: &str, names: &[&str], environment: &Environment) -> String {
    let mut parts: Vec<_> = line.split('"').map(str::to_owned).collect();
    for quoted in parts.iter_mut().skip(1).step_by(2) {
        let written = quoted.to_ascii_uppercase();
        let filled = names.iter().fold(written.clone(), |text, name| {
            text.replace(&format!("%{name}%"), &environment.get(name).unwrap_or_default().to_string_lossy())
        });
        if filled != written {
            quoted.push_str(&filled[filled.trim_end_matches('\\').len()..]);
        }
    }
    parts.join("\"")
}

/// Git Bash does not split its command line as other programs do. It reads an escaped quote only inside quotes, and
/// there it takes every pair of backslashes for one. The space keeps it from taking the line for a Windows path.
pub fn for_git_bash(line: &str) -> String {
    format!("\" {}\"", line.replace('\\', r"\\").replace('"', r#"\""#))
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
            // Variables do not expand in single quotes, so switch to double quotes and escape everything else.
            Some(text) if respell(text) != text => {
                let escaped = text.replace('`', "``").replace('"', "`\"").replace('$', "`$");
                format!("\"{}\"", respell(&escaped).replace("`${env:", "${env:"))
            }
            _ => respell(string),
        };
        rest = &rest[end..];
    }
    script += &respell(rest);
    // PowerShell evaluates a leading string or variable instead of running it, so add the call operator `&`.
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
    fn cmd_gets_the_line_raw_inside_one_pair_of_quotes() {
        for line in [r#""%R%\run.cmd" go"#, r#"node "%R%\a b.js" --x="y z""#] {
            assert_eq!(
                Shell::Cmd.arguments(line, &["R"], &Environment::from_host()).ok(),
                Some(Arguments::Raw(format!("/d /s /c \"{line}\"")))
            );
        }
    }

    #[test]
    fn the_root_expands_in_cmd_and_stays_one_word() {
        assert_eq!(for_cmd(r"node ${R}/a.js&&%r%\b.cmd %PATH%", &["R"]), r#"node "%R%/a.js"&&"%r%\b.cmd" %PATH%"#);
        assert_eq!(for_cmd(r#"node "${R}/a.js" --in=%R%\"#, &["R"]), r#"node "%R%/a.js" --in="%R%\""#);
    }

    #[test]
    fn a_value_that_ends_with_a_backslash_does_not_escape_its_quote() {
        let mut environment = Environment::from_host();
        environment.set("R", r"C:\");
        let line = with_closing_quotes_kept(
            r#"node "%R%a.js" "%r%" "%R%\" "%R%%EMPTY%" "b\" c"#,
            &["R", "EMPTY"],
            &environment,
        );
        assert_eq!(line, r#"node "%R%a.js" "%r%\" "%R%\\\" "%R%%EMPTY%\" "b\" c"#);
    }

    #[test]
    fn a_line_for_git_bash_is_quoted_and_has_every_backslash_escaped() {
        assert_eq!(for_git_bash(r#""$R"/x.sh 'a\\b'"#), r#"" \"$R\"/x.sh 'a\\\\b'""#);
    }

    #[test]
    fn the_root_expands_in_powershell() {
        let script = |line| for_powershell(line, &["R"]);
        assert_eq!(script(r#"node "${R}\it's.js" $env:R"#), r#"node "${env:R}\it's.js" $env:R"#);
        assert_eq!(script(r"node '${R}\$a.js' '$b'"), r#"node "${env:R}\`$a.js" '$b'"#);
        assert_eq!(script(r"${R}\a.ps1 -x"), r#"& "${env:R}\a.ps1" -x"#);
        assert_eq!(script(r#""%R%\a.ps1""#), r#"& "${env:R}\a.ps1""#);
        assert_eq!(script("$env:X = 1"), "$env:X = 1");
    }
}
