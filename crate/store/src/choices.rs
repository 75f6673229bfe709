//! What the user and the host choose for a plugin without changing its files.

use std::sync::Arc;

use ape_format::{PluginId, ProjectScope, Result, Selection, Source};
use rusqlite::Connection;

use crate::database::to_json;

use crate::{Revision, Store};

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

    /// Puts the encrypted form of a download's address in the place of the plain one.
    pub fn replace_source(&self, revision: &Revision, source: &Source) -> Result<()> {
        self.commit(|db| {
            db.execute("UPDATE revisions SET source = ? WHERE folder = ?", (to_json(source)?, revision.snapshot.name()))
                .map(drop)
        })
    }

    /// Whether some stored addresses are from before their queries were encrypted.
    pub fn has_plain_queries(&self) -> Result<bool> {
        self.read(|db| db.prepare("SELECT 1 FROM meta WHERE key = 'has_plain_queries'")?.exists([]))
    }

    /// The old text goes first, so that the next start does this again if it is cut short.
    pub fn mark_queries_encrypted(&self) -> Result<()> {
        self.erase_deleted_text_or_fail()?;
        self.commit(|db| db.execute("DELETE FROM meta WHERE key = 'has_plain_queries'", [])).map(drop)
    }
}
