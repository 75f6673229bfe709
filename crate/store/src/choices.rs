//! What the user and the host choose for a plugin without changing its files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ape_format::{PluginId, ProjectScope, Result, Selection, SessionId};
use rusqlite::Connection;

use crate::database::to_json;
use crate::store::Survives;
use crate::{Revision, Store};

/// The plugins that are left out of each session.
pub type Exclusions = HashMap<SessionId, HashSet<PluginId>>;

#[derive(Clone, PartialEq)]
pub struct SessionPlace {
    pub cwd: Option<String>,
    pub parent: Option<SessionId>,
}

/// A host need not delete its sessions, so the oldest places make room.
const MAX_SESSION_PLACES: i64 = 10_000;

pub(crate) fn save_selection(db: &Connection, revision: &Revision) -> rusqlite::Result<()> {
    let row = (to_json(&revision.selection)?, revision.snapshot.name());
    db.execute("UPDATE revisions SET selection = ? WHERE folder = ?", row).map(drop)
}

impl Store {
    /// Gives the same files and components with another selection.
    pub fn set_selection(&self, revision: &Revision, selection: Selection) -> Result<Arc<Revision>> {
        let changed = Revision { selection, ..revision.clone() };
        self.commit(|db| save_selection(db, &changed))?;
        Ok(Arc::new(changed))
    }

    pub fn set_scope(&self, plugin_id: &PluginId, scope: &ProjectScope) -> Result<()> {
        const SAVE: &str = "INSERT OR REPLACE INTO project_scopes VALUES (?, ?)";
        self.commit(|db| db.execute(SAVE, (plugin_id.as_str(), to_json(scope)?)).map(drop))
    }

    /// Records the selection that the app gives to a plugin that it ships.
    pub fn set_builtin(&self, plugin_id: &PluginId, selection: &Selection) -> Result<()> {
        const SAVE: &str = "INSERT OR REPLACE INTO builtins VALUES (?, ?)";
        self.commit(|db| db.execute(SAVE, (plugin_id.as_str(), to_json(selection)?)).map(drop))
    }

    pub fn exclude(&self, session_id: &SessionId, plugin_ids: &HashSet<PluginId>) -> Result<()> {
        const ADD: &str = "INSERT INTO session_exclusions SELECT ?, id FROM plugins WHERE id = ?";
        self.commit(|db| {
            db.execute("DELETE FROM session_exclusions WHERE session_id = ?", [session_id.as_str()])?;
            plugin_ids.iter().try_for_each(|id| db.execute(ADD, [session_id.as_str(), id.as_str()]).map(drop))
        })
    }

    /// `None` removes it.
    pub fn save_session_place(&self, session_id: &SessionId, place: Option<&SessionPlace>) -> Result<()> {
        self.write(Survives::Crash, |db| {
            db.execute("DELETE FROM session_places WHERE session_id = ?", [session_id.as_str()])?;
            let Some(SessionPlace { cwd, parent }) = place else { return Ok(()) };
            let row = (session_id.as_str(), cwd, parent.as_ref().map(SessionId::as_str));
            db.execute("INSERT INTO session_places VALUES (NULL, ?, ?, ?)", row)?;
            db.execute("DELETE FROM session_places WHERE position <= ?", [db.last_insert_rowid() - MAX_SESSION_PLACES])
                .map(drop)
        })
    }

    pub fn session_places(&self) -> Result<HashMap<SessionId, SessionPlace>> {
        self.read(|db| {
            let mut query = db.prepare("SELECT session_id, cwd, parent_id FROM session_places")?;
            let rows = query.query_map([], |row| <(String, Option<String>, Option<String>)>::try_from(row))?.flatten();
            Ok(rows
                .map(|(id, cwd, parent)| (SessionId::new(id), SessionPlace { cwd, parent: parent.map(SessionId::new) }))
                .collect())
        })
    }

    pub fn exclusions(&self) -> Result<Exclusions> {
        self.read(|db| {
            let mut query = db.prepare("SELECT session_id, plugin_id FROM session_exclusions")?;
            let mut exclusions = Exclusions::new();
            for (session, plugin) in query.query_map([], |row| <(String, String)>::try_from(row))?.flatten() {
                exclusions.entry(SessionId::new(session)).or_default().insert(PluginId::new(plugin));
            }
            Ok(exclusions)
        })
    }
}
