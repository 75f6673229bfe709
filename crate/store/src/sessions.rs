//! What is kept of a session besides its hooks' runs: its folder, its parent and the plugins that it leaves out.

use std::collections::{HashMap, HashSet};

use ape_format::{PluginId, Result, SessionId};

use crate::store::{Store, Survives};

/// The plugins that are left out of each session.
pub type Exclusions = HashMap<SessionId, HashSet<PluginId>>;

#[derive(Clone, Default, PartialEq)]
pub struct SessionPlace {
    pub cwd: Option<String>,
    pub parent: Option<SessionId>,
}

/// A host need not delete its sessions, so the oldest places make room. Those of children stay, since deleting
/// a parent must find them.
const MAX_SESSION_PLACES: i64 = 10_000;

impl Store {
    pub fn exclude(&self, session_id: &SessionId, plugin_ids: &HashSet<PluginId>) -> Result<()> {
        const ADD: &str = "INSERT INTO session_exclusions SELECT ?, id FROM plugins WHERE id = ?";
        self.commit(|db| {
            db.execute("DELETE FROM session_exclusions WHERE session_id = ?", [session_id.as_str()])?;
            plugin_ids.iter().try_for_each(|id| db.execute(ADD, [session_id.as_str(), id.as_str()]).map(drop))
        })
    }

    pub fn save_session_place(&self, session_id: &SessionId, place: &SessionPlace) -> Result<()> {
        self.write(Survives::Crash, |db| {
            db.execute("DELETE FROM session_places WHERE session_id = ?", [session_id.as_str()])?;
            let SessionPlace { cwd, parent } = place;
            let row = (session_id.as_str(), cwd, parent.as_ref().map(SessionId::as_str));
            db.execute("INSERT INTO session_places VALUES (NULL, ?, ?, ?)", row)?;
            db.execute(
                "DELETE FROM session_places WHERE position <= ? AND parent_id IS NULL",
                [db.last_insert_rowid() - MAX_SESSION_PLACES],
            )
            .map(drop)
        })
    }

    /// The session's children, their children, and so on.
    pub fn descendants(&self, session_id: &SessionId) -> Result<Vec<SessionId>> {
        const QUERY: &str = "WITH RECURSIVE family (id) AS (VALUES (?1)
            UNION SELECT session_id FROM session_places JOIN family ON parent_id = id)
            SELECT id FROM family WHERE id <> ?1";
        self.read(|db| {
            db.prepare_cached(QUERY)?
                .query_map([session_id.as_str()], |row| row.get::<_, String>(0).map(SessionId::new))?
                .collect()
        })
    }

    /// Only the latest.
    pub fn session_places(&self) -> Result<HashMap<SessionId, SessionPlace>> {
        self.read(|db| {
            let mut query =
                db.prepare("SELECT session_id, cwd, parent_id FROM session_places ORDER BY position DESC LIMIT ?")?;
            let rows = query
                .query_map([MAX_SESSION_PLACES], |row| <(String, Option<String>, Option<String>)>::try_from(row))?
                .flatten();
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
