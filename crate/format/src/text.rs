//! Text from packages and processes, on its way to a person.

use std::borrow::Cow;

/// UTF-8, or whatever a byte-order mark names. `None` if the bytes are not text in that encoding.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then_some(text)
}

/// As [`decode`], with U+FFFD for bytes that are not text.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// JavaScript writes half an emoji, left by slicing a string, as an escape that no Rust string can
/// hold. This turns each into U+FFFD.
pub fn mend_json(json: &str) -> Cow<'_, str> {
    let unit_at = |index: usize| u16::from_str_radix(json.get(index..index + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut from) = (Cow::Borrowed(json), 0);
    while let Some(start) = json.get(from..).and_then(|rest| rest.find('\\')).map(|offset| from + offset) {
        from = start
            + match (unit_at(start), unit_at(start + 6)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
                (Some(0xd800..0xe000), _) => {
                    mended.to_mut().replace_range(start..start + 6, "\\ufffd");
                    6
                }
                _ => 2,
            };
    }
    mended
}

/// At most `bytes` from the start, with an ellipsis where something was cut.
pub fn head(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// At most `bytes` from the end, with an ellipsis where something was cut.
pub fn tail(text: &str, bytes: usize) -> String {
    match text.len().checked_sub(bytes) {
        Some(cut @ 1..) => format!("…{}", &text[text.ceil_char_boundary(cut)..]),
        _ => text.to_owned(),
    }
}

/// One line in which nothing can move a cursor, reorder text or hide.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let invisible = matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
            || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
        if c.is_control() || invisible { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub fn size(bytes: u64) -> String {
    let (unit, name) = match bytes {
        0..1024 => return format!("{bytes} bytes"),
        1024..1_048_576 => (1024, "KiB"),
        _ => (1_048_576, "MiB"),
    };
    // Rounded up, so that a size just over a limit does not print as the limit.
    format!("{} {name}", (bytes as f64 / f64::from(unit) * 10.0).ceil() / 10.0)
}

/// The first few of `items`, and how many more there are.
pub fn some_of<T: AsRef<str>>(items: &[T]) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = items.iter().take(SHOWN).map(|item| format!("`{}`", visible(item.as_ref()))).collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
