//! Finds which call a message answers when the message cannot be parsed, because it is too large or is damaged.

use serde_json::Value;

/// The top level of the last JSON object in a line, with every nested value replaced by `0` and every long string
/// by `""`. The line itself need not be held in memory.
#[derive(Default)]
pub struct Outline {
    text: Vec<u8>,
    depth: usize,
    /// The start of the string that is being read, if one is.
    string: Option<Vec<u8>>,
    is_escaped: bool,
}

impl Outline {
    const MAX_STRING: usize = 256;
    const MAX_TEXT: usize = 4_096;

    pub fn extended(mut self, bytes: &[u8]) -> Self {
        for &byte in bytes {
            if self.string.is_some() {
                self.push_in_string(byte);
            } else {
                self.push_outside_string(byte);
            }
        }
        self
    }

    fn push_in_string(&mut self, byte: u8) {
        let is_end = byte == b'"' && !self.is_escaped;
        self.is_escaped = byte == b'\\' && !self.is_escaped;
        if is_end {
            let string = self.string.take().filter(|string| string.len() < Self::MAX_STRING).unwrap_or_default();
            self.keep(&[b"\"", &string[..], b"\""].concat());
        } else if let Some(string) = &mut self.string
            && string.len() < Self::MAX_STRING
        {
            string.push(byte);
        }
    }

    fn push_outside_string(&mut self, byte: u8) {
        match (self.depth, byte) {
            (0, b'{') => {
                self.text = vec![byte];
                self.depth = 1;
            }
            (0, _) | (_, b' ' | b'\t' | b'\r' | b'\n') => {}
            (_, b'"') => self.string = Some(Vec::new()),
            (_, b'{' | b'[') => {
                self.keep(b"0");
                self.depth += 1;
            }
            (_, b'}' | b']') => {
                self.keep(&[byte]);
                self.depth -= 1;
            }
            _ => self.keep(&[byte]),
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 && self.text.len() < Self::MAX_TEXT {
            self.text.extend_from_slice(bytes);
        }
    }

    /// A message that has a method is the server's own request, and its ID names none of our calls.
    pub fn answered_id(&self) -> Option<Value> {
        // A message that is cut off is closed where it ends, or else after its last whole field.
        let whole_fields = self.text.iter().rposition(|byte| *byte == b',').unwrap_or_default();
        let closed = |length: usize| [&self.text[..length], b"}"].concat();
        let texts = [self.text.clone(), closed(self.text.len()), closed(whole_fields)];
        let message: Value = texts.iter().find_map(|text| serde_json::from_slice(text).ok())?;
        if message.get("method").is_some() {
            return None;
        }
        message.get("id").cloned()
    }
}
