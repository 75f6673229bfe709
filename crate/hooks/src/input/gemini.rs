//! The fields that hooks written for Gemini CLI expect. Most are the same as Claude Code's.

use ape_format::{Dialect, Hook};
use serde_json::json;

use super::{Input, claude};
use crate::occasion::Occasion;
use crate::session::Session;

pub fn add_fields(input: &mut Input, hook: &Hook, session: &Session, occasion: &Occasion) {
    claude::add_fields(input, hook, Dialect::Gemini, session, occasion);
    input.set("timestamp", format!("{:.3}", jiff::Timestamp::now()));
    match occasion {
        Occasion::BeforeTool(call) if call.name.name == "Skill" => {
            let Some(mut fields) = call.input.fields().cloned() else { return };
            fields.insert("name".to_owned(), call.input.text("skill").into());
            input.raw_fields.retain(|(key, _)| *key != "tool_input");
            input.set("tool_input", fields);
        }
        Occasion::AfterTool(_, result) => {
            let Ok(output) = &result.outcome else { return };
            let text = serde_json::from_str::<String>(output.get()).unwrap_or_else(|_| output.get().to_owned());
            input.raw_fields.retain(|(key, _)| *key != "tool_response");
            input.set("tool_response", json!({ "llmContent": text, "returnDisplay": text }));
        }
        Occasion::Stop(stop) => input.set("prompt_response", stop.last_message.as_deref().unwrap_or_default()),
        _ => {}
    }
}
