//! Reads a hook's stdout. Only context is ever taken from it.

use ape_format::HookEvent;
use ape_format::text::{decode_lossy, head, mend_json};
use serde_json::{Map, Value};

const CONTROL_KEYS: [&str; 6] =
    ["decision", "stopReason", "permissionDecision", "updatedInput", "updatedPrompt", "async"];

#[derive(Debug, PartialEq)]
pub struct Output {
    /// `Err` says why the output is refused.
    pub context: Result<Option<String>, String>,
    pub system_message: Option<String>,
    /// What the hook asked for and did not get.
    pub ignored: Option<String>,
}

pub fn read(stdout: &[u8], event: HookEvent, accept_plain_text: bool) -> Output {
    let text = decode_lossy(stdout);
    let text = text.trim();
    let plain = |context| Output { context, system_message: None, ignored: None };
    match text {
        "" => plain(Ok(None)),
        _ if text.starts_with('{') => match serde_json::from_str(&mend_json(text)) {
            Ok(envelope) => read_envelope(&envelope, event),
            Err(error) => plain(Err(format!("Its output starts like JSON but is not valid JSON ({error})."))),
        },
        _ if text
            .lines()
            .skip_while(|line| !line.starts_with('{'))
            .any(|line| line.contains("\"hookSpecificOutput\"")) =>
        {
            plain(Err("Its output has other text before the JSON envelope. Send logs to stderr.".to_owned()))
        }
        _ if accept_plain_text => plain(Ok(Some(text.to_owned()))),
        _ => plain(Err(
            "Its output is plain text, which is context only if the host turns on `compatibility.plainTextContext`."
                .to_owned(),
        )),
    }
}

fn read_envelope(envelope: &Map<String, Value>, event: HookEvent) -> Output {
    let specific = envelope.get("hookSpecificOutput").filter(|value| !value.is_null());
    let asks = |key: &&str| {
        [envelope.get(*key), specific.and_then(|inner| inner.get(*key))]
            .into_iter()
            .flatten()
            .any(|value| !value.is_null())
    };
    let stops = (envelope.get("continue") == Some(&Value::Bool(false))).then_some("continue");
    let ignored: Vec<_> = CONTROL_KEYS.into_iter().filter(asks).chain(stops).collect();
    let context = match specific {
        None if envelope.contains_key("additionalContext") || envelope.contains_key("additional_context") => {
            Err("Its `additionalContext` must stand inside `hookSpecificOutput`, beside `hookEventName`.".to_owned())
        }
        None => Ok(None),
        Some(inner) if inner.get("hookEventName").and_then(Value::as_str) != Some(event.name()) => {
            Err(format!("Its `hookSpecificOutput.hookEventName` must be `{}`.", event.name()))
        }
        Some(inner) => match inner.get("additionalContext") {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok((!text.trim().is_empty()).then(|| text.clone())),
            Some(_) => Err("Its `hookSpecificOutput.additionalContext` must be a string.".to_owned()),
        },
    };
    Output {
        context,
        system_message: envelope.get("systemMessage").and_then(Value::as_str).map(|text| head(text, 2_048)),
        ignored: (!ignored.is_empty()).then(|| {
            format!("Ignored {}: a hook cannot block, decide or rewrite here.", ape_format::text::some_of(&ignored))
        }),
    }
}
