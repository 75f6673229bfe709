//! Runs a batch of journalled hooks, and writes the journal before and after each.

use std::sync::Arc;
use std::time::Duration;

use ape_format::{Result, RunId};
use ape_hooks::{Deadline, Input, Outcome};
use ape_store::RunStatus;
use ape_sys::process::Spawner;
use futures::future::join_all;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::call::HookCall;
use super::dispatch::{Dispatcher, Job};
use super::finished::Finished;
use super::journal::{DueHook, Journal, PluginHooks};
use crate::resolver::Allowed;
use crate::task::new_id;

pub struct HookRunner {
    dispatcher: Arc<Dispatcher>,
    journal: Arc<Journal>,
    /// Limits how many batches run at once.
    slots: Semaphore,
}

impl HookRunner {
    pub fn new(dispatcher: Arc<Dispatcher>, journal: Arc<Journal>) -> Arc<Self> {
        let slots = Semaphore::new(dispatcher.settings.limits.concurrent_boundaries as usize);
        Arc::new(Self { dispatcher, journal, slots })
    }

    /// Plugins run side by side, and each plugin's hooks in order. It fails only if the journal does.
    pub async fn run(self: &Arc<Self>, call: &HookCall, work: Vec<PluginHooks>) -> Result<Vec<Finished>> {
        if work.iter().all(|hooks| hooks.due.is_empty()) {
            return Ok(Vec::new());
        }
        let Some(_slot) = call.unless_stopped(self.slots.acquire()).await else { return Ok(Vec::new()) };
        let with_work = work.iter().filter(|hooks| !hooks.due.is_empty());
        let runs = with_work.map(|hooks| hooks.allowed.run.hooks.track_future(self.run_plugin(call, hooks)));
        let finished: Result<Vec<_>> = join_all(runs).await.into_iter().collect();
        let settled = self.journal.settle(call).await;
        let finished = finished?;
        settled.map(|()| finished.into_iter().flatten().collect())
    }

    async fn run_plugin(self: &Arc<Self>, call: &HookCall, hooks: &PluginHooks) -> Result<Vec<Finished>> {
        let allowed = &hooks.allowed;
        call.unless_stopped(allowed.run.predecessor.clone()).await;
        let mut at = Instant::now() + Duration::from_millis(self.dispatcher.settings.limits.boundary_ms);
        let mut finished = Vec::new();
        for due in &hooks.due {
            if call.is_stopped() || allowed.is_withdrawn() {
                break;
            }
            if due.hook.is_async() {
                self.start_async(call, allowed, due).await?;
                continue;
            }
            // The time in the queue is not the hook's, so it does not count against the batch's.
            let queued_at = Instant::now();
            let Some(_slot) = self.dispatcher.process_slot(call, allowed).await else { break };
            at += queued_at.elapsed();
            // It gets ready while the journal is flushed.
            let spawner = Spawner::begin();
            let (job, verified) = self.record_start(call.clone(), allowed, due).await?;
            let deadline = Deadline { at, is_partly_used: !finished.is_empty() };
            finished.push(self.run_and_record(&job, spawner, verified, due.input.clone(), Some(deadline)).await?);
        }
        Ok(finished)
    }

    /// Its start is recorded before this returns, so that the session's next input does not find it still due.
    async fn start_async(self: &Arc<Self>, call: &HookCall, allowed: &Allowed, due: &DueHook) -> Result<()> {
        let (job, verified) = self.record_start(call.in_background(), allowed, due).await?;
        let (runner, input) = (self.clone(), due.input.clone());
        allowed.run.hooks.spawn(async move {
            let recorded = runner.run_and_record(&job, Spawner::begin(), verified, input, None).await;
            if let Err(error) = recorded.and(runner.journal.settle(&job.call).await) {
                tracing::warn!("{error}");
            }
        });
        Ok(())
    }

    /// Also gives the result of checking the plugin's files.
    async fn record_start(
        &self,
        call: HookCall,
        allowed: &Allowed,
        due: &DueHook,
    ) -> Result<(Job, Result<Option<String>>)> {
        let job = Job { id: RunId::new(new_id()), call, allowed: allowed.clone(), hook: due.hook.clone() };
        let verified = self.journal.start(&job.id, &job.call, allowed, due).await?;
        self.dispatcher.announce_start(&job);
        Ok((job, verified))
    }

    async fn run_and_record(
        &self,
        job: &Job,
        spawner: Spawner,
        verified: Result<Option<String>>,
        input: Input,
        deadline: Option<Deadline>,
    ) -> Result<Finished> {
        let run = match verified {
            Ok(restored) => {
                let mut run = self.dispatcher.run(job, spawner, || Ok(input), deadline).await;
                run.outcome.answer.note = run.outcome.answer.note.take().or(restored);
                run
            }
            Err(error) => self.dispatcher.finish(job, Outcome::from_error(error)).await,
        };
        let recorded = self.journal.finish(&run).await;
        self.dispatcher.announce_end(
            &job.call,
            &run,
            if recorded.is_ok() { run.status() } else { RunStatus::Uncertain },
        );
        recorded.map(|()| run)
    }
}
