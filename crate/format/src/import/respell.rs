//! Rewrites other apps' keys and placeholders as a plugin would write them.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use super::lines;
use crate::reader::{Object, Refusal, for_each_text, text_of};
use crate::runner::is_runner;
use crate::secrecy::pattern;

const MAX_ENTRY_BYTES: usize = 64 * 1024;
const MAX_ARGUMENTS: usize = 256;
/// The fields that may hold placeholders.
const TEMPLATE_KEYS: [&str; 8] = ["command", "args", "env", "cwd", "url", "headers", "http_headers", "oauth"];

/// VS Code's `${input:ID}`, and Windsurf's `${file:PATH}`. No file is read, so its contents are asked for instead.
static ASKED_FOR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{(?:input:|file:(?:[^}]*[/\\])?)([^}]+)\}"));
/// `$NAME` or `%NAME%`. Only a whole word in upper case counts, because a password may hold either sign.
static WITHOUT_BRACES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|[ =:])(?:\$([A-Z_][A-Z0-9_]+)|%([A-Z_][A-Z0-9_]+)%)($|[/\\:])"));

/// A name that a placeholder can have.
pub fn variable_name(text: &str) -> String {
    let name: String =
        text.chars().take(100).map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name } else { format!("_{name}") }
}

/// Describes the variables that VS Code's `inputs` define.
pub fn declare_inputs(entry: &mut Object, inputs: &Value) {
    let mut declared = Object::new();
    let text = json!(entry).to_string();
    for input in inputs.as_array().into_iter().flatten().take(256) {
        let Some(id) = input["id"].as_str().filter(|id| text.contains(id)) else { continue };
        let is_password = input["password"] == true;
        let default = if is_password { &Value::Null } else { &input["default"] };
        let property = json!({ "required": true, "sensitive": is_password, "description": input["description"], "default": default });
        declared.insert(variable_name(id), property);
    }
    entry.entry("userConfig").or_insert(declared.into());
}

pub fn entry(mut entry: Object) -> Result<Object, Refusal> {
    if json!(entry).to_string().len() > MAX_ENTRY_BYTES
        || entry.get("args").and_then(Value::as_array).is_some_and(|args| args.len() > MAX_ARGUMENTS)
    {
        return Err(Refusal::invalid("", format!("an entry may have up to 64 KiB and {MAX_ARGUMENTS} arguments")));
    }
    if text_of(&entry, "command").is_some_and(|command| command.contains(char::is_control)) {
        return Err(Refusal::invalid(
            "command",
            "its `command` has a tab or a line break; in JSON, write each backslash twice",
        ));
    }
    if entry.contains_key("headersHelper") {
        return Err(Refusal::unsupported(
            "headersHelper",
            "its `headersHelper` is a shell command, which is never run",
        ));
    }
    if let Some(url) = entry.shift_remove("httpUrl") {
        entry.extend([("url".to_owned(), url), ("type".to_owned(), "http".into())]);
    }
    for (theirs, ours) in [("serverUrl", "url"), ("environment", "env"), ("transportType", "type")] {
        if let Some(value) = entry.shift_remove(theirs) {
            entry.entry(ours).or_insert(value);
        }
    }
    if matches!(text_of(&entry, "type"), Some("local" | "remote")) {
        entry.shift_remove("type");
    }
    if let Some(Value::String(token)) = entry.shift_remove("bearer_token")
        && let Value::Object(headers) = entry.entry("headers").or_insert_with(|| json!({}))
    {
        headers.insert("Authorization".to_owned(), format!("Bearer {token}").into());
    }
    split_command(&mut entry);
    if let Some(Value::Array(args)) = entry.get_mut("args") {
        for argument in args.iter_mut().filter(|argument| argument.is_number() || argument.is_boolean()) {
            *argument = argument.to_string().into();
        }
    }
    // A shell that is given a line of its own expands `$NAME` itself.
    let runs_a_shell_line = entry
        .get("args")
        .and_then(Value::as_array)
        .is_some_and(|args| args.iter().any(|word| word == "-c" || word == "-lc"));
    for (key, value) in entry.iter_mut().filter(|(key, _)| TEMPLATE_KEYS.contains(&key.as_str())) {
        let keeps_bare_names = runs_a_shell_line && key == "args";
        for_each_text(value, &mut |text| *text = placeholders(text, keeps_bare_names));
    }
    Ok(entry)
}

/// The command may be an object, a list of words, or a whole line.
fn split_command(entry: &mut Object) {
    let has_args = entry.get("args").and_then(Value::as_array).is_some_and(|args| !args.is_empty());
    let words: Vec<Value> = match entry.get("command").cloned() {
        Some(Value::Object(mut fields)) => {
            entry.insert("command".to_owned(), fields.shift_remove("path").unwrap_or_default());
            return entry.extend(fields);
        }
        Some(Value::Array(words)) if !has_args => words,
        Some(Value::String(line))
            if !has_args && line.split_once(' ').is_some_and(|(first, _)| is_runner(first) || line.contains(" --")) =>
        {
            lines::words(&line).unwrap_or_default().into_iter().map(Value::from).collect()
        }
        _ => return,
    };
    if let [program, args @ ..] = &words[..] {
        entry.extend([("command".to_owned(), program.clone()), ("args".to_owned(), args.into())]);
    }
}

fn placeholders(text: &str, keeps_bare_names: bool) -> String {
    let mut text =
        ASKED_FOR.replace_all(text, |found: &Captures| format!("${{{}}}", variable_name(&found[1]))).into_owned();
    if !keeps_bare_names {
        text = WITHOUT_BRACES.replace_all(&text, "${1}$${${2}${3}}${4}").into_owned();
    }
    for working_folder in ["${PWD}", "$(pwd)", "${workspaceRoot}"] {
        text = text.replace(working_folder, "${workspaceFolder}");
    }
    text.replace("${pathSeparator}", "${/}").replace("${/}", std::path::MAIN_SEPARATOR_STR)
}
