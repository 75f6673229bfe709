//! What happens in a session: inputs, compactions, retries, turns and forgetting.

use std::sync::Arc;

use ape_format::{Error, Result, SessionId};
use ape_hooks::transcript::Row;
use ape_hooks::{HookTrigger, Input, Session};
use ape_store::SessionPlace;
use tokio_util::sync::CancellationToken;

use crate::api::*;
use crate::consent::{Consent, facts};
use crate::hooks::batch::{HookBatch, PluginHooks};
use crate::hooks::finished::{Finished, outcome_of, stopped_prompt_guards};
use crate::hooks::journal::{Journal, Retry};
use crate::hooks::memory::{Memory, Resumes, Sessions};
use crate::hooks::retention::Retention;
use crate::hooks::runner::HookRunner;
use crate::resolver::{Allowed, Resolver, Scope};
use crate::sessions::SessionQueues;
use crate::settings::Settings;
use crate::status::diagnostic;
use crate::task::{new_id, unless_cancelled};
use crate::turns::Turns;

pub struct SessionCalls {
    pub(crate) resolver: Resolver,
    pub(crate) queues: Arc<SessionQueues>,
    pub(crate) turns: Arc<Turns>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) runner: Arc<HookRunner>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) retention: Option<Retention>,
}

#[derive(Clone)]
enum Occasion {
    Input { message_id: String, prompt: Arc<str> },
    Compaction { id: String, cause: &'static str },
}

fn scope_of(session: &SessionId, cwd: Option<String>) -> Scope {
    Scope { session: Some(session.clone()), project: cwd.map(Into::into), ..Scope::default() }
}

impl SessionCalls {
    pub async fn accept_input(&self, request: AcceptInputRequest, cancel: CancellationToken) -> Result<InputReply> {
        if request.transcript_path.as_ref().is_some_and(|path| !std::path::Path::new(path).is_absolute()) {
            return Err(Error::invalid_request("transcriptPath", "expected an absolute path"));
        }
        self.sessions.note_folder(&request.session_id, request.cwd.as_deref());
        if let Some(parent) = &request.parent_session_id {
            self.resolver.exclusions.note_parent(&request.session_id, parent);
        }
        let memory = self.sessions.of(&request.session_id);
        let session = self.remember_input(&memory, &request);
        let place = SessionPlace { cwd: request.cwd, parent: request.parent_session_id };
        let save_place = self.resolver.exclusions.save_place(request.session_id, place, self.resolver.has_scopes());
        let (message_id, prompt): (_, Arc<str>) = (request.message_id.0, request.prompt.into());
        let occasion = Occasion::Input { message_id: message_id.clone(), prompt: prompt.clone() };
        let (reply, ()) =
            tokio::join!(self.then_expire(self.run_due_hooks(session, &memory, occasion, cancel)), save_place);
        let reply = reply?;
        // A blocked prompt may have been blocked for the secret in it, and a resent one is there already.
        if self.settings.hook_support.transcripts && reply.blocked.is_none() {
            let key = Some(HookTrigger::prompt(&message_id, &prompt).key());
            let is_new = std::mem::replace(&mut memory.lock().recorded_prompt, key.clone()) != key;
            if is_new {
                self.sessions.record(&memory, Some(Row::Prompt(prompt)));
            }
        }
        Ok(reply)
    }

    fn remember_input(&self, memory: &Memory, request: &AcceptInputRequest) -> Session {
        {
            let remembered = &mut *memory.lock();
            let session = &mut remembered.session;
            // A host may report a `resume` as an input, or its message again. Neither gives stop hooks a new allowance.
            let is_same_message = session.message_id.as_ref() == Some(&request.message_id.0);
            let latest_reason = remembered.resumes.latest_reason.as_ref();
            if !latest_reason.is_some_and(|reason| is_same_message || request.prompt.contains(reason.trim())) {
                remembered.resumes = Resumes::default();
            }
            session.parent_id.clone_from(&request.parent_session_id);
            session.agent_id = request.agent_id.clone().map(|id| id.0);
            session.cwd.clone_from(&request.cwd);
            session.model.clone_from(&request.model);
            session.message_id = Some(request.message_id.0.clone());
            if let (Some(mode), Some(given)) = (&mut session.permission_mode, &request.permission_mode) {
                mode.clone_from(given);
            }
        }
        self.sessions.locate_transcripts(memory, request.transcript_path.clone());
        self.sessions.record(memory, None);
        memory.lock().session.clone()
    }

    pub async fn compacted(&self, request: CompactedRequest, cancel: CancellationToken) -> Result<InputReply> {
        let memory = self.sessions.of(&request.session_id);
        self.sessions.record(&memory, None);
        let (mut session, was_manual) = {
            let mut remembered = memory.lock();
            (remembered.session.clone(), std::mem::take(&mut remembered.was_compaction_manual))
        };
        session.cwd = request.cwd.or(session.cwd);
        session.model = request.model.or(session.model);
        let occasion =
            Occasion::Compaction { id: request.boundary_id.0, cause: if was_manual { "manual" } else { "auto" } };
        self.then_expire(self.run_due_hooks(session, &memory, occasion, cancel)).await
    }

    /// Waits for the session's earlier calls, runs the hooks that are due, and gives the context that then holds.
    async fn run_due_hooks(
        &self,
        session: Session,
        memory: &Memory,
        occasion: Occasion,
        cancel: CancellationToken,
    ) -> Result<InputReply> {
        let ticket = self.queues.ticket(&session.id);
        let _in_order = unless_cancelled(&cancel, async { Ok(ticket.wait().await) }).await?;
        let cwd = match occasion {
            Occasion::Input { .. } => session.cwd.clone(),
            Occasion::Compaction { .. } => session.cwd.clone().or_else(|| self.sessions.last_folder(&session.id)),
        };
        let scope = Scope { agent: session.agent_id.clone(), ..scope_of(&session.id, cwd) };
        let (message_id, prompt) = match &occasion {
            Occasion::Input { message_id, prompt } => (Some(message_id.clone()), Some(prompt.clone())),
            Occasion::Compaction { .. } => (None, None),
        };
        let (session_id, cleared) = (session.id.clone(), ticket.cleared.clone());
        let batch = HookBatch { id: new_id(), session_id, prompt, cancel, cleared, memory: memory.clone() };

        let mut runs = Vec::new();
        while let Some(plugins) = batch.unless_stopped(self.resolver.hooks(&scope)).await {
            let (session, asked) = (session.clone(), plugins.clone());
            let work = match occasion.clone() {
                Occasion::Input { message_id, prompt } => {
                    self.journal.due_for_input(session, message_id, prompt, plugins).await?
                }
                Occasion::Compaction { id, cause } => {
                    self.journal.due_for_compaction(session, id, cause, plugins).await?
                }
            };
            runs.extend(self.runner.run(&batch, work).await?);
            // If an update came meanwhile, the new revision's hooks must have their turn too.
            if !asked.iter().any(Allowed::is_replaced) {
                break;
            }
        }
        let has_decisions = self.settings.hook_support.has_decisions();
        let needs_verdict = has_decisions && message_id.is_some();
        let mut reply = self.journal.standing(batch.session_id, message_id, self.resolver.now(&scope)).await?;
        if needs_verdict {
            let stopped = stopped_prompt_guards(self.resolver.guards_now(&scope));
            let closed = stopped.iter().find(|run| run.hook.fail_closed == Some(true));
            reply.blocked = reply.blocked.or(closed.map(Finished::reason));
            runs.retain(|run| !stopped.iter().any(|other| other.is_run_of(&run.allowed, &run.hook)));
            runs.extend(stopped);
        }
        // A prompt whose guards were cut short must not pass for one that they have no objection to.
        if batch.cancel.is_cancelled() || (needs_verdict && batch.cleared.is_cancelled()) {
            return Err(Error::cancelled());
        }
        if batch.cleared.is_cancelled() {
            (reply, runs) = Default::default();
        }
        if has_decisions {
            let late_runs = memory.lock().take_late_runs();
            let late = outcome_of(&late_runs, self.settings.limits.context_bytes);
            reply.contributions.extend(late.contributions);
            reply.messages = Some([late.messages, outcome_of(&runs, 0).messages].concat());
        }
        Ok(reply)
    }

    /// Retention skips busy sessions, so it runs after `work` has left its session's queue.
    async fn then_expire<T>(&self, work: impl Future<Output = T>) -> T {
        let outcome = work.await;
        if let Some(retention) = &self.retention {
            retention.expire().await;
        }
        outcome
    }

    pub async fn get_context(&self, request: ContextRequest, _: CancellationToken) -> Result<ContextReply> {
        let ContextRequest { session_id, message_id, cwd } = request;
        let scope = scope_of(&session_id, cwd.or_else(|| self.sessions.last_folder(&session_id)));
        self.queues.ticket(&session_id).after_earlier_clears().await;
        let plugins = self.resolver.all(&scope).await;
        let standing = self.journal.standing(session_id, Some(message_id.0), plugins).await?;
        Ok(ContextReply { contributions: standing.contributions })
    }

    pub async fn retry_hook(
        &self,
        request: RetryHookRequest,
        cancel: CancellationToken,
        consent: Consent,
    ) -> Result<EmptyReply> {
        self.then_expire(self.retry(request, cancel, consent)).await
    }

    async fn retry(
        &self,
        request: RetryHookRequest,
        cancel: CancellationToken,
        consent: Consent,
    ) -> Result<EmptyReply> {
        let session_id = self.find_retry(&request).await?.1.run.session_id;
        let ticket = self.queues.ticket(&session_id);
        let _in_order = unless_cancelled(&cancel, async { Ok(ticket.wait().await) }).await?;
        // It is looked up again, because another retry or a clear may have come first.
        let (allowed, retry) = self.find_retry(&request).await?;
        // The hook runs under this revision's permit, so an update that comes after this check stops it.
        consent.check(|| Ok(Some(facts::retry_hook(&allowed.plugin.id, &allowed.loaded.revision, &retry.hook))))?;
        let (due, prompt) = self.journal.load_retry(&retry).await?;
        let (memory, cleared) = (self.sessions.of(&session_id), ticket.cleared.clone());
        let batch = HookBatch { id: retry.run.batch, session_id, prompt, cancel, cleared, memory };
        self.runner.run(&batch, vec![PluginHooks { allowed, due: vec![due] }]).await?;
        if batch.cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(EmptyReply {}) }
    }

    pub async fn describe_retry(&self, request: RetryHookRequest) -> Result<Option<Confirmation>> {
        let (allowed, retry) = self.find_retry(&request).await?;
        Ok(Some(facts::retry_hook(&allowed.plugin.id, &allowed.loaded.revision, &retry.hook)))
    }

    async fn find_retry(&self, request: &RetryHookRequest) -> Result<(Allowed, Retry)> {
        let allowed = self.resolver.plugin(&request.plugin_id, &Scope::for_setup()).await?;
        let retry = self.journal.find_retry(&allowed, request.invocation_id.clone()).await?;
        // The plugin must still apply where the hook ran.
        let input = retry.run.input.as_deref().and_then(Input::from_json).unwrap_or_default();
        let scope = scope_of(&retry.run.session_id, input.text("cwd").map(str::to_owned));
        self.resolver.plugin(&request.plugin_id, &scope).await?;
        Ok((allowed, retry))
    }

    pub async fn begin_turn(&self, request: TurnRequest, cancel: CancellationToken) -> Result<EmptyReply> {
        self.turns.begin(request.session_id, request.turn_id.map(|id| id.0), &cancel).await?;
        Ok(EmptyReply {})
    }

    pub async fn end_turn(&self, request: TurnRequest, _: CancellationToken) -> Result<EmptyReply> {
        match request.turn_id {
            Some(turn_id) => self.turns.end(&request.session_id, &Some(turn_id.0)),
            None => self.turns.end_all(&request.session_id),
        }
        Ok(EmptyReply {})
    }

    pub async fn clear(&self, request: SessionRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.forget(request.session_id, true).await
    }

    pub async fn delete(&self, request: SessionRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.sessions.note_folder(&request.session_id, None);
        let (readmitted, forgotten) = tokio::join!(
            self.resolver.exclusions.forget(request.session_id.clone()),
            self.forget(request.session_id, false)
        );
        readmitted.and(forgotten)
    }

    /// An ID that names no installed plugin has no effect.
    pub async fn exclude(&self, request: ExcludeRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.resolver.exclusions.set(request.session_id, request.plugin_ids.into_iter().collect()).await?;
        Ok(EmptyReply {})
    }

    async fn forget(&self, session_id: SessionId, keep_records: bool) -> Result<EmptyReply> {
        self.turns.end_all(&session_id);
        self.queues.clear(&session_id);
        self.sessions.forget(&session_id);
        let ticket = self.queues.ticket(&session_id);
        let _in_order = tokio::join!(ticket.wait(), ticket.hold_back_readers());
        self.sessions.transcripts.catch_up().await;
        self.journal.forget(session_id, keep_records).await?;
        Ok(EmptyReply {})
    }

    pub async fn list_runs(&self, request: SessionRequest, _: CancellationToken) -> Result<RunsReply> {
        self.queues.ticket(&request.session_id).after_earlier_clears().await;
        let runs = self.journal.runs_of_session(request.session_id).await?;
        Ok(RunsReply { runs: runs.into_iter().map(diagnostic).collect() })
    }
}
