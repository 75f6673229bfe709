//! Gemini CLI's commands: `commands/a/b.toml` is the command `a:b`.

use super::{embedded, prompts, skills};
use crate::body::gemini;
use crate::bounds::parse_toml;
use crate::front_matter::FrontMatter;
use crate::identity::is_usable_name;
use crate::reader::{Place, Reader};
use crate::text::head;
use crate::{Finding, Prompt, PromptKind};

pub fn load(reader: &mut Reader) -> Vec<Prompt> {
    let mut commands = Vec::new();
    for file in reader.view.files_under("commands") {
        let Some(name) = file.strip_prefix("commands/").and_then(|name| name.strip_suffix(".toml")) else { continue };
        match read(reader, name.replace('/', ":"), file) {
            Ok(command) => commands.push(command),
            Err(why) => prompts::report_invalid(reader, file, &why),
        }
    }
    commands
}

fn read(reader: &mut Reader, name: String, file: &str) -> Result<Prompt, String> {
    if !is_usable_name(&name) {
        return Err("its name is empty, too long or has control characters".to_owned());
    }
    let text = prompts::file_text(reader, file)?.replace("\r\n", "\n");
    let fields = parse_toml(&text).map_err(|(why, line)| {
        format!("it {why}{}", line.map(|line| format!(" at line {line}")).unwrap_or_default())
    })?;
    let prompt = fields.get("prompt").and_then(toml::Value::as_str).ok_or("it has no `prompt` text")?;
    let lines = gemini::embedded_commands(prompt).into_iter().map(|found| &prompt[found.line]);
    embedded::load_lines(reader, Some(&name), file, true, lines);
    if prompt.contains("@{") {
        let message = format!("`{file}` inserts a file with `@{{...}}`. That is left as text, and no file is read.");
        reader.report(&Place::file(file), Finding::warning("field-ignored", message));
    }
    let description = match fields.get("description").and_then(toml::Value::as_str) {
        Some(description) => head(description, 8_192),
        None => skills::describe(&FrontMatter::default(), prompt),
    };
    let (path, content) = (file.to_owned(), Some(prompt.to_owned()));
    Ok(Prompt { kind: PromptKind::Command, name, path, description, content, declared_front_matter: None })
}
