//! The states of a server, and what its owner is told of them.

use std::path::PathBuf;

use serde::Serialize;
use ts_rs::TS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(rename = "McpServerState")]
pub enum ServerState {
    #[default]
    Stopped,
    NeedsSetup,
    NeedsAuth,
    Starting,
    Running,
    Failed,
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
#[ts(rename = "McpList")]
pub enum ListKind {
    Tools,
    Resources,
    Prompts,
}

pub enum Notice {
    /// `project` is set for an instance that serves one project alone.
    State {
        state: ServerState,
        last_error: Option<String>,
        project: Option<PathBuf>,
    },
    ListChanged(ListKind),
    /// The user has finished at the address that the question with this ID named.
    ElicitationComplete(String),
}
