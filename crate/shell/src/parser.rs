//! Calls `brush-parser`, within a bound on its work.
//!
//! It cannot be interrupted. It recurses for each level of nesting, and its time doubles with each open parenthesis and
//! each `case`, so text with too many of those is never given to it.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token, TokenizerOptions, parse_tokens, uncached_tokenize_str};

use crate::here_documents::{restored, shown_to_tokenizer};

const MAX_TEXT_BYTES: usize = 64 * 1024;
/// The most substitutions in a text, and the most compound commands. Either count bounds the depth of the recursion.
const MAX_OPENINGS: usize = 64;
const OPENING_WORDS: [&str; 10] = ["!", "[[", "case", "coproc", "for", "function", "if", "until", "while", "{"];
/// Substitutions are read again for each one around them, so the allowance is several times the longest text.
const MAX_WORK: usize = 8 * MAX_TEXT_BYTES;

/// Reads one line, and all the substitutions in it.
pub struct Parser {
    work_left: usize,
}

impl Parser {
    pub fn new() -> Self {
        Self { work_left: MAX_WORK }
    }

    fn spend(&mut self, work: usize) -> Option<()> {
        let left = self.work_left.checked_sub(work);
        self.work_left = left.unwrap_or_default();
        left.map(drop)
    }

    pub fn tokens(&mut self, text: &str) -> Option<Vec<Token>> {
        self.spend(text.len() + 1)?;
        if text.len() > MAX_TEXT_BYTES || count_substitutions(text) > MAX_OPENINGS {
            return None;
        }
        let shown = shown_to_tokenizer(text)?;
        // The library has `unwrap` calls that odd input may reach, and such input is simply not readable.
        let tokenize = || uncached_tokenize_str(&shown, &TokenizerOptions::default()).ok();
        restored(std::panic::catch_unwind(tokenize).ok()??, &shown)
    }

    pub fn program(&mut self, text: &str) -> Option<Program> {
        let tokens = self.tokens(text)?;
        let count = |wanted: &[&str]| tokens.iter().filter(|token| wanted.contains(&token.to_str())).count();
        if count(&OPENING_WORDS) + count(&["("]) > MAX_OPENINGS {
            return None;
        }
        // A pattern of a `case` ends with a parenthesis that closes nothing, so the depth is then not known.
        let cases = count(&["case"]);
        let doublings = cases + if cases > 0 { count(&["("]) } else { deepest_parentheses(&tokens) };
        self.spend(tokens.len() << doublings.min(32))?;
        std::panic::catch_unwind(move || parse_tokens(&tokens, &ParserOptions::default()).ok()).ok()?
    }
}

/// A plain `${NAME}` is left out, because nothing can be nested in it.
fn count_substitutions(text: &str) -> usize {
    let is_plain =
        |rest: &str| rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').starts_with('}');
    let opens =
        |after: &&str| after.starts_with(['(', '[']) || after.strip_prefix('{').is_some_and(|rest| !is_plain(rest));
    text.split('$').skip(1).filter(opens).count()
}

fn deepest_parentheses(tokens: &[Token]) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for token in tokens {
        match token.to_str() {
            "(" => depth += 1,
            ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}
