//! What the user's selection and the host's policy leave of a revision, whoever asks.

use std::collections::{HashMap, HashSet};

use ape_format::{
    ComponentId, Error, Hook, HookEvent, HookType, McpServer, Package, Policy, Result, Selection, Transport,
};
use ape_store::Revision;

pub struct Permitted {
    selection: Selection,
    off: HashSet<ComponentId>,
    /// Why the policy stops the whole plugin.
    pub denial: Option<Error>,
    /// Why it stops hooks and embedded commands.
    pub hooks_denial: Option<Error>,
    /// A skill that approves calls can run what it likes, so a policy against hooks stops that too.
    pub obeys_allowed_tools: bool,
    language_servers_denial: Option<Error>,
    /// Why it stops a hook that posts to an address, by the hook's ID.
    http_denials: HashMap<String, Error>,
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
        Self {
            denial: check_policy(revision, policy).err(),
            ..Self::of_package(&revision.package, &revision.selection, policy)
        }
    }

    /// It leaves aside where the package comes from.
    pub fn of_package(package: &Package, selection: &Selection, policy: &Policy) -> Self {
        let off = selection.components_off(package);
        let selected_servers = package
            .mcp_servers
            .iter()
            .filter(|server| selection.mcp && !off.contains(&ComponentId::Server(server.name.clone())));
        let server_denials = selected_servers
            .filter_map(|server| Some((server.name.clone(), policy.check_server(server, selection).err()?)))
            .collect();

        Self {
            selection: selection.clone(),
            off,
            denial: None,
            hooks_denial: policy.check_hooks(selection).err().filter(|_| selection.hooks && package.has_commands()),
            obeys_allowed_tools: selection.approve_tools == Some(true) && policy.check_hooks(selection).is_ok(),
            server_denials,
            http_denials: (package.hooks.iter().filter(|hook| selection.hooks && hook.r#type == HookType::Http))
                .filter_map(|hook| Some((hook.id.clone(), policy.check_http_hook().err()?)))
                .collect(),
            language_servers_denial: policy
                .check_server(&McpServer::default(), selection)
                .err()
                .filter(|_| selection.lsp == Some(true) && !package.lsp_servers.is_empty()),
        }
    }

    pub fn allows(&self, component: &ComponentId) -> bool {
        self.obstacle(component).is_none()
    }

    /// Why the component may not run, in a sentence for the user.
    pub fn obstacle(&self, component: &ComponentId) -> Option<&str> {
        let (is_selected, unselected, denial) = match component {
            ComponentId::Skill(_) | ComponentId::Prompt(..) => {
                (self.selection.skills, "The plugin's skills and commands are not allowed.", None)
            }
            ComponentId::Hook(id) => (
                self.selection.hooks,
                "The plugin's hooks are not allowed.",
                self.hooks_denial.as_ref().or(self.http_denials.get(id)),
            ),
            ComponentId::LanguageServer(_) => (
                self.selection.lsp == Some(true),
                "The plugin's language servers are not allowed.",
                self.language_servers_denial.as_ref(),
            ),
            ComponentId::Server(name) => {
                (self.selection.mcp, "The plugin's servers are not allowed.", self.server_denials.get(name))
            }
        };
        if !is_selected {
            Some(unselected)
        } else if self.off.contains(component) {
            Some("It is switched off.")
        } else {
            denial.map(|denial| denial.message.as_str())
        }
    }

    /// The hooks that are on. If the revision's record is lost, these are stand-ins for the guards that it may have
    /// had. They never run, since the plugin is stopped, so each of them fails where a guard would have been asked.
    pub fn hooks(&self, revision: &Revision) -> Vec<Hook> {
        if !revision.may_have_lost_guards {
            let mut hooks = revision.package.hooks.clone();
            hooks.retain(|hook| self.allows(&ComponentId::Hook(hook.id.clone())));
            return hooks;
        }
        let stand_in = |event: HookEvent| {
            let fields = serde_json::json!({
                "id": event, "event": event, "can": event.row().can, "sees": [], "command": "", "timeout": 0,
            });
            serde_json::from_value(fields).ok()
        };
        [HookEvent::UserPromptSubmit, HookEvent::PreToolUse, HookEvent::PostToolUse]
            .into_iter()
            .filter_map(stand_in)
            .collect()
    }

    /// Whether any hook, embedded command or local server may run.
    pub fn starts_processes(&self, package: &Package) -> bool {
        let has_commands = !package.embedded_commands.is_empty()
            || package.hooks.iter().any(|hook| self.allows(&ComponentId::Hook(hook.id.clone())));
        let mut local_servers = package.mcp_servers.iter().filter(|server| server.r#type == Transport::Stdio);
        (has_commands && self.selection.hooks && self.hooks_denial.is_none())
            || package.lsp_servers.iter().any(|server| self.allows(&ComponentId::LanguageServer(server.name.clone())))
            || local_servers.any(|server| self.allows(&ComponentId::Server(server.name.clone())))
    }

    /// The names of a server's tools that may not be listed or called.
    pub fn tools_off(&self, server: &str) -> HashSet<&str> {
        self.selection.tools_off(server)
    }

    /// One sentence for each kind of selected component that the policy stops.
    pub fn policy_notes(&self) -> Vec<String> {
        let mut notes: Vec<_> = self
            .hooks_denial
            .iter()
            .chain(&self.language_servers_denial)
            .chain(self.server_denials.values())
            .chain(self.http_denials.values())
            .map(|denial| denial.message.clone())
            .collect();
        notes.sort();
        notes.dedup();
        notes
    }
}
