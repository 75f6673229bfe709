//! Runs one hook's process, and says so in events. It stores nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use ape_format::template::placeholders;
use ape_format::text::{head, tail, visible, without_terminal_codes};
use ape_format::{Decision, Hook, Result, RunId, Secret, Sight};
use ape_hooks::output::Rules;
use ape_hooks::{Deadline, Input, Outcome, Setting, budget};
use ape_store::RunStatus;
use ape_sys::process::Spawner;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::batch::HookBatch;
use super::finished::Finished;
use super::transcripts::Transcripts;
use crate::api::Event;
use crate::events::Events;
use crate::plugins::integrity::Integrity;
use crate::resolver::Allowed;
use crate::settings::Settings;

const STDERR_KEPT: usize = 2_048;

pub struct Dispatcher {
    pub settings: Arc<Settings>,
    pub transcripts: Arc<Transcripts>,
    pub integrity: Integrity,
    pub events: Arc<Events>,
    pub closing: CancellationToken,
    /// Limits how many async hooks run at once.
    pub async_slots: Semaphore,
}

/// One run of one hook.
pub struct Job {
    pub id: RunId,
    pub batch: HookBatch,
    pub allowed: Allowed,
    pub hook: Hook,
}

impl Dispatcher {
    pub fn announce_start(&self, job: &Job) {
        self.events.emit(Event::HookStarted {
            plugin_id: job.allowed.plugin.id.clone(),
            session_id: job.batch.session_id.clone(),
            invocation_id: job.id.clone(),
            event: job.hook.event,
            status_message: job.hook.status_message.clone(),
        });
    }

    /// An async hook's run is also handed to its session here.
    pub fn announce_end(&self, batch: &HookBatch, run: &Finished, status: RunStatus) {
        let (plugin_id, session_id) = (run.allowed.plugin.id.clone(), batch.session_id.clone());
        if run.hook.is_async() && !run.outcome.was_interrupted {
            let mut late = run.clone();
            let answer = &mut late.outcome.answer;
            if let Some(reason) = answer.wake.take().filter(|_| !run.allowed.is_withdrawn() && !batch.is_stopped()) {
                if batch.memory.lock().resumes.admit_wake(run.hook.event, &reason, &self.settings.limits) {
                    let (session_id, plugin_id) = (session_id.clone(), plugin_id.clone());
                    self.events.emit(Event::SessionWake { session_id, plugin_id, reason });
                } else {
                    let name = visible(run.allowed.name());
                    answer.system_message = Some(format!(
                        "The plugin \"{name}\" asked to wake the agent again, but that has happened too often for this input."
                    ));
                }
            }
            answer.context = answer.context.take().map(|context| self.cut(context));
            if answer.context.is_some() || late.messages().next().is_some() {
                batch.memory.lock().add_late_run(late);
            }
        }
        let (invocation_id, event) = (run.id.clone(), run.hook.event);
        self.events.emit(Event::HookFinished { plugin_id, session_id, invocation_id, event, status });
    }

    /// `input` is called on a pool thread just before the hook starts.
    pub async fn run(
        &self,
        job: &Job,
        spawner: Spawner,
        input: impl FnOnce() -> Result<Input> + Send + 'static,
        deadline: Option<Deadline>,
    ) -> Finished {
        let outcome = self.run_process(job, spawner, input, deadline).await.unwrap_or_else(|not_run| *not_run);
        self.finish(job, outcome)
    }

    async fn run_process(
        &self,
        job: &Job,
        spawner: Spawner,
        input: impl FnOnce() -> Result<Input> + Send + 'static,
        deadline: Option<Deadline>,
    ) -> Result<Outcome, Box<Outcome>> {
        let Job { batch, allowed, hook, .. } = job;
        let limits = self.settings.limits.clone();
        let slot = hook.is_async().then(|| self.async_slots.try_acquire());
        if let Some(Err(_)) = slot {
            let why = format!("Not run: {} async hooks are running (`limits.asyncHooks`).", limits.async_hooks);
            return Ok(Outcome::failed(why));
        }
        let values = tokio::select! {
            biased;
            why = self.reason_to_stop(batch, allowed) => return Ok(Outcome::interrupted(format!("Not run: {why}."))),
            values = setting_values(allowed, hook) => values?,
        };
        let rules = Rules {
            dialect: allowed.dialect(),
            has_decisions: self.settings.hook_support.has_decisions(),
            accept_plain_text: self.settings.accept_plain_text,
        };
        let setting = Setting { launch: allowed.loaded.launch.clone(), rules, limits, values };
        let transcripts = hook.sees.contains(&Sight::Transcript).then(|| self.transcripts.clone());
        let (prompt, logging) = (batch.prompt_for(hook), tracing::dispatcher::get_default(Clone::clone));
        let prepare = move || {
            let _logging = tracing::dispatcher::set_default(&logging);
            if let Some(transcripts) = transcripts {
                transcripts.write_rows();
            }
            Ok((input()?, prompt))
        };
        Ok(ape_hooks::run(hook, setting, spawner, prepare, deadline, self.reason_to_stop(batch, allowed)).await)
    }

    /// Masks and shortens what the hook printed, and drops an approval that the user has not allowed.
    pub fn finish(&self, job: &Job, mut outcome: Outcome) -> Finished {
        let (allowed, answer) = (&job.allowed, &mut outcome.answer);
        let loaded = &allowed.loaded;
        if let Some(error) = &outcome.error {
            self.integrity.stop_if_damaged(&allowed.plugin, &loaded.revision, error);
        }
        if let Some(settings) = &loaded.hook_settings {
            let texts = [
                &mut answer.failure,
                &mut answer.system_message,
                &mut answer.stray_text,
                &mut answer.reason,
                &mut answer.wake,
            ];
            for text in texts.into_iter().flatten().chain([&mut outcome.stderr]) {
                *text = settings.masked(&loaded.servers, text);
            }
        }
        if outcome.stderr.contains('\u{1b}') {
            outcome.stderr = without_terminal_codes(&outcome.stderr);
            if let Some(settings) = &loaded.hook_settings {
                outcome.stderr = settings.masked(&loaded.servers, &outcome.stderr);
            }
        }
        outcome.stderr = tail(&outcome.stderr, STDERR_KEPT);
        answer.system_message = answer.system_message.as_ref().map(|text| head(text, 2_048));
        answer.stray_text = answer.stray_text.as_ref().map(|text| head(text, 512));
        answer.reason = answer.reason.take().map(|reason| self.cut(reason));
        answer.wake = answer.wake.take().map(|reason| self.cut(reason));
        if answer.decision == Decision::Allow && loaded.revision.selection.approve_tools != Some(true) {
            (answer.decision, answer.reason) = (Decision::Pass, None);
            answer.note = Some("Its approval was ignored, because the plugin may not approve tool calls.".to_owned());
        }
        Finished { id: job.id.clone(), allowed: allowed.clone(), hook: job.hook.clone(), outcome }
    }

    fn cut(&self, text: String) -> String {
        budget::cut(text, self.settings.limits.context_bytes as usize)
    }

    async fn reason_to_stop(&self, batch: &HookBatch, allowed: &Allowed) -> &'static str {
        let reason = tokio::select! {
            () = batch.cancel.cancelled() => "the call was cancelled",
            () = batch.cleared.cancelled() => "the session was cleared",
            () = allowed.run.permit.cancelled() => "the plugin was disabled or updated",
        };
        if self.closing.is_cancelled() { "the app was closing" } else { reason }
    }
}

/// Fails if the hook's command names a required setting that has no value.
async fn setting_values(allowed: &Allowed, hook: &Hook) -> Result<BTreeMap<String, Option<Secret>>, Box<Outcome>> {
    let loaded = &allowed.loaded;
    let Some(settings) = &loaded.hook_settings else { return Ok(BTreeMap::new()) };
    let values =
        settings.values(&loaded.servers, &loaded.launch).await.map_err(|error| Outcome::failed(error.with_code()))?;
    let words = [&hook.command].into_iter().chain(&hook.command_windows).chain(hook.args.iter().flatten());
    for found in words.flat_map(|word| placeholders(word)).filter(|found| found.is_user_config()) {
        let is_required =
            found.default.is_none() && settings.config.required_variables.iter().any(|name| name == found.name);
        if is_required && values.get(found.name).is_none_or(Option::is_none) {
            let why = format!("Not run: the setting `{}` has no value; see plugins.configureHooks.", found.name);
            return Err(Box::new(Outcome::failed(why)));
        }
    }
    Ok(values)
}
