//! Rewrites a line so that each of the engine's variables stays one word, whatever its value holds and whether or not
//! the author quoted it. Values travel in the environment, and never in the line.

use brush_parser::{Token, unquote_str};

use crate::here_documents::is_plain_delimiter;
use crate::parser::Parser;
use crate::programs::expects_script;
use crate::word::{Piece, Quoting, name_length, pieces};

/// Marks the place of something that the outer shell fills into a nested script. No line can hold this character.
const HOLE: char = '\0';

pub struct Variables<'a> {
    pub names: &'a [&'a str],
    pub list: Option<List<'a>>,
    /// Also fills the variables in a here-document whose quoted delimiter would keep the shell from doing so.
    pub opens_here_documents: bool,
}

/// A variable that stands for several words.
pub struct List<'a> {
    pub name: &'a str,
    /// These variables take its place wherever the shell would split it.
    pub items: &'a [String],
}

impl<'a> Variables<'a> {
    pub fn new(names: &'a [&'a str]) -> Self {
        Self { names, list: None, opens_here_documents: false }
    }

    /// Puts double quotes around each unquoted use of the variables. In single quotes, `${NAME}` expands too, because
    /// other hosts substitute it before the shell sees it. What cannot be read is left as it is.
    pub fn quote(&self, line: &str) -> String {
        Rewriter { variables: self, parser: Parser::new() }.line(line)
    }

    /// Splits `text` around its first `${NAME}` or `${NAME:-default}`, if that names one of the variables.
    fn split<'t>(&self, text: &'t str) -> Option<[&'t str; 3]> {
        text.match_indices("${").find_map(|(start, _)| {
            let inside = &text[start + "${".len()..];
            let (name, rest) = inside.split_at(name_length(inside));
            let end = text.len() - rest.len()
                + rest.find(['}', '$', '`', '"', '\\']).filter(|end| rest[*end..].starts_with('}'))?
                + 1;
            self.names.contains(&name).then(|| [&text[..start], &text[start..end], &text[end..]])
        })
    }

    /// Applies `for_variable` to each variable in `text`, and `for_text` to all that lies between them.
    fn map(&self, mut text: &str, for_text: impl Fn(&str) -> String, for_variable: impl Fn(&str) -> String) -> String {
        let mut mapped = String::new();
        while let Some([before, variable, after]) = self.split(text) {
            mapped += &(for_text(before) + &for_variable(variable));
            text = after;
        }
        mapped + &for_text(text)
    }
}

/// Where the next word starts. `from` may lie between the backslash and the line break that continue a line.
fn past_blanks(line: &str, from: usize) -> usize {
    let mut rest = line[from..].strip_prefix('\n').unwrap_or(&line[from..]);
    while let Some(shorter) = rest.strip_prefix([' ', '\t']).or(rest.strip_prefix("\\\n")) {
        rest = shorter;
    }
    line.len() - rest.len()
}

struct Rewriter<'a> {
    variables: &'a Variables<'a>,
    parser: Parser,
}

impl Rewriter<'_> {
    fn line(&mut self, line: &str) -> String {
        if !self.variables.names.iter().any(|name| line.contains(name)) {
            return line.to_owned();
        }
        let Some(tokens) = self.parser.tokens(line) else { return line.to_owned() };
        let mut changes = self.changes(&tokens);
        changes.sort_by_key(|(token, _)| token.location().start.index);
        // The parser counts characters, and a token's place may begin with the blanks before it.
        let offsets: Vec<_> = line.char_indices().map(|(offset, _)| offset).collect();
        let offset = |index: usize| offsets.get(index).copied().unwrap_or(line.len());
        let (mut rewritten, mut copied) = (String::new(), 0);
        for (token, text) in changes {
            let mut start = offset(token.location().start.index).max(copied);
            let is_document = text.ends_with('\n');
            if !is_document {
                start = past_blanks(line, start);
            }
            rewritten += &line[copied..start];
            rewritten += &text;
            copied = offset(token.location().end.index).max(start);
        }
        rewritten + &line[copied..]
    }

    /// The tokens to replace, each with its new text.
    fn changes<'t>(&mut self, mut tokens: &'t [Token]) -> Vec<(&'t Token, String)> {
        let (mut changes, mut words_before, mut is_in_test) = (Vec::new(), Vec::new(), false);
        while let [token, rest @ ..] = tokens {
            tokens = rest;
            match (token, rest) {
                (Token::Operator(operator, _), [delimiter, body, _, rest @ ..])
                    if matches!(operator.as_str(), "<<" | "<<-") =>
                {
                    changes.extend(self.here_document(delimiter, body));
                    tokens = rest;
                }
                (Token::Operator(operator, _), _) => words_before = vec![operator.as_str()],
                (Token::Word(word, _), _) => {
                    is_in_test = word == "[[" || (is_in_test && word != "]]");
                    let is_split = !is_in_test && !matches!(words_before.last(), Some(&("<<<" | "case")));
                    let new = self.word(word, expects_script(&words_before), is_split);
                    changes.extend(new.filter(|new| new != word).map(|new| (token, new)));
                    words_before.push(word);
                }
            }
        }
        changes
    }

    /// Authors put a placeholder in a here-document with a quoted delimiter, where the shell would fill no variable.
    /// This takes the quotes off the delimiter, and escapes all else in the document that the shell would then expand.
    fn here_document<'t>(&mut self, delimiter: &'t Token, body: &'t Token) -> Vec<(&'t Token, String)> {
        let (closer, text) = (unquote_str(delimiter.to_str()), body.to_str());
        if closer == delimiter.to_str() {
            let Some(pieces) = pieces(text, Quoting::HereDocument, &mut self.parser) else { return Vec::new() };
            return vec![(body, format!("{}{closer}\n", self.pieces(&pieces, true)))];
        }
        let is_plain = is_plain_delimiter(delimiter.to_str());
        if !self.variables.opens_here_documents || !is_plain || self.variables.split(text).is_none() {
            return Vec::new();
        }
        let escaped = |text: &str| text.replace('\\', r"\\").replace('$', r"\$").replace('`', r"\`");
        vec![(body, format!("{}{closer}\n", self.variables.map(text, escaped, str::to_owned))), (delimiter, closer)]
    }

    fn word(&mut self, word: &str, is_script: bool, is_split: bool) -> Option<String> {
        let pieces = pieces(word, Quoting::None, &mut self.parser)?;
        if is_script && matches!(pieces.first(), Some(Piece::SingleQuoted(_) | Piece::DoubleQuoted(_))) {
            return self.nested_script(&pieces);
        }
        match (&pieces[..], &self.variables.list) {
            ([Piece::Variable { name, rest, .. }, after @ ..], Some(list))
                if is_split && *name == list.name && rest.is_empty() =>
            {
                let items: Vec<_> = list.items.iter().map(|item| format!("\"${{{item}}}\"")).collect();
                Some(items.join(" ") + &self.pieces(after, false))
            }
            _ => Some(self.pieces(&pieces, false)),
        }
    }

    fn pieces(&mut self, pieces: &[Piece], is_quoted: bool) -> String {
        pieces.iter().map(|piece| self.piece(piece, is_quoted)).collect()
    }

    fn piece(&mut self, piece: &Piece, is_quoted: bool) -> String {
        match piece {
            Piece::Text(written) | Piece::Escape(written) | Piece::Arithmetic { written, .. } => (*written).to_owned(),
            Piece::Encoded(written) => {
                self.variables.map(written, str::to_owned, |variable| format!("'\"{variable}\"$'"))
            }
            Piece::SingleQuoted(text) => {
                format!("'{}'", self.variables.map(text, str::to_owned, |variable| format!("'\"{variable}\"'")))
            }
            Piece::DoubleQuoted(inside) => format!("\"{}\"", self.pieces(inside, true)),
            Piece::Variable { written, name, .. } if !is_quoted && self.variables.names.contains(name) => {
                format!("\"{written}\"")
            }
            Piece::Variable { written, rest, .. } if rest.is_empty() => (*written).to_owned(),
            Piece::Variable { name, rest, .. } => format!("${{{name}{}}}", self.pieces(rest, is_quoted)),
            Piece::Substitution { written, command } => match self.line(command) {
                same if same == *command => (*written).to_owned(),
                // The line break ends a comment, and the space keeps a subshell from looking like arithmetic.
                new => format!("$( {new}\n)"),
            },
        }
    }

    /// The script of a nested `sh -c`. The variables are left for the inner shell to fill, because that one would
    /// parse as code whatever the outer shell filled in. `None` if it has none of them.
    fn nested_script(&mut self, pieces: &[Piece]) -> Option<String> {
        let (mut script, mut filled_outside) = (String::new(), Vec::new());
        self.unquote(pieces, false, &mut script, &mut filled_outside);
        let fillings = filled_outside.concat();
        if !self.variables.names.iter().any(|name| script.contains(name) || fillings.contains(name)) {
            return None;
        }
        let quoted = self.line(&script).replace('\'', r"'\''");
        let mut rewritten = String::new();
        for (text, filling) in quoted.split(HOLE).zip(filled_outside.iter().map(String::as_str).chain([""])) {
            rewritten += &format!("'{text}'{filling}");
        }
        Some(rewritten)
    }

    fn unquote(&mut self, pieces: &[Piece], is_quoted: bool, script: &mut String, filled_outside: &mut Vec<String>) {
        for piece in pieces {
            match piece {
                Piece::Text(text) | Piece::SingleQuoted(text) => *script += text,
                Piece::Escape(escape) if is_quoted && !escape.ends_with(['$', '`', '"', '\\']) => *script += escape,
                Piece::Escape(escape) => *script += &escape[1..],
                Piece::DoubleQuoted(inside) => self.unquote(inside, true, script, filled_outside),
                Piece::Variable { name, rest, .. } if rest.is_empty() && self.variables.names.contains(name) => {
                    *script += &format!("${{{name}}}")
                }
                Piece::Variable { written, .. } if self.variables.names.iter().any(|name| written.contains(name)) => {
                    *script += written
                }
                other => {
                    script.push(HOLE);
                    let filling = self.piece(other, is_quoted);
                    filled_outside.push(if is_quoted { format!("\"{filling}\"") } else { filling });
                }
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const ROOT: &str = r#"/App Support & Co's "x" $(echo y) `z` *"#;

    fn output(line: &str) -> String {
        let mut shell = std::process::Command::new("/bin/sh");
        let output = shell.arg("-c").arg(Variables::new(&["R"]).quote(line)).env("R", ROOT).env("RX", "a b").output();
        String::from_utf8_lossy(&output.expect("sh runs").stdout).into_owned()
    }

    #[test]
    fn the_folder_is_one_word_however_it_is_written() {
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
            "printf '[%s]' \\\n\t${R}/f",
            "printf '[%s]' \\\n \\\n${R}/f",
            "printf '[%s]' \\\n    ${R}/f",
            "# it's a comment\n(printf [%s] $R/f)",
        ] {
            assert_eq!(output(line), format!("[{ROOT}/f]"), "{line}");
        }
    }

    #[test]
    fn a_list_in_a_nested_script_is_left_for_the_inner_shell() {
        let list = Some(List { name: "ALL", items: &["FIRST".to_owned()] });
        let line = Variables { list, ..Variables::new(&["ALL"]) }.quote(r#"sh -c "echo ${ALL}""#);
        assert_eq!(line, r#"sh -c 'echo "${FIRST}"'"#);
    }

    #[test]
    fn other_text_is_left_alone() {
        assert_eq!(output(r#"printf '[%s]' $RX \$R '$R' é"#), "[a][b][$R][$R][é]");
        assert_eq!(output("cat <<E\n${R}\nE"), format!("{ROOT}\n"));
        assert_eq!(output("cat <<E; echo ${R}/f\na\nE"), format!("a\n{ROOT}/f\n"));
    }
}
