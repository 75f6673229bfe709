//! Runs the hooks that are not journalled: those of tools, stops and notices. They run side by side, every time.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ape_format::{Error, Hook, Result, RunId};
use ape_hooks::{Input, Occasion, Outcome, Session};
use ape_store::{NewOutcome, Store, now_ms};
use ape_sys::process::Spawner;
use futures::future::join_all;
use tokio::sync::Semaphore;

use super::batch::HookBatch;
use super::dispatch::{Dispatcher, Job};
use super::finished::{Finished, outcome_of};
use crate::api::HookOutcome;
use crate::resolver::{Allowed, Resolver, Scope};
use crate::settings::Settings;
use crate::task::{Storage, new_id};

/// How long outcomes gather before they are written, which keeps the disk off the path of a tool call.
const SAVE_DELAY: Duration = Duration::from_millis(500);

pub struct LiveHooks {
    pub resolver: Resolver,
    dispatcher: Arc<Dispatcher>,
    storage: Storage,
    /// Limits how many calls run hooks at once.
    slots: Semaphore,
}

/// One call from the host.
pub struct LiveCall {
    pub batch: HookBatch,
    pub session: Arc<Session>,
    /// Unlike the session's `cwd`, this outlasts a clear.
    pub project: Option<String>,
}

/// A hook that an occasion concerns.
#[derive(Clone)]
pub struct Task {
    pub allowed: Allowed,
    pub hook: Hook,
    pub occasion: Occasion,
}

impl LiveCall {
    pub fn scope(&self) -> Scope {
        let Session { id, agent_id, .. } = &*self.session;
        Scope {
            session: Some(id.clone()),
            agent: agent_id.clone(),
            project: self.project.as_ref().map(Into::into),
            ..Scope::default()
        }
    }

    /// In order of installation, then of declaration. A command that a plugin declares twice is there once.
    pub fn tasks(&self, plugins: &[Allowed], occasion: &Occasion) -> Vec<Task> {
        let mut tasks: Vec<Task> = Vec::new();
        for allowed in plugins {
            let first = tasks.len();
            for hook in allowed.hooks().filter(|hook| occasion.concerns(hook, allowed.dialect(), &self.session)) {
                if !tasks[first..].iter().any(|earlier| earlier.hook.is_copy_of(hook)) {
                    tasks.push(Task { allowed: allowed.clone(), hook: hook.clone(), occasion: occasion.clone() });
                }
            }
        }
        tasks
    }
}

impl LiveHooks {
    pub fn new(resolver: Resolver, dispatcher: Arc<Dispatcher>, storage: Storage) -> Arc<Self> {
        let slots = Semaphore::new(dispatcher.settings.limits.concurrent_boundaries as usize);
        Arc::new(Self { resolver, dispatcher, storage, slots })
    }

    pub fn settings(&self) -> &Settings {
        &self.dispatcher.settings
    }

    /// Starts the async hooks among `tasks`, and waits for the others. Their runs are in the order of `tasks`.
    ///
    /// It fails if the call is aborted or its session is cleared, so that neither passes for hooks with no objection.
    pub async fn run(self: &Arc<Self>, call: &LiveCall, tasks: Vec<Task>) -> Result<Vec<Finished>> {
        let (background, awaited): (Vec<_>, Vec<_>) = tasks.into_iter().partition(|task| task.hook.is_async());
        for task in background.into_iter().filter(|task| !call.batch.is_stopped() && !task.allowed.is_withdrawn()) {
            let (hooks, batch, session) = (self.clone(), call.batch.in_background(), call.session.clone());
            task.allowed.run.hooks.clone().spawn(async move { hooks.run_one(batch, session, task).await });
        }
        let mut finished = Vec::new();
        if !awaited.is_empty()
            && let Some(_slot) = call.batch.unless_stopped(self.slots.acquire()).await
        {
            let runs = awaited.into_iter().map(|task| {
                task.allowed.run.hooks.clone().track_future(self.run_one(
                    call.batch.clone(),
                    call.session.clone(),
                    task,
                ))
            });
            finished = join_all(runs).await;
        }
        if call.batch.is_stopped() { Err(Error::cancelled()) } else { Ok(finished) }
    }

    /// What `runs` give the host, together with the async hooks that have ended since the session's last reply.
    pub fn outcome(&self, call: &LiveCall, runs: Vec<Finished>) -> HookOutcome {
        let mut all = call.batch.memory.lock().take_late_runs();
        all.extend(runs);
        let outcome = outcome_of(&all, self.settings().limits.context_bytes);
        call.batch.memory.lock().resumes.is_halted |= outcome.halt.is_some();
        outcome
    }

    async fn run_one(&self, batch: HookBatch, session: Arc<Session>, task: Task) -> Finished {
        let Task { allowed, hook, occasion } = task;
        batch.unless_stopped(allowed.run.predecessor.clone()).await;
        let job = Job { id: RunId::new(new_id()), batch, allowed, hook };
        let started_at = now_ms();
        self.dispatcher.announce_start(&job);

        let restored = Arc::new(OnceLock::new());
        let (store, allowed, hook, note) =
            (self.storage.0.clone(), job.allowed.clone(), job.hook.clone(), restored.clone());
        let max_bytes = self.settings().limits.hook_input_bytes;
        let check_and_make_input = move || {
            if let Some(sentence) = store.verify(&allowed.loaded.revision)? {
                note.get_or_init(|| sentence);
            }
            Ok(Input::new(&hook, allowed.dialect(), &session, &occasion, max_bytes))
        };
        let mut run = match job.allowed.fault() {
            Some(fault) => self.dispatcher.finish(&job, Outcome::failed(fault.with_code())),
            None => self.dispatcher.run(&job, Spawner::begin(), check_and_make_input, None).await,
        };
        run.outcome.answer.note = run.outcome.answer.note.take().or(restored.get().cloned());
        self.remember(&job, &run, started_at);
        self.dispatcher.announce_end(&job.batch, &run, run.status());
        run
    }

    fn remember(&self, job: &Job, run: &Finished, started_at: i64) {
        // A deleted session must not get a record again.
        if job.batch.cleared.is_cancelled() {
            return;
        }
        let outcome = NewOutcome {
            id: run.id.clone(),
            session_id: job.batch.session_id.clone(),
            plugin_id: run.allowed.plugin.id.clone(),
            revision: run.allowed.loaded.journal_key.clone(),
            hook_id: run.hook.id.clone(),
            event: run.hook.event,
            started_at,
            result: run.record(false),
            most: self.settings().limits.hook_outcomes,
        };
        if self.storage.0.note_outcome(outcome) {
            let storage = self.storage.clone();
            let save = |store: &Store| {
                store.save_outcomes();
                Ok(())
            };
            tokio::spawn(async move {
                tokio::time::sleep(SAVE_DELAY).await;
                storage.tidy(save).await;
            });
        }
    }
}
