use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use ts_rs::TS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "McpTransport")]
pub enum Transport {
    #[default]
    Stdio,
    Http,
    Sse,
}

/// An MCP server as declared. Strings keep their `${...}` placeholders and never hold a saved value.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct McpServer {
    pub name: String,
    pub r#type: Transport,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    #[ts(type = "Record<string, string>", optional)]
    pub env: Option<BTreeMap<String, String>>,
    pub cwd: Option<String>,
    pub url: Option<String>,
    #[ts(type = "Record<string, string>", optional)]
    pub headers: Option<BTreeMap<String, String>>,
    /// The variables that must be set before the server starts.
    pub required_variables: Vec<String>,
    /// Every variable that `plugins.configureMcp` accepts. Absent when there is none.
    pub variables: Option<Vec<Variable>>,
    /// Only `${PLUGIN_ROOT}` and `${PLUGIN_DATA}` expand, and only in `args`, `env` and `cwd`.
    pub literal: Option<bool>,
    /// In seconds.
    pub startup_timeout: Option<f64>,
    /// In seconds.
    pub tool_timeout: Option<f64>,
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Option<Vec<String>>,
    pub oauth: Option<OAuthSettings>,
}

impl McpServer {
    /// Its address or its command, for display.
    pub fn destination(&self) -> String {
        self.url
            .clone()
            .unwrap_or_else(|| super::command_line(self.command.as_deref().unwrap_or_default(), self.args.as_deref()))
    }

    pub fn variables(&self) -> &[Variable] {
        self.variables.as_deref().unwrap_or_default()
    }

    pub fn allows_tool(&self, name: &str) -> bool {
        let listed = |list: &Vec<String>| list.iter().any(|tool| tool == name);
        self.enabled_tools.as_ref().is_none_or(listed) && !self.disabled_tools.as_ref().is_some_and(listed)
    }

    /// Every string that may hold placeholders.
    pub fn templates(&self) -> impl Iterator<Item = &String> {
        let maps = self.env.iter().chain(&self.headers).flat_map(BTreeMap::values);
        let client = self.oauth.iter().flat_map(|oauth| oauth.client_id.iter().chain(&oauth.client_secret));
        self.command
            .iter()
            .chain(self.args.iter().flatten())
            .chain(&self.cwd)
            .chain(&self.url)
            .chain(maps)
            .chain(client)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[ts(optional_fields, rename = "McpVariable")]
pub struct Variable {
    pub name: String,
    pub required: bool,
    /// False only where the package says that the value is no secret.
    pub sensitive: bool,
    pub title: Option<String>,
    pub description: Option<String>,
    pub default: Option<String>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct OAuthSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub callback_port: Option<u16>,
    pub scopes: Option<Vec<String>>,
    /// The RFC 8707 resource indicator, where it is not the server's own address.
    pub resource: Option<String>,
    /// The authorization server's metadata document, where discovery would not find it.
    pub metadata_url: Option<String>,
}
