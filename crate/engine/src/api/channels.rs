//! The one table of calls. Dispatch, validation and the TypeScript types all come from it.

use std::sync::Arc;

use ape_format::text::{head, mend_json, visible};
use ape_format::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::Engine;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Renderer,
    Main,
}

macro_rules! channels {
    ($($(#[doc = $doc:literal])* $reach:ident $name:literal $method:ident($request:ty) -> $reply:ty $(as $typescript:literal)?;)*) => {
        pub fn reach_of(channel: &str) -> Option<Reach> {
            match channel {
                $($name => Some(Reach::$reach),)*
                _ => None,
            }
        }

        pub fn validate(channel: &str, request: &str) -> Result<()> {
            match channel {
                $($name => parse::<$request>("request", request).map(drop),)*
                _ => Err(unknown(channel)),
            }
        }

        impl Engine {
            /// `request` and the reply are JSON.
            pub async fn invoke(self: &Arc<Self>, channel: &str, request: &str, cancel: CancellationToken) -> Result<Box<RawValue>> {
                match channel {
                    $($name => {
                        let reply: $reply = Box::pin(self.$method(parse("request", request)?, cancel)).await?;
                        to_raw_value(&reply).map_err(Error::internal)
                    })*
                    #[cfg(debug_assertions)]
                    "debug.panic" => panic!("asked to panic"),
                    _ => Err(unknown(channel)),
                }
            }
        }

        /// Each channel's name, reach and description.
        #[cfg(test)]
        pub const CHANNELS: &[(&str, Reach, &str)] = &[$(($name, Reach::$reach, concat!($($doc),*)),)*];

        /// Visits every request and reply, and gives their TypeScript names.
        #[cfg(test)]
        pub fn visit_channel_types(visitor: &mut impl ts_rs::TypeVisitor, config: &ts_rs::Config) -> Vec<(String, String)> {
            use ts_rs::TS;
            $(visitor.visit::<$request>(); visitor.visit::<$reply>();)*
            vec![$((<$request>::name(config), None$(.or(Some($typescript.to_owned())))?.unwrap_or_else(|| <$reply>::name(config))),)*]
        }
    };
}

channels! {
    /// Stages a package for review. Runs nothing from it, and connects to nothing that it names.
    Renderer "plugins.inspectSource" inspect_source(SourceRequest) -> PreparedReply;
    /// Drops a prepared package, or cancels a running inspection.
    Renderer "plugins.discardPrepared" discard_prepared(DiscardRequest) -> EmptyReply;
    /// Installs a prepared package as a disabled plugin, or applies it as an update.
    Renderer "plugins.installUser" install_user(InstallRequest) -> ResultReply;
    /// In order of installation.
    Renderer "plugins.list" list_plugins(EmptyRequest) -> PluginsReply;
    /// One plugin, if it is installed.
    Renderer "plugins.get" get_plugin(PluginRequest) -> PluginReply;
    /// Lets the selected components run. Servers start in the background.
    Renderer "plugins.enable" enable(PluginRequest) -> ResultReply;
    /// Withdraws context and skills at once, and ends the plugin's processes.
    Renderer "plugins.disable" disable(PluginRequest) -> ResultReply;
    /// Also removes the plugin's data, assignments and MCP setup.
    Renderer "plugins.uninstallUser" uninstall_user(PluginRequest) -> ResultReply;
    /// Saves values for a server's declared variables. They can never be read back.
    Renderer "plugins.configureMcp" configure_mcp(ConfigureRequest) -> ResultReply;
    /// Runs a failed or uncertain hook again, which may repeat its side effects.
    Renderer "plugins.retryHook" retry_hook(RetryHookRequest) -> EmptyReply;
    /// Stages the next revision and says what it changes.
    Renderer "plugins.reviewUpdate" review_update(ReviewUpdateRequest) -> ReviewUpdateReply;
    /// Returns, offline, to the previous revision with its selection and setup.
    Renderer "plugins.rollback" rollback(PluginRequest) -> ResultReply;
    /// Lists the plugins that a source offers.
    Renderer "plugins.browseSource" browse_source(SourceRequest) -> BrowseReply;
    /// The icon of an installed plugin or a prepared package.
    Renderer "plugins.readIcon" read_icon(IconRequest) -> IconReply;
    /// Starts an OAuth sign-in. The server's state changes when it ends.
    Renderer "mcp.signIn" sign_in(ServerRequest) -> SignInReply;
    /// Ends the session and forgets the server's tokens.
    Renderer "mcp.signOut" sign_out(ServerRequest) -> ResultReply;
    /// Starts the server anew, also after it was given up.
    Renderer "mcp.restart" restart_server(ServerRequest) -> ResultReply;
    /// Chooses the agents that get a skill.
    Renderer "skills.assign" assign_skill(AssignRequest) -> ResultReply;
    /// Validates a renderer's call without making it, and gives the facts that the user must confirm.
    Main "plugins.describe" describe(DescribeRequest) -> DescribeReply;
    /// Runs the hooks that are due for an input, and gives all the context that holds for it.
    Main "sessions.acceptInput" accept_input(AcceptInputRequest) -> ContextReply;
    /// Runs the `compact` hooks once, and gives the session's context.
    Main "sessions.compacted" compacted(CompactedRequest) -> ContextReply;
    /// The context that holds for a message. Runs nothing.
    Main "sessions.getContext" get_context(ContextRequest) -> ContextReply;
    /// While a turn is open, updates and rollbacks are refused.
    Main "sessions.beginTurn" begin_turn(TurnRequest) -> EmptyReply;
    /// Ends one turn, or all of the session's.
    Main "sessions.endTurn" end_turn(TurnRequest) -> EmptyReply;
    /// Forgets the session's hook history, so that the next input is a startup.
    Main "sessions.clear" clear_session(SessionRequest) -> EmptyReply;
    /// Also removes the session's records.
    Main "sessions.delete" delete_session(SessionRequest) -> EmptyReply;
    /// The session's hook runs, including those of uninstalled plugins.
    Main "sessions.listRuns" list_runs(SessionRequest) -> RunsReply;
    /// The skills of enabled plugins.
    Main "skills.list" list_skills(ListSkillsRequest) -> SkillsReply;
    /// A skill's text, or another reviewed text file of its package.
    Main "skills.read" read_skill(ReadSkillRequest) -> ContentReply;
    /// The commands, agents and rules of enabled plugins. Every agent gets all of them.
    Main "prompts.list" list_prompts(ListSkillsRequest) -> PromptsReply;
    /// A prompt's text, as written.
    Main "prompts.read" read_prompt(ReadPromptRequest) -> ContentReply;
    /// The tools of running servers.
    Main "mcp.listTools" list_tools(ListToolsRequest) -> ToolsReply;
    /// Waits for a server that is starting. A call that may have run is never repeated.
    Main "mcp.callTool" call_tool(CallToolRequest) -> CallToolReply;
    /// Every page.
    Main "mcp.listResources" list_resources(ServerListRequest) -> McpReply as "McpResourceList";
    /// Every page.
    Main "mcp.listResourceTemplates" list_resource_templates(ServerListRequest) -> McpReply as "McpResourceTemplateList";
    /// As the server sent it.
    Main "mcp.readResource" read_resource(ReadResourceRequest) -> McpReply as "McpResource";
    /// Every page.
    Main "mcp.listPrompts" list_server_prompts(ServerListRequest) -> McpReply as "McpPromptList";
    /// As the server sent it.
    Main "mcp.getPrompt" get_server_prompt(GetPromptRequest) -> McpReply as "McpPrompt";
}

fn unknown(channel: &str) -> Error {
    Error::invalid_request("channel", format!("there is no call `{}`", head(&visible(channel), 128)))
}

/// Reads a JSON object. An error names the field, or else `whole`.
pub fn parse<T: DeserializeOwned>(whole: &str, json: &str) -> Result<T> {
    if !json.starts_with('{') {
        return Err(Error::invalid_request(whole, "expected a plain object"));
    }
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(&mend_json(json))).map_err(|error| {
        let path = Some(error.path().to_string()).filter(|path| path != ".");
        let text = error.into_inner().to_string();
        let problem = text.rsplit_once(" at line ").map_or(text.as_str(), |(problem, _)| problem);
        let missing = problem.strip_prefix("missing field `").map(|name| name.trim_end_matches('`').to_owned());
        let field = path
            .into_iter()
            .chain(missing)
            .reduce(|path, name| format!("{path}.{name}"))
            .unwrap_or_else(|| whole.to_owned());
        // Serde quotes a value of the wrong type, and it may be a secret.
        let expected = problem.rsplit_once(", expected ").filter(|_| problem.starts_with("invalid type"));
        let problem = expected
            .map_or_else(|| problem.to_owned(), |(_, expected)| format!("expected {}", in_plain_words(expected)));
        Error::invalid_request(&head(&field, 256), head(&problem, 1_024))
    })
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a sequence" => "an array",
        "u32" | "a nonzero u64" => "a whole number",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}
