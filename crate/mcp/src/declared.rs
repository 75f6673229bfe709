//! What all the instances of one server share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ape_format::text::some_of;
use ape_format::{Dialect, Error, ErrorCode, McpServer, Result};
use ape_sys::process::Launch;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::alias::is_alias_of;
use crate::log::Log;
use crate::oauth::UnattendedToken;
use crate::task::Task;
use crate::{Credentials, Host, Notice, SavedList, ServerState, Status};

pub(crate) const NEEDS_PROJECT: &str = "It works in a project's folder, so it starts when a call gives one as `cwd`.";

/// What a server needs from whoever owns it.
pub struct ServerContext {
    pub launch: Launch,
    pub dialect: Dialect,
    /// Names the package's files.
    pub digest: String,
    pub saved_list: Arc<SavedList>,
    /// Awaited before each process starts.
    pub verify: Box<dyn Fn() -> BoxFuture<'static, Result<()>> + Send + Sync>,
    pub notify: Box<dyn Fn(Notice) + Send + Sync>,
}

/// The time from a start of the server to its stop.
#[derive(Clone)]
pub(crate) struct Run {
    /// Cancelling it ends all the server's tasks.
    pub permit: CancellationToken,
    /// Ends once an earlier revision of the server has.
    pub predecessor: Task,
}

pub struct Declared {
    pub id: String,
    pub config: McpServer,
    pub credentials: Arc<Credentials>,
    pub(crate) host: Arc<Host>,
    pub(crate) context: ServerContext,
    pub(crate) run: Mutex<Option<Run>>,
    pub(crate) log: Arc<Log>,
    pub(crate) unattended_token: UnattendedToken,
    /// A server that asks for roots may remember them, so it cannot serve two projects.
    pub(crate) has_asked_for_roots: AtomicBool,
}

impl Declared {
    pub fn missing_variables(&self) -> Vec<String> {
        let saved = self.credentials.value_names();
        self.config.missing_variables(|name| saved.iter().any(|saved| saved == name))
    }

    pub fn may_have_alias(&self, alias: &str) -> bool {
        is_alias_of(&self.id, alias)
    }

    /// The latest lines that the server has logged, masked and without terminal codes.
    pub async fn log_lines(&self) -> Result<Vec<String>> {
        let (log, credentials) = (self.log.clone(), self.credentials.clone());
        tokio::task::spawn_blocking(move || log.lines(&credentials.mask)).await.map_err(Error::internal)
    }

    /// Whether its configuration has the project's folder. With `without_default`, whether it cannot start without.
    pub(crate) fn names_project(&self, without_default: bool) -> bool {
        let mut uses = self.config.project_placeholders().filter(|found| !without_default || found.default.is_none());
        // Under the first release, the user typed the folder in. That value still holds.
        uses.any(|found| !self.credentials.value_names().iter().any(|saved| saved == found.name))
    }

    pub(crate) fn running(&self) -> Result<Run> {
        let run = self.run.lock().clone();
        run.filter(|run| !run.permit.is_cancelled()).ok_or_else(|| self.stopped_error())
    }

    pub(crate) fn notify(&self, notice: Notice) {
        (self.context.notify)(notice);
    }

    /// What a call gets while the server may not run.
    pub fn stopped_error(&self) -> Error {
        self.unavailable(&Status::default())
    }

    pub(crate) fn unavailable(&self, status: &Status) -> Error {
        let last_error = status.last_error.as_deref().unwrap_or_default();
        let why = match status.state {
            _ if last_error == NEEDS_PROJECT => "needs a project".to_owned(),
            ServerState::NeedsAuth if status.is_key_refused => "needs another key; see plugins.configureMcp".to_owned(),
            ServerState::NeedsAuth => "needs a sign-in; see mcp.signIn".to_owned(),
            ServerState::NeedsSetup => format!("needs setup: {}", some_of(&self.missing_variables())),
            ServerState::Failed if status.is_retrying => "cannot be reached just now".to_owned(),
            ServerState::Failed => "has failed; see mcp.restart".to_owned(),
            _ => "is stopped; enable its plugin".to_owned(),
        };
        let code =
            if status.state == ServerState::NeedsAuth { ErrorCode::AuthRequired } else { ErrorCode::ServerUnavailable };
        let message = format!("The MCP server `{}` {why}. {last_error}", self.config.name);
        let error = Error::new(code, message.trim_end()).with("serverName", self.id.as_str());
        let error = if status.is_key_refused { error.with(crate::transport::KEY_REFUSED, true) } else { error };
        error.with("state", serde_json::json!(status.state))
    }

    /// The error as a caller may see it.
    pub(crate) fn failed(&self, error: Error) -> Error {
        self.credentials.mask.error(error).with("serverName", self.id.as_str())
    }
}
