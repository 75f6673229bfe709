//! Hides every plugin's secrets in the conversation: in what goes to a model, to another plugin's hook or to the disk.
//!
//! A model acts on what it reads, so a result must not be garbled. Values that could well be ordinary text are
//! therefore left alone here, although [`Mask`](crate::mask::Mask) hides them in a server's own errors.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use ape_format::PluginId;
use ape_format::secrecy::looks_like_a_token;
use ape_format::text::map_json_strings;
use parking_lot::Mutex;

use crate::mask::{HIDDEN, escaped_for_json, quoted_forms, secrets_in};

const MIN_SECRET_BYTES: usize = 8;
/// A plain word or number that is shorter than this, such as `postgres`, turns up in other texts by chance.
const MIN_PLAIN_BYTES: usize = 16;
/// Each renewal of a sign-in adds tokens, so their list needs a bound. The oldest go first, as they no longer work.
const MAX_TOKENS: usize = 4_096;

type Owned = (String, PluginId);

#[derive(Default)]
struct Lists {
    /// A value that was replaced stays here, because a process that is still running may print it.
    values: Vec<Owned>,
    tokens: VecDeque<Owned>,
    /// Built when it is first needed after a change.
    masker: Option<Arc<Masker>>,
}

#[derive(Default)]
pub struct KnownSecrets(Mutex<Lists>);

impl KnownSecrets {
    pub(crate) fn add_value(&self, owner: &PluginId, value: &str, is_secret: bool) {
        let mut lists = self.0.lock();
        for secret in secrets_in(value, is_secret || is_unmarked_token(value)) {
            let entry = (secret, owner.clone());
            if !is_ordinary(entry.0.trim()) && !lists.values.contains(&entry) {
                lists.values.push(entry);
                lists.masker = None;
            }
        }
    }

    pub(crate) fn add_token(&self, owner: &PluginId, token: &str) {
        let (mut lists, entry) = (self.0.lock(), (token.to_owned(), owner.clone()));
        if is_ordinary(token) || lists.tokens.contains(&entry) {
            return;
        }
        if lists.tokens.len() == MAX_TOKENS {
            lists.tokens.pop_front();
        }
        lists.tokens.push_back(entry);
        lists.masker = None;
    }

    /// Hides the secrets that are known now.
    pub fn masker(&self) -> Arc<Masker> {
        let Lists { values, tokens, masker } = &mut *self.0.lock();
        masker.get_or_insert_with(|| Arc::new(Masker::new(values.iter().chain(&*tokens).cloned().collect()))).clone()
    }

    /// The same for one plugin's own hooks. They may see that plugin's secrets, as a guard against leaking one must.
    pub fn masker_for(&self, reader: &PluginId) -> Arc<Masker> {
        let all = self.masker();
        let own: Vec<_> = all.secrets.iter().filter(|(_, owner)| owner == reader).map(|(secret, _)| secret).collect();
        if own.is_empty() {
            return all;
        }
        let others = || all.secrets.iter().filter(|(secret, _)| !own.contains(&secret)).cloned().collect();
        let mut by_reader = all.by_reader.lock();
        by_reader.entry(reader.clone()).or_insert_with(|| Arc::new(Masker::new(others()))).clone()
    }
}

/// Authors often forget to mark a token as sensitive. A UUID is more often an ID that results must be able to name.
fn is_unmarked_token(value: &str) -> bool {
    looks_like_a_token(value) && value.matches('-').count() != 4
}

fn is_ordinary(value: &str) -> bool {
    let is_word = value.chars().skip(1).all(char::is_lowercase) || value.chars().all(char::is_uppercase);
    let is_plain = is_word || value.chars().all(|c| c.is_ascii_digit());
    value.len() < MIN_SECRET_BYTES || (is_plain && value.len() < MIN_PLAIN_BYTES)
}

pub struct Masker {
    secrets: Vec<Owned>,
    /// `None` if there is no secret.
    finder: Option<AhoCorasick>,
    by_reader: Mutex<std::collections::HashMap<PluginId, Arc<Masker>>>,
}

impl Masker {
    fn new(secrets: Vec<Owned>) -> Self {
        let mut forms: Vec<_> = secrets.iter().flat_map(|(secret, _)| quoted_forms(secret)).collect();
        // A tool may give JSON as its text, which is escaped a second time inside the JSON of its result.
        forms.extend(forms.iter().map(|form| escaped_for_json(form)).collect::<Vec<_>>());
        forms.sort();
        forms.dedup();
        // Left to choose, the library builds a full table of states, which can take seconds for a value of some KiB.
        let kind = Some(AhoCorasickKind::ContiguousNFA);
        let build = || AhoCorasick::builder().kind(kind).match_kind(MatchKind::LeftmostLongest).build(&forms);
        let finder = (!forms.is_empty()).then(|| build().expect("saved values are far below the automaton's limits"));
        Self { secrets, finder, by_reader: Mutex::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    pub fn finds_secret(&self, text: &str) -> bool {
        self.finder.as_ref().is_some_and(|finder| finder.is_match(text))
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(finder) = self.finder.as_ref().filter(|finder| finder.is_match(text)) else { return text.into() };
        let mut masked = String::new();
        finder.replace_all_with(text, &mut masked, |_, _, masked| {
            masked.push_str(HIDDEN);
            true
        });
        masked.into()
    }

    pub fn in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    /// Masks each key and string of `json`, and leaves it valid JSON. `None` if it holds no secret.
    pub fn json(&self, json: &str) -> Option<String> {
        self.finds_secret(json).then(|| map_json_strings(json, |text| self.text(text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masker(values: &[(&str, bool)]) -> Arc<Masker> {
        let known = KnownSecrets::default();
        for (value, is_secret) in values {
            known.add_value(&PluginId::new("p"), value, *is_secret);
        }
        known.masker()
    }

    #[test]
    fn a_short_or_ordinary_value_garbles_nothing() {
        let values = [("true", true), ("postgres", true), ("20261231", true), ("us-east-1", false), ("/srv/x", false)];
        let text = "true: postgres ran on 20261231 in us-east-1, at /srv/x";
        assert_eq!(masker(&values).text(text), text);
    }

    #[test]
    fn json_stays_valid_whatever_the_secret_holds() {
        let masker = masker(&[("n\"quote\\d-42", true), ("1234567890123456", true)]);
        let json = serde_json::json!({ "n\"quote\\d-42": ["x n\"quote\\d-42", 1234567890123456_u64, "\n"] });
        let masked = masker.json(&json.to_string());
        assert_eq!(masked.as_deref(), Some(r#"{"[hidden]":["x [hidden]",1234567890123456,"\n"]}"#));
    }
}
