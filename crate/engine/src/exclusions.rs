//! The plugins that the host has left out of a session. They stay out after a restart.

use std::collections::{HashMap, HashSet};

use ape_format::{PluginId, Result, SessionId};
use parking_lot::Mutex;

use crate::task::Storage;

/// A host need not delete its sessions, so beyond this many, the children whose parents leave out nothing are forgotten.
const MAX_CHILDREN: usize = 10_000;
/// Ends the search if a host makes a session its own ancestor.
const MAX_DEPTH: usize = 64;

pub struct Exclusions {
    storage: Storage,
    by_session: Mutex<ape_store::Exclusions>,
    parents: Mutex<HashMap<SessionId, SessionId>>,
    /// Keeps the store's order of changes the same as that in memory.
    saving: tokio::sync::Mutex<()>,
}

impl Exclusions {
    pub fn new(storage: Storage, saved: ape_store::Exclusions) -> Self {
        Self { storage, by_session: Mutex::new(saved), parents: Mutex::default(), saving: Default::default() }
    }

    /// This takes effect before it waits for the disk, so that no later call overtakes it.
    pub async fn set(&self, session: SessionId, plugins: HashSet<PluginId>) -> Result<()> {
        if plugins.is_empty() {
            self.by_session.lock().remove(&session);
        } else {
            self.by_session.lock().insert(session.clone(), plugins.clone());
        }
        let _in_order = self.saving.lock().await;
        self.storage.run(move |store| store.exclude(&session, &plugins)).await
    }

    pub async fn forget(&self, session: &SessionId) -> Result<()> {
        self.parents.lock().remove(session);
        let has_any = self.by_session.lock().contains_key(session);
        if has_any { self.set(session.clone(), HashSet::new()).await } else { Ok(()) }
    }

    pub fn note_parent(&self, session: &SessionId, parent: &SessionId) {
        let mut parents = self.parents.lock();
        if parents.len() >= MAX_CHILDREN {
            let by_session = self.by_session.lock();
            parents.retain(|_, parent| by_session.contains_key(parent));
        }
        parents.insert(session.clone(), parent.clone());
    }

    pub fn leaves_out(&self, session: &SessionId, plugin: &PluginId) -> bool {
        let (parents, by_session) = (self.parents.lock(), self.by_session.lock());
        let mut lineage = std::iter::successors(Some(session), |child| parents.get(child)).take(MAX_DEPTH);
        lineage.any(|session| by_session.get(session).is_some_and(|plugins| plugins.contains(plugin)))
    }
}
