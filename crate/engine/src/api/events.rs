use ape_format::HookEvent;
use ape_mcp::{ListKind, ServerState};
use ape_source::Phase;
use ape_store::RunStatus;
use serde::Serialize;
use serde_with::skip_serializing_none;
use ts_rs::TS;

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
#[ts(rename = "EngineEvent")]
pub enum Event {
    #[serde(rename = "source.progress")]
    SourceProgress {
        request_id: String,
        phase: Phase,
        /// Bytes while downloading, files while extracting.
        #[ts(type = "number")]
        done: u64,
        #[ts(type = "number", optional)]
        total: Option<u64>,
    },
    #[serde(rename = "plugin.changed")]
    PluginChanged { plugin_id: String, change: PluginChange },
    #[serde(rename = "hook.started")]
    HookStarted {
        plugin_id: String,
        session_id: String,
        invocation_id: String,
        event: HookEvent,
        #[ts(optional)]
        status_message: Option<String>,
    },
    #[serde(rename = "hook.finished")]
    HookFinished { plugin_id: String, session_id: String, invocation_id: String, event: HookEvent, status: RunStatus },
    #[serde(rename = "mcp.state")]
    McpState {
        plugin_id: String,
        server_name: String,
        state: ServerState,
        #[ts(optional)]
        last_error: Option<String>,
    },
    #[serde(rename = "mcp.listChanged")]
    McpListChanged { plugin_id: String, server_name: String, list: ListKind },
    #[serde(rename = "mcp.progress")]
    McpProgress {
        server_name: String,
        /// The tool.
        name: String,
        /// The call's `callId`, or one made for it.
        call_id: String,
        progress: f64,
        #[ts(optional)]
        total: Option<f64>,
        #[ts(optional)]
        message: Option<String>,
    },
    #[serde(rename = "log")]
    Log { level: LogLevel, target: String, message: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum PluginChange {
    Installed,
    Updated,
    Enabled,
    Disabled,
    Configured,
    Removed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
}
