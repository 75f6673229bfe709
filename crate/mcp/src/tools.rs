//! Judges a server's tools one by one, and names each for model providers.

use std::collections::HashSet;
use std::sync::Arc;

use ape_format::text::{head, visible};
use ape_format::{McpServer, fingerprint};
use serde_json::{Map, Value};

const MAX_ALIAS: usize = 64;
const MAX_WARNINGS: usize = 50;

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub alias: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub input_schema: Arc<Map<String, Value>>,
    pub output_schema: Option<Arc<Map<String, Value>>>,
    pub annotations: Option<Arc<Map<String, Value>>>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Tools {
    pub usable: Vec<Tool>,
    pub warnings: Vec<String>,
}

impl Tools {
    /// `listed` has each tool as sent, and whether the transport can call it.
    pub fn judge(server_id: &str, server: &McpServer, listed: Vec<(Value, bool)>) -> Self {
        let mut tools = Self::default();
        let mut aliases = HashSet::new();
        for (tool, is_callable) in listed {
            let name = tool.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
            if !server.allows_tool(&name) {
                continue;
            }
            match read(tool, alias(server_id, &server.name, &name))
                .and_then(|tool| is_callable.then_some(tool).ok_or("its `x-mcp-header` annotations are not valid"))
            {
                Ok(tool) if aliases.insert(tool.alias.clone()) => tools.usable.push(tool),
                Ok(_) => {}
                Err(_) if tools.warnings.len() == MAX_WARNINGS => {}
                Err(why) => {
                    tools.warnings.push(format!("The tool `{}` is set aside: {why}.", head(&visible(&name), 128)))
                }
            }
        }
        tools
    }
}

fn read(tool: Value, alias: String) -> Result<Tool, &'static str> {
    let Value::Object(mut tool) = tool else { return Err("it is not an object") };
    let mut text = |key| tool.remove(key).and_then(|value| serde_json::from_value::<String>(value).ok());
    let (name, title, description) = (text("name"), text("title"), text("description"));
    let mut object = |key, why| match tool.remove(key) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Object(map)) => Ok(Some(Arc::new(map))),
        Some(_) => Err(why),
    };
    const BAD_INPUT: &str = "its `inputSchema` is not a schema of type `object`, which model providers require";
    Ok(Tool {
        name: name.filter(|name| !name.is_empty()).ok_or("it has no name")?,
        input_schema: object("inputSchema", BAD_INPUT)?
            .filter(|schema| schema.get("type") == Some(&"object".into()))
            .ok_or(BAD_INPUT)?,
        output_schema: object("outputSchema", "its `outputSchema` is not a schema")?,
        annotations: object("annotations", "").unwrap_or_default(),
        alias,
        title,
        description,
    })
}

/// `<server>__<tool>_<tag><hash>`. It depends on nothing but its own names, so no other tool can change it.
fn alias(server_id: &str, server_name: &str, tool: &str) -> String {
    let safe = |text: &str| {
        text.chars()
            .take(MAX_ALIAS)
            .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
            .collect::<String>()
    };
    let suffix = format!("_{}{}", server_tag(server_id), &fingerprint(&[tool])[..6]);
    let mut tool = safe(tool);
    tool.truncate(40);
    // Some providers want a letter first.
    let server = safe(server_name);
    let mut server = if server.starts_with(|c: char| c.is_ascii_alphabetic()) { server } else { format!("s{server}") };
    server.truncate(MAX_ALIAS - suffix.len() - tool.len() - 2);
    format!("{server}__{tool}{suffix}")
}

fn server_tag(server_id: &str) -> String {
    fingerprint(&[server_id])[..6].to_owned()
}

/// Lets a call by alias find its server before that server has listed its tools.
pub fn is_alias_of(server_id: &str, alias: &str) -> bool {
    alias.rsplit_once('_').is_some_and(|(_, suffix)| suffix.starts_with(&server_tag(server_id)))
}
