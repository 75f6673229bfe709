//! Writes imported servers as the text that stands for them from then on.

use serde_json::{Value, json};

use crate::McpServer;
use crate::reader::Object;

/// Only what was loaded is written, so a token in a refused entry or in an unknown key is left behind.
pub fn text(servers: &[McpServer]) -> String {
    let entries: Object = servers.iter().map(|server| (server.name.clone(), entry(server))).collect();
    format!("{:#}\n", json!({ "mcpServers": entries }))
}

fn entry(server: &McpServer) -> Value {
    let oauth = server.oauth.as_ref().map(|oauth| {
        without_nulls(json!({
            "clientId": oauth.client_id, "clientSecret": oauth.client_secret, "callbackPort": oauth.callback_port,
            "scopes": oauth.scopes, "resource": oauth.resource, "authServerMetadataUrl": oauth.metadata_url,
        }))
    });
    let variables = server
        .variables
        .as_ref()
        .map(|variables| variables.iter().map(|variable| (variable.name.clone(), json!(variable))).collect::<Object>());
    without_nulls(json!({
        "type": server.type_is_guessed.is_none().then_some(server.r#type),
        "command": server.command, "args": server.args, "env": server.env, "cwd": server.cwd,
        "url": server.url, "headers": server.headers, "oauth": oauth,
        "startup_timeout_sec": server.startup_timeout, "tool_timeout_sec": server.tool_timeout,
        "enabled_tools": server.enabled_tools, "disabled_tools": server.disabled_tools,
        "userConfig": variables,
    }))
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
