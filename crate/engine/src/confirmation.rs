//! The facts for the main process's confirmation of a renderer's call.

use std::sync::Arc;

use ape_format::text::{head, visible};
use ape_format::{Error, ErrorCode, Hook, Location, McpServer, Package, Result, Selection, Source};
use ape_store::Revision;
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::api::{self, ConfirmAction, Confirmation, DescribeReply, DescribeRequest, Reach, parse};

impl Engine {
    pub async fn describe(self: &Arc<Self>, call: DescribeRequest, _: CancellationToken) -> Result<DescribeReply> {
        let (channel, request) = (call.channel.as_str(), call.request.to_string());
        if api::reach_of(channel) != Some(Reach::Renderer) {
            return Err(Error::new(
                ErrorCode::Forbidden,
                format!("A page may not call `{}`.", head(&visible(channel), 128)),
            ));
        }
        api::validate(channel, &request)?;
        let confirmation = match self.confirmation(channel, &request).await {
            // The call itself will say so, in its own way.
            Err(error) if error.code == ErrorCode::NotFound => None,
            confirmation => confirmation?,
        };
        Ok(DescribeReply { confirmation })
    }

    async fn confirmation(&self, channel: &str, request: &str) -> Result<Option<Confirmation>> {
        let plugin = || self.plugin(&parse::<api::PluginRequest>("request", request)?.plugin_id);
        Ok(match channel {
            "plugins.inspectSource" | "plugins.browseSource" => {
                read_path(&parse::<api::SourceRequest>("request", request)?.source)?
            }
            "plugins.reviewUpdate" => {
                let api::ReviewUpdateRequest { plugin_id, source, .. } = parse("request", request)?;
                let current = self.plugin(&plugin_id)?.current();
                read_path(source.as_ref().unwrap_or(&current.revision.source))?
                    .map(|facts| Confirmation { plugin_id: Some(plugin_id), ..facts })
            }
            "plugins.installUser" => {
                let api::InstallRequest { operation_id, selection, plugin_id } = parse("request", request)?;
                let Some(plugin_id) = plugin_id else { return Ok(None) };
                let (current, new) = (self.plugin(&plugin_id)?.current(), self.shelf.get(&operation_id)?);
                let message = format!("Update {} to {}?", label(&current.revision.package), label(&new.package));
                Some(what_would_run(
                    ConfirmAction::Update,
                    message,
                    plugin_id,
                    &new.source,
                    &new.digest,
                    &new.package,
                    selection,
                ))
            }
            "plugins.enable" => {
                let plugin = plugin()?;
                let revision = &plugin.current().revision;
                Some(of_revision(
                    ConfirmAction::Enable,
                    format!("Enable {}?", label(&revision.package)),
                    &plugin.id,
                    revision,
                ))
            }
            "plugins.rollback" => {
                let plugin = plugin()?;
                let previous = plugin.state.lock().previous.clone();
                previous.map(|previous| {
                    of_revision(
                        ConfirmAction::Rollback,
                        format!("Roll back to {}?", label(&previous.package)),
                        &plugin.id,
                        &previous,
                    )
                })
            }
            "plugins.retryHook" => {
                let api::RetryHookRequest { plugin_id, invocation_id } = parse("request", request)?;
                let (active, _, hook) = self.run_to_retry(&plugin_id, invocation_id).await?;
                let revision = &active.loaded.revision;
                let detail = lines([hook_line(&hook), "Running it again may repeat its side effects.".to_owned()]);
                let message = format!("Run a hook of {} again?", label(&revision.package));
                Some(Confirmation { detail, ..of_revision(ConfirmAction::RetryHook, message, &plugin_id, revision) })
            }
            "plugins.configureMcp" => {
                let api::ConfigureRequest { plugin_id, server_name, values } = parse("request", request)?;
                let current = self.plugin(&plugin_id)?.current();
                let server = current.server(&server_name)?;
                ape_mcp::check_names(&server.config, &values)?;
                let message = format!(
                    "Save settings for the MCP server \"{}\" of {}?",
                    server.config.name,
                    label(&current.revision.package)
                );
                let settings = values.keys().map(|name| format!("Sets: {}", head(name, 128)));
                Some(Confirmation {
                    detail: lines(server_lines(&server.config).into_iter().chain(settings)),
                    server_name: Some(server.id.clone()),
                    variables: Some(values.into_keys().collect()),
                    ..of_revision(ConfirmAction::ConfigureMcp, message, &plugin_id, &current.revision)
                })
            }
            _ => None,
        })
    }
}

fn question(action: ConfirmAction, message: &str, detail: String) -> Confirmation {
    let (path, plugin_id, source, digest, package, selection, server_name, variables) = Default::default();
    Confirmation {
        action,
        message: visible(message),
        detail,
        path,
        plugin_id,
        source,
        digest,
        package,
        selection,
        server_name,
        variables,
    }
}

fn read_path(source: &Source) -> Result<Option<Confirmation>> {
    let (what, path) = match &source.location {
        Location::Git { .. } => return Ok(None),
        Location::Zip { path } => ("ZIP file", path),
        Location::Directory { path } => ("folder", path),
    };
    // Merely opening a share sends the user's credentials to its host.
    let spelled = path.replace('\\', "/").to_ascii_lowercase();
    let from_root = ape_format::path::resolve("", spelled.trim_start_matches('/')).map(|path| format!("/{path}/"));
    let is_automounted = from_root.is_none_or(|path| path.starts_with("/net/") || path.starts_with("/network/"));
    if spelled.starts_with("//") || spelled.starts_with("/??/") || (spelled.starts_with('/') && is_automounted) {
        return Err(Error::new(
            ErrorCode::Forbidden,
            "A page may not name a network share. Copy the plugin to this computer first.",
        ));
    }
    ape_source::local_path(path)?;
    let message = format!("Read this {what} to look for a plugin?");
    Ok(Some(Confirmation { path: Some(path.clone()), ..question(ConfirmAction::ReadPath, &message, visible(path)) }))
}

fn label(package: &Package) -> String {
    let version =
        if package.version == "unversioned" { String::new() } else { format!(" {}", head(&package.version, 32)) };
    format!("\"{}\"{version}", head(&package.name, 80))
}

fn of_revision(action: ConfirmAction, message: String, plugin_id: &str, revision: &Revision) -> Confirmation {
    what_would_run(
        action,
        message,
        plugin_id.to_owned(),
        &revision.source,
        &revision.digest,
        &revision.package,
        revision.selection,
    )
}

/// Commands come first, and whole, so that no long name can push them out of sight.
fn what_would_run(
    action: ConfirmAction,
    message: String,
    plugin_id: String,
    source: &Source,
    digest: &str,
    package: &Arc<Package>,
    selection: Selection,
) -> Confirmation {
    let mut all: Vec<_> = package.hooks.iter().filter(|_| selection.hooks).map(hook_line).collect();
    all.extend(package.mcp_servers.iter().filter(|_| selection.mcp).flat_map(server_lines));
    if !all.is_empty() {
        all.insert(0, "Hooks and local servers run with your own permissions.".to_owned());
    }
    if selection.skills && package.skills.len() + package.prompts.len() > 0 {
        all.push(format!("Skills: {}. Prompts: {}.", package.skills.len(), package.prompts.len()));
    }
    let (Location::Git { url: place, .. } | Location::Zip { path: place } | Location::Directory { path: place }) =
        &source.location;
    all.extend([format!("Source: {place}"), format!("Digest: {digest}")]);
    Confirmation {
        plugin_id: Some(plugin_id),
        source: Some(source.clone()),
        digest: Some(digest.to_owned()),
        package: Some(package.clone()),
        selection: Some(selection),
        ..question(action, &message, lines(all))
    }
}

fn hook_line(hook: &Hook) -> String {
    let command = hook.command_windows.clone().filter(|_| cfg!(windows)).unwrap_or_else(|| hook.command_line());
    format!("{} hook: {command}", hook.event.name())
}

fn server_lines(server: &McpServer) -> Vec<String> {
    let env = server.env.iter().flatten().map(|(name, template)| format!("  {name}={template}"));
    let headers = server.headers.iter().flatten().map(|(name, template)| format!("  {name}: {template}"));
    [format!("MCP server \"{}\": {}", head(&server.name, 80), server.destination())]
        .into_iter()
        .chain(server.cwd.iter().map(|cwd| format!("  in {cwd}")))
        .chain(env)
        .chain(headers)
        .collect()
}

fn lines(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|line| visible(&line)).collect::<Vec<_>>().join("\n")
}
