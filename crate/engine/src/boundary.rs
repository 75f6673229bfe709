//! Runs the hooks that are due at one boundary, with the journal written around each.

use std::sync::Arc;
use std::time::Duration;

use ape_format::{Dialect, ErrorCode, Hook, HookEvent, Result};
use ape_hooks::{Input, Outcome, Setting, budget};
use ape_store::{Ending, NewRun, RunStatus, Store};
use futures::future::join_all;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::api::{Contribution, Event};
use crate::engine::new_id;
use crate::plugin::Active;

/// One hook that must run.
#[derive(Clone)]
pub struct Due {
    pub hook: Hook,
    /// The boundary's key in the journal.
    pub boundary: String,
    pub input: Input,
}

/// Hooks that share one time budget and one context budget.
#[derive(Clone)]
pub struct Batch {
    pub id: String,
    pub session_id: String,
    pub prompt: Option<Arc<str>>,
    pub is_retry: bool,
    pub cancel: CancellationToken,
    pub cleared: CancellationToken,
}

impl Batch {
    fn prompt_for(&self, hook: &Hook) -> Option<&str> {
        self.prompt.as_deref().filter(|_| hook.event == HookEvent::UserPromptSubmit)
    }

    async fn stopped(&self, active: &Active, closing: &CancellationToken) -> &'static str {
        let why = tokio::select! {
            () = self.cancel.cancelled() => "the call was cancelled",
            () = self.cleared.cancelled() => "the session was cleared",
            () = active.permit.cancelled() => "the plugin was disabled or updated",
        };
        if closing.is_cancelled() { "the app was closing" } else { why }
    }

    fn is_stopped(&self, active: &Active) -> bool {
        self.cancel.is_cancelled() || self.cleared.is_cancelled() || active.permit.is_cancelled()
    }
}

impl Engine {
    /// Plugins run side by side, and each plugin's hooks in order. It fails only if the journal does.
    pub(crate) async fn run_batch(&self, batch: &Batch, work: Vec<(Active, Vec<Due>)>) -> Result<()> {
        if work.iter().all(|(_, due)| due.is_empty()) {
            return Ok(());
        }
        let admitted = batch.cleared.run_until_cancelled(batch.cancel.run_until_cancelled(self.lanes.slots.acquire()));
        let Some(_slot) = admitted.await.flatten() else { return Ok(()) };
        let deadline = Instant::now() + Duration::from_millis(self.limits().boundary_ms);
        let runs = work.iter().map(|(active, due)| {
            active.plugin.hook_runs.track_future(async move {
                for due in due.iter().take_while(|_| !batch.is_stopped(active)) {
                    self.run_one(batch, active, due, deadline).await?;
                }
                Ok(())
            })
        });
        let journalled: Result<()> = join_all(runs).await.into_iter().collect();
        let (id, bytes) = (batch.id.clone(), self.limits().context_bytes as usize);
        journalled.and(self.with_store(move |store| store.settle(&id, &|runs| budget::share(bytes, runs))).await)
    }

    async fn run_one(&self, batch: &Batch, active: &Active, due: &Due, deadline: Instant) -> Result<()> {
        let (loaded, hook, invocation_id) = (&active.loaded, &due.hook, new_id());
        let started = {
            let (batch, active, due, invocation_id, max) =
                (batch.clone(), active.clone(), due.clone(), invocation_id.clone(), self.limits().hook_input_bytes);
            self.with_store(move |store| check_and_start(store, &batch, &active, &due, &invocation_id, max))
        };
        let verified = started.await?;
        let (plugin_id, session_id, event) = (active.plugin.id.clone(), batch.session_id.clone(), hook.event);
        self.events.emit(Event::HookStarted {
            plugin_id: plugin_id.clone(),
            session_id: session_id.clone(),
            invocation_id: invocation_id.clone(),
            event,
            status_message: hook.status_message.clone(),
        });
        let setting = Setting {
            environment: &loaded.environment,
            root: loaded.revision.snapshot.root(),
            data: &loaded.data,
            sets_project_dir: loaded.revision.package.dialect == Dialect::Claude,
            accept_plain_text: self.compatibility.plain_text_context == Some(true),
            limits: self.limits(),
        };
        let outcome = match verified {
            Ok(()) => {
                ape_hooks::run(
                    hook,
                    &setting,
                    &due.input,
                    batch.prompt_for(hook),
                    deadline,
                    batch.stopped(active, &self.closing),
                )
                .await
            }
            Err(error) => {
                self.halt_if_changed(&plugin_id, &loaded.revision, &error);
                Outcome::failed(crate::status::coded(&error))
            }
        };

        let Outcome { succeeded, context, message, system_message, exit_code, stderr, duration } = outcome;
        let status = if succeeded { RunStatus::Completed } else { RunStatus::Failed };
        let ending = Ending {
            status,
            duration_ms: duration.map(|time| time.as_millis() as i64),
            exit_code,
            message,
            system_message,
            stderr,
        };
        let finished = invocation_id.clone();
        let recorded = self.with_store(move |store| store.finish_run(&finished, &ending, context.as_deref())).await;
        let status = if recorded.is_ok() { status } else { RunStatus::Uncertain };
        self.events.emit(Event::HookFinished { plugin_id, session_id, invocation_id, event, status });
        recorded
    }

    /// The session's context first, then the prompt's; each by order of installation, then of declaration.
    pub(crate) async fn contributions(
        &self,
        session_id: String,
        message_id: Option<String>,
    ) -> Result<Vec<Contribution>> {
        let plugins: Vec<_> = self.active().into_iter().filter(|active| !active.loaded.hooks().is_empty()).collect();
        if plugins.is_empty() {
            return Ok(Vec::new());
        }
        let read = self.with_store(move |store| {
            let mut hooks: Vec<_> = plugins
                .iter()
                .flat_map(|active| active.loaded.hooks().iter().map(move |hook| (active, hook)))
                .collect();
            hooks.sort_by_key(|(_, hook)| hook.event == HookEvent::UserPromptSubmit);
            let handlers: Vec<_> = hooks.iter().map(|(active, hook)| active.handler(hook)).collect();
            let found = hooks.iter().zip(store.context(&session_id, message_id.as_deref(), &handlers)?).filter_map(
                |((active, _), context)| {
                    let context = context?;
                    let content =
                        Some(budget::cut(context.content, context.allowance)).filter(|content| !content.is_empty())?;
                    let (plugin_id, digest) = (active.plugin.id.clone(), active.loaded.revision.digest.clone());
                    Some((
                        active.permit.clone(),
                        Contribution { plugin_id, digest, invocation_id: context.invocation_id, content },
                    ))
                },
            );
            Ok(found.collect::<Vec<_>>())
        });
        // Checked again at delivery, as a plugin may have been disabled meanwhile.
        Ok(read
            .await?
            .into_iter()
            .filter(|(permit, _)| !permit.is_cancelled())
            .map(|(_, contribution)| contribution)
            .collect())
    }
}

/// The outer error is the journal's. The inner one says why the hook must not run; it then stays due.
fn check_and_start(
    store: &Store,
    batch: &Batch,
    active: &Active,
    due: &Due,
    invocation_id: &str,
    max_input: u64,
) -> Result<Result<()>> {
    let verified = match store.verify(&active.loaded.revision.snapshot) {
        Err(error) if error.code == ErrorCode::EngineClosed => return Err(error),
        verified => verified,
    };
    let prompt = batch.prompt_for(&due.hook);
    let can_retry = verified.is_ok() && due.input.fits(prompt, &active.loaded.data, max_input);
    let input = due.input.to_json();
    let run = NewRun {
        invocation_id,
        session_id: &batch.session_id,
        handler: active.handler(&due.hook),
        boundary: verified.is_ok().then_some(&due.boundary),
        batch: &batch.id,
        input: can_retry.then_some(&input),
        prompt: prompt.filter(|_| can_retry),
    };
    store.start_run(&run, batch.is_retry).map(|()| verified)
}
