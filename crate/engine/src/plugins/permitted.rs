//! What the user's selection and the host's policy leave of a revision, whoever asks.

use std::collections::{HashMap, HashSet};

use ape_format::{ComponentId, Error, Package, Policy, Result, Selection, Transport};
use ape_store::Revision;

pub struct Permitted {
    selection: Selection,
    off: HashSet<ComponentId>,
    /// Why the policy stops the whole plugin.
    pub denial: Option<Error>,
    /// Why it stops hooks and embedded commands.
    pub hooks_denial: Option<Error>,
    /// Why it stops a server, by the server's declared name.
    pub server_denials: HashMap<String, Error>,
}

/// Fails if the policy forbids the revision as a whole.
pub fn check_policy(revision: &Revision, policy: &Policy) -> Result<()> {
    if !revision.tracking.is_builtin {
        policy.check_source(&revision.source)?;
    }
    policy.check_digest(&revision.digest)
}

impl Permitted {
    pub fn new(revision: &Revision, policy: &Policy) -> Self {
        let Revision { package, selection, .. } = revision;
        let off = selection.components_off(package);
        let selected_servers = package
            .mcp_servers
            .iter()
            .filter(|server| selection.mcp && !off.contains(&ComponentId::Server(server.name.clone())));
        let server_denials = selected_servers
            .filter_map(|server| Some((server.name.clone(), policy.check_server(server, selection).err()?)))
            .collect();
        let has_commands = !package.hooks.is_empty() || !package.embedded_commands.is_empty();
        Self {
            selection: selection.clone(),
            off,
            denial: check_policy(revision, policy).err(),
            hooks_denial: policy.check_hooks(selection).err().filter(|_| selection.hooks && has_commands),
            server_denials,
        }
    }

    pub fn allows(&self, component: &ComponentId) -> bool {
        let is_kind_allowed = match component {
            ComponentId::Skill(_) | ComponentId::Prompt(..) => self.selection.skills,
            ComponentId::Hook { .. } => self.selection.hooks && self.hooks_denial.is_none(),
            ComponentId::Server(name) => self.selection.mcp && !self.server_denials.contains_key(name),
        };
        is_kind_allowed && !self.off.contains(component)
    }

    /// Whether any hook, embedded command or local server may run.
    pub fn starts_processes(&self, package: &Package) -> bool {
        let has_commands = !package.embedded_commands.is_empty()
            || ComponentId::of_hooks(&package.hooks).iter().any(|hook| self.allows(hook));
        let mut local_servers = package.mcp_servers.iter().filter(|server| server.r#type == Transport::Stdio);
        (has_commands && self.selection.hooks && self.hooks_denial.is_none())
            || local_servers.any(|server| self.allows(&ComponentId::Server(server.name.clone())))
    }

    /// The names of a server's tools that may not be listed or called.
    pub fn tools_off(&self, server: &str) -> HashSet<&str> {
        self.selection.tools_off(server)
    }

    /// One sentence for each kind of selected component that the policy stops.
    pub fn policy_notes(&self) -> Vec<String> {
        let mut notes: Vec<_> =
            self.hooks_denial.iter().chain(self.server_denials.values()).map(|denial| denial.message.clone()).collect();
        notes.sort();
        notes.dedup();
        notes
    }
}
