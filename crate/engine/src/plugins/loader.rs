//! Turns a stored revision into one that is ready to run.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use ape_format::{ComponentId, Error, Package, PluginId, Policy, Source, fingerprint};
use ape_mcp::{Credentials, Host, Notice, SavedList, Server, ServerContext, Vault, binding};
use ape_store::{PluginRecord, Revision, ServerRecord, ToolLists};
use ape_sys::Environment;
use futures::FutureExt;

use super::hook_settings::HookSettings;
use super::integrity::Integrity;
use super::permitted::Permitted;
use super::plugin::{Loaded, Plugin, State};
use crate::api::Event;
use crate::events::Events;
use crate::launch::plugin_launch;
use crate::sandbox::Sandboxing;
use crate::task::Storage;

pub struct Loader {
    pub storage: Storage,
    pub events: Arc<Events>,
    pub integrity: Integrity,
    pub host: Arc<Host>,
    pub vault: Arc<Vault>,
    pub policy: Arc<Policy>,
    pub sandboxing: Arc<Sandboxing>,
    /// What every plugin's processes get.
    pub environment: Environment,
}

/// The keys under which the setup of the package's servers and hooks is saved.
pub fn bindings(source: &Source, package: &Package) -> Vec<String> {
    let for_hooks = HookSettings::config_of(package).map(|config| HookSettings::binding(&config, source));
    package.mcp_servers.iter().map(|server| binding(server, source.origin())).chain(for_hooks).collect()
}

impl Loader {
    /// The plugin is not started.
    pub fn load_plugin(&self, record: PluginRecord, tool_lists: &ToolLists) -> Arc<Plugin> {
        let PluginRecord { id, enabled, current, previous, assignments, scope, damage, servers, builtin: _ } = record;
        let mut credentials = HashMap::new();
        for (binding, saved) in servers {
            credentials.insert(binding.clone(), self.credentials(&id, binding, Some(saved)));
        }
        Arc::new_cyclic(|plugin| {
            let fault = current.fault.clone().or(damage);
            let current = Arc::new(self.load_revision(plugin, &id, current, &mut credentials, tool_lists));
            let state = State {
                enabled,
                removed: false,
                generation: 0,
                current,
                previous,
                assignments,
                scope,
                credentials,
                fault,
                last_changed_file: None,
            };
            Plugin::new(id, state)
        })
    }

    /// Adds empty `credentials` for each server that has none yet.
    pub fn load_revision(
        &self,
        plugin: &Weak<Plugin>,
        plugin_id: &PluginId,
        revision: Arc<Revision>,
        credentials: &mut HashMap<String, Arc<Credentials>>,
        tool_lists: &ToolLists,
    ) -> Loaded {
        let (package, data) = (&revision.package, self.storage.0.data_folder(plugin_id));
        let permitted = Permitted::new(&revision, &self.policy);
        let (confinement, sandbox_fault) =
            match self.sandboxing.confinement(plugin_id, revision.snapshot.root(), &revision.selection) {
                Ok(confinement) => (confinement, None),
                Err(fault) => (None, Some(fault).filter(|_| permitted.starts_processes(package))),
            };
        let launch = plugin_launch(&self.environment, plugin_id, revision.snapshot.root(), &data, confinement);
        let mut servers = Vec::new();
        for config in
            package.mcp_servers.iter().filter(|server| permitted.allows(&ComponentId::Server(server.name.clone())))
        {
            let binding = binding(config, revision.source.origin());
            let credentials =
                credentials.entry(binding.clone()).or_insert_with(|| self.credentials(plugin_id, binding, None));
            let server_id = plugin_id.server_id(&config.name);
            let (integrity, plugin, checked) = (self.integrity.clone(), plugin.clone(), revision.clone());
            let verify = move || {
                let (integrity, plugin, checked) = (integrity.clone(), plugin.upgrade(), checked.clone());
                async move { integrity.verify(&*plugin.ok_or_else(Error::closed)?, &checked).await }.boxed()
            };
            let context = ServerContext {
                launch: launch.clone(),
                dialect: package.dialect,
                digest: revision.digest.clone(),
                saved_list: self.saved_list(plugin_id, &config.name, tool_lists),
                verify: Box::new(verify),
                notify: self.notifier(plugin_id.clone(), server_id.clone()),
            };
            servers.push(Server::new(server_id, config.clone(), credentials.clone(), self.host.clone(), context));
        }
        let hook_settings = HookSettings::config_of(package).map(|config| {
            let binding = HookSettings::binding(&config, &revision.source);
            let saved =
                credentials.entry(binding.clone()).or_insert_with(|| self.credentials(plugin_id, binding, None));
            HookSettings { config, credentials: saved.clone() }
        });
        let (journal_key, hook_ids) = (journal_key(&revision), ComponentId::of_hooks(&package.hooks));
        Loaded {
            revision,
            permitted,
            sandbox_fault,
            journal_key,
            launch,
            hook_ids,
            hook_settings,
            usages: Default::default(),
            servers,
        }
    }

    fn saved_list(&self, plugin_id: &PluginId, server: &str, tool_lists: &ToolLists) -> Arc<SavedList> {
        let (storage, key) = (self.storage.clone(), (plugin_id.clone(), server.to_owned()));
        let saved = tool_lists.get(&key).map(String::as_str);
        let persist = move |list: String| {
            let (storage, (plugin_id, server)) = (storage.clone(), key.clone());
            async move { storage.run(move |store| store.save_tool_list(&plugin_id, &server, &list)).await }.boxed()
        };
        Arc::new(SavedList::new(saved, Box::new(persist)))
    }

    pub fn credentials(&self, plugin_id: &PluginId, binding: String, saved: Option<ServerRecord>) -> Arc<Credentials> {
        let context = format!("{plugin_id}/{binding}");
        let (storage, plugin_id) = (self.storage.clone(), plugin_id.clone());
        let persist = move |record| {
            let (storage, plugin_id, binding) = (storage.clone(), plugin_id.clone(), binding.clone());
            async move { storage.run(move |store| store.save_server(&plugin_id, &binding, &record)).await }.boxed()
        };
        Arc::new(Credentials::new(self.vault.clone(), context, saved, Box::new(persist)))
    }

    fn notifier(&self, plugin_id: PluginId, server_name: String) -> Box<dyn Fn(Notice) + Send + Sync> {
        let events = self.events.clone();
        Box::new(move |notice| {
            let (plugin_id, server_name) = (plugin_id.clone(), server_name.clone());
            events.emit(match notice {
                Notice::State { state, last_error, project } => {
                    let cwd = project.map(|folder| folder.to_string_lossy().into_owned());
                    Event::McpState { plugin_id, server_name, state, last_error, cwd }
                }
                Notice::ElicitationComplete(elicitation_id) => {
                    Event::McpElicitationComplete { plugin_id, server_name, elicitation_id }
                }
                Notice::ListChanged(list) => Event::McpListChanged { plugin_id, server_name, list },
            });
        })
    }
}

/// Stored runs are found by this, so the way it is computed must never change.
fn journal_key(revision: &Revision) -> String {
    let hooks = revision.package.hooks.iter().map(|hook| (&hook.id, &hook.matcher, &hook.command, &hook.args));
    fingerprint(&[&revision.digest, &serde_json::json!(hooks.collect::<Vec<_>>()).to_string()])
}
