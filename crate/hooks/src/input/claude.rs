//! The fields that hooks written for Claude Code or Codex expect.

use ape_format::{Dialect, Hook, HookEvent};
use serde_json::{Map, Value};

use super::{Input, edits_of};
use crate::occasion::Occasion;
use crate::session::Session;
use crate::tool::ToolCall;

pub fn add_fields(input: &mut Input, hook: &Hook, dialect: Dialect, session: &Session, occasion: &Occasion) {
    if let Some(mode) = &session.permission_mode {
        input.set("permission_mode", mode.as_str());
        input.set(if dialect == Dialect::Codex { "turn_id" } else { "prompt_id" }, session.message_id.clone());
    }
    if session.parent_id.is_some() {
        input.set("agent_id", session.id.as_str());
        input.set("agent_type", session.agent_id.clone());
    }
    match occasion {
        Occasion::Trigger(trigger) => match hook.event {
            HookEvent::SessionStart => input.set("source", trigger.subject()),
            HookEvent::PostCompact => input.set("trigger", trigger.subject()),
            _ => {}
        },
        Occasion::BeforeTool(call) | Occasion::BeforePermission(call) => add_call(input, hook, dialect, call),
        Occasion::AfterTool(call, result) => {
            add_call(input, hook, dialect, call);
            match &result.outcome {
                Ok(output) => input.set_raw("tool_response", output),
                Err(error) => {
                    input.set("error", &**error);
                    input.set("is_interrupt", result.is_interrupt);
                }
            }
            if let Some(duration_ms) = result.duration_ms {
                input.set("duration_ms", duration_ms);
            }
        }
        Occasion::Stop(stop) => {
            input.set("stop_hook_active", stop.is_active);
            input.set("last_assistant_message", stop.last_message.as_deref());
        }
        Occasion::Notice(event, fields) => input.add_notice(*event, fields),
    }
}

fn add_call(input: &mut Input, hook: &Hook, dialect: Dialect, call: &ToolCall) {
    let name = call.name.shown_to(hook, dialect).unwrap_or_else(|| call.name.name.clone());
    match (name == "apply_patch" && call.name.is_edit()).then(|| call.input.fields()).flatten() {
        Some(fields) => {
            let mut with_patch = fields.clone();
            with_patch.insert("command".to_owned(), as_patch(&call.name.name, fields).into());
            input.set("tool_input", with_patch);
        }
        None => input.set_raw("tool_input", &call.input.json),
    }
    input.set("tool_name", name);
    input.set("tool_use_id", call.id.as_str());
    if let Some(original) = &call.original_input {
        input.set_raw("original_tool_input", original);
    }
}

/// Codex edits files with patches, so a hook that asks for `apply_patch` looks for one in `tool_input.command`.
fn as_patch(tool: &str, fields: &Map<String, Value>) -> String {
    let path = fields.get("file_path").and_then(Value::as_str).unwrap_or_default();
    let is_new_file = tool == "Write";
    let mut patch = format!("*** Begin Patch\n*** {} File: {path}\n", if is_new_file { "Add" } else { "Update" });
    for (old, new) in edits_of(fields) {
        if !is_new_file {
            patch.push_str("@@\n");
        }
        patch.extend(old.lines().flat_map(|line| ["-", line, "\n"]));
        patch.extend(new.lines().flat_map(|line| ["+", line, "\n"]));
    }
    patch + "*** End Patch\n"
}
