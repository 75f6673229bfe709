use std::path::PathBuf;
use std::sync::Arc;

use ape_format::text::{head, visible};
use ape_format::{Error, Limits, Result};
use ape_hooks::budget;
use ape_mcp::{Host, Vault};
use ape_net::Network;
use ape_store::Store;
use ape_sys::Environment;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::Events;
use crate::api::{Compatibility, Options};
use crate::lanes::Lanes;
use crate::plugin::{Active, Plugin};
use crate::prepared::Shelf;

pub struct Engine {
    pub(crate) store: Arc<Store>,
    pub(crate) host: Arc<Host>,
    pub(crate) vault: Arc<Vault>,
    pub(crate) events: Arc<Events>,
    pub(crate) compatibility: Compatibility,
    /// What every plugin's processes get.
    pub(crate) environment: Environment,
    /// Names this run of the app, which is how a session knows of a restart.
    pub(crate) boot: String,
    /// In order of installation.
    pub(crate) plugins: Mutex<Vec<Arc<Plugin>>>,
    pub(crate) installing: tokio::sync::Mutex<()>,
    pub(crate) shelf: Shelf,
    pub(crate) lanes: Lanes,
    pub(crate) closing: CancellationToken,
}

/// Runs `work` where it may block.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let logging = tracing::dispatcher::get_default(Clone::clone);
    tokio::task::spawn_blocking(move || tracing::dispatcher::with_default(&logging, work))
        .await
        .map_err(Error::internal)?
}

pub(crate) fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// For work that may be dropped at any point.
pub(crate) async fn unless_cancelled<T>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    cancel.run_until_cancelled(work).await.ok_or_else(Error::cancelled)?
}

impl Engine {
    /// Needs a single-threaded runtime to keep calls in order.
    pub async fn open(
        options: Options,
        secret_key: Option<[u8; 32]>,
        environment: Environment,
        events: Arc<Events>,
    ) -> Result<Arc<Self>> {
        if options.data_dir.is_empty() || options.data_dir.contains('\0') {
            return Err(Error::invalid_request("dataDir", "expected the path of a folder"));
        }
        let network = options.network.clone().unwrap_or_default();
        let network = Network::new(
            &network.extra_ca_pem.unwrap_or_default(),
            network.proxy.as_deref(),
            &network.no_proxy.unwrap_or_default(),
        )?;
        let client_metadata_url = options.oauth.clone().unwrap_or_default().client_metadata_url;
        if client_metadata_url
            .as_deref()
            .is_some_and(|url| !url.starts_with("https://") || ape_format::check_url(url).is_err())
        {
            return Err(Error::invalid_request("oauth.clientMetadataUrl", "expected an HTTPS address"));
        }
        let environment = child_environment(environment, &options).await?;
        let limits = options.limits.unwrap_or_default();
        let app_name =
            options.app_name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "agent-plugin-engine".to_owned());

        let context_bytes = limits.context_bytes as usize;
        let (store, records) =
            blocking(move || Store::open(options.data_dir.as_ref(), &|runs| budget::share(context_bytes, runs)))
                .await?;
        let engine = Arc::new(Self {
            vault: Arc::new(Vault::new(secret_key, &app_name, store.id())?),
            store: Arc::new(store),
            shelf: Shelf::new(&limits),
            lanes: Lanes::new(&limits),
            host: Arc::new(Host { app_name, client_metadata_url, limits, network }),
            events,
            compatibility: options.compatibility.unwrap_or_default(),
            environment,
            boot: new_id(),
            plugins: Mutex::default(),
            installing: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
        });
        for record in records {
            let plugin = Plugin::new(&engine, record);
            engine.plugins.lock().push(plugin.clone());
            if plugin.state.lock().enabled {
                plugin.start(&engine).await;
            }
        }
        engine
            .drop_stale_retries(
                engine.all_plugins().iter().map(|plugin| (plugin.id.clone(), plugin.current())).collect(),
            )
            .await;
        Ok(engine)
    }

    /// Ends every process and session, and releases the data folder.
    pub async fn close(&self) {
        self.closing.cancel();
        let plugins = std::mem::take(&mut *self.plugins.lock());
        join_all(plugins.iter().map(|plugin| plugin.stop())).await;
        self.shelf.empty().await;
        let _ = self
            .with_store(|store| {
                store.close();
                Ok(())
            })
            .await;
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.host.limits
    }

    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        blocking(move || work(&store)).await
    }

    pub(crate) fn all_plugins(&self) -> Vec<Arc<Plugin>> {
        self.plugins.lock().clone()
    }

    pub(crate) fn plugin(&self, id: &str) -> Result<Arc<Plugin>> {
        self.plugins.lock().iter().find(|plugin| plugin.id == id).cloned().ok_or_else(|| not_installed(id))
    }

    /// The plugins that may run now, in order of installation.
    pub(crate) fn active(&self) -> Vec<Active> {
        self.plugins.lock().iter().filter_map(Plugin::active).collect()
    }

    pub(crate) fn active_plugin(&self, id: &str) -> Result<Active> {
        let plugin = self.plugin(id)?;
        plugin.active().ok_or_else(|| {
            let fault = plugin.state.lock().fault.clone();
            fault.unwrap_or_else(|| {
                Error::not_found(format!("The plugin `{id}` is disabled. Enable it first.")).with("pluginId", id)
            })
        })
    }
}

pub(crate) fn not_installed(id: &str) -> Error {
    Error::not_found(format!("No plugin `{}` is installed. See plugins.list.", head(&visible(id), 128)))
        .with("pluginId", id)
}

async fn child_environment(mut environment: Environment, options: &Options) -> Result<Environment> {
    let toolchains: Vec<_> = options.toolchain_paths.iter().flatten().map(PathBuf::from).collect();
    let invalid = || Error::invalid_request("toolchainPaths", "expected absolute paths of folders, one in each item");
    if toolchains.iter().any(|folder| !folder.is_absolute()) {
        return Err(invalid());
    }
    let login = if options.login_shell_path == Some(true) { environment.login_shell_path().await } else { None };
    if login.is_none() && options.login_shell_path == Some(true) && cfg!(unix) {
        tracing::warn!("the login shell did not give its PATH, so the app's own is used");
    }
    environment.prepend_path(toolchains.into_iter().chain(login.unwrap_or_default())).map_err(|_| invalid())?;

    Ok(environment)
}
