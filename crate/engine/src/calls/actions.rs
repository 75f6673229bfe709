//! What happens during a turn: tool calls, stops and notices.

use std::sync::Arc;
use std::time::Instant;

use ape_format::{Decision, Error, HookEvent, Result, SessionId};
use ape_hooks::transcript::Row;
use ape_hooks::{Occasion, ToolCall, ToolInput, ToolResult};
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use crate::api::*;
use crate::hooks::batch::HookBatch;
use crate::hooks::live::{LiveCall, LiveHooks};
use crate::hooks::memory::{OpenCall, Sessions};
use crate::hooks::{guards, results, stops};
use crate::resolver::Allowed;
use crate::servers::Servers;

pub struct ActionCalls {
    pub(crate) hooks: Arc<LiveHooks>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) servers: Servers,
}

impl ActionCalls {
    /// What the request leaves out is taken from the session's last input.
    fn live_call(
        &self,
        session_id: SessionId,
        cwd: Option<String>,
        permission_mode: Option<String>,
        cancel: CancellationToken,
    ) -> LiveCall {
        let memory = self.sessions.of(&session_id);
        let (mut session, cleared) = {
            let remembered = memory.lock();
            (remembered.session.clone(), remembered.cleared.clone())
        };
        session.cwd = cwd.or(session.cwd);
        session.permission_mode = permission_mode.or(session.permission_mode);
        let project = session.cwd.clone().or_else(|| self.sessions.last_folder(&session_id));
        let batch = HookBatch { id: String::new(), session_id, prompt: None, cancel, cleared, memory };
        LiveCall { batch, session: Arc::new(session), project }
    }

    async fn plugins(&self, live: &LiveCall) -> Result<Vec<Allowed>> {
        live.batch.unless_stopped(self.hooks.resolver.guards(&live.scope())).await.ok_or_else(Error::cancelled)
    }

    async fn tool_call(
        &self,
        live: &LiveCall,
        plugins: &[Allowed],
        id: HostId,
        name: HostId,
        input: Box<RawValue>,
    ) -> Result<ToolCall> {
        if !input.get().starts_with('{') {
            return Err(Error::invalid_request("input", "expected an object"));
        }
        let scope = live.scope();
        let has_tool_hooks = plugins.iter().any(|allowed| allowed.hooks().any(|hook| hook.event.is_about_a_tool()));
        let name = live.batch.unless_stopped(self.servers.name_for_hooks(name.0, &scope, has_tool_hooks)).await;
        live.batch.memory.lock().resumes.in_a_row = 0;
        Ok(ToolCall {
            id: id.0,
            name: Arc::new(name.ok_or_else(Error::cancelled)?),
            input: ToolInput::new(input),
            original_input: None,
        })
    }

    /// What the session's async hooks have left for its next reply. `None` while any plugin has a hook running.
    pub fn late_outcome_if_idle(&self, session_id: &SessionId) -> Option<HookOutcome> {
        let live = self.live_call(session_id.clone(), None, None, CancellationToken::new());
        let is_idle = self.hooks.resolver.now(&live.scope()).iter().all(|allowed| allowed.run.hooks.is_empty());
        is_idle.then(|| self.hooks.outcome(&live, Vec::new()))
    }

    pub async fn before_tool(&self, request: ToolCallRequest, cancel: CancellationToken) -> Result<DecisionReply> {
        self.guard(HookEvent::PreToolUse, request, cancel).await
    }

    pub async fn before_permission(
        &self,
        request: ToolCallRequest,
        cancel: CancellationToken,
    ) -> Result<DecisionReply> {
        self.guard(HookEvent::PermissionRequest, request, cancel).await
    }

    async fn guard(
        &self,
        event: HookEvent,
        request: ToolCallRequest,
        cancel: CancellationToken,
    ) -> Result<DecisionReply> {
        let ToolCallRequest { session_id, call_id, tool_name, input, cwd, permission_mode } = request;
        let live = self.live_call(session_id, cwd, permission_mode, cancel);
        let mut call = self.tool_call(&live, &self.plugins(&live).await?, call_id, tool_name, input).await?;
        let memory = &live.batch.memory;
        let earlier = memory.lock().close_call(&call.id).filter(|_| event == HookEvent::PermissionRequest);
        let guard_failed_earlier = earlier.as_ref().is_some_and(|earlier| earlier.guard_failed);
        match earlier {
            Some(earlier) => call.original_input = earlier.original_input,
            None => self.sessions.record(memory, Some(Row::ToolCall(call.clone()))),
        }
        let (reply, call) = guards::decide(&self.hooks, &live, event, call, guard_failed_earlier).await?;
        if reply.decision == Decision::Deny {
            let outcome = Err(reply.reason.as_deref().unwrap_or_default().into());
            self.sessions.record(memory, Some(Row::ToolResult { call_id: call.id, outcome }));
        } else {
            memory.lock().open_call(OpenCall {
                id: call.id,
                original_input: call.original_input,
                guard_failed: guard_failed_earlier || reply.guard_failed.is_some(),
                decided_at: Instant::now(),
            });
        }
        Ok(reply)
    }

    pub async fn after_tool(&self, request: AfterToolRequest, cancel: CancellationToken) -> Result<AfterToolReply> {
        let AfterToolRequest {
            session_id,
            call_id,
            tool_name,
            input,
            cwd,
            permission_mode,
            output,
            error,
            is_interrupt,
        } = request;
        let outcome = match (output, error) {
            (Some(_), Some(_)) => return Err(Error::invalid_request("error", "give either `output` or `error`")),
            (None, Some(error)) => Err(error.into()),
            (output, None) => Ok(Arc::new(output.unwrap_or_else(|| RawValue::NULL.to_owned()))),
        };
        let live = self.live_call(session_id, cwd, permission_mode, cancel);
        let plugins = self.plugins(&live).await?;
        let mut call = self.tool_call(&live, &plugins, call_id, tool_name, input).await?;
        let memory = &live.batch.memory;
        let open = memory.lock().close_call(&call.id);
        let duration_ms = open.as_ref().map(|open| open.decided_at.elapsed().as_millis() as u64);
        match open {
            Some(open) => call.original_input = open.original_input,
            None => self.sessions.record(memory, Some(Row::ToolCall(call.clone()))),
        }
        let result = ToolResult { outcome: outcome.clone(), is_interrupt: is_interrupt == Some(true), duration_ms };
        let call_id = call.id.clone();
        let reply = results::after_tool(&self.hooks, &live, &plugins, call, result).await?;
        // The transcript gets what the model gets, since a hook may have removed a secret from the output.
        let rewritten = reply.output.as_ref().and_then(|output| serde_json::value::to_raw_value(output).ok());
        let outcome = rewritten.map_or(outcome, |output| Ok(Arc::new(output)));
        self.sessions.record(memory, Some(Row::ToolResult { call_id, outcome }));
        Ok(reply)
    }

    pub async fn before_stop(&self, request: StopRequest, cancel: CancellationToken) -> Result<StopReply> {
        let live = self.live_call(request.session_id, request.cwd, None, cancel);
        let last_message: Option<Arc<str>> = request.last_message.map(Into::into);
        self.sessions.record(&live.batch.memory, last_message.clone().map(Row::LastMessage));
        stops::before_stop(&self.hooks, &live, &self.plugins(&live).await?, last_message).await
    }

    pub async fn notify(&self, request: NotifyRequest, cancel: CancellationToken) -> Result<NotifyReply> {
        let NotifyRequest { session_id, event, fields } = request;
        if !matches!(event, HookEvent::PreCompact | HookEvent::Notification | HookEvent::SessionEnd) {
            return Err(Error::invalid_request("event", "expected `PreCompact`, `Notification` or `SessionEnd`"));
        }
        let (live, fields) = (self.live_call(session_id, None, None, cancel), fields.unwrap_or_default());
        if event == HookEvent::PreCompact {
            live.batch.memory.lock().was_compaction_manual =
                fields.get("trigger").is_some_and(|cause| cause == "manual");
        }
        let tasks = live.tasks(&self.plugins(&live).await?, &Occasion::Notice(event, Arc::new(fields)));
        if !tasks.is_empty() {
            self.sessions.record(&live.batch.memory, None);
        }
        let runs = self.hooks.run(&live, tasks).await?;
        let blocker = runs.iter().find(|run| run.answer().decision == Decision::Deny && !run.allowed.is_withdrawn());
        Ok(NotifyReply { blocked: blocker.map(|run| run.reason()), outcome: self.hooks.outcome(&live, runs) })
    }
}
