//! A tool call and its result.

use std::sync::Arc;

use ape_rules::{Json, ToolInput, ToolName};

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

impl ToolCall {
    /// `cwd` is its session's folder.
    pub fn for_rules<'a>(&'a self, cwd: Option<&'a str>) -> ape_rules::Call<'a> {
        ape_rules::Call { name: &self.name, input: &self.input, cwd, real_paths: None }
    }
}
