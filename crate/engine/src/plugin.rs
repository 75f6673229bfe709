//! An installed plugin in memory, and everything of its that runs.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use ape_format::{Error, ErrorCode, Hook, McpServer, Result, fingerprint};
use ape_mcp::{Credentials, Notice, Server, Site, binding};
use ape_store::{Handler, PluginRecord, Revision, ServerRecord};
use ape_sys::Environment;
use futures::FutureExt;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::MutexGuard;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::api::{Event, PluginChange};
use crate::engine::not_installed;
use crate::{Engine, blocking};

pub struct Plugin {
    pub id: String,
    /// Held through each change of life cycle.
    gate: tokio::sync::Mutex<()>,
    pub state: Mutex<State>,
    /// Counts the boundaries that are running this plugin's hooks.
    pub hook_runs: TaskTracker,
}

pub struct State {
    pub enabled: bool,
    pub removed: bool,
    pub current: Arc<Loaded>,
    pub previous: Option<Arc<Revision>>,
    pub assignments: BTreeMap<String, Vec<String>>,
    /// By binding. Shared between revisions, so that a token refreshed under one is seen by the next.
    pub credentials: HashMap<String, Arc<Credentials>>,
    /// Why it is stopped although enabled.
    pub fault: Option<Error>,
    /// Everything of the plugin's runs under this, and ends when it is cancelled.
    permit: Option<CancellationToken>,
}

/// A revision, ready to run. It holds only the components that were selected.
pub struct Loaded {
    pub revision: Arc<Revision>,
    /// Names the revision in the journal. One digest read in two dialects gives two sets of hooks.
    pub journal_key: String,
    pub data: PathBuf,
    pub environment: Environment,
    pub servers: Vec<Arc<Server>>,
}

/// Proof that a plugin was enabled a moment ago. `permit` says whether it still is.
#[derive(Clone)]
pub struct Active {
    pub plugin: Arc<Plugin>,
    pub loaded: Arc<Loaded>,
    pub permit: CancellationToken,
}

impl Loaded {
    pub fn hooks(&self) -> &[Hook] {
        if self.revision.selection.hooks { &self.revision.package.hooks } else { &[] }
    }
}

impl Active {
    pub fn handler<'a>(&'a self, hook: &'a Hook) -> Handler<'a> {
        Handler { plugin_id: &self.plugin.id, revision: &self.loaded.journal_key, hook_id: &hook.id, event: hook.event }
    }
}

pub fn plugin_environment(base: &Environment, plugin_id: &str, root: &Path, data: &Path) -> Environment {
    let mut environment = base.clone();
    for (name, folder) in
        [("PLUGIN_ROOT", root), ("CLAUDE_PLUGIN_ROOT", root), ("PLUGIN_DATA", data), ("CLAUDE_PLUGIN_DATA", data)]
    {
        environment.set(name, folder);
    }
    environment.set("DEEPCHAT_PLUGIN_ID", plugin_id);
    // Python would otherwise read its input in the local code page, and write bytecode into the snapshot.
    environment.set("PYTHONUTF8", "1");
    environment.set("PYTHONDONTWRITEBYTECODE", "1");
    environment
}

pub fn bindings(source: &ape_format::Source, servers: &[McpServer]) -> Vec<String> {
    servers.iter().map(|server| binding(server, source.origin())).collect()
}

impl Plugin {
    pub fn new(engine: &Arc<Engine>, record: PluginRecord) -> Arc<Self> {
        let PluginRecord { id, enabled, current, previous, assignments, servers } = record;
        let saved = servers
            .into_iter()
            .map(|(binding, saved)| (binding.clone(), engine.credentials(&id, binding, Some(saved))));
        let mut credentials = saved.collect();
        let current = engine.load(&id, current, &mut credentials);
        let state =
            State { enabled, removed: false, current, previous, assignments, credentials, fault: None, permit: None };
        let hook_runs = TaskTracker::new();
        // Closed for good, so that waiting on it means waiting until it is empty.
        hook_runs.close();
        Arc::new(Self { id, gate: tokio::sync::Mutex::default(), state: Mutex::new(state), hook_runs })
    }

    pub fn current(&self) -> Arc<Loaded> {
        self.state.lock().current.clone()
    }

    pub fn active(self: &Arc<Self>) -> Option<Active> {
        let state = self.state.lock();
        let permit = state.permit.clone().filter(|permit| !permit.is_cancelled())?;
        Some(Active { plugin: self.clone(), loaded: state.current.clone(), permit })
    }

    /// Waits for any other change to this plugin.
    pub async fn lock(&self) -> Result<MutexGuard<'_, ()>> {
        let gate = self.gate.lock().await;
        if self.state.lock().removed { Err(not_installed(&self.id)) } else { Ok(gate) }
    }

    pub async fn start(&self, engine: &Engine) {
        let permit = engine.closing.child_token();
        let loaded = {
            let mut state = self.state.lock();
            (state.permit, state.fault) = (Some(permit.clone()), None);
            state.current.clone()
        };
        for server in &loaded.servers {
            server.start(permit.clone()).await;
        }
    }

    /// Takes effect at once, and returns when its hooks and servers are gone. Says whether it was running.
    pub async fn stop(&self) -> bool {
        let (permit, loaded) = {
            let mut state = self.state.lock();
            (state.permit.take(), state.current.clone())
        };
        let was_running = permit.as_ref().is_some_and(|permit| !permit.is_cancelled());
        permit.inspect(CancellationToken::cancel);
        tokio::join!(self.hook_runs.wait(), join_all(loaded.servers.iter().map(|server| server.stop())));
        was_running
    }

    /// For a change that the store has committed.
    pub async fn switch_to(&self, engine: &Arc<Engine>, revision: Arc<Revision>, previous: Option<Arc<Revision>>) {
        self.stop().await;
        let enabled = {
            let state = &mut *self.state.lock();
            let kept: Vec<_> = previous
                .iter()
                .chain([&revision])
                .flat_map(|kept| bindings(&kept.source, &kept.package.mcp_servers))
                .collect();
            state.credentials.retain(|binding, _| kept.contains(binding));
            state.current = engine.load(&self.id, revision, &mut state.credentials);
            (state.previous, state.fault) = (previous, None);
            state.enabled
        };
        if enabled {
            self.start(engine).await;
        }
    }
}

impl Engine {
    fn credentials(&self, plugin_id: &str, binding: String, saved: Option<ServerRecord>) -> Arc<Credentials> {
        let context = format!("{plugin_id}/{binding}");
        let (store, plugin_id) = (self.store.clone(), plugin_id.to_owned());
        let persist = move |record| {
            let (store, plugin_id, binding) = (store.clone(), plugin_id.clone(), binding.clone());
            blocking(move || store.save_server(&plugin_id, &binding, &record)).boxed()
        };
        Arc::new(Credentials::new(self.vault.clone(), context, saved, Box::new(persist)))
    }

    fn load(
        self: &Arc<Self>,
        plugin_id: &str,
        revision: Arc<Revision>,
        credentials: &mut HashMap<String, Arc<Credentials>>,
    ) -> Arc<Loaded> {
        let (package, root, data) = (&revision.package, revision.snapshot.root(), self.store.data_folder(plugin_id));
        let environment = plugin_environment(&self.environment, plugin_id, root, &data);

        let servers = package.mcp_servers.iter().filter(|_| revision.selection.mcp).map(|config| {
            let binding = binding(config, revision.source.origin());
            let credentials =
                credentials.entry(binding.clone()).or_insert_with(|| self.credentials(plugin_id, binding, None));
            let server_name = format!("{plugin_id}.{}", config.name);
            let site = Site {
                root: root.to_owned(),
                data: data.clone(),
                environment: environment.clone(),
                dialect: package.dialect,
                verify: verifier(Arc::downgrade(self), plugin_id.to_owned(), revision.clone()),
                notify: self.notifier(plugin_id.to_owned(), server_name.clone()),
            };
            Server::new(server_name, config.clone(), credentials.clone(), self.host.clone(), site)
        });
        let servers = servers.collect();
        let commands: Vec<_> =
            package.hooks.iter().map(|hook| (&hook.id, &hook.matcher, &hook.command, &hook.args)).collect();
        let journal_key = fingerprint(&[&revision.digest, &serde_json::json!(commands).to_string()]);
        Arc::new(Loaded { revision, journal_key, data, environment, servers })
    }

    fn notifier(&self, plugin_id: String, server_name: String) -> Box<dyn Fn(Notice) + Send + Sync> {
        let events = self.events.clone();
        Box::new(move |notice| {
            let (plugin_id, server_name) = (plugin_id.clone(), server_name.clone());
            events.emit(match notice {
                Notice::State(state, last_error) => Event::McpState { plugin_id, server_name, state, last_error },
                Notice::ListChanged(list) => Event::McpListChanged { plugin_id, server_name, list },
            });
        })
    }

    pub(crate) fn announce(&self, plugin_id: &str, change: PluginChange) {
        tracing::info!("the plugin {plugin_id} was {}", format!("{change:?}").to_lowercase());
        self.events.emit(Event::PluginChanged { plugin_id: plugin_id.to_owned(), change });
    }

    /// Stops the plugin if `error` says that its current files are no longer the reviewed ones.
    pub(crate) fn halt_if_changed(&self, plugin_id: &str, revision: &Arc<Revision>, error: &Error) {
        let Some(plugin) = self.plugin(plugin_id).ok().filter(|_| error.code == ErrorCode::SnapshotChanged) else {
            return;
        };
        {
            let mut state = plugin.state.lock();
            if !Arc::ptr_eq(&state.current.revision, revision) || state.fault.replace(error.clone()).is_some() {
                return;
            }
            state.permit.as_ref().inspect(|permit| permit.cancel());
        }
        tracing::warn!("the plugin {plugin_id} is stopped: {error}");
        self.announce(plugin_id, PluginChange::Configured);
        // The caller may be one of the very tasks that a stop waits for.
        tokio::spawn(async move {
            if let Ok(_gate) = plugin.lock().await
                && plugin.active().is_none()
            {
                plugin.stop().await;
            }
        });
    }

    pub(crate) async fn verify(&self, plugin_id: &str, revision: &Arc<Revision>) -> Result<()> {
        let checked = revision.clone();
        self.with_store(move |store| store.verify(&checked.snapshot))
            .await
            .inspect_err(|error| self.halt_if_changed(plugin_id, revision, error))
    }
}

type Verifier = Box<dyn Fn() -> futures::future::BoxFuture<'static, Result<()>> + Send + Sync>;

fn verifier(engine: Weak<Engine>, plugin_id: String, revision: Arc<Revision>) -> Verifier {
    Box::new(move || {
        let (engine, plugin_id, revision) = (engine.upgrade(), plugin_id.clone(), revision.clone());
        async move { engine.ok_or_else(Error::closed)?.verify(&plugin_id, &revision).await }.boxed()
    })
}
