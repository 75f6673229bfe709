//! Over Streamable HTTP, a tool's schema may ask for arguments to be copied into headers (`x-mcp-header`). rmcp does
//! that, and learns the schemas from the result of `tools/list`. It is shown only the tools that need it.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::wire::MAX_FOR_RMCP;
use crate::tools::{Page, read_item};

/// rmcp may get the stand-in as text. Its parser stops at 128 levels, and the stand-in adds a few of its own.
const MAX_DEPTH: usize = 100;

/// A tool stays listed here after it stops using headers, so that rmcp replaces the schema that it has cached.
#[derive(Default)]
pub struct HeaderTools(Mutex<HashSet<String>>);

impl HeaderTools {
    pub fn names(&self) -> HashSet<String> {
        self.0.lock().clone()
    }

    /// What rmcp sees in place of one page of `tools/list`.
    pub fn stand_in(&self, page: &RawValue) -> Value {
        let (mut names, mut tools, mut bytes) = (self.names(), Vec::new(), 0);
        for text in Page::read(page, "tools").map(|page| page.items).unwrap_or_default() {
            let uses_headers = text.get().contains("x-mcp-header");
            if !uses_headers && names.is_empty() {
                continue;
            }
            let Ok(tool) = read_item(text) else { continue };
            let (Some(name), schema @ Value::Object(_)) = (tool["name"].as_str(), &tool["inputSchema"]) else {
                continue;
            };
            if uses_headers || names.contains(name) {
                names.insert(name.to_owned());
                bytes += text.get().len();
                if bytes <= MAX_FOR_RMCP && depth(schema) <= MAX_DEPTH {
                    tools.push(json!({ "name": name, "inputSchema": schema }));
                }
            }
        }
        *self.0.lock() = names;
        json!({ "tools": tools })
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
