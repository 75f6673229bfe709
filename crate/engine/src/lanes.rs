//! Keeps each session's boundaries in order, and knows which turns are open.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ape_format::{Error, ErrorCode, Limits, Result};
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, RwLock, RwLockReadGuard, Semaphore};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
struct Lane {
    queue: Arc<tokio::sync::Mutex<()>>,
    /// Cancelled, and replaced, when the session is cleared.
    cleared: CancellationToken,
    tickets: usize,
}

pub struct Lanes {
    /// Only sessions that have work under way.
    lanes: Mutex<HashMap<String, Lane>>,
    pub slots: Semaphore,
    turns: Mutex<HashMap<String, HashSet<Option<String>>>>,
    /// Shared by the updates under way.
    updates: RwLock<()>,
}

/// A place in one session's queue.
pub struct Ticket<'a> {
    lanes: &'a Lanes,
    session_id: String,
    queue: Arc<tokio::sync::Mutex<()>>,
    pub cleared: CancellationToken,
}

impl Ticket<'_> {
    /// First come, first served.
    pub async fn wait(&self) -> OwnedMutexGuard<()> {
        self.queue.clone().lock_owned().await
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut lanes = self.lanes.lanes.lock();
        if let Some(lane) = lanes.get_mut(&self.session_id) {
            lane.tickets -= 1;
            if lane.tickets == 0 {
                lanes.remove(&self.session_id);
            }
        }
    }
}

impl Lanes {
    pub fn new(limits: &Limits) -> Self {
        let slots = Semaphore::new(limits.concurrent_boundaries as usize);
        Self { lanes: Mutex::default(), slots, turns: Mutex::default(), updates: RwLock::default() }
    }

    pub fn ticket(&self, session_id: &str) -> Ticket<'_> {
        let mut lanes = self.lanes.lock();
        let lane = lanes.entry(session_id.to_owned()).or_default();
        lane.tickets += 1;
        Ticket {
            lanes: self,
            session_id: session_id.to_owned(),
            queue: lane.queue.clone(),
            cleared: lane.cleared.clone(),
        }
    }

    /// Voids the session's earlier tickets, and ends its turns.
    pub fn clear(&self, session_id: &str) {
        self.end_turn(session_id, None);
        if let Some(lane) = self.lanes.lock().get_mut(session_id) {
            std::mem::take(&mut lane.cleared).cancel();
        }
    }

    /// Waits for updates under way, so that the whole turn sees one revision.
    pub async fn begin_turn(&self, session_id: String, turn_id: Option<String>) {
        self.turns.lock().entry(session_id).or_default().insert(turn_id);
        drop(self.updates.write().await);
    }

    /// Without `turn_id`, ends them all.
    pub fn end_turn(&self, session_id: &str, turn_id: Option<String>) {
        let mut turns = self.turns.lock();
        let is_over = turns
            .get_mut(session_id)
            .is_some_and(|open| turn_id.is_none() || (open.remove(&turn_id) && open.is_empty()));
        if is_over {
            turns.remove(session_id);
        }
    }

    /// No turn begins while the guard is held.
    pub async fn between_turns(&self) -> Result<RwLockReadGuard<'_, ()>> {
        let guard = self.updates.read().await;
        if self.turns.lock().is_empty() {
            return Ok(guard);
        }
        Err(Error::new(ErrorCode::TurnActive, "A conversation turn is in progress. Try again when it has finished."))
    }
}
