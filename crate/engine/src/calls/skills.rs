//! Skills and prompts: reviewed text, read from the snapshot.

use std::collections::HashSet;
use std::sync::Arc;

use ape_format::text::{decode, head, visible};
use ape_format::{Error, ErrorCode, Result, path};
use ape_store::Revision;
use ape_sys::fs;
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::api::*;
use crate::plugin::Active;

fn no_such(kind: &str, name: &str) -> Error {
    Error::not_found(format!("The plugin offers no {kind} `{}`.", head(&visible(name), 256)))
}

impl Engine {
    /// The plugins whose skills are on offer, each with the prefix of its qualified names. The first
    /// one installed keeps a shared name, whether or not it is enabled.
    fn offering(&self) -> Vec<(Active, String)> {
        let mut taken = HashSet::new();
        let offering = self.all_plugins().into_iter().filter_map(|plugin| {
            let name = plugin.current().revision.package.name.clone();
            let prefix =
                if taken.insert(name.clone()) { name } else { format!("{name}-{}", &plugin.id["user.".len()..][..8]) };
            Some((plugin.active().filter(|active| active.loaded.revision.selection.skills)?, prefix))
        });
        offering.collect()
    }

    pub async fn list_skills(
        self: &Arc<Self>,
        request: ListSkillsRequest,
        _: CancellationToken,
    ) -> Result<SkillsReply> {
        let mut skills = Vec::new();
        for (Active { plugin, loaded, .. }, prefix) in self.offering() {
            let assignments = &plugin.state.lock().assignments;
            let is_for_agent = |name: &String| {
                request
                    .agent_id
                    .as_ref()
                    .zip(assignments.get(name))
                    .is_none_or(|(agent, agents)| agents.contains(agent))
            };
            skills.extend(loaded.revision.package.skills.iter().filter(|skill| is_for_agent(&skill.name)).map(
                |skill| ListedSkill {
                    plugin_id: plugin.id.clone(),
                    name: skill.name.clone(),
                    qualified_name: format!("{prefix}:{}", skill.name),
                    description: skill.description.clone(),
                    root: fs::under(loaded.revision.snapshot.root(), &skill.path).to_string_lossy().into_owned(),
                },
            ));
        }
        Ok(SkillsReply { skills })
    }

    pub async fn list_prompts(self: &Arc<Self>, _: ListSkillsRequest, _: CancellationToken) -> Result<PromptsReply> {
        let offering = self.offering();
        let prompts = offering.iter().flat_map(|(active, prefix)| {
            active.loaded.revision.package.prompts.iter().map(move |prompt| ListedPrompt {
                plugin_id: active.plugin.id.clone(),
                kind: prompt.kind,
                name: prompt.name.clone(),
                qualified_name: format!("{prefix}:{}", prompt.name),
                description: prompt.description.clone(),
            })
        });
        Ok(PromptsReply { prompts: prompts.collect() })
    }

    pub async fn read_skill(self: &Arc<Self>, request: ReadSkillRequest, _: CancellationToken) -> Result<ContentReply> {
        let revision = self.active_plugin(&request.plugin_id)?.loaded.revision.clone();
        let skill =
            revision.package.skills.iter().find(|skill| revision.selection.skills && skill.name == request.name);
        let relative = request.path.as_deref().unwrap_or("SKILL.md");
        let file =
            path::resolve(&skill.ok_or_else(|| no_such("skill", &request.name))?.path, relative).ok_or_else(|| {
                let message = format!(
                    "`{}` is outside the skill's package. Give a path relative to the skill's folder.",
                    head(&visible(relative), 256)
                );
                Error::new(ErrorCode::UnsafePath, message).with("path", relative)
            })?;
        self.read_text(&request.plugin_id, &revision, file).await
    }

    pub async fn read_prompt(
        self: &Arc<Self>,
        request: ReadPromptRequest,
        _: CancellationToken,
    ) -> Result<ContentReply> {
        let revision = self.active_plugin(&request.plugin_id)?.loaded.revision.clone();
        let prompt = revision
            .package
            .prompts
            .iter()
            .find(|prompt| revision.selection.skills && prompt.kind == request.kind && prompt.name == request.name);
        self.read_text(
            &request.plugin_id,
            &revision,
            prompt.ok_or_else(|| no_such("prompt", &request.name))?.path.clone(),
        )
        .await
    }

    async fn read_text(&self, plugin_id: &str, revision: &Arc<Revision>, file: String) -> Result<ContentReply> {
        let source = revision.clone();
        let read = self.with_store(move |store| {
            let bytes = store.files(&source.snapshot)?.read(source.snapshot.root(), &file)?;
            let not_text = || {
                Error::invalid_request(
                    "path",
                    format!("`{}` is not UTF-8 text; read it from the skill's `root`", visible(&file)),
                )
            };
            Ok(ContentReply { content: decode(&bytes).ok_or_else(not_text)?.into_owned() })
        });
        read.await.inspect_err(|error| self.halt_if_changed(plugin_id, revision, error))
    }

    pub async fn assign_skill(self: &Arc<Self>, request: AssignRequest, _: CancellationToken) -> Result<ResultReply> {
        let AssignRequest { plugin_id, name, agent_ids } = request;
        let done = async {
            let plugin = self.plugin(&plugin_id)?;
            let _gate = plugin.lock().await?;
            if plugin.current().revision.package.skills.iter().all(|skill| skill.name != name) {
                return Err(no_such("skill", &name));
            }
            let mut seen = HashSet::new();
            let agents: Option<Vec<_>> =
                agent_ids.map(|ids| ids.into_iter().map(|id| id.0).filter(|id| seen.insert(id.clone())).collect());
            let (name, agents) = self
                .with_store(move |store| store.assign(&plugin_id, &name, agents.as_deref()).map(|()| (name, agents)))
                .await?;
            match agents {
                Some(agents) => plugin.state.lock().assignments.insert(name, agents),
                None => plugin.state.lock().assignments.remove(&name),
            };
            self.announce(&plugin.id, PluginChange::Configured);
            Ok(plugin.clone())
        };
        self.outcome(done.await).await
    }
}
