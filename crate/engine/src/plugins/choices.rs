//! The changes to a plugin that need no new files: its selection, its scope and its skills' agents.

use std::sync::Arc;

use ape_format::{ComponentId, PluginId, ProjectScope, Result, Selection};

use super::lifecycle::{Changed, Lifecycle, drop_stale_retries};
use super::plugin::{Loaded, Plugin, no_such};
use crate::api::{Confirmation, PluginChange};
use crate::consent::{Consent, facts};

impl Lifecycle {
    /// It fails if the plugin cannot have this selection.
    pub fn selection_facts(&self, plugin: &Plugin, selection: &Selection) -> Result<Option<Confirmation>> {
        let current = plugin.current().revision.clone();
        if current.fault.is_none() {
            selection.check(&current.package, &current.selection)?;
        }
        Ok(facts::set_selection(&plugin.id, &current, selection))
    }

    /// Like a disable, this does not wait for a turn to end. A change to skills, prompts or tools stops nothing.
    pub async fn set_selection(
        &self,
        plugin_id: &PluginId,
        selection: Selection,
        consent: &Consent,
    ) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let _lock = plugin.lock().await?;
        let selection = self.usable_selection(selection, Some(&plugin)).await?;
        let facts = self.selection_facts(&plugin, &selection)?;
        consent.check(|| Ok(facts))?;
        let old = plugin.current();
        if let Some(fault) = &old.revision.fault {
            return Err(fault.clone());
        }
        let (current, is_lazy) = (old.revision.clone(), self.loader.host.is_lazy);
        let commit = self.storage.run(move |store| {
            let tool_lists = if is_lazy { store.tool_lists().unwrap_or_default() } else { Default::default() };
            Ok((store.set_selection(&current, selection)?, tool_lists))
        });
        let (revision, tool_lists) = commit.await?;

        let owner = Arc::downgrade(&plugin);
        let new = self.loader.load_revision(&owner, plugin_id, revision, &mut plugin.state().credentials, &tool_lists);
        let stopped = if runs_the_same(&old, &new) {
            plugin.state().current = Arc::new(Loaded { servers: old.servers.clone(), ..new });
            None
        } else {
            // A plugin that could not be confined starts once that is no longer asked for.
            let should_run = plugin.run().is_some() || {
                let state = plugin.state();
                state.enabled && state.fault.is_none()
            };
            let stopped = plugin.stop();
            plugin.state().current = Arc::new(new);
            if should_run {
                plugin.start(self.closing.child_token());
            }
            Some(stopped)
        };
        self.events.plugin_changed(plugin_id, PluginChange::Configured);
        let (storage, changed) = (self.storage.clone(), plugin.clone());
        Ok(Changed::new(&plugin, async move {
            if let Some(stopped) = stopped {
                stopped.await;
                drop_stale_retries(&storage, &[changed]).await;
            }
        }))
    }

    pub fn scope_facts(&self, plugin: &Plugin, scope: &ProjectScope) -> Option<Confirmation> {
        let state = plugin.state();
        facts::set_scope(&plugin.id, &state.current.revision, &state.scope, scope)
    }

    /// `change` makes the new scope from the current one.
    pub async fn set_scope<F: Future<Output = Result<ProjectScope>>>(
        &self,
        plugin_id: &PluginId,
        change: impl FnOnce(ProjectScope) -> F,
        consent: &Consent,
    ) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let _lock = plugin.lock().await?;
        let earlier = plugin.state().scope.clone();
        let scope = change(earlier).await?;
        consent.check(|| Ok(self.scope_facts(&plugin, &scope)))?;
        let (id, saved) = (plugin.id.clone(), scope.clone());
        self.storage.run(move |store| store.set_scope(&id, &saved)).await?;
        plugin.state().scope = scope;
        self.events.plugin_changed(plugin_id, PluginChange::Configured);
        Ok(Changed::new(&plugin, async {}))
    }

    /// With `agents` as `None`, the skill is for every agent.
    pub async fn assign(&self, plugin_id: &PluginId, skill: String, agents: Option<Vec<String>>) -> Result<Changed> {
        let plugin = self.registry.get(plugin_id)?;
        let _lock = plugin.lock().await?;
        if plugin.current().revision.package.skills.iter().all(|known| known.name != skill) {
            return Err(no_such("skill", &skill));
        }
        let (id, saved_skill, saved_agents) = (plugin.id.clone(), skill.clone(), agents.clone());
        self.storage.run(move |store| store.assign(&id, &saved_skill, saved_agents.as_deref())).await?;
        match agents {
            Some(agents) => plugin.state().assignments.insert(skill, agents),
            None => plugin.state().assignments.remove(&skill),
        };
        self.events.plugin_changed(&plugin.id, PluginChange::Configured);
        Ok(Changed::new(&plugin, async {}))
    }
}

/// Whether two selections of one revision give its processes the same rights.
fn runs_the_same(old: &Loaded, new: &Loaded) -> bool {
    let for_hooks =
        |loaded: &Loaded| (loaded.revision.selection.hooks, loaded.revision.selection.approve_tools == Some(true));
    let servers = old.revision.package.mcp_servers.iter().map(|server| ComponentId::Server(server.name.clone()));
    let mut components = old.hook_ids.iter().cloned().chain(servers);
    old.revision.selection.sandbox == new.revision.selection.sandbox
        && for_hooks(old) == for_hooks(new)
        && components.all(|id| old.permitted.allows(&id) == new.permitted.allows(&id))
}
