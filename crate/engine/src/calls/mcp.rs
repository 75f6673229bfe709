//! Calls to MCP servers, and their setup.

use std::sync::Arc;
use std::time::Duration;

use ape_format::text::{head, visible};
use ape_format::{Error, Result};
use ape_mcp::{OnProgress, Progress, Server};
use futures::future::join_all;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::api::*;
use crate::engine::{new_id, unless_cancelled};
use crate::plugin::{self, Loaded};

fn no_server(name: &str) -> Error {
    let message = format!(
        "No MCP server `{}` is installed and selected. See `mcpServers` in plugins.list.",
        head(&visible(name), 256)
    );
    Error::not_found(message).with("serverName", name)
}

fn params<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Loaded {
    /// By ID or by declared name.
    pub fn server(&self, name: &str) -> Result<Arc<Server>> {
        self.servers
            .iter()
            .find(|server| server.id == name || server.config.name == name)
            .cloned()
            .ok_or_else(|| no_server(name))
    }
}

impl Engine {
    fn owner_of(&self, server_name: &str) -> Result<Arc<plugin::Plugin>> {
        let owns = |plugin: &&Arc<plugin::Plugin>| {
            server_name.strip_prefix(&plugin.id).is_some_and(|rest| rest.starts_with('.'))
        };
        self.plugins.lock().iter().find(owns).cloned().ok_or_else(|| no_server(server_name))
    }

    pub fn server(&self, server_name: &str) -> Result<Arc<Server>> {
        self.owner_of(server_name)?.current().server(server_name)
    }

    /// Such a change may be waiting for the keyring, so a close, but not a signal, cuts it short.
    async fn change_server(
        &self,
        plugin: Result<Arc<plugin::Plugin>>,
        server_name: &str,
        change: impl AsyncFnOnce(&Arc<Server>) -> Result<()>,
    ) -> Result<ResultReply> {
        let done = unless_cancelled(&self.closing, async {
            let plugin = plugin?;
            let _gate = plugin.lock().await?;
            change(&plugin.current().server(server_name)?).await?;
            Ok(plugin.clone())
        });
        self.outcome(done.await).await
    }

    pub async fn configure_mcp(
        self: &Arc<Self>,
        request: ConfigureRequest,
        _: CancellationToken,
    ) -> Result<ResultReply> {
        let ConfigureRequest { plugin_id, server_name, values } = request;
        let plugin = self.plugin(&plugin_id);
        // Asked before the plugin is locked, so that an unanswered prompt cannot hold up a disable.
        let plugin = match plugin.as_ref().map(|plugin| plugin.current().server(&server_name)) {
            Ok(Ok(server)) => unless_cancelled(&self.closing, server.prepare_to_configure(&values)).await.and(plugin),
            _ => plugin,
        };
        let configure = async |server: &Arc<Server>| {
            server.configure(values).await.inspect(|()| self.announce(&plugin_id, PluginChange::Configured))
        };
        self.change_server(plugin, &server_name, configure).await
    }

    pub async fn restart_server(self: &Arc<Self>, request: ServerRequest, _: CancellationToken) -> Result<ResultReply> {
        self.change_server(self.owner_of(&request.server_name), &request.server_name, async |server: &Arc<Server>| {
            server.restart().await
        })
        .await
    }

    pub async fn sign_out(self: &Arc<Self>, request: ServerRequest, _: CancellationToken) -> Result<ResultReply> {
        self.change_server(self.owner_of(&request.server_name), &request.server_name, async |server: &Arc<Server>| {
            server.sign_out().await
        })
        .await
    }

    pub async fn sign_in(self: &Arc<Self>, request: ServerRequest, cancel: CancellationToken) -> Result<SignInReply> {
        Ok(SignInReply {
            authorization_url: unless_cancelled(&cancel, self.server(&request.server_name)?.sign_in()).await?,
        })
    }

    pub async fn list_tools(
        self: &Arc<Self>,
        request: ListToolsRequest,
        cancel: CancellationToken,
    ) -> Result<ToolsReply> {
        if let Some(patience) = request.wait_ms {
            let plugins = self.active();
            let settled =
                join_all(plugins.iter().flat_map(|active| &active.loaded.servers).map(|server| server.settled()));
            unless_cancelled(&cancel, async {
                Ok(tokio::time::timeout(Duration::from_millis(patience.into()), settled).await.is_ok())
            })
            .await?;
        }
        let mut tools = Vec::new();
        for active in self.active() {
            for server in &active.loaded.servers {
                tools.extend(server.status().tools().iter().cloned().map(|tool| ListedTool {
                    plugin_id: active.plugin.id.clone(),
                    server_name: server.id.clone(),
                    name: tool.name,
                    alias: tool.alias,
                    title: tool.title,
                    description: tool.description,
                    input_schema: tool.input_schema,
                    output_schema: tool.output_schema,
                    annotations: tool.annotations,
                }));
            }
        }
        Ok(ToolsReply { tools })
    }

    pub async fn call_tool(
        self: &Arc<Self>,
        request: CallToolRequest,
        cancel: CancellationToken,
    ) -> Result<CallToolReply> {
        let CallToolRequest { server_name, name, alias, arguments, call_id } = request;
        let call = async {
            let (server, name) = match (server_name, name, alias) {
                (Some(server_name), Some(name), None) => {
                    let server = self.server(&server_name)?;
                    let name = server.find_tool(&name, |tool| tool.name == name).await?;
                    (server, name)
                }
                (None, None, Some(alias)) => self.tool_by_alias(&alias).await?,
                (.., Some(_)) => {
                    return Err(Error::invalid_request("alias", "give either `alias`, or `serverName` and `name`"));
                }
                (server_name, ..) => {
                    let field = if server_name.is_some() { "name" } else { "serverName" };
                    return Err(Error::invalid_request(field, "give `serverName` and `name`, or `alias`"));
                }
            };
            let params = params([("name", json!(name)), ("arguments", arguments.unwrap_or_default().into())]);
            let on_progress = self.tool_progress(server.id.clone(), name, call_id.map_or_else(new_id, |id| id.0));
            Ok(CallToolReply { result: server.request("tools/call", params, Some(on_progress)).await? })
        };
        unless_cancelled(&cancel, call).await
    }

    async fn tool_by_alias(&self, alias: &str) -> Result<(Arc<Server>, String)> {
        let servers = self.all_plugins().into_iter().flat_map(|plugin| plugin.current().servers.clone());
        let mut found = Err(Error::not_found(format!(
            "No tool has the alias `{}`. See mcp.listTools.",
            head(&visible(alias), 128)
        )));
        for server in servers.filter(|server| server.may_have_alias(alias)).collect::<Vec<_>>() {
            found = server.find_tool(alias, |tool| tool.alias == alias).await.map(|name| (server, name));
            if found.is_ok() {
                break;
            }
        }
        found
    }

    fn tool_progress(&self, server_name: String, name: String, call_id: String) -> OnProgress {
        let events = self.events.clone();
        Arc::new(move |Progress { progress, total, message, .. }| {
            events.emit(Event::McpProgress {
                server_name: server_name.clone(),
                name: name.clone(),
                call_id: call_id.clone(),
                progress,
                total,
                message,
            });
        })
    }

    async fn list(
        &self,
        request: ServerListRequest,
        method: &str,
        key: &str,
        cancel: CancellationToken,
    ) -> Result<McpReply> {
        let items =
            unless_cancelled(&cancel, self.server(&request.server_name)?.list(method, key, request.cursor)).await?;
        to_raw_value(&json!({ key: items })).map(McpReply).map_err(Error::internal)
    }

    pub async fn list_resources(
        self: &Arc<Self>,
        request: ServerListRequest,
        cancel: CancellationToken,
    ) -> Result<McpReply> {
        self.list(request, "resources/list", "resources", cancel).await
    }

    pub async fn list_resource_templates(
        self: &Arc<Self>,
        request: ServerListRequest,
        cancel: CancellationToken,
    ) -> Result<McpReply> {
        self.list(request, "resources/templates/list", "resourceTemplates", cancel).await
    }

    pub async fn list_server_prompts(
        self: &Arc<Self>,
        request: ServerListRequest,
        cancel: CancellationToken,
    ) -> Result<McpReply> {
        self.list(request, "prompts/list", "prompts", cancel).await
    }

    pub async fn read_resource(
        self: &Arc<Self>,
        request: ReadResourceRequest,
        cancel: CancellationToken,
    ) -> Result<McpReply> {
        let params = params([("uri", json!(request.uri))]);
        unless_cancelled(&cancel, self.server(&request.server_name)?.request("resources/read", params, None))
            .await
            .map(McpReply)
    }

    pub async fn get_server_prompt(
        self: &Arc<Self>,
        request: GetPromptRequest,
        cancel: CancellationToken,
    ) -> Result<McpReply> {
        let params =
            params([("name", json!(request.name)), ("arguments", json!(request.arguments.unwrap_or_default()))]);
        unless_cancelled(&cancel, self.server(&request.server_name)?.request("prompts/get", params, None))
            .await
            .map(McpReply)
    }
}
