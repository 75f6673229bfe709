//! The one place that decides what may run. Skills, hooks and calls to servers all ask it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use ape_format::text::{head, visible};
use ape_format::{ComponentId, Error, Hook, HookSupport, PluginId, Prompt, Result, SessionId, Skill, path};
use ape_mcp::{Lease, Server};
use tokio::sync::OnceCell;

use crate::exclusions::Exclusions;
use crate::plugins::plugin::{Loaded, Plugin, Run};
use crate::plugins::registry::Registry;
use crate::projects;
use crate::task::blocking;

/// Who is asking. A field is `None` where the call does not say.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// It may leave plugins out.
    pub session: Option<SessionId>,
    /// It narrows the answer through the assignments of skills.
    pub agent: Option<String>,
    /// It must be in a plugin's scope, and it chooses among a server's instances.
    pub project: Option<PathBuf>,
    /// The project is the request's own `cwd`, and not its session's.
    pub names_project: bool,
    /// The call sets a plugin up, so the projects in which that applies do not matter.
    pub is_for_setup: bool,
    /// What `project` stands for on disk. The resolver finds out once, if any plugin has a scope.
    pub project_paths: OnceCell<Vec<PathBuf>>,
}

impl Scope {
    pub fn for_setup() -> Self {
        Self { is_for_setup: true, ..Self::default() }
    }
}

/// What one plugin may run for a scope. It holds until it is withdrawn.
#[derive(Clone)]
pub struct Allowed {
    pub plugin: Arc<Plugin>,
    pub loaded: Arc<Loaded>,
    pub run: Run,
    /// Components that are permitted, but not for this scope's agent.
    withheld: HashSet<ComponentId>,
    /// These let it notice that the plugin has since been left out of the session or the project.
    scope: Arc<Scope>,
    resolver: Resolver,
}

impl Allowed {
    fn new(plugin: &Arc<Plugin>, run: Run, scope: &Scope, resolver: &Resolver) -> Self {
        let state = plugin.state();
        let mut withheld = HashSet::new();
        if let Some(agent) = &scope.agent {
            let for_others = state.assignments.iter().filter(|(_, agents)| !agents.contains(agent));
            withheld.extend(for_others.map(|(skill, _)| ComponentId::Skill(skill.clone())));
        }
        Self {
            plugin: plugin.clone(),
            loaded: state.current.clone(),
            run,
            withheld,
            scope: Arc::new(scope.clone()),
            resolver: resolver.clone(),
        }
    }

    fn allows(&self, component: &ComponentId) -> bool {
        self.loaded.permitted.allows(component) && !self.withheld.contains(component)
    }

    /// Whether `file` belongs to a skill or prompt that may not be used. A file in nested skills is the innermost's.
    pub fn withholds_file(&self, file: &str) -> bool {
        let package = &self.loaded.revision.package;
        let has_file = |skill: &&Skill| skill.file("SKILL.md") == file || path::within(&skill.path, file).is_some();
        let owner = package.skills.iter().filter(has_file).max_by_key(|skill| skill.path.len());
        let mut prompts = package.prompts.iter().filter(|prompt| prompt.path == file);
        owner.is_some_and(|skill| !self.allows(&ComponentId::Skill(skill.name.clone())))
            || prompts.any(|prompt| !self.allows(&ComponentId::of_prompt(prompt)))
    }

    pub fn is_withdrawn(&self) -> bool {
        self.run.permit.is_cancelled() || self.resolver.obstacle(&self.plugin, &self.scope).is_some()
    }

    /// Switching a skill or a prompt off withdraws nothing else, so whoever uses one must ask again.
    pub fn is_still_on(&self, component: &ComponentId) -> bool {
        self.plugin.current().permitted.allows(component)
    }

    /// Why the plugin is stopped, if it is stopped although the user has it enabled.
    pub fn fault(&self) -> Option<Error> {
        let state = self.plugin.state();
        state.obstacle().cloned().filter(|_| state.enabled && !state.removed && self.run.permit.is_cancelled())
    }

    pub fn name(&self) -> &str {
        &self.loaded.revision.package.name
    }

    pub fn dialect(&self) -> ape_format::Dialect {
        self.loaded.revision.package.dialect
    }

    /// Whether the plugin has since been updated or rolled back.
    pub fn is_replaced(&self) -> bool {
        !Arc::ptr_eq(&self.plugin.current(), &self.loaded)
    }

    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.loaded.revision.package.skills.iter().filter(|skill| self.allows(&ComponentId::Skill(skill.name.clone())))
    }

    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.loaded.revision.package.prompts.iter().filter(|prompt| self.allows(&ComponentId::of_prompt(prompt)))
    }

    pub fn hooks(&self) -> impl Iterator<Item = &Hook> {
        let hooks = self.loaded.revision.package.hooks.iter().zip(&self.loaded.hook_ids);
        // The plugin may have been reviewed under a host that supported more than this one.
        let support = &self.resolver.hook_support;
        let is_supported = |hook: &Hook| support.reports(hook.event) && (support.has_decisions() || !hook.is_async());
        hooks.filter(move |(hook, id)| is_supported(hook) && self.allows(id)).map(|(hook, _)| hook)
    }

    /// Why a command that the file `path` embeds may not run, as a clause. `None` if it may.
    pub fn obstacle_to_embedded(&self, path: &str, command: &str) -> Option<&'static str> {
        let revision = &self.loaded.revision;
        let mut reviewed = revision.package.embedded_commands.iter();
        if !self.resolver.hook_support.has_decisions() {
            Some("this app does not run embedded commands")
        } else if !reviewed.any(|reviewed| reviewed.path == path && reviewed.command == command) {
            Some("the plugin's review did not cover it")
        } else if !revision.selection.hooks {
            Some("the user has not allowed this plugin's hooks")
        } else if self.loaded.permitted.hooks_denial.is_some() {
            Some("this app's policy does not allow embedded commands")
        } else {
            None
        }
    }

    fn check_tool(&self, server: &Server, name: &str) -> Result<()> {
        if !self.loaded.permitted.tools_off(&server.config.name).contains(name) {
            return Ok(());
        }
        let message = format!("The tool `{}` is switched off.", head(&visible(name), 128));
        Err(Error::not_found(message).with("serverName", server.id.as_str()))
    }

    pub fn servers(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.loaded.servers.iter().filter(|server| self.allows(&ComponentId::Server(server.config.name.clone())))
    }
}

/// Its async methods first wait for the changes that were asked for earlier, so a call never overtakes one.
#[derive(Clone)]
pub struct Resolver {
    registry: Arc<Registry>,
    hook_support: Arc<HookSupport>,
    pub exclusions: Arc<Exclusions>,
}

impl Resolver {
    pub fn new(registry: Arc<Registry>, hook_support: Arc<HookSupport>, exclusions: Arc<Exclusions>) -> Self {
        Self { registry, hook_support, exclusions }
    }

    /// Looks the project up on disk, unless none of `plugins` cares where it is.
    async fn locate(&self, scope: &Scope, plugins: &[Arc<Plugin>]) {
        if let Some(project) = scope.project.clone()
            && plugins.iter().any(|plugin| !plugin.state().scope.is_everywhere())
        {
            let _ = scope.project_paths.get_or_try_init(|| blocking(move || Ok(projects::paths_of(&project)))).await;
        }
    }

    pub fn has_scopes(&self) -> bool {
        self.registry.all().iter().any(|plugin| !plugin.state().scope.is_everywhere())
    }

    async fn catch_up(&self, scope: &Scope) {
        self.registry.after_earlier_changes().await;
        self.locate(scope, &self.registry.all()).await;
    }

    /// Why the plugin does not apply to the scope's session or project, as a clause. `None` if it does.
    fn obstacle(&self, plugin: &Plugin, scope: &Scope) -> Option<&'static str> {
        // The project has not been looked up if the plugin got its scope while the call was under way.
        let paths = scope.project_paths.get().map_or(scope.project.as_slice(), Vec::as_slice);
        if scope.session.as_ref().is_some_and(|session| self.exclusions.leaves_out(session, &plugin.id)) {
            Some("is left out of this session")
        } else if scope.is_for_setup || plugin.state().scope.applies_in(paths) {
            None
        } else if paths.is_empty() {
            Some("is limited to some projects, and the request names none in `cwd`")
        } else {
            Some("does not apply in this project")
        }
    }

    /// `None` if the plugin may run nothing.
    fn allowed(&self, plugin: &Arc<Plugin>, scope: &Scope) -> Option<Allowed> {
        let run = plugin.run().filter(|_| self.obstacle(plugin, scope).is_none())?;
        Some(Allowed::new(plugin, run, scope, self))
    }

    /// Fails if the policy, the session or the project keeps the plugin from running.
    async fn check_applies(&self, plugin: &Arc<Plugin>, scope: &Scope) -> Result<()> {
        self.locate(scope, std::slice::from_ref(plugin)).await;
        let error = match (plugin.current().permitted.denial.clone(), self.obstacle(plugin, scope)) {
            (Some(denial), _) => denial,
            (None, Some(obstacle)) => Error::not_found(format!("The plugin `{}` {obstacle}.", plugin.id)),
            (None, None) => return Ok(()),
        };
        Err(error.with("pluginId", plugin.id.as_str()))
    }

    /// The plugins that may run at this moment, in order of installation.
    pub fn now(&self, scope: &Scope) -> Vec<Allowed> {
        self.registry.all().iter().filter_map(|plugin| self.allowed(plugin, scope)).collect()
    }

    pub async fn all(&self, scope: &Scope) -> Vec<Allowed> {
        self.catch_up(scope).await;
        self.now(scope)
    }

    /// Fails with the reason if the plugin may not run.
    pub async fn plugin(&self, id: &PluginId, scope: &Scope) -> Result<Allowed> {
        let plugin = self.registry.get_in_order(id).await?;
        self.check_applies(&plugin, scope).await?;
        if let Some(allowed) = self.allowed(&plugin, scope) {
            return Ok(allowed);
        }
        let disabled = || Error::not_found(format!("The plugin `{id}` is disabled. Enable it first."));
        let fault = plugin.state().obstacle().cloned();
        Err(fault.unwrap_or_else(|| disabled().with("pluginId", id.as_str())))
    }

    /// The plugins whose hooks may run.
    pub async fn hooks(&self, scope: &Scope) -> Vec<Allowed> {
        let mut plugins = self.all(scope).await;
        plugins.retain(|allowed| allowed.hooks().next().is_some());
        plugins
    }

    /// The enabled plugins, including those that a fault has stopped. Those come with a permit that is already
    /// withdrawn, so that a guard which cannot run is still known, and is not taken for one that has no objection.
    pub async fn guards(&self, scope: &Scope) -> Vec<Allowed> {
        self.catch_up(scope).await;
        self.guards_now(scope)
    }

    pub fn guards_now(&self, scope: &Scope) -> Vec<Allowed> {
        let with_stopped = |plugin: &Arc<Plugin>| {
            let allowed = Allowed::new(plugin, plugin.run().unwrap_or_else(Run::ended), scope, self);
            (!allowed.is_withdrawn() || allowed.fault().is_some()).then_some(allowed)
        };
        let applies = |plugin: &&Arc<Plugin>| {
            self.obstacle(plugin, scope).is_none() && plugin.current().permitted.denial.is_none()
        };
        self.registry.all().iter().filter(applies).filter_map(with_stopped).collect()
    }

    /// Fails with the reason if the server may not run.
    pub async fn server(&self, server_id: &str, scope: &Scope) -> Result<(Arc<Server>, Allowed)> {
        let plugin = self.registry.owner_in_order(server_id).await?;
        self.check_applies(&plugin, scope).await?;
        let server = plugin.current().server(server_id)?;
        match self.allowed(&plugin, scope) {
            Some(allowed) if allowed.servers().any(|other| Arc::ptr_eq(other, &server)) => Ok((server, allowed)),
            _ => Err(plugin.current().sandbox_fault.clone().unwrap_or_else(|| server.stopped_error())),
        }
    }

    /// Like [`Self::lease`], for one of the server's tools. `is_wanted` picks it by its name and its alias.
    pub async fn lease_tool(
        &self,
        server_id: &str,
        scope: &Scope,
        asked_as: &str,
        is_wanted: impl Fn(&str, &str) -> bool,
    ) -> Result<(Lease, String)> {
        // A tool that is switched off does not start its server.
        let (server, allowed) = self.server(server_id, scope).await?;
        let off = allowed.loaded.permitted.tools_off(&server.config.name);
        if !off.is_empty() {
            let status = server.status();
            let known = status.tools().iter().find(|tool| is_wanted(&tool.name, &tool.alias));
            allowed.check_tool(&server, known.map_or(asked_as, |tool| &tool.name))?;
        }
        let lease = self.lease(server_id, scope).await?;
        let name = lease.find_tool(asked_as, |tool| is_wanted(&tool.name, &tool.alias)).await?;
        // The switches may have changed while the server started.
        self.server(server_id, scope).await?.1.check_tool(&server, &name)?;
        Ok((lease, name))
    }

    /// Starts the server if it is idle, and waits while it starts.
    pub async fn lease(&self, server_id: &str, scope: &Scope) -> Result<Lease> {
        self.with_current(server_id, scope, |server| async move {
            server.lease(scope.project.as_deref(), scope.names_project).await
        })
        .await
    }

    /// Waits until the server's tools are known, or it has failed to start.
    pub async fn await_tools(&self, server_id: &str, scope: &Scope) -> Result<()> {
        self.with_current(server_id, scope, |server| async move { server.listed(scope.project.as_deref()).await }).await
    }

    /// If an update replaces the server while `wait` runs, it runs again with the new revision's server.
    async fn with_current<F: Future>(
        &self,
        server_id: &str,
        scope: &Scope,
        wait: impl Fn(Arc<Server>) -> F,
    ) -> Result<F::Output> {
        loop {
            let (server, allowed) = self.server(server_id, scope).await?;
            let outcome = allowed.run.permit.run_until_cancelled(wait(server)).await;
            if let Some(outcome) = outcome.filter(|_| !allowed.is_withdrawn()) {
                return Ok(outcome);
            }
        }
    }
}
