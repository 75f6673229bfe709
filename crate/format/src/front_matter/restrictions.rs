//! What a header says against the use of its skill, command or agent.
//!
//! To pass over one of these keys would give more than the author meant. So where one cannot be read, its component is
//! not offered at all.

use serde_json::Value;

use super::fields::Fields;

pub const RESTRICTING_KEYS: [&str; 7] = [
    "disable-model-invocation",
    "disallowed-tools",
    "disallowedTools",
    "hide-from-slash-command-tool",
    "readonly",
    "tools",
    "user-invocable",
];

/// What an agent with Cursor's `readonly` may use. A tool that is not known here might change something, and so might
/// any shell command.
const READING_TOOLS: [&str; 9] =
    ["AskUserQuestion", "Glob", "Grep", "LS", "Read", "Skill", "TodoWrite", "WebFetch", "WebSearch"];

#[derive(Clone, Debug, Default)]
pub struct Restrictions {
    /// For an agent, the tools that it may use. `None` if it may use all.
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Option<Vec<String>>,
    pub is_hidden_from_model: bool,
    pub is_hidden_from_user: bool,
}

impl Restrictions {
    /// The error is a clause that names the key at fault.
    pub fn of(fields: &Fields, is_agent: bool) -> Result<Self, String> {
        let given = |key: &str| fields.0.get(key).filter(|value| !value.is_null());
        let flag = |key: &str| {
            given(key).map(|_| fields.flag(key).ok_or(format!("its `{key}` must be true or false"))).transpose()
        };
        let rules = |key: &str| {
            let is_texts = |value: &Value| value.as_array().is_none_or(|items| items.iter().all(Value::is_string));
            let read = |value: &Value| fields.list(key, &[',', ' ', '\t', '\n']).filter(|_| is_texts(value));
            given(key).map(|value| read(value).ok_or(format!("its `{key}` must be a list of tools' names"))).transpose()
        };
        let mut tools = if is_agent { rules("tools")? } else { None };
        if is_agent && flag("readonly")? == Some(true) {
            let only_reads = |rule: &String| READING_TOOLS.contains(&rule.split('(').next().unwrap_or_default());
            let listed = tools.filter(|rules| !rules.iter().any(|rule| rule == "*"));
            tools = Some(listed.map_or_else(
                || READING_TOOLS.map(str::to_owned).to_vec(),
                |rules| rules.into_iter().filter(only_reads).collect(),
            ));
        }
        let bans = [rules("disallowedTools")?, rules("disallowed-tools")?];
        Ok(Self {
            tools,
            disallowed_tools: bans.into_iter().flatten().reduce(|all, more| [all, more].concat()),
            is_hidden_from_model: [flag("disable-model-invocation")?, flag("hide-from-slash-command-tool")?]
                .contains(&Some(true)),
            is_hidden_from_user: flag("user-invocable")? == Some(false),
        })
    }
}
