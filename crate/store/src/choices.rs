//! What the user and the host choose for a plugin without changing its files.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ape_format::{PluginId, ProjectScope, Result, Selection, SessionId};
use rusqlite::Connection;

use crate::database::to_json;
use crate::{Revision, Store};

/// The plugins that are left out of each session.
pub type Exclusions = HashMap<SessionId, HashSet<PluginId>>;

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
