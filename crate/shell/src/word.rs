//! Splits one word into its quoted parts and its expansions.
//!
//! `brush-parser` has a grammar for words too, but that takes minutes for 30 bytes such as `${a[${a[${a[`. So the
//! parts are found here in one pass, and the parser only says where a substituted command ends.

use crate::parser::Parser;

/// Each holds the text as it is written.
pub enum Piece<'a> {
    Text(&'a str),
    /// A backslash and the character after it.
    Escape(&'a str),
    /// Without its quotes.
    SingleQuoted(&'a str),
    /// `$'...'`, whose escapes are not worked out here.
    Encoded(&'a str),
    DoubleQuoted(Vec<Piece<'a>>),
    /// `$NAME` or `${NAME...}`. `rest` is what follows the name inside the braces.
    Variable {
        written: &'a str,
        name: &'a str,
        rest: Vec<Piece<'a>>,
    },
    /// `$(command)`, or the same in backquotes.
    Substitution {
        written: &'a str,
        command: String,
    },
    Arithmetic {
        written: &'a str,
        inside: Vec<Piece<'a>>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    None,
    Double,
    /// The body of a here-document, in which no quote has a meaning.
    HereDocument,
}

pub fn pieces<'a>(word: &'a str, quoting: Quoting, parser: &mut Parser) -> Option<Vec<Piece<'a>>> {
    Scanner { rest: word, parser }.until(None, quoting)
}

/// The length of the name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
}

struct Scanner<'a, 'p> {
    rest: &'a str,
    parser: &'p mut Parser,
}

impl<'a> Scanner<'a, '_> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// The text from `start`, which is an earlier `rest`, up to here.
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    /// Also takes `closer`, and fails if that is missing.
    fn until(&mut self, closer: Option<char>, quoting: Quoting) -> Option<Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        while let Some(c) = self.rest.chars().next() {
            if Some(c) == closer {
                self.take(1);
                return Some(pieces);
            }
            pieces.push(match c {
                '\\' => Piece::Escape(self.take(1 + self.rest[1..].chars().next().map_or(0, char::len_utf8))),
                '\'' if quoting == Quoting::None => {
                    let quoted = self.take(self.rest[1..].find('\'')? + 2);
                    Piece::SingleQuoted(&quoted[1..quoted.len() - 1])
                }
                '"' if quoting != Quoting::HereDocument => {
                    self.take(1);
                    Piece::DoubleQuoted(self.until(Some('"'), Quoting::Double)?)
                }
                '`' => self.backquoted(quoting)?,
                '$' => self.expansion(quoting)?,
                _ => {
                    let after_first = &self.rest[c.len_utf8()..];
                    let length = after_first.find(['\\', '\'', '"', '`', '$', '}', ']']).unwrap_or(after_first.len());
                    Piece::Text(self.take(c.len_utf8() + length))
                }
            });
        }
        closer.is_none().then_some(pieces)
    }

    /// Takes the text up to the first `closer` that no backslash escapes, and gives it without that.
    fn take_escaped(&mut self, closer: char) -> Option<&'a str> {
        let mut is_escaped = false;
        let end = self.rest.find(|c: char| {
            let is_end = c == closer && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        })?;
        Some(&self.take(end + 1)[..end])
    }

    fn backquoted(&mut self, quoting: Quoting) -> Option<Piece<'a>> {
        let start = self.rest;
        self.take(1);
        // Backquotes remove a backslash before these three characters, and inside double quotes before one of those
        // too.
        let quote = if quoting == Quoting::Double { "\"" } else { "\\\"" };
        let between_backslashes = self.take_escaped('`')?.split(r"\\");
        let parts: Vec<_> = between_backslashes
            .map(|part| part.replace(r"\`", "`").replace(r"\$", "$").replace("\\\"", quote))
            .collect();
        Some(Piece::Substitution { written: self.since(start), command: parts.join(r"\") })
    }

    fn expansion(&mut self, quoting: Quoting) -> Option<Piece<'a>> {
        let start = self.rest;
        self.take(1);
        Some(match self.rest.chars().next() {
            Some('(') => {
                let length = self.substitution_length()?;
                let inside = &self.take(length)[1..length - 1];
                if inside.starts_with('(') && inside.ends_with(')') {
                    Piece::Arithmetic {
                        written: self.since(start),
                        inside: pieces(inside, Quoting::HereDocument, self.parser)?,
                    }
                } else {
                    Piece::Substitution { written: self.since(start), command: inside.to_owned() }
                }
            }
            Some('[') => {
                let inside = self.until(Some(']'), Quoting::Double)?;
                Piece::Arithmetic { written: self.since(start), inside }
            }
            Some('{') => {
                self.take(1);
                let name = self.take(name_length(self.rest));
                let rest = self.until(Some('}'), quoting)?;
                Piece::Variable { written: self.since(start), name, rest }
            }
            Some('\'') if quoting == Quoting::None => {
                self.take(1);
                self.take_escaped('\'')?;
                Piece::Encoded(self.since(start))
            }
            Some(first) if first.is_ascii_alphanumeric() || "_@*#?$!-".contains(first) => {
                let is_name = first.is_ascii_alphabetic() || first == '_';
                let name = self.take(if is_name { name_length(self.rest) } else { 1 });
                Piece::Variable { written: self.since(start), name, rest: Vec::new() }
            }
            // Bash drops this sign, and may translate the text that follows it.
            Some('"') if quoting == Quoting::None => Piece::Encoded(self.since(start)),
            _ => Piece::Text(self.since(start)),
        })
    }

    /// The length of the parentheses that `rest` starts with. They end at the first `)` with which they are a whole
    /// command, since an earlier one may be quoted or belong to something inside.
    fn substitution_length(&mut self) -> Option<usize> {
        let mut lengths = self.rest.match_indices(')').map(|(index, _)| index + 1);
        lengths.find(|length| *length == "()".len() || self.parser.program(&self.rest[..*length]).is_some())
    }
}
