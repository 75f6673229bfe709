//! Asks hooks whether the agent may stop, and sees to it that they cannot hold a turn for ever.

use std::sync::Arc;

use ape_format::text::visible;
use ape_format::{Covers, Decision, Limits, Result};
use ape_hooks::{Occasion, Stop};

use super::call::{HookCall, Task};
use super::finished::{Finished, make_reason_context};
use super::late;
use super::live::LiveCall;
use crate::api::{HookMessage, HookReason, StopReply};
use crate::resolver::Allowed;
use crate::sessions::Resumes;

pub async fn before_stop(live: &LiveCall, last_message: Option<Arc<str>>) -> Result<StopReply> {
    let (call, limits) = (&live.call, &live.settings().limits);
    let (plugins, mut runs) = live.until_stable(|plugins| run_hooks(live, plugins, last_message.clone())).await?;
    live.start_async(tasks(call, &plugins, last_message));

    let (resume, messages) = decide(&mut call.session.state().history.resumes, &mut runs, limits);
    // Without a resume the model is not called again, so all context waits for the session's next reply.
    let waiting = late::take(call, &plugins, resume.is_some());
    if resume.is_none() {
        runs.iter_mut().for_each(|run| late::postpone_context(call, run));
    }
    let mut outcome = late::outcome_with(call, waiting, &runs, limits.context_bytes);
    outcome.messages.extend(messages);
    Ok(StopReply { outcome, resume })
}

async fn run_hooks(live: &LiveCall, plugins: Vec<Allowed>, last_message: Option<Arc<str>>) -> Result<Vec<Finished>> {
    let is_observer = |task: &Task| task.hook.row(task.allowed.dialect()).covers == Covers::LastMessage;
    let (observers, deciders) = tasks(&live.call, &plugins, last_message).into_iter().partition(is_observer);
    let mut runs = live.run(observers).await?;
    runs.extend(live.run(deciders).await?);
    Ok(runs)
}

/// Counts the hooks that want the agent to go on. The messages name those that have reached a limit.
fn decide(resumes: &mut Resumes, runs: &mut [Finished], limits: &Limits) -> (Option<HookReason>, Vec<HookMessage>) {
    let (mut resume, mut messages) = (None, Vec::new());
    resumes.is_halted |= runs.iter().any(|run| run.answer().halts);
    for run in runs.iter_mut().filter(|run| run.allowed.fault().is_none()) {
        // Context at a stop would otherwise not reach the model in this turn, so it too makes the agent go on.
        let answer = &mut run.outcome.answer;
        if answer.reason.is_none() && answer.context.is_some() && !answer.halts {
            (answer.decision, answer.reason) = (Decision::Deny, answer.context.take());
        }
        if answer.decision != Decision::Deny || resumes.is_halted {
            continue;
        }
        if let Some(limit) = limit_reached(resumes, run, limits) {
            let text =
                format!("The plugin \"{}\" asked the agent to go on again, but {limit}.", visible(run.allowed.name()));
            messages.push(HookMessage { plugin_id: run.allowed.plugin.id.clone(), text });
            continue;
        }
        *resumes.by_hook.entry((run.allowed.plugin.id.clone(), run.hook.id.clone())).or_default() += 1;
        if resume.is_none() {
            let mut first = run.reason();
            first.reason = ape_hooks::budget::cut(first.reason, limits.context_bytes as usize);
            resume = Some(first);
        } else {
            make_reason_context(run);
        }
    }
    resumes.awaited = resume.as_ref().map(|resume| resume.reason.clone());
    if resume.is_some() {
        resumes.in_a_row += 1;
        resumes.total += 1;
    }
    (resume, messages)
}

fn tasks(call: &HookCall, plugins: &[Allowed], last_message: Option<Arc<str>>) -> Vec<Task> {
    let resumes = &call.session.state().history.resumes;
    let stop = Stop { last_message, is_active: resumes.total > 0, loop_count: 0 };
    let mut tasks = call.tasks(plugins, &Occasion::Stop(stop.clone()));
    for task in &mut tasks {
        let loop_count = resumes.by_hook.get(&(task.allowed.plugin.id.clone(), task.hook.id.clone())).copied();
        task.occasion = Occasion::Stop(Stop { loop_count: loop_count.unwrap_or_default(), ..stop.clone() });
    }
    tasks
}

/// Completes "but ...", if the hook of `run` may not make the agent go on once more.
fn limit_reached(resumes: &Resumes, run: &Finished, limits: &Limits) -> Option<String> {
    let own_count =
        resumes.by_hook.get(&(run.allowed.plugin.id.clone(), run.hook.id.clone())).copied().unwrap_or_default();
    if run.hook.loop_limit.is_some_and(|limit| own_count >= limit) {
        Some(format!("its hook has done that {own_count} times, which is its `loop_limit`"))
    } else if resumes.in_a_row >= limits.stop_resumes {
        Some(format!("the agent has gone on {} times with no tool call (`limits.stopResumes`)", resumes.in_a_row))
    } else if resumes.total >= limits.stop_resumes_per_input {
        Some(format!("the agent has gone on {} times for this input (`limits.stopResumesPerInput`)", resumes.total))
    } else {
        None
    }
}
