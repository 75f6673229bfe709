//! What keeps a plugin out of a session, also after a restart: the host's exclusions, and the session's place.

use std::collections::{HashMap, HashSet};

use ape_format::{PluginId, Result, SessionId};
use ape_store::{SessionPlace, Store};
use parking_lot::Mutex;

use crate::task::Storage;

/// A host need not delete its sessions, so beyond this many, the children that inherit no exclusion are forgotten.
const MAX_CHILDREN: usize = 10_000;
/// Twice what the store keeps.
const MAX_SAVED_PLACES: usize = 20_000;
/// Ends the search if a host makes a session its own ancestor.
const MAX_DEPTH: usize = 64;

pub struct Exclusions {
    storage: Storage,
    by_session: Mutex<ape_store::Exclusions>,
    parents: Mutex<HashMap<SessionId, SessionId>>,
    /// What the store is known to have.
    saved_places: Mutex<HashMap<SessionId, SessionPlace>>,
    /// Keeps the store's order of changes the same as that in memory.
    saving: tokio::sync::Mutex<()>,
}

impl Exclusions {
    pub fn new(storage: Storage, saved: ape_store::Exclusions, places: HashMap<SessionId, SessionPlace>) -> Self {
        let parents = places.iter().filter_map(|(id, place)| Some((id.clone(), place.parent.clone()?))).collect();
        let (by_session, parents, saved_places) = (Mutex::new(saved), Mutex::new(parents), Mutex::new(places));
        Self { storage, by_session, parents, saved_places, saving: Default::default() }
    }

    /// Saves a session's parent, and its folder if any plugin has a scope. A place that was saved before is kept current,
    /// so that a stale one never decides.
    pub async fn save_place(&self, session: SessionId, mut place: SessionPlace, has_scopes: bool) {
        place.cwd = place.cwd.filter(|_| has_scopes);
        let matters = place.cwd.is_some() || place.parent.is_some();
        {
            let mut saved = self.saved_places.lock();
            if saved.get(&session).map_or(!matters, |known| *known == place) {
                return;
            }
            if saved.len() >= MAX_SAVED_PLACES {
                saved.clear();
            }
            saved.insert(session.clone(), place.clone());
        }
        let _in_order = self.saving.lock().await;
        self.storage.tidy(move |store| store.save_session_place(&session, Some(&place))).await;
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

    pub async fn forget(&self, session: SessionId) -> Result<()> {
        self.parents.lock().remove(&session);
        self.saved_places.lock().remove(&session);
        let had_exclusions = self.by_session.lock().remove(&session).is_some();
        let _in_order = self.saving.lock().await;
        let forget = move |store: &Store| {
            if had_exclusions {
                store.exclude(&session, &HashSet::new())?;
            }
            store.save_session_place(&session, None)
        };
        self.storage.run(forget).await
    }

    pub fn note_parent(&self, session: &SessionId, parent: &SessionId) {
        let mut parents = self.parents.lock();
        let is_new = parents.insert(session.clone(), parent.clone()).is_none();
        if is_new && parents.len().is_multiple_of(MAX_CHILDREN) {
            let by_session = self.by_session.lock();
            let inherits = |child: &SessionId| lineage(&parents, child).any(|session| by_session.contains_key(session));
            let kept = parents.iter().filter(|(child, _)| *child == session || inherits(child));
            *parents = kept.map(|(child, parent)| (child.clone(), parent.clone())).collect();
        }
    }

    pub fn leaves_out(&self, session: &SessionId, plugin: &PluginId) -> bool {
        let (parents, by_session) = (self.parents.lock(), self.by_session.lock());
        lineage(&parents, session)
            .any(|session| by_session.get(session).is_some_and(|plugins| plugins.contains(plugin)))
    }
}

/// The session, and then its ancestors.
fn lineage<'a>(
    parents: &'a HashMap<SessionId, SessionId>,
    session: &'a SessionId,
) -> impl Iterator<Item = &'a SessionId> {
    std::iter::successors(Some(session), |child| parents.get(child)).take(MAX_DEPTH)
}
