//! A tool call, and the names by which each dialect's hooks know its tool.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use ape_format::{Covers, Dialect, Hook};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// JSON as the host wrote it. It may be large, so it is shared and not parsed unless that is needed.
pub type Json = Arc<Box<RawValue>>;

#[derive(Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: Arc<ToolName>,
    pub input: Arc<ToolInput>,
    /// What the model asked for, if a hook has rewritten it since.
    pub original_input: Option<Json>,
}

#[derive(Clone)]
pub struct ToolResult {
    /// The output, or the text of the error.
    pub outcome: Result<Json, Arc<str>>,
    pub is_interrupt: bool,
    pub duration_ms: Option<u64>,
}

pub struct ToolInput {
    pub json: Json,
    fields: OnceLock<Option<Map<String, Value>>>,
}

impl ToolInput {
    pub fn new(json: Box<RawValue>) -> Arc<Self> {
        Arc::new(Self { json: Arc::new(json), fields: OnceLock::new() })
    }

    /// A field that is nested too deeply to be read is null, so that it cannot hide the others from a guard.
    pub fn fields(&self) -> Option<&Map<String, Value>> {
        let parse = || {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(self.json.get()).ok()?;
            Some(
                fields
                    .into_iter()
                    .map(|(key, json)| (key, serde_json::from_str(json.get()).unwrap_or_default()))
                    .collect(),
            )
        };
        self.fields.get_or_init(parse).as_ref()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields()?.get(key)?.as_str()
    }
}

pub struct McpTool {
    /// The server's name in its plugin.
    pub server: String,
    pub tool: String,
}

pub struct ToolName {
    /// As Claude Code spells it.
    pub name: String,
    pub mcp: Option<McpTool>,
}

/// What Claude Code puts before the name of each tool of a plugin's server.
pub fn plugin_tool_prefix(plugin_name: &str, server_name: &str) -> String {
    format!("mcp__plugin_{}_{}__", safe_characters(plugin_name), safe_characters(server_name))
}

fn safe_characters(text: &str) -> String {
    text.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

/// A name that a matcher may use for a tool, and the name that the hook is then given.
struct Spelling {
    matched: String,
    shown: String,
}

impl ToolName {
    /// For one of the host's own tools, which may belong to an MCP server of its own.
    pub fn of_host(name: String) -> Self {
        let parts = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
        let mcp = parts.map(|(server, tool)| McpTool { server: server.to_owned(), tool: tool.to_owned() });
        Self { name, mcp }
    }

    pub fn of_plugin(plugin_name: &str, server: &str, tool: &str) -> Self {
        let name = plugin_tool_prefix(plugin_name, server) + &safe_characters(tool);
        Self { name, mcp: Some(McpTool { server: server.to_owned(), tool: tool.to_owned() }) }
    }

    pub(crate) fn is_shell(&self) -> bool {
        matches!(self.name.as_str(), "Bash" | "PowerShell" | "Shell")
    }

    pub(crate) fn is_edit(&self) -> bool {
        matches!(self.name.as_str(), "Write" | "Edit" | "MultiEdit")
    }

    pub(crate) fn is_covered_by(&self, covers: Covers) -> bool {
        match covers {
            Covers::All => true,
            Covers::ShellTools => self.is_shell(),
            Covers::McpTools => self.mcp.is_some(),
            Covers::FileReads => self.name == "Read",
            Covers::FileEdits => self.is_edit(),
            Covers::LastMessage => false,
        }
    }

    /// Every name of the tool, with the one that `dialect`'s hooks expect first.
    fn spellings(&self, dialect: Dialect) -> Vec<Spelling> {
        let mut names = vec![self.name.clone()];
        if let Some(McpTool { server, tool }) = &self.mcp {
            let short = format!("mcp__{}__{}", safe_characters(server), safe_characters(tool));
            match dialect {
                Dialect::Codex => names.insert(0, short),
                Dialect::Cursor => names = vec![format!("MCP:{tool}"), self.name.clone(), short, tool.clone()],
                Dialect::Gemini => {
                    names = vec![
                        format!("mcp_{}_{}", safe_characters(server), safe_characters(tool)),
                        self.name.clone(),
                        short,
                    ];
                }
                _ => names.push(short),
            }
        }
        let (preferred, others): (&[&str], &[&str]) = match (dialect, self.name.as_str()) {
            (Dialect::Cursor, "Bash" | "PowerShell") => (&["Shell"], &[]),
            (Dialect::Cursor, "Edit" | "MultiEdit") => (&["Write"], &[]),
            (Dialect::Cursor, "Agent") => (&["Task"], &[]),
            (Dialect::Codex, "Write" | "Edit" | "MultiEdit") => (&[], &["apply_patch"]),
            (Dialect::Codex, "Agent" | "Task") => (&[], &["Agent", "Task", "spawn_agent"]),
            (Dialect::Gemini, "Bash" | "PowerShell") => (&["run_shell_command"], &[]),
            (Dialect::Gemini, "Write") => (&["write_file"], &[]),
            (Dialect::Gemini, "Edit" | "MultiEdit") => (&["replace"], &[]),
            (Dialect::Gemini, "Read") => (&["read_file"], &[]),
            (Dialect::Gemini, "Glob") => (&["glob"], &[]),
            (Dialect::Gemini, "Grep") => (&["grep_search"], &["search_file_content"]),
            (Dialect::Gemini, "WebFetch") => (&["web_fetch"], &[]),
            (Dialect::Gemini, "Skill") => (&["activate_skill"], &[]),
            (_, "Agent" | "Task") => (&[], &["Agent", "Task"]),
            _ => (&[], &[]),
        };
        let owned = |name: &&str| (*name).to_owned();
        let names = preferred.iter().map(owned).chain(names).chain(others.iter().map(owned));
        let mut spellings: Vec<_> = names.map(|name| Spelling { shown: name.clone(), matched: name }).collect();
        // As in Codex, `Write` and `Edit` meet a patch, but the hook is told what the tool really is.
        if self.name == "apply_patch" {
            let as_edit = |name: &str| Spelling { matched: name.to_owned(), shown: self.name.clone() };
            spellings.extend([as_edit("Write"), as_edit("Edit")]);
        }
        spellings
    }

    /// The name that `hook` is given for this tool. `None` if its matcher does not meet the tool.
    pub(crate) fn shown_to(&self, hook: &Hook, dialect: Dialect) -> Option<String> {
        let found = self.spellings(dialect).into_iter().find(|spelling| hook.matches(&spelling.matched));
        found.map(|spelling| spelling.shown)
    }

    pub(crate) fn all_names(&self, dialect: Dialect) -> impl Iterator<Item = String> {
        self.spellings(dialect).into_iter().map(|spelling| spelling.matched)
    }
}
