//! A plugin's rule against some tool calls. It can only take away, and never allows anything.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use ts_rs::TS;

use super::Decision;

/// A call must meet all of its conditions.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct ToolRestriction {
    #[ts(type = "'ask' | 'deny'")]
    pub decision: Decision,
    /// Any of these rules, each written as in an agent's `disallowedTools`.
    pub tools: Vec<String>,
    /// A regular expression for the start of a shell command.
    pub command_pattern: Option<String>,
    /// A regular expression for the input as JSON, with its keys in order and no spaces.
    pub input_pattern: Option<String>,
    /// The permission modes in which it holds. Absent if it holds in all.
    pub modes: Option<Vec<String>>,
    /// The one agent that it holds for.
    pub agent: Option<String>,
    /// The author's reason.
    pub message: Option<String>,
}

impl ToolRestriction {
    /// One line for a person.
    pub fn in_words(&self) -> String {
        let verb = if self.decision == Decision::Deny { "Refuses" } else { "Has you asked about" };
        let patterns: Vec<_> = self
            .command_pattern
            .iter()
            .chain(&self.input_pattern)
            .map(|pattern| format!(", if it matches {pattern}"))
            .collect();
        let tools = if self.tools == ["*"] { "every tool".to_owned() } else { self.tools.join(", ") };
        format!("{verb} {tools}{}", patterns.concat())
    }
}
