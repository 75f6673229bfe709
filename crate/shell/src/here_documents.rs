//! Keeps `brush-parser` away from the here-documents that its tokenizer gets wrong.
//!
//! Each sign that it must not act on is replaced by one other character, so all positions stay the same.

use std::sync::LazyLock;

use brush_parser::Token;
use regex_lite::Regex;

const HIDDEN_SIGN: &str = "\u{1}";
const HIDDEN_DOLLAR: &str = "\u{2}";

/// A plain `${NAME}` is hidden too, so that it does no harm between a delimiter and its body.
pub fn shown_to_tokenizer(text: &str) -> Option<String> {
    static PLAIN_VARIABLE: LazyLock<Result<Regex, regex_lite::Error>> = LazyLock::new(|| Regex::new(r"\$(\{\w+\})"));
    if text.contains(HIDDEN_SIGN) || text.contains(HIDDEN_DOLLAR) {
        return None;
    }
    without_odd_here_documents(&PLAIN_VARIABLE.as_ref().ok()?.replace_all(text, format!("{HIDDEN_DOLLAR}$1")))
}

/// `None` if the tokens do not say what `shown` does.
pub fn restored(mut tokens: Vec<Token>, shown: &str) -> Option<Vec<Token>> {
    if shown.contains("<<") && !are_faithful(&tokens, shown) {
        return None;
    }
    for token in &mut tokens {
        if let Token::Word(word, _) = token {
            *word = word.replace(HIDDEN_SIGN, "<").replace(HIDDEN_DOLLAR, "$");
        }
    }
    Some(tokens)
}

/// Where an expansion stands between a here-document's delimiter and its body, the tokenizer moves or loses parts of
/// it. So each word must be what is written in its place, and only blanks and comments may lie between the tokens.
fn are_faithful(tokens: &[Token], shown: &str) -> bool {
    let characters: Vec<_> = shown.chars().collect();
    let written =
        |start: usize, end: usize| without_blanks(&String::from_iter(characters.get(start..end).unwrap_or_default()));
    let mut places: Vec<_> =
        tokens.iter().map(|token| (token.location().start.index, token.location().end.index)).collect();
    places.sort_unstable();
    let mut covered = 0;
    for (start, end) in places.into_iter().chain([(characters.len(), characters.len())]) {
        if written(covered, start).starts_with(|first| first != '#') {
            return false;
        }
        covered = covered.max(end);
    }
    tokens.iter().enumerate().all(|(position, token)| {
        // The operator is followed by the delimiter, and then by the body and the closing word, which share one place.
        let is_after_operator =
            |steps: usize| position >= steps && matches!(tokens[position - steps].to_str(), "<<" | "<<-");
        let Token::Word(word, place) = token else { return true };
        is_after_operator(2)
            || is_after_operator(3)
            || without_blanks(word) == written(place.start.index, place.end.index)
    })
}

/// Backslashes go too, since the place of a token may begin in the middle of a continued line.
fn without_blanks(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && *c != '\\').collect()
}

/// Whether `word` is a name, with or without quotes, which every shell reads alike as a here-document's delimiter.
pub fn is_plain_delimiter(word: &str) -> bool {
    let in_quotes = |quote: char| word.strip_prefix(quote)?.strip_suffix(quote);
    let name = in_quotes('\'').or(in_quotes('"')).or(word.strip_prefix('\\')).unwrap_or(word);
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c))
}

/// The library's tokenizer never ends, and takes all memory, if it finds a here-document's delimiter to be empty. So it
/// is shown only the `<<` that a plain delimiter follows. Any other stays a part of its word. In quotes that is right,
/// and elsewhere `Script` refuses such a word.
fn without_odd_here_documents(text: &str) -> Option<String> {
    if text.contains("<\\\n") {
        return None;
    }
    let (mut shown, mut rest) = (String::new(), text);
    while let Some(start) = rest.find("<<") {
        let after = rest[start..].trim_start_matches('<');
        let signs = rest.len() - after.len() - start;
        let delimiter = after.strip_prefix('-').unwrap_or(after);
        let delimiter = delimiter
            .strip_prefix(' ')
            .unwrap_or(delimiter)
            .split([' ', '\t', '\n', ';', '|', '&', '>', '<'])
            .next()?;
        let is_safe = !rest[..start].ends_with('\\')
            && (signs == "<<<".len() || (signs == "<<".len() && is_plain_delimiter(delimiter)));
        shown += &rest[..start];
        shown += &if is_safe { "<" } else { HIDDEN_SIGN }.repeat(signs);
        rest = after;
    }
    Some(shown + rest)
}
