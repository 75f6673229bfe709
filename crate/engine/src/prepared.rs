//! Inspections under way, and the packages that await a decision.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ape_format::{Error, Limits, Package, Result, Source};
use ape_source::{Job, Phase, Staged};
use ape_store::Files;
use ape_sys::fs::Scratch;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::api::{Event, Prepared};
use crate::engine::{new_id, unless_cancelled};
use crate::{Engine, blocking};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(30);

pub struct PreparedPackage {
    pub operation_id: String,
    pub source: Source,
    pub digest: String,
    pub package: Arc<Package>,
    pub files: Arc<Files>,
    pub root: std::path::PathBuf,
    /// Holds `root`, and removes it when dropped, which blocks.
    _scratch: Scratch,
}

impl PreparedPackage {
    pub fn reply(&self) -> Prepared {
        Prepared {
            operation_id: self.operation_id.clone(),
            source: self.source.clone(),
            digest: self.digest.clone(),
            package: self.package.clone(),
        }
    }
}

pub struct Shelf {
    /// Oldest first. The guard ends the package's expiry timer.
    waiting: Mutex<VecDeque<(Arc<PreparedPackage>, DropGuard)>>,
    /// By request ID.
    running: Mutex<HashMap<String, CancellationToken>>,
    slots: Semaphore,
    removals: TaskTracker,
}

impl Shelf {
    pub fn new(limits: &Limits) -> Self {
        let slots = Semaphore::new(limits.prepared_packages as usize);
        Self { waiting: Mutex::default(), running: Mutex::default(), slots, removals: TaskTracker::new() }
    }

    pub fn get(&self, operation_id: &str) -> Result<Arc<PreparedPackage>> {
        let waiting = self.waiting.lock();
        waiting
            .iter()
            .map(|(package, _)| package)
            .find(|package| package.operation_id == operation_id)
            .cloned()
            .ok_or_else(|| {
                Error::not_found("That review has expired, or was discarded or used. Inspect the source again.")
                    .with("operationId", operation_id)
            })
    }

    pub fn take(&self, operation_id: &str) -> Result<Arc<PreparedPackage>> {
        self.get(operation_id)
            .inspect(|_| self.waiting.lock().retain(|(package, _)| package.operation_id != operation_id))
    }

    /// `id` may also be the request ID of a running inspection.
    pub async fn discard(&self, id: &str) {
        self.running.lock().get(id).inspect(|cancel| cancel.cancel());
        if let Ok(package) = self.take(id) {
            let _ = self.removals.spawn_blocking(move || drop(package)).await;
        }
    }

    pub async fn empty(&self) {
        let waiting = std::mem::take(&mut *self.waiting.lock());
        self.removals.spawn_blocking(move || drop(waiting));
        self.removals.close();
        self.removals.wait().await;
    }
}

/// Frees a request ID however its inspection ends.
struct Registration<'a>(&'a Shelf, &'a str);

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        self.0.running.lock().remove(self.1);
    }
}

impl Engine {
    /// Runs `work` on a source, with progress events and cancellation.
    pub(crate) async fn on_source<T: Send + 'static>(
        self: &Arc<Self>,
        request_id: &str,
        cancel: CancellationToken,
        work: impl FnOnce(&Engine, &Job) -> Result<T> + Send + 'static,
    ) -> Result<(T, Scratch)> {
        if self.shelf.running.lock().contains_key(request_id) {
            return Err(Error::invalid_request("requestId", "an inspection with this ID is still running"));
        }
        self.shelf.running.lock().insert(request_id.to_owned(), cancel.clone());
        let _registration = Registration(&self.shelf, request_id);
        let _slot =
            unless_cancelled(&cancel, async { self.shelf.slots.acquire().await.map_err(Error::internal) }).await?;
        let (engine, progress, job_cancel) =
            (self.clone(), self.progress_reporter(request_id.to_owned()), cancel.clone());
        let done = blocking(move || {
            let scratch = engine.store.new_staging_folder()?;
            let copy_links = engine.compatibility.copy_links == Some(true);
            let job = Job {
                limits: engine.limits(),
                copy_links,
                network: &engine.host.network,
                scratch: scratch.path(),
                leave_out: &|_| false,
                cancel: job_cancel,
                progress,
            };
            Ok((work(&engine, &job)?, scratch))
        });
        match done.await {
            Ok(done) if cancel.is_cancelled() => {
                let _ = self.shelf.removals.spawn_blocking(move || drop(done)).await;
                Err(Error::cancelled())
            }
            done => done,
        }
    }

    fn progress_reporter(&self, request_id: String) -> Arc<dyn Fn(Phase, u64, Option<u64>) + Send + Sync> {
        let (events, last) = (self.events.clone(), Mutex::new(None::<(Phase, Instant)>));
        Arc::new(move |phase, done, total| {
            let mut last = last.lock();
            // The last bytes before a stall must be reported, and nothing says which those are.
            if phase == Phase::Downloading
                || total == Some(done)
                || last.is_none_or(|(earlier, at)| earlier != phase || at.elapsed() >= PROGRESS_INTERVAL)
            {
                *last = Some((phase, Instant::now()));
                events.emit(Event::SourceProgress { request_id: request_id.clone(), phase, done, total });
            }
        })
    }

    pub(crate) async fn prepare(
        self: &Arc<Self>,
        source: Source,
        request_id: &str,
        cancel: CancellationToken,
    ) -> Result<Arc<PreparedPackage>> {
        let stage = move |engine: &Engine, job: &Job| {
            let mut staged = ape_source::stage(&source, job)?;
            let missing = ape_hooks::missing_programs(&staged.package, &staged.root, &engine.environment);
            staged.package.add_findings(missing);
            Ok(staged)
        };
        let (Staged { source, root, files, stamps, digest, package }, _scratch) =
            self.on_source(request_id, cancel, stage).await?;
        let files = Arc::new(Files::new(files, stamps));
        let prepared = Arc::new(PreparedPackage {
            operation_id: new_id(),
            source,
            digest,
            package: Arc::new(package),
            files,
            root,
            _scratch,
        });

        let (engine, id, gone) = (Arc::downgrade(self), prepared.operation_id.clone(), CancellationToken::new());
        let (lifetime, guard) = (Duration::from_millis(self.limits().prepared_ttl_ms), gone.clone().drop_guard());
        tokio::spawn(async move {
            if let Some(engine) =
                gone.run_until_cancelled(tokio::time::sleep(lifetime)).await.and_then(|()| engine.upgrade())
            {
                engine.shelf.discard(&id).await;
            }
        });
        let oldest = {
            let mut waiting = self.shelf.waiting.lock();
            waiting.push_back((prepared.clone(), guard));
            (waiting.len() as u64 > self.limits().prepared_packages).then(|| waiting[0].0.operation_id.clone())
        };
        if let Some(oldest) = oldest {
            self.shelf.discard(&oldest).await;
        }
        Ok(prepared)
    }
}
