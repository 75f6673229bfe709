//! Changes to what is installed and what may run. Each commits in the store before it counts.

use std::sync::Arc;

use ape_format::{Error, Result, Selection};
use ape_store::{NewRevision, PluginRecord, Revision};
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::api::{InstallRequest, PluginChange, PluginRequest, ResultReply};
use crate::engine::new_id;
use crate::plugin::{Loaded, Plugin, bindings};
use crate::prepared::PreparedPackage;

impl PreparedPackage {
    fn consent(&self, selection: Selection) -> NewRevision<'_> {
        NewRevision {
            staged: &self.root,
            files: self.files.clone(),
            digest: self.digest.clone(),
            source: self.source.clone(),
            package: self.package.clone(),
            selection,
        }
    }
}

impl Engine {
    pub async fn install_user(self: &Arc<Self>, request: InstallRequest, _: CancellationToken) -> Result<ResultReply> {
        let InstallRequest { operation_id, selection, plugin_id } = request;
        let done = match plugin_id {
            Some(plugin_id) => self.update(&plugin_id, &operation_id, selection).await,
            None => self.install(&operation_id, selection).await,
        };
        self.outcome(done).await
    }

    async fn install(self: &Arc<Self>, operation_id: &str, selection: Selection) -> Result<Arc<Plugin>> {
        // One at a time, so that the order in memory is the order in the store.
        let (new, id, _in_order) =
            (self.shelf.take(operation_id)?, format!("user.{}", new_id()), self.installing.lock().await);
        let record = self.with_store(move |store| {
            let current = store.install(&id, new.consent(selection))?;
            Ok(PluginRecord {
                id,
                enabled: false,
                current,
                previous: None,
                assignments: Default::default(),
                servers: Default::default(),
            })
        });
        let plugin = Plugin::new(self, record.await?);
        self.plugins.lock().push(plugin.clone());
        self.announce(&plugin.id, PluginChange::Installed);
        Ok(plugin)
    }

    async fn update(
        self: &Arc<Self>,
        plugin_id: &str,
        operation_id: &str,
        selection: Selection,
    ) -> Result<Arc<Plugin>> {
        let plugin = self.plugin(plugin_id)?;
        let _gate = plugin.lock().await?;
        let _between_turns = self.lanes.between_turns().await?;
        let new = self.shelf.take(operation_id)?;
        let (current, previous) = (plugin.current().revision.clone(), plugin.state.lock().previous.clone());
        // A repair, or a new selection, leaves the way back to the last different revision open.
        let is_same = new.digest == current.digest
            && new.source.origin() == current.source.origin()
            && new.package.has_components_of(&current.package);
        let (kept, dropped) = if is_same { (previous, Some(current)) } else { (Some(current), previous) };

        let (id, previous) = (plugin.id.clone(), kept.clone());
        let committed = self.with_store(move |store| {
            let mut live = bindings(&new.source, &new.package.mcp_servers);
            live.extend(previous.iter().flat_map(|kept| bindings(&kept.source, &kept.package.mcp_servers)));
            store.update(&id, new.consent(selection), previous.as_deref(), &live)
        });
        self.switch(&plugin, committed.await?, kept, dropped).await;
        Ok(plugin.clone())
    }

    pub async fn rollback(self: &Arc<Self>, request: PluginRequest, _: CancellationToken) -> Result<ResultReply> {
        let done = async {
            let plugin = self.plugin(&request.plugin_id)?;
            let _gate = plugin.lock().await?;
            let _between_turns = self.lanes.between_turns().await?;
            let previous = plugin.state.lock().previous.clone();
            let previous =
                previous.ok_or_else(|| Error::not_found("The plugin has no previous revision to return to."))?;
            self.verify(&plugin.id, &previous).await?;
            self.with_store(move |store| store.roll_back(&request.plugin_id)).await?;
            self.switch(&plugin, previous, Some(plugin.current().revision.clone()), None).await;
            Ok(plugin.clone())
        };
        self.outcome(done.await).await
    }

    /// `dropped` is deleted only once nothing runs from it.
    async fn switch(
        self: &Arc<Self>,
        plugin: &Plugin,
        current: Arc<Revision>,
        previous: Option<Arc<Revision>>,
        dropped: Option<Arc<Revision>>,
    ) {
        plugin.switch_to(self, current, previous).await;
        self.announce(&plugin.id, PluginChange::Updated);
        self.drop_stale_retries(vec![(plugin.id.clone(), plugin.current())]).await;
        let _ = self.with_store(move |store| Ok(dropped.inspect(|dropped| store.prune(dropped)))).await;
    }

    /// Frees the prompts of runs that the current revisions cannot repeat. What fails is done at the next start.
    pub(crate) async fn drop_stale_retries(&self, plugins: Vec<(String, Arc<Loaded>)>) {
        let dropped = self.with_store(move |store| {
            let live = plugins.iter().map(|(id, loaded)| {
                (id.as_str(), if loaded.hooks().is_empty() { "" } else { loaded.journal_key.as_str() })
            });
            store.drop_retries(&live.collect::<Vec<_>>())
        });
        if let Err(error) = dropped.await {
            tracing::warn!("{error}");
        }
    }

    pub async fn enable(self: &Arc<Self>, request: PluginRequest, _: CancellationToken) -> Result<ResultReply> {
        let done = async {
            let plugin = self.plugin(&request.plugin_id)?;
            let _gate = plugin.lock().await?;
            self.verify(&plugin.id, &plugin.current().revision).await?;
            if plugin.active().is_none() {
                let data = plugin.current().data.clone();
                self.with_store(move |store| {
                    ape_sys::fs::create_folders(&data)?;
                    store.set_enabled(&request.plugin_id, true)
                })
                .await?;
                plugin.state.lock().enabled = true;
                plugin.start(self).await;
                self.announce(&plugin.id, PluginChange::Enabled);
            }
            Ok(plugin.clone())
        };
        self.outcome(done.await).await
    }

    pub async fn disable(self: &Arc<Self>, request: PluginRequest, _: CancellationToken) -> Result<ResultReply> {
        let done = async {
            let plugin = self.plugin(&request.plugin_id)?;
            let _gate = plugin.lock().await?;
            if plugin.state.lock().enabled {
                self.stop_for(&plugin, move |store| store.set_enabled(&request.plugin_id, false)).await?;
                plugin.state.lock().enabled = false;
                self.announce(&plugin.id, PluginChange::Disabled);
            }
            Ok(plugin.clone())
        };
        self.outcome(done.await).await
    }

    pub async fn uninstall_user(self: &Arc<Self>, request: PluginRequest, _: CancellationToken) -> Result<ResultReply> {
        let done = async {
            let plugin = self.plugin(&request.plugin_id)?;
            let _gate = plugin.lock().await?;
            self.stop_for(&plugin, move |store| store.uninstall(&request.plugin_id)).await?;
            self.plugins.lock().retain(|other| other.id != plugin.id);
            let revisions = {
                let mut state = plugin.state.lock();
                state.removed = true;
                [Some(state.current.revision.clone()), state.previous.clone()]
            };
            let id = plugin.id.clone();
            self.with_store(move |store| {
                revisions.iter().flatten().for_each(|revision| store.prune(revision));
                store.clean_up_after(&id);
                Ok(())
            })
            .await?;
            self.announce(&plugin.id, PluginChange::Removed);
            Ok(plugin.clone())
        };
        self.outcome(done.await).await
    }

    /// Stops the plugin without waiting for the disk. If `commit` fails, it runs again, as the store says it should.
    async fn stop_for(
        &self,
        plugin: &Plugin,
        commit: impl FnOnce(&ape_store::Store) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (was_running, committed) = tokio::join!(biased; plugin.stop(), self.with_store(commit));
        if committed.is_err() && was_running {
            plugin.start(self).await;
        }
        committed
    }
}
