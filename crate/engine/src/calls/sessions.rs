//! Session boundaries: which hooks are due, and which context holds.

use std::sync::Arc;

use ape_format::{Error, Hook, HookEvent, Result};
use ape_hooks::{Boundary, Input, Session, Start};
use ape_store::{RunRecord, RunStatus, Store};
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::api::*;
use crate::boundary::{Batch, Due};
use crate::engine::{new_id, unless_cancelled};
use crate::plugin::Active;

const MAX_LISTED_RUNS: u32 = 1_000;

type Work = Vec<(Active, Vec<Due>)>;

/// The plugin's hooks that `boundaries` concern and that have no run in the journal, whatever its outcome.
fn due(store: &Store, session: &Session, active: Active, boundaries: &[Boundary]) -> Result<(Active, Vec<Due>)> {
    let mut due = Vec::new();
    for boundary in boundaries {
        let key = boundary.key();
        for hook in active.loaded.hooks().iter().filter(|hook| boundary.concerns(hook)) {
            if !store.has_run(&session.id, &key, active.handler(hook))? {
                due.push(Due { hook: hook.clone(), boundary: key.clone(), input: Input::new(session, boundary) });
            }
        }
    }
    Ok((active, due))
}

impl Engine {
    pub async fn accept_input(
        self: &Arc<Self>,
        request: AcceptInputRequest,
        cancel: CancellationToken,
    ) -> Result<ContextReply> {
        let AcceptInputRequest { session_id, message_id, prompt, cwd, model, parent_session_id, agent_id } = request;
        let session = Session {
            id: session_id.0.clone(),
            parent_id: parent_session_id.map(|id| id.0),
            agent_id: agent_id.map(|id| id.0),
            cwd,
            model,
        };
        let (prompt, message, boot) = (Arc::<str>::from(prompt), message_id.0.clone(), self.boot.clone());
        let text = prompt.clone();
        let plan = move |store: &Store, plugins: Vec<Active>| {
            let for_prompt = Boundary::prompt(&message, &text);
            let is_child = session.parent_id.is_some();
            let input = ape_store::Input {
                session_id: &session.id,
                message_id: &message,
                boundary: &for_prompt.key(),
                is_child,
                boot: &boot,
            };
            let revisions: Vec<_> =
                plugins.iter().map(|active| (active.plugin.id.as_str(), active.loaded.journal_key.as_str())).collect();
            let admission = store.admit(&input, &revisions)?;
            let work = plugins.into_iter().zip(admission.met_before_restart).map(|(active, met_before_restart)| {
                let first = if is_child {
                    Start::Subagent(session.agent_id.clone().unwrap_or_default())
                } else {
                    Start::Startup
                };
                let resume = (admission.is_new && met_before_restart && !is_child).then(|| Start::Resume(boot.clone()));
                let boundaries: Vec<_> =
                    [first].into_iter().chain(resume).map(Boundary::Start).chain([for_prompt.clone()]).collect();
                due(store, &session, active, &boundaries)
            });
            work.collect()
        };
        self.at_boundary(session_id.0, Some((message_id.0, prompt)), cancel, plan).await
    }

    pub async fn compacted(
        self: &Arc<Self>,
        request: CompactedRequest,
        cancel: CancellationToken,
    ) -> Result<ContextReply> {
        let CompactedRequest { session_id, boundary_id, cwd, model } = request;
        let session = Session { id: session_id.0.clone(), cwd, model, ..Session::default() };
        let plan = move |store: &Store, plugins: Vec<Active>| {
            // A child's context comes from `SubagentStart` alone, and outlasts a compaction.
            let boundaries = if store.is_child(&session.id)? {
                Vec::new()
            } else {
                vec![Boundary::Start(Start::Compact(boundary_id.0))]
            };
            plugins.into_iter().map(|active| due(store, &session, active, &boundaries)).collect()
        };
        self.at_boundary(session_id.0, None, cancel, plan).await
    }

    /// Waits for the session's earlier boundaries, then runs what `plan` finds due.
    async fn at_boundary(
        &self,
        session_id: String,
        message: Option<(String, Arc<str>)>,
        cancel: CancellationToken,
        plan: impl FnOnce(&Store, Vec<Active>) -> Result<Work> + Send + 'static,
    ) -> Result<ContextReply> {
        let ticket = self.lanes.ticket(&session_id);
        let _turn = unless_cancelled(&cancel, async { Ok(ticket.wait().await) }).await?;
        let (message_id, prompt) = message.unzip();
        let batch =
            Batch { id: new_id(), session_id, prompt, is_retry: false, cancel, cleared: ticket.cleared.clone() };
        if !batch.cleared.is_cancelled() {
            let plugins = self.active().into_iter().filter(|active| !active.loaded.hooks().is_empty()).collect();
            let work = self.with_store(move |store| plan(store, plugins)).await?;
            self.run_batch(&batch, work).await?;
        }
        let contributions = self.contributions(batch.session_id, message_id).await?;
        if batch.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        Ok(ContextReply { contributions: if batch.cleared.is_cancelled() { Vec::new() } else { contributions } })
    }

    pub async fn get_context(self: &Arc<Self>, request: ContextRequest, _: CancellationToken) -> Result<ContextReply> {
        Ok(ContextReply { contributions: self.contributions(request.session_id.0, Some(request.message_id.0)).await? })
    }

    pub async fn retry_hook(
        self: &Arc<Self>,
        request: RetryHookRequest,
        cancel: CancellationToken,
    ) -> Result<EmptyReply> {
        let RetryHookRequest { plugin_id, invocation_id } = request;
        let session_id = self.run_to_retry(&plugin_id, invocation_id.clone()).await?.1.session_id;
        let ticket = self.lanes.ticket(&session_id);
        let _turn = unless_cancelled(&cancel, async { Ok(ticket.wait().await) }).await?;
        // Looked up again, as another retry or a clear may have come first.
        let (active, run, hook) = self.run_to_retry(&plugin_id, invocation_id.clone()).await?;
        let prompt = self.with_store(move |store| Ok(store.prompt(&invocation_id))).await?;
        let input = run
            .input
            .as_deref()
            .and_then(Input::from_json)
            .filter(|_| prompt.is_some() || hook.event != HookEvent::UserPromptSubmit);
        let (input, boundary) = input.zip(run.boundary).ok_or_else(not_retryable)?;
        let batch = Batch {
            id: run.batch,
            session_id,
            prompt: prompt.map(Into::into),
            is_retry: true,
            cancel,
            cleared: ticket.cleared.clone(),
        };
        self.run_batch(&batch, vec![(active, vec![Due { hook, boundary, input }])]).await?;
        if batch.cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(EmptyReply {}) }
    }

    pub(crate) async fn run_to_retry(
        &self,
        plugin_id: &str,
        invocation_id: String,
    ) -> Result<(Active, RunRecord, Hook)> {
        let active = self.active_plugin(plugin_id)?;
        let run =
            self.with_store(move |store| store.run(&invocation_id)).await?.filter(|run| run.plugin_id == plugin_id);
        let run = run.ok_or_else(|| Error::not_found("The plugin has no such hook run. See its diagnostics."))?;
        let can_retry =
            run.input.is_some() && run.ending.status != RunStatus::Started && run.revision == active.loaded.journal_key;
        let hook = active
            .loaded
            .hooks()
            .iter()
            .find(|hook| can_retry && hook.id == run.hook_id)
            .cloned()
            .ok_or_else(not_retryable)?;
        Ok((active, run, hook))
    }

    pub async fn begin_turn(self: &Arc<Self>, request: TurnRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.lanes.begin_turn(request.session_id.0, request.turn_id.map(|id| id.0)).await;
        Ok(EmptyReply {})
    }

    pub async fn end_turn(self: &Arc<Self>, request: TurnRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.lanes.end_turn(&request.session_id.0, request.turn_id.map(|id| id.0));
        Ok(EmptyReply {})
    }

    pub async fn clear_session(self: &Arc<Self>, request: SessionRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.forget(request.session_id.0, true).await
    }

    pub async fn delete_session(self: &Arc<Self>, request: SessionRequest, _: CancellationToken) -> Result<EmptyReply> {
        self.forget(request.session_id.0, false).await
    }

    async fn forget(&self, session_id: String, keep_records: bool) -> Result<EmptyReply> {
        self.lanes.clear(&session_id);
        let ticket = self.lanes.ticket(&session_id);
        let _turn = ticket.wait().await;
        self.with_store(move |store| store.forget_session(&session_id, keep_records)).await?;
        Ok(EmptyReply {})
    }

    pub async fn list_runs(self: &Arc<Self>, request: SessionRequest, _: CancellationToken) -> Result<RunsReply> {
        let runs = self.with_store(move |store| store.runs_of_session(&request.session_id.0, MAX_LISTED_RUNS)).await?;
        Ok(RunsReply { runs: runs.into_iter().map(crate::status::diagnostic).collect() })
    }
}

fn not_retryable() -> Error {
    let why = "only a failed or uncertain run can be retried, and not after a retry, an edit, a clear or an update";
    Error::invalid_request("invocationId", why)
}
