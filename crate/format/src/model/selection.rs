//! The parts of a plugin that the user agreed to, and the switches for single components.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Hook, Package, PromptKind, Sandbox};
use crate::text::{head, visible};
use crate::{ComponentId, Error, Result};

const MAX_SWITCHES: usize = 10_000;
const MAX_SWITCH_BYTES: usize = 1_024;

/// The components that the user agreed to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Selection {
    pub skills: bool,
    pub hooks: bool,
    pub mcp: bool,
    /// Lets the plugin's hooks approve a tool call, so that the user is not asked about it. Default false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub approve_tools: Option<bool>,
    /// What is switched off: `skill:NAME`, `command:NAME`, `agent:NAME`, `rule:NAME`, `hook:ID`, `server:NAME` or
    /// `tool:SERVER/NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub off: Option<Vec<String>>,
    /// Confines the plugin's hooks, embedded commands and local servers. Without it, they have all the user's rights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub sandbox: Option<Sandbox>,
}

impl Hook {
    pub fn switch_name(&self) -> String {
        format!("hook:{}", self.id)
    }
}

/// Each component of `package`, with the name of its switch.
fn switches(package: &Package) -> Vec<(ComponentId, String)> {
    let mut all = Vec::new();
    for skill in &package.skills {
        all.push((ComponentId::Skill(skill.name.clone()), format!("skill:{}", skill.name)));
    }
    for prompt in &package.prompts {
        let kind = match prompt.kind {
            PromptKind::Command => "command",
            PromptKind::Agent => "agent",
            PromptKind::Rule => "rule",
        };
        all.push((ComponentId::of_prompt(prompt), format!("{kind}:{}", prompt.name)));
    }
    all.extend(ComponentId::of_hooks(&package.hooks).into_iter().zip(package.hooks.iter().map(Hook::switch_name)));
    for server in &package.mcp_servers {
        all.push((ComponentId::Server(server.name.clone()), format!("server:{}", server.name)));
    }
    all
}

impl Selection {
    pub fn switched_off(&self) -> BTreeSet<&str> {
        self.off.iter().flatten().map(String::as_str).collect()
    }

    /// The components of `package` whose own switch is off.
    pub fn components_off(&self, package: &Package) -> HashSet<ComponentId> {
        let off = self.switched_off();
        if off.is_empty() {
            return HashSet::new();
        }
        switches(package).into_iter().filter(|(_, switch)| off.contains(switch.as_str())).map(|(id, _)| id).collect()
    }

    /// The names of a server's tools that are switched off.
    pub fn tools_off(&self, server: &str) -> HashSet<&str> {
        let prefix = format!("tool:{server}/");
        self.off.iter().flatten().filter_map(|switch| switch.strip_prefix(&prefix)).collect()
    }

    /// Refuses a switch that names nothing, since a misspelt one would leave its component on. One that `earlier` has
    /// is accepted, because a switch outlives its component in case that comes back.
    pub fn check(&self, package: &Package, earlier: &Self) -> Result<()> {
        self.sandbox.iter().try_for_each(Sandbox::check)?;
        let off = self.off.as_deref().unwrap_or_default();
        if off.len() > MAX_SWITCHES || off.iter().any(|switch| switch.len() > MAX_SWITCH_BYTES) {
            let problem = format!("expected up to {MAX_SWITCHES} switches of up to {MAX_SWITCH_BYTES} bytes");
            return Err(Error::invalid_request("selection.off", problem));
        }
        let mut unknown = self.switched_off();
        for (_, switch) in switches(package) {
            unknown.remove(switch.as_str());
        }
        for server in &package.mcp_servers {
            let prefix = format!("tool:{}/", server.name);
            unknown.retain(|switch| switch.strip_prefix(&prefix).is_none_or(str::is_empty));
        }
        match unknown.difference(&earlier.switched_off()).next() {
            Some(switch) => {
                let problem = format!(
                    "`{}` names nothing in this plugin; write `skill:`, `command:`, `agent:`, `rule:` or `server:` and a name, `hook:ID` or `tool:SERVER/NAME`",
                    head(&visible(switch), 128)
                );
                Err(Error::invalid_request("selection.off", problem))
            }
            None => Ok(()),
        }
    }

    /// Names what it allows that `earlier` did not: kinds in words, and components by their switches.
    pub fn gains_over<'a>(&self, earlier: &'a Self) -> Vec<&'a str> {
        let kinds = [
            ("skills", self.skills, earlier.skills),
            ("hooks", self.hooks, earlier.hooks),
            ("MCP servers", self.mcp, earlier.mcp),
            ("approving tool calls", self.approve_tools == Some(true), earlier.approve_tools == Some(true)),
        ];
        let (kinds, off) = (kinds.into_iter().filter(|(_, is_on, was_on)| *is_on && !was_on), self.switched_off());
        kinds
            .map(|(name, ..)| name)
            .chain(earlier.switched_off().into_iter().filter(|switch| !off.contains(switch)))
            .collect()
    }

    /// What its processes may do that those of `earlier` could not, as words that follow "It may".
    pub fn rights_gained_over(&self, earlier: &Self) -> Vec<String> {
        match (&self.sandbox, &earlier.sandbox) {
            (_, None) => Vec::new(),
            (None, Some(_)) => vec!["run unconfined, with all your own permissions".to_owned()],
            (Some(now), Some(before)) => now.gains_over(before),
        }
    }

    /// The switches that keep off in `new` what this selection has off in `old`.
    ///
    /// A hook's ID is its position, so a hook is followed by what it runs. If one that was off has been changed or
    /// removed, it cannot be told from a new one, so every new hook of its event is off.
    pub fn switches_carried(&self, old: &Package, new: &Package) -> Vec<String> {
        let were_off = self.components_off(old);
        let (old_ids, new_ids) = (ComponentId::of_hooks(&old.hooks), ComponentId::of_hooks(&new.hooks));
        let lost = old.hooks.iter().zip(&old_ids).filter(|(_, id)| were_off.contains(id) && !new_ids.contains(id));
        let events_of_lost: Vec<_> = lost.map(|(hook, _)| hook.event).collect();
        let stays_off = |(hook, id): &(&Hook, &ComponentId)| {
            were_off.contains(id) || (events_of_lost.contains(&hook.event) && !old_ids.contains(id))
        };
        let named = self.off.iter().flatten().filter(|switch| !switch.starts_with("hook:")).cloned();
        named.chain(new.hooks.iter().zip(&new_ids).filter(stays_off).map(|(hook, _)| hook.switch_name())).collect()
    }

    /// The same kinds with other switches.
    pub fn with_off(&self, mut off: Vec<String>) -> Self {
        let mut seen = HashSet::new();
        off.retain(|switch| seen.insert(switch.clone()));
        Self { off: Some(off).filter(|off| !off.is_empty()), ..self.clone() }
    }
}
