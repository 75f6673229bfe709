use ape_format::Error;
use ape_format::secrecy::secret_parts;
use ape_format::text::{head, without_terminal_codes};
use parking_lot::Mutex;

/// Shorter values are usually flags or ports, and hiding them would only garble the message.
const MIN_SECRET_BYTES: usize = 4;
const LONG_SECRET_BYTES: usize = 12;
/// Each renewal adds tokens, so the lists need a bound. The oldest entries go first, as they no longer work.
const MAX_REMEMBERED: usize = 1_024;

/// Hides a server's secrets in text that comes from the server or from a library.
#[derive(Default)]
pub struct Mask {
    values: Mutex<Vec<String>>,
    tokens: Mutex<Vec<String>>,
}

impl Mask {
    /// Hides the secrets inside a saved value, such as the password in a database's address, and with `is_secret` all
    /// of it. A server may print any one of them alone.
    pub fn add_value(&self, value: &str, is_secret: bool) {
        for part in secret_parts(value).into_iter().take(8) {
            let written = &value[part.span];
            Self::remember(&self.values, written);
            Self::remember(&self.values, &percent_encoding::percent_decode_str(written).decode_utf8_lossy());
        }
        if is_secret {
            let lines = value.lines().filter(|line| line.len() >= LONG_SECRET_BYTES).take(64);
            lines.for_each(|line| Self::remember(&self.values, line));
            Self::remember(
                &self.values,
                value.split_once(' ').filter(|(scheme, _)| *scheme == "Bearer").unwrap_or_default().1,
            );
            Self::remember(&self.values, value);
        }
    }

    /// Shorter secrets are left out, as they may be ordinary words.
    pub fn has_long_secret(&self, text: &str) -> bool {
        self.known().iter().any(|secret| secret.len() >= LONG_SECRET_BYTES && text.contains(secret))
    }

    fn known(&self) -> Vec<String> {
        [self.values.lock().as_slice(), self.tokens.lock().as_slice()].concat()
    }

    pub fn add(&self, token: &str) {
        Self::remember(&self.tokens, token);
    }

    /// Records `secret` in each form that a message may quote it in: as is, trimmed, JSON-escaped and URL-encoded.
    fn remember(known: &Mutex<Vec<String>>, secret: &str) {
        let in_json = serde_json::Value::from(secret).to_string();
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let forms = [secret, secret.trim(), &in_json[1..in_json.len() - 1], &in_url, &in_url.replace('+', "%20")];
        let mut known = known.lock();
        for form in forms.into_iter().filter(|form| form.len() >= MIN_SECRET_BYTES) {
            known.retain(|earlier| earlier != form);
            known.push(form.to_owned());
        }
        let excess = known.len().saturating_sub(MAX_REMEMBERED);
        known.drain(..excess);
    }

    pub fn text(&self, text: &str) -> String {
        let mut known = self.known();
        // Replace the longest first, so that a secret that contains another is hidden completely.
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }

    /// Masks the error, and then shortens its message. Shortening first could leave half a secret visible.
    pub fn error(&self, error: Error) -> Error {
        let mut details = serde_json::Value::Object(*error.details);
        ape_format::for_each_text(&mut details, &mut |text| *text = self.text(text));
        let details = Box::new(details.as_object().cloned().unwrap_or_default());
        let message = self.text(&without_terminal_codes(&self.text(&error.message)));
        Error { message: head(&message, 4_096), details, ..error }
    }
}
