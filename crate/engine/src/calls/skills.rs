//! Listing, reading, rendering and invoking skills and prompts.

use std::sync::Arc;

use ape_format::{Error, Result, SessionId};
use tokio_util::sync::CancellationToken;

use crate::api::*;
use crate::hooks::memory::Sessions;
use crate::resolver::Scope;
use crate::skills::{Rendering, Skills};

pub struct SkillCalls {
    pub(crate) skills: Skills,
    pub(crate) sessions: Arc<Sessions>,
}

impl SkillCalls {
    /// A request that names a session and no folder gets that of the session's last input.
    fn rendering(
        &self,
        arguments: Option<String>,
        session_id: Option<SessionId>,
        cwd: Option<String>,
        cancel: CancellationToken,
    ) -> Result<(Rendering, Scope)> {
        let arguments = arguments.unwrap_or_default();
        if arguments.len() as u64 > self.skills.limits.hook_input_bytes {
            return Err(Error::invalid_request("arguments", "they are larger than `limits.hookInputBytes`"));
        }
        let mut rendering = Rendering { arguments, cwd, cancel, ..Rendering::default() };
        if let Some(id) = &session_id {
            let memory = self.sessions.of(id);
            let remembered = memory.lock();
            rendering.cwd = rendering.cwd.or_else(|| remembered.session.cwd.clone());
            rendering.session_id = Some(remembered.session.id_for_hooks().clone());
            rendering.cleared = remembered.cleared.clone();
        }
        let scope = self.scope(session_id, rendering.cwd.clone());
        Ok((rendering, scope))
    }

    fn scope(&self, session: Option<SessionId>, cwd: Option<String>) -> Scope {
        let project = cwd.or_else(|| self.sessions.last_folder(session.as_ref()?)).map(Into::into);
        Scope { session, project, ..Scope::default() }
    }

    fn scope_of(&self, request: ListSkillsRequest) -> Scope {
        if let Some((session, parent)) = request.session_id.as_ref().zip(request.parent_session_id.as_ref()) {
            self.skills.resolver.exclusions.note_parent(session, parent);
        }
        Scope { agent: request.agent_id, ..self.scope(request.session_id, request.cwd) }
    }

    pub async fn list(&self, request: ListSkillsRequest, _: CancellationToken) -> Result<SkillsReply> {
        Ok(SkillsReply { skills: self.skills.list_skills(&self.scope_of(request)).await })
    }

    pub async fn list_prompts(&self, request: ListSkillsRequest, _: CancellationToken) -> Result<PromptsReply> {
        Ok(PromptsReply { prompts: self.skills.list_prompts(&self.scope_of(request)).await })
    }

    pub async fn menu(&self, request: ListSkillsRequest, _: CancellationToken) -> Result<MenuReply> {
        Ok(MenuReply { commands: self.skills.menu(&self.scope_of(request)).await })
    }

    pub async fn read(&self, request: ReadSkillRequest, _: CancellationToken) -> Result<ContentReply> {
        let scope = self.scope(request.session_id, request.cwd);
        let (allowed, skill) = self.skills.find(&request.plugin_id, None, &request.name, &scope).await?;
        Ok(ContentReply { content: self.skills.read(&allowed, &skill, request.path.as_deref()).await? })
    }

    pub async fn read_prompt(&self, request: ReadPromptRequest, _: CancellationToken) -> Result<ContentReply> {
        let ReadPromptRequest { plugin_id, kind, name, session_id, cwd } = request;
        let (allowed, prompt) = self.skills.find(&plugin_id, Some(kind), &name, &self.scope(session_id, cwd)).await?;
        Ok(ContentReply { content: self.skills.read(&allowed, &prompt, None).await? })
    }

    pub async fn render(&self, request: RenderSkillRequest, cancel: CancellationToken) -> Result<RenderReply> {
        let RenderSkillRequest { plugin_id, name, arguments, session_id, cwd } = request;
        let (rendering, scope) = self.rendering(arguments, session_id, cwd, cancel)?;
        let (allowed, skill) = self.skills.find(&plugin_id, None, &name, &scope).await?;
        self.skills.render(&allowed, &skill, &rendering).await
    }

    pub async fn render_prompt(&self, request: RenderPromptRequest, cancel: CancellationToken) -> Result<RenderReply> {
        let RenderPromptRequest { plugin_id, kind, name, arguments, session_id, cwd } = request;
        let (rendering, scope) = self.rendering(arguments, session_id, cwd, cancel)?;
        let (allowed, prompt) = self.skills.find(&plugin_id, Some(kind), &name, &scope).await?;
        self.skills.render(&allowed, &prompt, &rendering).await
    }

    pub async fn invoke(&self, request: InvokeRequest, cancel: CancellationToken) -> Result<InvokeReply> {
        let InvokeRequest { by, name, path, agent_id, arguments, session_id, cwd } = request;
        let (rendering, scope) = self.rendering(arguments, session_id, cwd, cancel)?;
        let scope = Scope { agent: agent_id, ..scope };
        // Models fill an optional field with an empty text, and ask for a skill by its file's name.
        match path.filter(|path| !matches!(path.as_str(), "" | "SKILL.md")) {
            Some(path) => self.skills.supporting_file(by, &name, &path, &scope).await,
            None => self.skills.invoke(by, &name, &scope, &rendering).await,
        }
    }

    pub async fn guidance(&self, request: GuidanceRequest, cancel: CancellationToken) -> Result<GuidanceReply> {
        let (rendering, scope) = self.rendering(None, request.session_id, request.cwd, cancel)?;
        self.skills.guidance(&Scope { agent: request.agent_id, ..scope }, &rendering).await
    }
}
