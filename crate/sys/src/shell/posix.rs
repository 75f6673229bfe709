#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// `closer` ends a `$(...)`, `(...)` or `` `...` ``.
    Code {
        closer: Option<char>,
    },
    Double,
    Single,
    /// The quoted script of an inner `sh -c`, and the quote that is open inside that script.
    Script {
        quote: char,
        inner: Option<char>,
    },
}

/// Puts double quotes around each unquoted use of `names`. In single quotes, `${NAME}` expands too,
/// because other hosts substitute it before the shell sees it.
pub fn quote_variables(line: &str, names: &[&str]) -> String {
    let mut stack = vec![Context::Code { closer: None }];
    let mut quoted = String::with_capacity(line.len() + 8);
    let mut heredoc_end = None;
    let mut rest = line;
    while let (Some(c), Some(context)) = (rest.chars().next(), stack.last_mut()) {
        if let Some(variable) = variable_at(rest, names) {
            quoted += &match *context {
                Context::Code { .. } | Context::Script { quote: '\'', inner: None } => format!("\"{variable}\""),
                Context::Single if variable.starts_with("${") => format!("'\"{variable}\"'"),
                Context::Script { quote: '"', inner: None } => format!("\\\"\\{variable}\\\""),
                Context::Script { quote: '"', inner: Some('\'') } => format!("'\\\"\\{variable}\\\"'"),
                Context::Script { quote: '"', .. } => format!("\\{variable}"),
                Context::Double | Context::Single | Context::Script { .. } => variable.to_owned(),
            };
            rest = &rest[variable.len()..];
            continue;
        }
        let escaped = rest.chars().nth(1).filter(|_| c == '\\');
        let mut length = c.len_utf8();
        match (context, c) {
            (Context::Single | Context::Script { quote: '\'', .. }, '\'')
            | (Context::Double | Context::Script { quote: '"', .. }, '"') => drop(stack.pop()),
            (Context::Single, _) => {}
            (Context::Script { quote, inner }, _) => {
                let mark = if *quote == '"' && escaped == Some('"') { '"' } else { c };
                if matches!(mark, '"' | '\'') && inner.is_none_or(|open| open == mark) {
                    *inner = inner.xor(Some(mark));
                }
                length += escaped.filter(|next| *quote == '"' || *next != '\'').map_or(0, char::len_utf8);
            }
            (_, '\\') => length += escaped.map_or(0, char::len_utf8),
            (Context::Code { closer }, _) if *closer == Some(c) => drop(stack.pop()),
            (_, '`') => stack.push(Context::Code { closer: Some('`') }),
            (Context::Double, '$') if rest.starts_with("$(") => {
                length += 1;
                stack.push(Context::Code { closer: Some(')') });
            }
            (Context::Double, _) => {}
            (_, '(') => stack.push(Context::Code { closer: Some(')') }),
            (_, '"' | '\'') if follows_shell_flag(&quoted) => stack.push(Context::Script { quote: c, inner: None }),
            (_, '"') => stack.push(Context::Double),
            (_, '\'') => stack.push(Context::Single),
            (_, '#') if quoted.ends_with(char::is_whitespace) || quoted.is_empty() => {
                length = rest.find('\n').unwrap_or(rest.len())
            }
            (_, '<') if rest.starts_with("<<<") => length = 3,
            (_, '<') if rest.starts_with("<<") => (length, heredoc_end) = (2, Some(delimiter(&rest[2..]))),
            // Quotes are plain text in a here-document, and nothing is split there.
            (_, '\n') if let Some(end) = heredoc_end.take() => {
                length +=
                    rest[1..].split_inclusive('\n').take_while(|line| line.trim() != end).map(str::len).sum::<usize>();
            }
            _ => {}
        }
        quoted += &rest[..length];
        rest = &rest[length..];
    }
    quoted
}

/// `$NAME`, `${NAME}` or `${NAME:-...}` at the start of `text`.
fn variable_at<'t>(text: &'t str, names: &[&str]) -> Option<&'t str> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let after_dollar = text.strip_prefix('$')?;
    let body = after_dollar.strip_prefix('{').unwrap_or(after_dollar);
    let name = body.split(|c| !is_name_char(c)).next().filter(|name| names.contains(name))?;
    if body.len() == after_dollar.len() {
        return Some(&text[..=name.len()]);
    }
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        byte == b'}' && depth == 0
    })?;
    Some(&text[..=end])
}

/// The word that ends the here-document whose `<<` stood before `text`.
fn delimiter(text: &str) -> String {
    let word = text.trim_start_matches('-').trim_start().split([' ', '\t', '\n', ';', '|', '&', '>', ')']).next();
    word.unwrap_or_default().replace(['\'', '"', '\\'], "")
}

/// Whether `before` ends with a shell and its `-c`.
fn follows_shell_flag(before: &str) -> bool {
    let mut words = before.split_whitespace().rev();
    let is_c_flag = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
    let is_shell =
        |word: &str| matches!(word.rsplit(['/', '(', ';', '&', '|']).next(), Some("sh" | "bash" | "zsh" | "dash"));
    before.ends_with(' ')
        && words.next().is_some_and(is_c_flag)
        && words.find(|word| !word.starts_with('-')).is_some_and(is_shell)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const ROOT: &str = r#"/App Support & Co's "x" $(echo y) `z` *"#;

    fn output(line: &str) -> String {
        let mut shell = std::process::Command::new("/bin/sh");
        let output = shell.arg("-c").arg(quote_variables(line, &["R"])).env("R", ROOT).env("RX", "a b").output();
        String::from_utf8_lossy(&output.expect("sh runs").stdout).into_owned()
    }

    #[test]
    fn r17_the_folder_is_one_word_however_it_is_written() {
        for line in [
            r#"printf '[%s]' ${R}/f"#,
            r#"printf '[%s]' $R/f"#,
            r#"printf '[%s]' "${R}/f""#,
            r#"printf '[%s]' '${R}/f'"#,
            r#"printf '[%s]' ${R:-.}/f"#,
            r#"printf '[%s]' ${UNSET:-${R}}/f"#,
            r#"printf '[%s]' "${UNSET:-$R}/f""#,
            r#"printf %s "$(printf '[%s]' ${R}/f)""#,
            r#"printf %s "`printf '[%s]' ${R}/f`""#,
            r#"sh -c 'printf [%s] ${R}/f'"#,
            r#"/bin/sh -e -c 'printf [%s] "${R}/f"'"#,
            r#"sh -c "printf [%s] ${R}/f""#,
            r#"sh -c "printf [%s] \"${R}/f\"""#,
            r#"sh -c "printf [%s] '${R}/f'""#,
            "# it's a comment\n(printf [%s] $R/f)",
        ] {
            assert_eq!(output(line), format!("[{ROOT}/f]"), "{line}");
        }
    }

    #[test]
    fn other_text_is_left_alone() {
        assert_eq!(output(r#"printf '[%s]' $RX \$R '$R' é"#), "[a][b][$R][$R][é]");
        assert_eq!(output("cat <<E\n${R}\nE"), format!("{ROOT}\n"));
    }
}
