//! What a server's owner sees of it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use ts_rs::TS;

use crate::Tool;
use crate::connection::Connection;
use crate::tools::Tools;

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

#[derive(Clone, Default)]
pub struct Status {
    pub state: ServerState,
    pub last_error: Option<String>,
    /// The state is `NeedsAuth` because of a saved value, and not for want of a sign-in.
    pub is_key_refused: bool,
    /// The state is `Failed`, but attempts go on in the background.
    pub(crate) is_retrying: bool,
    pub(crate) connection: Option<Arc<Connection>>,
    pub(crate) tools: Option<Arc<Tools>>,
}

impl Status {
    pub(crate) fn of(state: ServerState) -> Self {
        Self { state, ..Self::default() }
    }

    /// Empty unless the server is running, or is ready to start for a call.
    pub fn tools(&self) -> &[Tool] {
        self.tools.as_ref().map_or(&[], |tools| &tools.usable)
    }

    /// What the server says about how to use it, masked and bounded.
    pub fn instructions(&self) -> Option<&str> {
        self.tools.as_ref()?.instructions.as_deref()
    }

    pub fn warnings(&self) -> &[String] {
        self.tools.as_ref().map_or(&[], |tools| &tools.warnings)
    }

    /// Whether a call would now be sent or refused, instead of waiting.
    pub(crate) fn is_settled(&self) -> bool {
        match &self.connection {
            Some(connection) => connection.wire.end_cause().is_none(),
            None => self.state != ServerState::Starting,
        }
    }
}
