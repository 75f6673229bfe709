//! Every change to what is installed and what may run.
//!
//! Each change takes the plugin's lock, checks the user's consent, commits in the store, and switches the plugin in
//! memory. Then it releases the lock. Waiting for old processes to end comes afterwards, so it holds nobody up.

use std::collections::HashMap;
use std::sync::Arc;

use ape_format::{Error, PluginId, Result, Selection};
use ape_secrets::{Asker, Losses};
use ape_store::{Assignments, Forfeits, NewRevision, PluginRecord, Revision, Store, ToolLists};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::carry_over::{
    assignments_for_new_skills, forfeits, planned_update, selection_for_rollback, selection_for_update,
};
use super::integrity::Integrity;
use super::loader::Loader;
use super::permitted::check_policy;
use super::plugin::{Loaded, Plugin, Stopped};
use super::registry::Registry;
use super::setups::bindings;

use super::supplied::{SuppliedSetup, is_copy_of};
use crate::api::{ConfigureHooksRequest, ConfirmAction, Confirmation, PluginChange};
use crate::consent::Consent;
use crate::consent::facts::{self, WouldRun};
use crate::events::Events;
use crate::permissions::Permissions;
use crate::review::prepared::{PreparedPackage, PreparedPackages};
use crate::sandbox::{warning_about_grants, with_real_paths};
use crate::sessions::Sessions;
use crate::task::{Storage, new_id, unless_cancelled};

pub struct Lifecycle {
    pub registry: Arc<Registry>,
    pub loader: Loader,
    pub integrity: Integrity,
    pub prepared: Arc<PreparedPackages>,
    pub sessions: Arc<Sessions>,
    pub permissions: Arc<Permissions>,
    pub storage: Storage,
    pub events: Arc<Events>,
    /// Every permit is a child of this.
    pub closing: CancellationToken,
}

/// A change that has taken effect.
pub struct Changed {
    pub plugin: Arc<Plugin>,
    /// Waits for the processes that the change stopped, and removes the files that it left unused.
    pub clean_up: BoxFuture<'static, ()>,
    pub warning: Option<String>,
}

impl Changed {
    pub fn new(plugin: &Arc<Plugin>, clean_up: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { plugin: plugin.clone(), clean_up: clean_up.boxed(), warning: None }
    }
}

impl Lifecycle {
    /// Loads the stored plugins, and starts those that are enabled and readable.
    pub async fn open(&self, records: Vec<PluginRecord>, tool_lists: ToolLists) {
        for record in records {
            let (plugin_id, enabled) = (record.id.clone(), record.enabled);
            self.loader.sandboxing.prepare_for(&record.current.selection).await;
            let plugin = self.loader.load_plugin(record, &tool_lists);
            let fault = plugin.state().obstacle().cloned();
            self.registry.add(plugin.clone());
            match fault {
                Some(fault) => tracing::warn!("the plugin {plugin_id} cannot run: {fault}"),
                None if enabled => plugin.start(self.closing.child_token()),
                None => {}
            }
        }
        drop_stale_retries(&self.storage, &self.registry.all()).await;
    }

    pub async fn close(&self) {
        let plugins = self.registry.all();
        join_all(plugins.iter().map(|plugin| plugin.stop())).await;
        let credentials: Vec<_> = plugins.iter().flat_map(|plugin| plugin.state().setups.servers.clone()).collect();
        join_all(credentials.iter().map(|(_, credentials)| credentials.finish_refresh())).await;
    }

    /// Waits for the keyring if values came with the package. If that fails, the package stays prepared.
    pub async fn unlock_for(&self, operation_id: &str) -> Result<()> {
        if self.prepared.get(operation_id).is_ok_and(|new| new.supplied_values().next().is_some()) {
            unless_cancelled(&self.closing, self.loader.vault.prepare_to_save()).await?;
        }
        Ok(())
    }

    /// The selection as it is confirmed and stored. If it confines the plugin, it is then known whether that works.
    pub async fn usable_selection(&self, selection: Selection, plugin: Option<&Plugin>) -> Result<Selection> {
        self.loader.sandboxing.prepare_for(&selection).await;
        let earlier = plugin.and_then(|plugin| plugin.current().revision.selection.sandbox.clone());
        with_real_paths(selection, earlier, &self.loader.storage).await
    }

    /// A new plugin is disabled, so installing it needs no confirmation.
    pub async fn install(&self, operation_id: &str, selection: Selection, asker: Asker) -> Result<Changed> {
        self.prepared.get(operation_id)?.check_may_replace(None)?;
        selection.check(&self.prepared.get(operation_id)?.package, &Selection::default())?;
        let selection = self.usable_selection(selection, None).await?;
        let warning = warning_about_grants(&selection, None).await?;
        self.unlock_for(operation_id).await?;
        let (new, id) = (self.prepared.take(operation_id)?, PluginId::from_uuid(new_id()));
        let _in_order = self.registry.lock_for_install().await;
        if let Some(plugin) = self.registry.all().iter().find(|plugin| is_copy_of(plugin, &new, &selection, asker)) {
            self.prepared.remove_files(new).await;
            return Ok(Changed::new(plugin, async {}));
        }
        let servers = SuppliedSetup::prepare(&self.loader, &id, &new, &HashMap::new(), asker).await?.records();
        let record = self.storage.run(move |store| {
            let current =
                store.install(&id, NewRevision { servers: servers.clone(), ..new_revision(&new, selection) })?;
            Ok(PluginRecord::new(id, current, servers))
        });
        let plugin = self.loader.load_plugin(record.await?, &ToolLists::new());
        self.registry.add(plugin.clone());
        self.events.plugin_changed(&plugin.id, PluginChange::Installed);
        Ok(Changed { warning, ..Changed::new(&plugin, async {}) })
    }

    /// What an update would put in place. It fails if the review no longer describes the change.
    pub fn update_facts(&self, plugin: &Plugin, operation_id: &str, selection: &Selection) -> Result<Confirmation> {
        let new = self.prepared.get(operation_id)?;
        let selection = &planned_update(plugin, &new, selection)?;
        let would_run = WouldRun { source: &new.source, digest: &new.digest, package: &new.package, selection };
        let confirmation = facts::update(&plugin.id, &plugin.current().revision, would_run);
        let credentials = plugin.state().setups.servers.clone();
        Ok(facts::with_supplied_values(
            confirmation,
            &new.supplied_variables(),
            new.losses(&plugin.id, &credentials, Asker::Page),
        ))
    }

    pub async fn update(
        &self,
        plugin_id: &PluginId,
        operation_id: &str,
        selection: Selection,
        consent: &Consent,
    ) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        self.unlock_for(operation_id).await?;
        let turns_wait = self.sessions.begin_update()?;
        let _lock = plugin.lock().await?;
        let selection = self.usable_selection(selection, Some(&plugin)).await?;
        let facts = self.update_facts(&plugin, operation_id, &selection)?;
        consent.check(|| Ok(Some(facts)))?;
        let warning = warning_about_grants(&selection, Some(&plugin.current().revision.selection)).await?;

        let (new, current) = (self.prepared.get(operation_id)?, plugin.current().revision.clone());
        let forfeits = forfeits(&plugin, (&new.source, &new.package));
        let mut existing = plugin.state().setups.servers.clone();
        existing.retain(|binding, _| !forfeits.bindings.contains(binding));
        let supplied = SuppliedSetup::prepare(&self.loader, &plugin.id, &new, &existing, consent.asker()).await?;
        self.prepared.take(operation_id)?;
        let previous = plugin.state().previous.clone();
        let selection = selection_for_update(&current, &new.package, &selection)?;
        let assignments = assignments_for_new_skills(&current.package, &new.package, &plugin.state().assignments);
        let is_same = new.digest == current.digest
            && new.source.origin() == current.source.origin()
            && new.package.has_components_of(&current.package);
        // After a repair or a new selection, a rollback still returns to the last revision that was different.
        let is_repair = is_same || current.fault.is_some();
        let (kept, dropped) = if is_repair { (previous, Some(current)) } else { (Some(current), previous) };

        let (id, previous, servers, added) = (plugin.id.clone(), kept.clone(), supplied.records(), assignments.clone());
        let removed = forfeits.clone();
        let committed = self.storage.run(move |store| {
            let mut live = bindings(&new.source, &new.package);
            live.extend(previous.iter().flat_map(|kept| bindings(&kept.source, &kept.package)));
            let revision = NewRevision { servers, assignments: added, ..new_revision(&new, selection) };
            store.update(&id, revision, previous.as_deref(), &live, &removed)
        });
        let committed = committed.await?;
        self.forget(&plugin, &forfeits);
        plugin.state_mut().assignments.extend(assignments);
        supplied.mark_saved(&mut plugin.state_mut().setups.servers);
        Ok(Changed { warning, ..self.switch(&plugin, committed, kept, dropped, turns_wait) })
    }

    pub async fn rollback(&self, plugin_id: &PluginId, consent: &Consent) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let turns_wait = self.sessions.begin_update()?;
        let _lock = plugin.lock().await?;
        let previous = self.previous_revision(&plugin).await?;
        consent.check(|| Ok(Some(facts::rollback(&plugin.id, &plugin.current().revision, &previous))))?;
        check_policy(&previous, &self.loader.policy)?;
        self.integrity.verify(&plugin, &previous).await?;
        self.loader.sandboxing.prepare_for(&previous.selection).await;
        let current = plugin.current().revision.clone();
        let forfeits = forfeits(&plugin, (&previous.source, &previous.package));
        let assignments = assignments_for_new_skills(&current.package, &previous.package, &plugin.state().assignments);
        let (id, restored, added, removed) =
            (plugin.id.clone(), previous.clone(), assignments.clone(), forfeits.clone());
        self.storage.run(move |store| store.roll_back(&id, &restored, &added, &removed)).await?;
        self.forget(&plugin, &forfeits);
        plugin.state_mut().assignments.extend(assignments);
        // There is no returning to a revision whose record cannot be read.
        let way_back = Some(plugin.current().revision.clone()).filter(|revision| revision.fault.is_none());
        Ok(self.switch(&plugin, previous, way_back, None, turns_wait))
    }

    /// The revision that a rollback would give, with the selection that it would have.
    pub async fn previous_revision(&self, plugin: &Plugin) -> Result<Arc<Revision>> {
        let id = plugin.id.clone();
        let lifted = self.storage.run(move |store| Ok(store.lifted_sandboxes()?.remove(id.as_str()))).await?;
        let state = plugin.state();
        let previous = state.previous.as_ref().ok_or_else(|| {
            Error::not_found("The plugin has no previous revision to return to.").because("no-previous-revision")
        })?;
        let mut revision = Revision::clone(previous);
        revision.selection = selection_for_rollback(&state.current.revision, previous, lifted);
        Ok(Arc::new(revision))
    }

    /// Call this once the store has removed `forfeits`.
    fn forget(&self, plugin: &Plugin, forfeits: &Forfeits) {
        if forfeits.approvals {
            self.permissions.forget_approvals(&plugin.id);
        }
        plugin.state_mut().setups.remove(&forfeits.bindings);
    }

    /// Makes memory follow an update or a rollback that the store has committed.
    fn switch(
        &self,
        plugin: &Arc<Plugin>,
        current: Arc<Revision>,
        previous: Option<Arc<Revision>>,
        dropped: Option<Arc<Revision>>,
        turns_wait: TaskTrackerToken,
    ) -> Changed {
        let stopped = plugin.stop();
        let enabled = {
            let state = &mut *plugin.state_mut();
            let kept = previous.iter().chain([&current]).flat_map(|kept| bindings(&kept.source, &kept.package));
            state.setups.keep_only(&kept.collect::<Vec<_>>());
            let owner = Arc::downgrade(plugin);
            state.current =
                Arc::new(self.loader.load_revision(&owner, &plugin.id, current, &mut state.setups, &ToolLists::new()));
            state.previous = previous;
            state.fault = None;
            state.generation += 1;
            state.enabled
        };
        if enabled {
            plugin.start(self.closing.child_token());
        }
        self.events.plugin_changed(&plugin.id, PluginChange::Updated);

        let (storage, switched) = (self.storage.clone(), plugin.clone());
        Changed::new(plugin, async move {
            stopped.await;
            drop_stale_retries(&storage, &[switched]).await;
            if let Some(dropped) = dropped {
                let prune = move |store: &Store| {
                    store.prune(&dropped);
                    Ok(())
                };
                storage.tidy(prune).await;
            }
            drop(turns_wait);
        })
    }

    pub async fn enable(&self, plugin_id: &PluginId, consent: &Consent) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let _lock = plugin.lock().await?;
        let revision = plugin.current().revision.clone();
        consent.check(|| Ok(Some(facts::enable(&plugin.id, &revision))))?;
        check_policy(&revision, &self.loader.policy)?;
        if let Some(fault) = &plugin.current().sandbox_fault {
            return Err(fault.clone());
        }
        self.integrity.verify(&plugin, &revision).await?;
        if plugin.run().is_none() {
            let id = plugin.id.clone();
            self.storage.run(move |store| store.set_enabled(&id, true)).await?;
            plugin.state_mut().enabled = true;
            plugin.start(self.closing.child_token());
            self.events.plugin_changed(&plugin.id, PluginChange::Enabled);
        }
        Ok(Changed::new(&plugin, async {}))
    }

    pub async fn disable(&self, plugin_id: &PluginId, consent: &Consent) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let _lock = plugin.lock().await?;
        consent.check(|| Ok(stopping_facts(&plugin, ConfirmAction::Disable)))?;
        if plugin.state().enabled {
            let id = plugin.id.clone();
            drop(self.stop_and_commit(&plugin, move |store| store.set_enabled(&id, false)).await?);
            plugin.state_mut().enabled = false;
            self.events.plugin_changed(&plugin.id, PluginChange::Disabled);
        }
        // A second disable also waits for the processes that the first one stopped.
        Ok(Changed::new(&plugin, plugin.stop()))
    }

    pub async fn uninstall(&self, plugin_id: &PluginId, consent: &Consent) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let _lock = plugin.lock().await?;
        plugin.check_not_builtin()?;
        consent.check(|| Ok(stopping_facts(&plugin, ConfirmAction::Uninstall)))?;
        let id = plugin.id.clone();
        let stopped = self.stop_and_commit(&plugin, move |store| store.uninstall(&id)).await?;
        self.registry.remove(&plugin.id);
        let revisions = {
            let mut state = plugin.state_mut();
            state.removed = true;
            [Some(state.current.revision.clone()), state.previous.clone()]
        };
        self.events.plugin_changed(&plugin.id, PluginChange::Removed);

        let (storage, id) = (self.storage.clone(), plugin.id.clone());
        let remove_files = move |store: &Store| {
            for revision in revisions.iter().flatten() {
                store.prune(revision);
            }
            store.clean_up_after(&id);
            Ok(())
        };
        Ok(Changed::new(&plugin, async move {
            stopped.await;
            storage.tidy(remove_files).await;
        }))
    }

    /// Stops the plugin without waiting for the disk. If `commit` fails, the store still says that the plugin is
    /// enabled, so it is started again.
    async fn stop_and_commit(
        &self,
        plugin: &Plugin,
        commit: impl FnOnce(&Store) -> Result<()> + Send + 'static,
    ) -> Result<Stopped> {
        let was_running = plugin.run().is_some();
        let stopped = plugin.stop();
        let committed = self.storage.run(commit).await;
        if committed.is_err() && was_running {
            plugin.start(self.closing.child_token());
        }
        committed.map(|()| stopped)
    }

    pub async fn configure_hooks(&self, request: &ConfigureHooksRequest, consent: &Consent) -> Result<Changed> {
        let plugin = self.registry.get(&request.plugin_id)?;
        // The keyring may keep us waiting, which must not happen under the lock.
        if plugin.current().hook_settings.is_some()
            || (request.env.is_some() && plugin.current().hook_environment.is_some())
        {
            unless_cancelled(&self.closing, self.loader.vault.prepare_to_save()).await?;
        }
        let _lock = plugin.lock().await?;
        let loaded = plugin.current();
        // This also refuses either part before the other is saved.
        let facts = configure_hooks_facts(&loaded, request, consent.asker())?;
        consent.check(|| Ok(Some(facts)))?;
        if let Some(values) = request.values.as_ref().filter(|values| !values.is_empty()) {
            loaded.hook_settings()?.save(values, consent.asker()).await?;
        }
        if let Some(env) = &request.env {
            loaded.hook_environment()?.save(env, consent.asker()).await?;
        }
        self.events.plugin_changed(&plugin.id, PluginChange::Configured);
        Ok(Changed::new(&plugin, async {}))
    }
}

pub fn configure_hooks_facts(loaded: &Loaded, request: &ConfigureHooksRequest, asker: Asker) -> Result<Confirmation> {
    let (mut given, mut losses) = (request.values.clone().unwrap_or_default(), Losses::default());
    if !given.is_empty() || request.env.is_none() {
        losses = loaded.hook_settings()?.losses(&given, asker)?;
    }
    if let Some(env) = &request.env {
        losses.variables.extend(loaded.hook_environment()?.losses(env, asker)?.variables);
        given.extend(env.clone());
    }
    Ok(facts::configure_hooks(&request.plugin_id, &loaded.revision, &given, losses))
}

/// What the user must confirm before a page disables or uninstalls the plugin. `None` if that stops no guard.
pub fn stopping_facts(plugin: &Plugin, action: ConfirmAction) -> Option<Confirmation> {
    let state = plugin.state();
    facts::stop(action, &plugin.id, &state.current.revision).filter(|_| state.enabled)
}

pub fn new_revision(prepared: &PreparedPackage, selection: Selection) -> NewRevision<'_> {
    NewRevision {
        staged: &prepared.root,
        files: prepared.files.clone(),
        digest: prepared.digest.clone(),
        source: prepared.source.clone(),
        package: prepared.package.clone(),
        selection,
        tracking: prepared.tracking.clone(),
        assignments: Assignments::new(),
        servers: HashMap::new(),
    }
}

/// Removes the prompts that were saved for retries which the plugins' current revisions cannot make.
pub async fn drop_stale_retries(storage: &Storage, plugins: &[Arc<Plugin>]) {
    let loaded: Vec<_> = plugins.iter().map(|plugin| (plugin.id.clone(), plugin.current())).collect();
    let drop_retries = move |store: &Store| {
        let mut live = HashMap::new();
        for (id, loaded) in &loaded {
            // No run has an empty key, so without consent to hooks every retry is dropped.
            live.insert(id, if loaded.revision.selection.hooks { loaded.journal_key.as_str() } else { "" });
        }
        store.drop_retries(&live)
    };
    storage.tidy(drop_retries).await;
}
