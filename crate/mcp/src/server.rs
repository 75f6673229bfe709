//! One declared server, as the engine sees it: a visible state, and calls.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use ape_format::text::{head, some_of, visible};
use ape_format::{Error, ErrorCode, Limits, McpServer, Result, Secret};
use ape_net::Network;
use ape_sys::Environment;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::connection::Connection;
use crate::tools::{Tools, is_alias_of};
use crate::{Credentials, OnProgress, Progress, Tool, listing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(rename = "McpServerState")]
pub enum ServerState {
    Stopped,
    NeedsSetup,
    NeedsAuth,
    Starting,
    Running,
    Failed,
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
    State(ServerState, Option<String>),
    ListChanged(ListKind),
}

/// What all the servers of one engine share.
pub struct Host {
    pub app_name: String,
    pub client_metadata_url: Option<String>,
    pub limits: Limits,
    pub network: Arc<Network>,
}

/// The plugin that a server belongs to.
pub struct Site {
    pub root: PathBuf,
    pub data: PathBuf,
    pub environment: Environment,
    pub dialect: ape_format::Dialect,
    /// Awaited before each process starts.
    pub verify: Box<dyn Fn() -> BoxFuture<'static, Result<()>> + Send + Sync>,
    pub notify: Box<dyn Fn(Notice) + Send + Sync>,
}

#[derive(Clone)]
pub struct Status {
    pub state: ServerState,
    pub last_error: Option<String>,
    pub(crate) connection: Option<Arc<Connection>>,
    pub(crate) tools: Arc<Tools>,
}

impl Status {
    /// Empty unless the server is running.
    pub fn tools(&self) -> &[Tool] {
        &self.tools.usable
    }

    pub fn warnings(&self) -> &[String] {
        &self.tools.warnings
    }
}

pub(crate) struct Task {
    pub cancel: CancellationToken,
    pub done: JoinHandle<()>,
}

impl Task {
    pub async fn end(task: Option<Self>) {
        if let Some(task) = task {
            task.cancel.cancel();
            let _ = task.done.await;
        }
    }
}

pub struct Server {
    pub id: String,
    pub config: McpServer,
    pub credentials: Arc<Credentials>,
    pub(crate) host: Arc<Host>,
    pub(crate) site: Site,
    pub(crate) status: watch::Sender<Status>,
    /// Set while the server may run. Cancelling it ends all its tasks.
    pub(crate) permit: parking_lot::Mutex<Option<CancellationToken>>,
    pub(crate) supervisor: Mutex<Option<Task>>,
    pub(crate) sign_in: Mutex<Option<Task>>,
    pub(crate) latest_sign_in: parking_lot::Mutex<Option<CancellationToken>>,
    relisting: Mutex<()>,
}

impl Server {
    pub fn new(id: String, config: McpServer, credentials: Arc<Credentials>, host: Arc<Host>, site: Site) -> Arc<Self> {
        let status = watch::Sender::new(Status {
            state: ServerState::Stopped,
            last_error: None,
            connection: None,
            tools: Arc::default(),
        });
        let (permit, supervisor, sign_in, latest_sign_in, relisting) = Default::default();
        Arc::new(Self {
            id,
            config,
            credentials,
            host,
            site,
            status,
            permit,
            supervisor,
            sign_in,
            latest_sign_in,
            relisting,
        })
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn missing_variables(&self) -> Vec<String> {
        let saved = self.credentials.value_names();
        self.config.required_variables.iter().filter(|name| !saved.contains(name)).cloned().collect()
    }

    /// Runs in the background, and stays up, until `permit` is cancelled.
    pub async fn start(self: &Arc<Self>, permit: CancellationToken) {
        *self.permit.lock() = Some(permit);
        self.relaunch(async {}).await;
    }

    /// Returns once the process tree is gone or the session is ended.
    pub async fn stop(&self) {
        let mut supervisor = self.supervisor.lock().await;
        self.permit.lock().take().inspect(|permit| permit.cancel());
        Task::end(supervisor.take()).await;
        self.credentials.renewal.settled().await;
        self.publish(ServerState::Stopped, None, None);
    }

    pub async fn restart(self: &Arc<Self>) -> Result<()> {
        self.running_permit()?;
        self.credentials.vault.retry_keyring().await;
        self.relaunch(async {}).await;
        Ok(())
    }

    /// Checks `values` and fetches the key, which may wait for the user.
    pub async fn prepare_to_configure(&self, values: &BTreeMap<String, Secret>) -> Result<()> {
        crate::credentials::check_names(&self.config, values)?;
        self.credentials.vault.unlock().await.map(drop)
    }

    pub async fn configure(self: &Arc<Self>, values: BTreeMap<String, Secret>) -> Result<()> {
        // A sign-in or a refresh under way belongs to the old destination.
        drop(self.end_sign_in(None).await);
        self.credentials.renewal.exclusively(self.credentials.set_values(&self.config, values)).await?;
        self.relaunch(async {}).await;
        Ok(())
    }

    pub(crate) fn running_permit(&self) -> Result<CancellationToken> {
        self.permit
            .lock()
            .clone()
            .filter(|permit| !permit.is_cancelled())
            .ok_or_else(|| self.unavailable(ServerState::Stopped, None))
    }

    /// Ends the current connection, awaits `between`, and connects again if the server may run.
    pub(crate) async fn relaunch<T>(self: &Arc<Self>, between: impl Future<Output = T>) -> T {
        let mut supervisor = self.supervisor.lock().await;
        supervisor.as_ref().inspect(|task| task.cancel.cancel());
        if supervisor.is_some() && self.running_permit().is_ok() {
            self.publish(ServerState::Starting, None, None);
        }
        Task::end(supervisor.take()).await;
        let outcome = between.await;
        match (self.running_permit(), self.missing_variables().as_slice()) {
            (Err(_), _) => {}
            (Ok(permit), []) => {
                let cancel = permit.child_token();
                self.publish(ServerState::Starting, None, None);
                *supervisor = Some(Task { done: tokio::spawn(self.clone().supervise(cancel.clone())), cancel });
            }
            (Ok(_), _) => self.publish(ServerState::NeedsSetup, None, None),
        }
        outcome
    }

    pub(crate) fn publish(
        &self,
        state: ServerState,
        last_error: Option<String>,
        running: Option<(Arc<Connection>, Tools)>,
    ) {
        let (connection, tools) = running.unzip();
        self.status.send_modify(|status| {
            if (status.state, &status.last_error) != (state, &last_error) {
                (self.site.notify)(Notice::State(state, last_error.clone()));
            }
            *status = Status { state, last_error, connection, tools: Arc::new(tools.unwrap_or_default()) };
        });
    }

    /// Waits while the server starts.
    pub async fn settled(&self) -> Status {
        let is_settled = |status: &Status| match &status.connection {
            Some(connection) => connection.wire.end_cause().is_none(),
            None => status.state != ServerState::Starting,
        };
        self.status.subscribe().wait_for(is_settled).await.map_or_else(|_| self.status(), |status| status.clone())
    }

    async fn connection(&self) -> Result<Arc<Connection>> {
        self.running_permit()?;
        let status = self.settled().await;
        status.connection.ok_or_else(|| self.unavailable(status.state, status.last_error))
    }

    fn unavailable(&self, state: ServerState, last_error: Option<String>) -> Error {
        let (code, why) = match state {
            ServerState::NeedsAuth => (ErrorCode::AuthRequired, "needs a sign-in; see mcp.signIn".to_owned()),
            ServerState::NeedsSetup => {
                (ErrorCode::ServerUnavailable, format!("needs setup: {}", some_of(&self.missing_variables())))
            }
            ServerState::Failed => (ErrorCode::ServerUnavailable, "has failed; see mcp.restart".to_owned()),
            _ => (ErrorCode::ServerUnavailable, "is stopped; enable its plugin".to_owned()),
        };
        let message = format!("The MCP server `{}` {why}. {}", self.config.name, last_error.unwrap_or_default());
        Error::new(code, message.trim_end())
            .with("serverName", self.id.as_str())
            .with("state", serde_json::json!(state))
    }

    fn failed(&self, error: Error) -> Error {
        self.credentials.mask.error(error).with("serverName", self.id.as_str())
    }

    pub(crate) async fn list_tools(&self, connection: &Connection) -> Result<Tools> {
        let listed = listing::all_pages(connection, "tools/list", "tools", None, &self.host.limits).await?;
        Ok(Tools::judge(&self.id, &self.config, listed))
    }

    /// Says whether the tools differ from before.
    pub(crate) async fn relist_tools(&self, connection: &Arc<Connection>) -> Result<bool> {
        let _one_at_a_time = self.relisting.lock().await;
        let tools = self.list_tools(connection).await?;
        Ok(self.status.send_if_modified(|status| {
            let differs = status.connection.as_ref().is_some_and(|current| Arc::ptr_eq(current, connection))
                && *status.tools != tools;
            if differs {
                status.tools = Arc::new(tools);
            }
            differs
        }))
    }

    pub fn may_have_alias(&self, alias: &str) -> bool {
        is_alias_of(&self.id, alias)
    }

    /// The name of the listed tool that `is_wanted` picks. `wanted` is for the message.
    pub async fn find_tool(&self, wanted: &str, is_wanted: impl Fn(&Tool) -> bool) -> Result<String> {
        let connection = self.connection().await?;
        let find = || self.status.borrow().tools().iter().find(|tool| is_wanted(tool)).map(|tool| tool.name.clone());
        // The notice of a new tool may still be on its way.
        if find().is_none() && self.relist_tools(&connection).await.map_err(|error| self.failed(error))? {
            (self.site.notify)(Notice::ListChanged(ListKind::Tools));
        }
        find().ok_or_else(|| {
            self.failed(Error::not_found(format!(
                "The MCP server `{}` offers no tool `{}`.",
                self.config.name,
                visible(wanted)
            )))
        })
    }

    pub async fn request(
        &self,
        method: &str,
        params: Map<String, Value>,
        on_progress: Option<OnProgress>,
    ) -> Result<Box<RawValue>> {
        let credentials = self.credentials.clone();
        let masked = on_progress.map(|report| -> OnProgress {
            Arc::new(move |progress: Progress| {
                report(Progress {
                    message: progress.message.as_ref().map(|text| head(&credentials.mask.text(text), 1_024)),
                    ..progress
                });
            })
        });
        self.connection().await?.request(method, params, masked).await.map_err(|error| self.failed(error))
    }

    /// All the items of `resources/list`, `resources/templates/list` or `prompts/list`, which stand under `key`.
    pub async fn list(&self, method: &str, key: &str, cursor: Option<String>) -> Result<Vec<Value>> {
        let connection = self.connection().await?;
        if !connection.offers(method.split('/').next().unwrap_or_default()) {
            return Ok(Vec::new());
        }
        let items = listing::all_pages(&connection, method, key, cursor, &self.host.limits)
            .await
            .map_err(|error| self.failed(error))?;
        Ok(items.into_iter().map(|(item, _)| item).collect())
    }
}
