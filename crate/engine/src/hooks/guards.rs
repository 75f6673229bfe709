//! Combines the answers of the hooks that guard a tool call into one decision and one input.
//!
//! All matching hooks run side by side. Of their rewrites, the first in order of installation is taken, and the others
//! then run again on the new input. Each may rewrite once, so this ends, and its result does not depend on timing.

use std::sync::Arc;

use ape_format::{Decision, Dialect, Error, HookEvent, Result};
use ape_hooks::{Occasion, ToolCall, ToolInput};
use serde_json::Value;
use serde_json::value::to_raw_value;

use super::finished::Finished;
use super::live::{LiveCall, LiveHooks, Task};
use crate::api::DecisionReply;
use crate::resolver::Allowed;

/// The hooks' last word on a call.
struct Judged {
    call: ToolCall,
    /// For each hook, its run on the final input, or the run that gave that input.
    runs: Vec<Finished>,
    /// The runs whose rewrites were taken.
    rewrites: Vec<Finished>,
}

/// `event` is `PreToolUse` or `PermissionRequest`. It also returns the call with its final input.
pub async fn decide(
    hooks: &Arc<LiveHooks>,
    live: &LiveCall,
    event: HookEvent,
    asked: ToolCall,
    guard_failed_earlier: bool,
) -> Result<(DecisionReply, ToolCall)> {
    let (plugins, Judged { call, mut runs, rewrites }) = loop {
        let plugins =
            live.batch.unless_stopped(hooks.resolver.guards(&live.scope())).await.ok_or_else(Error::cancelled)?;
        let judged = judge(hooks, live, &plugins, event, asked.clone()).await?;
        // A plugin that was disabled or updated meanwhile has no say, and a new revision must have its own.
        let has_left = |run: &Finished| run.allowed.is_withdrawn() && run.allowed.fault().is_none();
        if !judged.runs.iter().chain(&judged.rewrites).any(has_left) && !plugins.iter().any(Allowed::is_replaced) {
            break (plugins, judged);
        }
    };
    let background = live.tasks(&plugins, &occasion(event, &call)).into_iter();
    hooks.run(live, background.filter(|task| task.hook.is_async()).collect()).await?;

    let on_failure = hooks.settings().on_guard_failure;
    let guard_failed = runs.iter().any(Finished::has_failed);
    // A hook that rewrote the input and asked about it has not withdrawn its question by accepting its own rewrite.
    let opinions = || runs.iter().chain(rewrites.iter().filter(|run| run.answer().decision == Decision::Ask));
    let mut decision = opinions().map(|run| decision_of(run, on_failure)).max().unwrap_or_default();
    // An approval skips the user's question, which a guard that could not decide might have needed.
    if decision == Decision::Allow && (guard_failed || guard_failed_earlier) {
        decision = Decision::Pass;
    }
    let deciders = || opinions().filter(|run| decision != Decision::Pass && decision_of(run, on_failure) == decision);
    let decider = deciders().find(|run| !run.has_failed()).or(deciders().next());
    let reason = decider.and_then(|run| {
        if decision == Decision::Allow { run.answer().reason.clone() } else { Some(run.reason().reason) }
    });
    let plugin_id = decider.map(|run| run.allowed.plugin.id.clone());

    // What a hook said with its rewrite still holds, unless it has said something since.
    for rewrite in rewrites {
        match runs.iter_mut().find(|run| run.is_run_of(&rewrite.allowed, &rewrite.hook)) {
            Some(Finished { outcome, .. }) => {
                let earlier = rewrite.outcome.answer;
                outcome.answer.context = outcome.answer.context.take().or(earlier.context);
                outcome.answer.system_message = outcome.answer.system_message.take().or(earlier.system_message);
            }
            None => runs.push(rewrite),
        }
    }
    let (outcome, input) = (hooks.outcome(live, runs), call.input.json.clone());
    Ok((
        DecisionReply { outcome, decision, input, reason, plugin_id, guard_failed: guard_failed.then_some(true) },
        call,
    ))
}

async fn judge(
    hooks: &Arc<LiveHooks>,
    live: &LiveCall,
    plugins: &[Allowed],
    event: HookEvent,
    mut call: ToolCall,
) -> Result<Judged> {
    let mut rewrites: Vec<Finished> = Vec::new();
    loop {
        let mut tasks = live.tasks(plugins, &occasion(event, &call));
        // An input that a permission hook wrote has not been seen by the guards that passed the earlier one.
        if event == HookEvent::PermissionRequest && !rewrites.is_empty() {
            tasks.extend(live.tasks(plugins, &occasion(HookEvent::PreToolUse, &call)));
        }
        let wrote_this_input =
            |task: &Task| rewrites.last().is_some_and(|run| run.is_run_of(&task.allowed, &task.hook));
        tasks.retain(|task| !task.hook.is_async() && !wrote_this_input(task));
        let mut runs = hooks.run(live, tasks).await?;

        let mut taken = None;
        for run in &mut runs {
            let may_rewrite =
                run.hook.event == event && !rewrites.iter().any(|earlier| earlier.is_run_of(&run.allowed, &run.hook));
            let rewrite = take_rewrite(run, &call).filter(|new| new.as_object() != call.input.fields());
            match rewrite {
                Some(new_input) if may_rewrite && taken.is_none() => taken = Some((run.clone(), new_input)),
                None if run.hook.event == event => {}
                // Its approval was for an input that will not run, or it has already had its say on approving.
                _ if run.answer().decision == Decision::Allow => run.outcome.answer.decision = Decision::Pass,
                _ => {}
            }
        }
        let is_denied = runs.iter().any(|run| decision_of(run, hooks.settings().on_guard_failure) == Decision::Deny);
        let Some((run, new_input)) = taken.filter(|_| !is_denied) else {
            runs.extend(rewrites.last().cloned());
            runs.sort_by_key(|run| position(plugins, run));
            return Ok(Judged { call, runs, rewrites });
        };
        call.original_input.get_or_insert_with(|| call.input.json.clone());
        call.input = ToolInput::new(to_raw_value(&new_input).map_err(Error::internal)?);
        rewrites.push(run);
    }
}

/// The whole input that the run asks for. A hook written for Gemini CLI gives only the fields that it changes.
fn take_rewrite(run: &mut Finished, call: &ToolCall) -> Option<Value> {
    match run.outcome.answer.rewrite.take()? {
        Value::Object(changes) if run.allowed.dialect() == Dialect::Gemini => {
            Some(Value::Object(call.input.fields()?.clone().into_iter().chain(changes).collect()))
        }
        whole => Some(whole),
    }
}

fn occasion(event: HookEvent, call: &ToolCall) -> Occasion {
    if event == HookEvent::PreToolUse {
        Occasion::BeforeTool(call.clone())
    } else {
        Occasion::BeforePermission(call.clone())
    }
}

/// The place of the run's hook in the order of installation and declaration.
fn position(plugins: &[Allowed], run: &Finished) -> (Option<usize>, Option<usize>) {
    let plugin = plugins.iter().position(|allowed| allowed.plugin.id == run.allowed.plugin.id);
    (plugin, run.allowed.hooks().position(|hook| hook.id == run.hook.id))
}

/// After a permission hook has failed, the host asks the user as it was about to, so `on_failure` is not needed there.
fn decision_of(run: &Finished, on_failure: Decision) -> Decision {
    if !run.has_failed() {
        run.answer().decision
    } else if run.hook.fail_closed == Some(true) {
        Decision::Deny
    } else if run.hook.event == HookEvent::PreToolUse {
        on_failure
    } else {
        Decision::Pass
    }
}
