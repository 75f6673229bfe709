//! Turns a stored revision into one that is ready to run.

use std::sync::{Arc, Weak};

use ape_format::{ComponentId, Error, PluginId, Policy};
use ape_mcp::{Credentials, Host, Notice, SavedList, Server, ServerContext, binding};
use ape_secrets::{Secrets, Vault};
use ape_store::{PluginRecord, Revision, ServerRecord, ToolLists};
use ape_sys::Environment;
use ape_sys::process::Marks;
use futures::FutureExt;

use super::changes::Changes;
use super::hook_environment::HookEnvironment;
use super::hook_settings::HookSettings;
use super::integrity::Integrity;
use super::permitted::Permitted;
use super::plugin::{Loaded, Plugin, State};
use super::setups::{Setups, hook_bindings};
use crate::api::Event;
use crate::events::Events;
use crate::launch::plugin_launch;
use crate::sandbox::Sandboxing;
use crate::task::Storage;

pub struct Loader {
    pub changes: Arc<Changes>,
    pub storage: Storage,
    pub events: Arc<Events>,
    pub integrity: Integrity,
    pub host: Arc<Host>,
    pub vault: Arc<Vault>,
    pub policy: Arc<Policy>,
    pub sandboxing: Arc<Sandboxing>,
    /// What every plugin's processes get.
    pub environment: Environment,
    pub marks: Arc<Marks>,
}

impl Loader {
    /// The plugin is not started.
    pub fn load_plugin(&self, record: PluginRecord, tool_lists: &ToolLists) -> Arc<Plugin> {
        let PluginRecord { id, enabled, current, previous, assignments, scope, damage, servers, builtin: _ } = record;
        let of_hooks: Vec<_> = previous
            .iter()
            .chain([&current])
            .filter(|_| !servers.is_empty())
            .flat_map(|revision| hook_bindings(&revision.source, &revision.package))
            .collect();
        let mut setups = Setups::default();
        for (binding, saved) in servers {
            let secrets = self.secrets(&id, binding.clone(), Some(saved));
            // A revision whose record is lost has no bindings, and its repair must find what was saved for either kind.
            if of_hooks.contains(&binding) || current.fault.is_some() {
                setups.hooks.insert(binding.clone(), secrets.clone());
            }
            if !of_hooks.contains(&binding) {
                setups.servers.insert(binding, Credentials::new(secrets));
            }
        }
        Arc::new_cyclic(|plugin| {
            let fault = current.fault.clone().or(damage);
            let current = Arc::new(self.load_revision(plugin, &id, current, &mut setups, tool_lists));
            let state = State {
                enabled,
                removed: false,
                generation: 0,
                current,
                previous,
                assignments,
                scope,
                setups,
                fault,
                last_changed_file: None,
            };
            Plugin::new(id, state, self.marks.clone(), self.changes.clone())
        })
    }

    /// Adds an empty entry to `setups` for each server, and for the hooks, that has none yet.
    pub fn load_revision(
        &self,
        plugin: &Weak<Plugin>,
        plugin_id: &PluginId,
        revision: Arc<Revision>,
        setups: &mut Setups,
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
        let mut declared_servers = Vec::with_capacity(package.mcp_servers.len());
        for config in &package.mcp_servers {
            let binding = binding(config, revision.source.origin());
            let credentials = setups
                .servers
                .entry(binding.clone())
                .or_insert_with(|| Credentials::new(self.secrets(plugin_id, binding, None)));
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
                shares_project: revision.selection.share_project == Some(true),
                may_sample: revision.selection.sampling == Some(true),
                verify: Box::new(verify),
                notify: self.notifier(plugin_id.clone(), server_id.clone()),
            };
            let server = Server::new(server_id, config.clone(), credentials.clone(), self.host.clone(), context);
            server.keep_running(revision.selection.keeps_running(&config.name));
            declared_servers.push(server);
        }
        let hook_settings = HookSettings::binding(&revision.source, package).map(|binding| {
            let secrets = setups.hooks.entry(binding.clone()).or_insert_with(|| self.secrets(plugin_id, binding, None));
            HookSettings {
                follows_addresses: true,
                variables: package.hook_variables.clone(),
                secrets: secrets.clone(),
            }
        });
        let hook_environment = HookEnvironment::binding(&revision.source, package).map(|binding| {
            HookEnvironment(
                setups.hooks.entry(binding.clone()).or_insert_with(|| self.secrets(plugin_id, binding, None)).clone(),
            )
        });
        let is_permitted = |server: &&Arc<Server>| permitted.allows(&ComponentId::Server(server.config.name.clone()));
        Loaded {
            journal_key: revision.journal_key(),
            hooks: permitted.hooks(&revision),
            servers: declared_servers.iter().filter(is_permitted).cloned().collect(),
            revision,
            permitted,
            sandbox_fault,
            launch,
            hook_settings,
            hook_environment,
            usages: Default::default(),
            declared_servers,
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

    pub fn secrets(&self, owner: &PluginId, key: String, saved: Option<ServerRecord>) -> Arc<Secrets> {
        let (storage, plugin_id, binding) = (self.storage.clone(), owner.clone(), key.clone());
        let persist = move |record| {
            let (storage, plugin_id, binding) = (storage.clone(), plugin_id.clone(), binding.clone());
            async move { storage.run(move |store| store.save_server(&plugin_id, &binding, &record)).await }.boxed()
        };
        Secrets::new(self.vault.clone(), owner.clone(), key, saved, Box::new(persist))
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
