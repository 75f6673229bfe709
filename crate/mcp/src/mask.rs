use ape_format::Error;
use parking_lot::Mutex;

/// Shorter values are flags and ports, and hiding them would only garble the message.
const SHORTEST: usize = 4;
/// Tokens rotate without end, and the old ones are dead.
const REMEMBERED: usize = 512;

/// Hides a server's secrets in whatever it, or a library, says.
#[derive(Default)]
pub struct Mask {
    values: Mutex<Vec<String>>,
    tokens: Mutex<Vec<String>>,
}

impl Mask {
    pub fn add_value(&self, secret: &str) {
        Self::remember(&self.values, secret);
    }

    pub fn add(&self, token: &str) {
        Self::remember(&self.tokens, token);
    }

    fn remember(known: &Mutex<Vec<String>>, secret: &str) {
        let in_json = serde_json::Value::from(secret).to_string();
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let forms = [secret, secret.trim(), &in_json[1..in_json.len() - 1], &in_url, &in_url.replace('+', "%20")];
        let mut known = known.lock();
        for form in forms.into_iter().filter(|form| form.len() >= SHORTEST) {
            known.retain(|earlier| earlier != form);
            known.push(form.to_owned());
        }
        let excess = known.len().saturating_sub(REMEMBERED);
        known.drain(..excess);
    }

    pub fn text(&self, text: &str) -> String {
        let mut known = [self.values.lock().as_slice(), self.tokens.lock().as_slice()].concat();
        // Longest first, so that a secret that contains another goes whole.
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        known.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }

    /// Also bounds the message, which is done after masking so that no secret is cut in half.
    pub fn error(&self, error: Error) -> Error {
        Error { message: ape_format::text::head(&self.text(&error.message), 4_096), ..error }
    }
}
