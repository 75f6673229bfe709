//! What the user is asked to confirm for each kind of call, and the text of the dialog.

use std::collections::BTreeMap;
use std::sync::Arc;

use ape_format::text::{head, some_of, visible};
use ape_format::{
    ComponentId, Error, ErrorCode, Hook, Location, McpServer, Package, PluginId, Power, ProjectScope, Result,
    Selection, Source,
};
use ape_mcp::{Credentials, GivenValues, Losses, Server};
use ape_store::Revision;

use crate::api::{ConfirmAction, Confirmation, LostSetup};

/// An installed or a prepared revision, with the components that would be allowed to run.
pub struct WouldRun<'a> {
    pub source: &'a Source,
    pub digest: &'a str,
    pub package: &'a Arc<Package>,
    pub selection: &'a Selection,
}

impl<'a> From<&'a Revision> for WouldRun<'a> {
    fn from(revision: &'a Revision) -> Self {
        let Revision { source, digest, package, selection, .. } = revision;
        Self { source, digest, package, selection }
    }
}

pub fn enable(plugin_id: &PluginId, current: &Revision) -> Confirmation {
    let message = format!("Enable {}?", label(&current.package));
    about_revision(ConfirmAction::Enable, &message, plugin_id, current.into())
}

pub fn update(plugin_id: &PluginId, current: &Revision, new: WouldRun) -> Confirmation {
    let message = format!("Update {} to {}?", label(&current.package), label(new.package));
    let carried = new.selection.with_off(current.selection.switches_carried(&current.package, new.package));
    let gains = gain_lines(new.selection, &Selection { sandbox: current.selection.sandbox.clone(), ..carried });
    let (source, package) = (new.source, new.package);
    let mut update = about_revision(ConfirmAction::Update, &message, plugin_id, new);
    if !gains.is_empty() {
        update.detail = format!("{gains}\n{}", update.detail);
    }
    if !is_other_plugin((&current.source, &current.package), (source, package)) {
        return update;
    }
    let whose = |package: &Package, source: &Source| {
        format!("\"{}\" from {}", head(&package.name, 80), head(source.origin(), 256))
    };
    let warning = format!(
        "This may be a different plugin: {} would be replaced by {}, which gets its data folder.",
        whose(&current.package, &current.source),
        whose(package, source)
    );
    Confirmation { detail: format!("{}\n{}", visible(&warning), update.detail), other_plugin: Some(true), ..update }
}

/// Whether a package has another name or origin than the one that it would replace.
pub fn is_other_plugin((old_source, old): (&Source, &Package), (new_source, new): (&Source, &Package)) -> bool {
    old_source.origin() != new_source.origin()
        || (old.name != new.name && !old_source.is_same_imported_file(new_source))
}

/// `None` if `selection` allows nothing new.
pub fn set_selection(plugin_id: &PluginId, current: &Revision, selection: &Selection) -> Option<Confirmation> {
    let message = format!("Allow more of {}?", label(&current.package));
    let gains = gain_lines(selection, &current.selection);
    if gains.is_empty() {
        return None;
    }
    let confirmation =
        about_revision(ConfirmAction::SetSelection, &message, plugin_id, WouldRun { selection, ..current.into() });
    Some(Confirmation { detail: format!("{gains}\n{}", confirmation.detail), ..confirmation })
}

/// Each has a line of its own, so that none is hidden among many.
fn gain_lines(selection: &Selection, earlier: &Selection) -> String {
    let switches = selection.gains_over(earlier).into_iter().map(|gain| format!("Switches on: {gain}"));
    let rights = selection.rights_gained_over(earlier).into_iter().map(|right| format!("It may now {right}"));
    join_lines(rights.chain(switches))
}

fn rights_lines(selection: &Selection) -> Vec<String> {
    let Some(sandbox) = &selection.sandbox else {
        return vec!["Hooks and local servers run with your own permissions.".to_owned()];
    };
    let network = if sandbox.network { "" } else { ", with no network" };
    let mut lines = vec![format!("Hooks and local servers are confined to their own folders{network}.")];
    lines.extend(sandbox.grants().iter().map(|grant| format!("  They may also {grant}")));
    lines
}

/// `None` if `scope` adds no project.
pub fn set_scope(
    plugin_id: &PluginId,
    current: &Revision,
    earlier: &ProjectScope,
    scope: &ProjectScope,
) -> Option<Confirmation> {
    if !scope.is_wider_than(earlier) {
        return None;
    }
    let message = format!("Use {} in more projects?", label(&current.package));
    let confirmation = about_revision(ConfirmAction::SetScope, &message, plugin_id, current.into());
    let mut lines = match &scope.only {
        Some(folders) => folders.iter().map(|folder| format!("In: {folder}")).collect(),
        None => vec!["In: every project".to_owned()],
    };
    lines.extend(scope.except.iter().map(|folder| format!("Except in: {folder}")));
    let detail = format!("{}\n{}", join_lines(lines), confirmation.detail);
    Some(Confirmation { detail, scope: Some(scope.clone()), ..confirmation })
}

pub fn rollback(plugin_id: &PluginId, previous: &Revision) -> Confirmation {
    let message = format!("Roll back to {}?", label(&previous.package));
    about_revision(ConfirmAction::Rollback, &message, plugin_id, previous.into())
}

pub fn retry_hook(plugin_id: &PluginId, current: &Revision, hook: &Hook) -> Confirmation {
    let message = format!("Run a hook of {} again?", label(&current.package));
    let detail = join_lines([hook_line(hook), "Running it again may repeat its side effects.".to_owned()]);
    Confirmation { detail, ..about_revision(ConfirmAction::RetryHook, &message, plugin_id, current.into()) }
}

/// Fails if `values` cannot be saved, so that no dialog is shown in vain.
pub fn configure(
    plugin_id: &PluginId,
    current: &Revision,
    server: &Server,
    values: &GivenValues,
) -> Result<Confirmation> {
    let Losses { variables, sign_in } = server.credentials.losses(&server.config, values)?;
    let message =
        format!("Save settings for the MCP server \"{}\" of {}?", server.config.name, label(&current.package));
    let confirmation = Confirmation {
        detail: join_lines(server_lines(&server.config).into_iter().chain(setting_lines(values))),
        server_name: Some(server.id.clone()),
        variables: Some(values.keys().cloned().collect()),
        ..about_revision(ConfirmAction::ConfigureMcp, &message, plugin_id, current.into())
    };
    Ok(with_losses(confirmation, vec![LostSetup { server_name: server.id.clone(), variables, sign_in }]))
}

/// `settings` stands for the hooks' settings. It fails if `values` names one that they do not have.
pub fn configure_hooks(
    plugin_id: &PluginId,
    current: &Revision,
    settings: &McpServer,
    credentials: &Credentials,
    values: &GivenValues,
) -> Result<Confirmation> {
    let Losses { variables, sign_in } = credentials.losses(settings, values)?;
    let message = format!("Save settings for the hooks of {}?", label(&current.package));
    let confirmation = Confirmation {
        detail: join_lines(hook_lines(&current.package, &current.selection).into_iter().chain(setting_lines(values))),
        variables: Some(values.keys().cloned().collect()),
        ..about_revision(ConfirmAction::ConfigureHooks, &message, plugin_id, current.into())
    };
    Ok(with_losses(confirmation, vec![LostSetup { server_name: settings.name.clone(), variables, sign_in }]))
}

fn setting_lines(values: &GivenValues) -> impl Iterator<Item = String> {
    values
        .iter()
        .map(|(name, value)| format!("{}: {}", if value.is_removal() { "Removes" } else { "Sets" }, head(name, 128)))
}

/// Adds to an update's facts the variables whose values come with it, by server, and what saving those removes.
pub fn with_supplied_values(
    mut update: Confirmation,
    supplied: &BTreeMap<String, Vec<String>>,
    losses: Vec<LostSetup>,
) -> Confirmation {
    for (server, names) in supplied {
        update
            .detail
            .push_str(&format!("\n{}", visible(&format!("Sets for \"{}\": {}", head(server, 80), names.join(", ")))));
    }
    with_losses(update, losses)
}

fn with_losses(mut confirmation: Confirmation, mut losses: Vec<LostSetup>) -> Confirmation {
    losses.retain(|lost| !lost.is_empty());
    for lost in &losses {
        let values = lost.variables.iter().map(|name| format!("the saved {}", head(name, 128)));
        let items: Vec<_> = values.chain(lost.sign_in.then(|| "your sign-in".to_owned())).collect();
        let line = format!("This changes where the secrets go, so it also removes {}.", items.join(" and "));
        confirmation.detail.push_str(&format!("\n{}", visible(&line)));
    }
    Confirmation { loses: Some(losses).filter(|losses| !losses.is_empty()), ..confirmation }
}

/// `None` for an address or a pasted text, which reads nothing from this computer.
pub fn read_path(source: &Source, plugin_id: Option<&PluginId>) -> Result<Option<Confirmation>> {
    let (what, path) = match &source.location {
        Location::Git { .. } | Location::Archive { .. } | Location::Config { path: None, .. } => return Ok(None),
        Location::Zip { path } => ("ZIP file to look for a plugin", path),
        Location::Directory { path } => ("folder to look for a plugin", path),
        Location::Config { path: Some(path), .. } => ("file to import its MCP servers, with their keys", path),
    };
    // Merely opening a share sends the user's credentials to its host.
    if is_network_share(path) {
        let message = "A page may not name a network share. Copy the plugin to this computer first.";
        return Err(Error::new(ErrorCode::Forbidden, message));
    }
    ape_source::local_path(path)?;
    let message = format!("Read this {what}?");
    let question = question(ConfirmAction::ReadPath, &message, visible(path));
    Ok(Some(Confirmation { path: Some(path.clone()), plugin_id: plugin_id.cloned(), ..question }))
}

pub fn is_network_share(path: &str) -> bool {
    let path = path.replace('\\', "/").to_ascii_lowercase();
    if path.starts_with("//") || path.starts_with("/??/") {
        return true;
    }
    let Some(from_root) = path.strip_prefix('/') else { return false };
    // These folders mount a share as soon as they are entered. A path that climbs above the root may hide one.
    match ape_format::path::resolve("", from_root) {
        Some(resolved) => matches!(resolved.split('/').next(), Some("net" | "network")),
        None => true,
    }
}

fn question(action: ConfirmAction, message: &str, detail: String) -> Confirmation {
    Confirmation {
        action,
        message: visible(message),
        detail,
        path: None,
        plugin_id: None,
        source: None,
        digest: None,
        package: None,
        selection: None,
        server_name: None,
        variables: None,
        loses: None,
        other_plugin: None,
        scope: None,
    }
}

fn label(package: &Package) -> String {
    let version =
        if package.version == "unversioned" { String::new() } else { format!(" {}", head(&package.version, 32)) };
    format!("\"{}\"{version}", head(&package.name, 80))
}

/// Commands come first and are never shortened, so that no long name can push them out of sight.
fn about_revision(action: ConfirmAction, message: &str, plugin_id: &PluginId, revision: WouldRun) -> Confirmation {
    let WouldRun { source, digest, package, selection } = revision;
    let mut lines = Vec::new();
    if selection.hooks {
        lines.extend(hook_lines(package, selection));
        let embedded = package.embedded_commands.iter();
        lines.extend(embedded.map(|embedded| format!("Run by /{}: {}", head(&embedded.name, 80), embedded.command)));
    }
    if selection.mcp {
        let off = selection.components_off(package);
        let is_on = |server: &&McpServer| !off.contains(&ComponentId::Server(server.name.clone()));
        lines.extend(package.mcp_servers.iter().filter(is_on).flat_map(server_lines));
    }
    if !lines.is_empty() {
        lines.splice(0..0, rights_lines(selection));
    }
    if selection.skills && package.skills.len() + package.prompts.len() > 0 {
        lines.push(format!("Skills: {}. Prompts: {}.", package.skills.len(), package.prompts.len()));
    }
    if !selection.switched_off().is_empty() {
        lines.push(format!("Switched off: {}.", some_of(&Vec::from_iter(selection.switched_off()))));
    }
    lines.extend(source_lines(source));
    lines.push(format!("Digest: {digest}"));
    Confirmation {
        plugin_id: Some(plugin_id.clone()),
        source: Some(source.clone()),
        digest: Some(digest.to_owned()),
        package: Some(package.clone()),
        selection: Some(selection.clone()),
        ..question(action, message, join_lines(lines))
    }
}

/// The repository alone does not say whose code it is: anyone can put code under a ref such as `refs/pull/7/head`.
fn source_lines(source: &Source) -> Vec<String> {
    let (git_ref, commit) = match &source.location {
        Location::Git { r#ref, commit, .. } => (r#ref.as_deref(), commit.as_deref()),
        Location::Archive { .. } | Location::Zip { .. } | Location::Directory { .. } | Location::Config { .. } => {
            (None, None)
        }
    };
    let folder = source.subdirectory.as_deref().filter(|folder| *folder != ".");
    let facts = [("Source", Some(source.place())), ("Ref", git_ref), ("Commit", commit), ("Folder", folder)];
    facts.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))).collect()
}

fn hook_lines(package: &Package, selection: &Selection) -> Vec<String> {
    let (mut lines, off) = (Vec::new(), selection.components_off(package));
    let hooks = package.hooks.iter().zip(ComponentId::of_hooks(&package.hooks));
    for (hook, _) in hooks.filter(|(_, id)| !off.contains(id)) {
        lines.push(hook_line(hook));
        let scope: Vec<_> = [&hook.matcher, &hook.r#if].into_iter().flatten().map(String::as_str).collect();
        if hook.event.is_about_a_tool() && !scope.is_empty() {
            lines.push(format!("  For: {}", scope.join(", if ")));
        }
        lines.push(format!("  {}", hook.powers_in_words()));
    }
    if package.hooks.iter().any(|hook| hook.can.contains(&Power::Approve)) {
        lines.push(match selection.approve_tools {
            Some(true) => {
                "You allow these hooks to approve tool calls, so you will not be asked about those.".to_owned()
            }
            _ => "You do not allow these hooks to approve tool calls.".to_owned(),
        });
    }
    for variable in &package.hook_variables {
        let default = variable.default.as_ref().map(|default| format!(", which defaults to: {default}"));
        lines.push(format!("The hooks get the setting {}{}", variable.name, default.unwrap_or_default()));
    }
    lines
}

fn hook_line(hook: &Hook) -> String {
    let command = match &hook.command_windows {
        Some(command) if cfg!(windows) => command.clone(),
        _ => hook.command_line(),
    };
    format!("{} hook: {command}", hook.event.name())
}

fn server_lines(server: &McpServer) -> Vec<String> {
    let mut lines = vec![format!("MCP server \"{}\": {}", head(&server.name, 80), server.destination())];
    lines.extend(server.cwd.iter().map(|cwd| format!("  in {cwd}")));
    lines.extend(server.env.iter().flatten().map(|(name, template)| format!("  {name}={template}")));
    lines.extend(server.headers.iter().flatten().map(|(name, template)| format!("  {name}: {template}")));
    // A default is used without the user ever typing it, so it can decide what runs or where a token goes.
    for variable in server.variables() {
        if let Some(default) = &variable.default {
            lines.push(format!("  {} defaults to: {default}", variable.name));
        }
    }
    lines
}

fn join_lines(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|line| visible(&line)).collect::<Vec<_>>().join("\n")
}
