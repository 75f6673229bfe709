//! Changes to installed plugins: their revisions, switches, assignments and saved server state.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use ape_format::{Error, Package, PluginId, Result, Selection, Source, Tracking};
use ape_sys::fs;
use rusqlite::{Transaction, params};

use crate::choices::save_selection;
use crate::database::to_json;
use crate::folders::{DATA, SNAPSHOTS, discard, short_id};
use crate::store::{Store, Survives};
use crate::{Files, Snapshot};

/// What is removed in the same step in which a plugin moves to another revision.
#[derive(Clone, Default)]
pub struct Forfeits {
    /// The saved rules that allow its tools.
    pub approvals: bool,
    /// The setup that is saved under these.
    pub bindings: Vec<String>,
}

impl Forfeits {
    fn remove(&self, db: &Transaction, plugin_id: &PluginId) -> rusqlite::Result<()> {
        if self.approvals {
            db.execute("DELETE FROM permissions WHERE plugin_id = ? AND effect = 'allow'", [plugin_id.as_str()])?;
        }
        for binding in &self.bindings {
            db.execute("DELETE FROM servers WHERE plugin_id = ? AND binding = ?", (plugin_id.as_str(), binding))?;
        }
        Ok(())
    }
}

/// A version of a plugin that the user agreed to. Only the store makes these, so holding one proves that the user
/// reviewed it.
#[derive(Clone)]
#[non_exhaustive]
pub struct Revision {
    pub digest: String,
    pub source: Source,
    pub package: Arc<Package>,
    pub selection: Selection,
    pub tracking: Tracking,
    /// Shared by the revisions that differ only in their selection.
    pub snapshot: Arc<Snapshot>,
    /// Set if the stored record cannot be read. The package then has no components.
    pub fault: Option<Error>,
    /// Its record cannot be read, and what is left of that does not rule out that the user relies on a guard in it.
    pub may_have_lost_guards: bool,
}

impl Revision {
    pub fn journal_key(&self) -> String {
        crate::run_keys::journal_key(&self.digest, &self.package.hooks)
    }
}

pub struct NewRevision<'a> {
    /// Moved into the store, whether or not the change commits.
    pub staged: &'a Path,
    pub files: Arc<Files>,
    pub digest: String,
    pub source: Source,
    pub package: Arc<Package>,
    pub selection: Selection,
    pub tracking: Tracking,
    /// Assignments to add with it.
    pub assignments: Assignments,
    /// Setup to save with it, by binding.
    pub servers: HashMap<String, ServerRecord>,
}

/// What the MCP layer saved for one server, as JSON that only it reads.
pub type ServerRecord = serde_json::Value;

/// For each skill that is not for every agent, its agents.
pub type Assignments = BTreeMap<String, Vec<String>>;

pub type ToolLists = HashMap<(PluginId, String), String>;

const SAVE_SERVER: &str = "INSERT OR REPLACE INTO servers SELECT id, ?2, ?3 FROM plugins WHERE id = ?1";

fn add_assignments(db: &Transaction, plugin_id: &PluginId, assignments: &Assignments) -> rusqlite::Result<()> {
    for (skill, agents) in assignments {
        db.execute(
            "INSERT OR REPLACE INTO assignments VALUES (?, ?, ?)",
            (plugin_id.as_str(), skill, to_json(agents)?),
        )?;
    }
    Ok(())
}

impl Store {
    /// Adds a disabled plugin.
    pub fn install(&self, plugin_id: &PluginId, new: NewRevision) -> Result<Arc<Revision>> {
        self.add_revision(plugin_id, new, |db| {
            db.execute("INSERT INTO plugins (id, enabled) VALUES (?, 0)", [plugin_id.as_str()]).map(drop)
        })
    }

    /// Makes `new` current and `kept` the previous revision. Saved server state survives only for `bindings`.
    pub fn update(
        &self,
        plugin_id: &PluginId,
        new: NewRevision,
        kept: Option<&Revision>,
        bindings: &[String],
        forfeits: &Forfeits,
    ) -> Result<Arc<Revision>> {
        self.add_revision(plugin_id, new, |db| {
            forfeits.remove(db, plugin_id)?;
            db.execute(
                "DELETE FROM revisions WHERE plugin_id = ? AND folder IS NOT ?",
                params![plugin_id.as_str(), kept.map(|kept| kept.snapshot.name())],
            )?;
            db.execute("UPDATE revisions SET is_current = 0 WHERE plugin_id = ?", [plugin_id.as_str()])?;
            db.execute(
                "DELETE FROM servers WHERE plugin_id = ? AND binding NOT IN (SELECT value FROM json_each(?))",
                (plugin_id.as_str(), to_json(&bindings)?),
            )?;
            db.execute("DELETE FROM tool_lists WHERE plugin_id = ?", [plugin_id.as_str()]).map(drop)
        })
    }

    /// A commit that reports failure may still be found on disk later, so its folder is not removed here. The sweep at
    /// the next start removes it if no record names it.
    fn add_revision(
        &self,
        plugin_id: &PluginId,
        new: NewRevision,
        make_room: impl FnOnce(&Transaction) -> rusqlite::Result<()>,
    ) -> Result<Arc<Revision>> {
        let NewRevision { staged, files, digest, source, package, selection, tracking, assignments, servers } = new;
        let snapshots = self.folder_to_write_in(SNAPSHOTS)?;
        files.verify(staged)?;
        fs::flush_tree(staged, &files.list().iter().map(|file| file.path.as_str()).collect::<Vec<_>>())?;
        let snapshot = Snapshot::new(self, format!("{}-{}", &digest[..16], short_id()), Some(files.clone()));
        fs::rename(staged, snapshot.root())?;
        fs::flush_folder(&snapshots)?;
        self.commit(|db| {
            make_room(db)?;
            add_assignments(db, plugin_id, &assignments)?;
            for (binding, saved) in &servers {
                db.execute(SAVE_SERVER, (plugin_id.as_str(), binding, to_json(saved)?))?;
            }
            let row = params![
                snapshot.name(),
                plugin_id.as_str(),
                digest,
                to_json(&source)?,
                to_json(&package)?,
                to_json(&selection)?
            ];
            db.execute("INSERT INTO revisions VALUES (?, ?, 1, ?, ?, ?, ?)", row)?;
            db.execute("INSERT INTO revision_notes VALUES (?, ?, 0)", (snapshot.name(), to_json(&tracking)?))?;
            db.execute("INSERT INTO revision_files VALUES (?, ?)", (snapshot.name(), files.to_json()?))
        })?;
        Ok(Arc::new(Revision {
            digest,
            source,
            package,
            selection,
            tracking,
            snapshot: Arc::new(snapshot),
            fault: None,
            may_have_lost_guards: false,
        }))
    }

    /// Swaps the current and the previous revision. `previous` has the selection that it is to have.
    pub fn roll_back(
        &self,
        plugin_id: &PluginId,
        previous: &Revision,
        assignments: &Assignments,
        forfeits: &Forfeits,
    ) -> Result<()> {
        self.commit(|db| {
            forfeits.remove(db, plugin_id)?;
            save_selection(db, previous)?;
            add_assignments(db, plugin_id, assignments)?;
            db.execute("UPDATE revisions SET is_current = NOT is_current WHERE plugin_id = ?", [plugin_id.as_str()])
                .map(drop)
        })
    }

    /// Notes whether a revision's files have been found changed, so that the next start checks them.
    pub(crate) fn set_damaged(&self, revision: &Revision, is_damaged: bool) {
        const SAVE: &str = "INSERT INTO revision_notes (folder, is_damaged) SELECT folder, ?2 FROM revisions
            WHERE folder = ?1 ON CONFLICT DO UPDATE SET is_damaged = ?2";
        if let Err(error) = self.write(Survives::Crash, |db| db.execute(SAVE, (revision.snapshot.name(), is_damaged))) {
            tracing::warn!("{error}");
        }
    }

    /// Deletes the files of a revision that the store no longer names, once nothing runs from them.
    pub fn prune(&self, revision: &Revision) {
        // The backup may name these files, and would be of no use without them.
        self.remove_backup();
        discard(revision.snapshot.root());
    }

    pub fn set_enabled(&self, plugin_id: &PluginId, enabled: bool) -> Result<()> {
        if enabled {
            self.folder_to_write_in(DATA)?;
            fs::create_folders(&self.data_folder(plugin_id))?;
        }
        self.commit(|db| {
            db.execute("UPDATE plugins SET enabled = ? WHERE id = ?", (enabled, plugin_id.as_str())).map(drop)
        })
    }

    pub fn assign(&self, plugin_id: &PluginId, skill: &str, agent_ids: Option<&[String]>) -> Result<()> {
        self.commit(|db| match agent_ids {
            Some(ids) => db.execute(
                "INSERT OR REPLACE INTO assignments VALUES (?, ?, ?)",
                (plugin_id.as_str(), skill, to_json(&ids)?),
            ),
            None => {
                db.execute("DELETE FROM assignments WHERE plugin_id = ? AND skill = ?", (plugin_id.as_str(), skill))
            }
        })
        .map(drop)
    }

    /// Saves nothing for a plugin that was uninstalled while its server waited for the network.
    pub fn save_server(&self, plugin_id: &PluginId, binding: &str, saved: &ServerRecord) -> Result<()> {
        self.commit(|db| db.execute(SAVE_SERVER, (plugin_id.as_str(), binding, to_json(saved)?)).map(drop))
    }

    /// Likewise. `server` is its declared name.
    pub fn save_tool_list(&self, plugin_id: &PluginId, server: &str, list: &str) -> Result<()> {
        const SAVE: &str = "INSERT OR REPLACE INTO tool_lists SELECT id, ?2, ?3 FROM plugins WHERE id = ?1";
        self.write(Survives::Crash, |db| db.execute(SAVE, (plugin_id.as_str(), server, list)).map(drop))
    }

    /// By plugin and by the server's declared name. A row that cannot be read is left out.
    pub fn tool_lists(&self) -> Result<ToolLists> {
        self.read(|db| {
            let mut query = db.prepare("SELECT plugin_id, server, list FROM tool_lists")?;
            let rows =
                query.query_map([], |row| Ok(((PluginId::new(row.get::<_, String>(0)?), row.get(1)?), row.get(2)?)))?;
            Ok(rows.flatten().collect())
        })
    }

    /// Forgets the plugin. Once its processes have ended, `clean_up_after` removes the rest.
    pub fn uninstall(&self, plugin_id: &PluginId) -> Result<()> {
        self.commit(|db| {
            db.execute("DELETE FROM plugins WHERE id = ?", [plugin_id.as_str()])?;
            db.execute("DELETE FROM meta WHERE key = ?", [crate::choices::lifted_sandbox_key(plugin_id)])?;
            db.execute("INSERT OR IGNORE INTO removed_plugins VALUES (?)", [plugin_id.as_str()]).map(drop)
        })
    }

    /// Removes the data, prompts and context of uninstalled plugins. What fails is tried again at the next start.
    pub fn clean_up_after(&self, plugin_id: &PluginId) {
        let cleaned = self.forget_runs_of(plugin_id).and_then(|()| {
            fs::remove(&self.data_folder(plugin_id))?;
            fs::remove(&self.confined_folder(plugin_id))?;
            fs::flush_folder(&self.folder_to_write_in(DATA)?)?;
            self.write(Survives::Crash, |db| {
                db.execute("DELETE FROM removed_plugins WHERE id = ?", [plugin_id.as_str()])
            })
        });
        if let Err(error) = cleaned {
            tracing::warn!("{error}");
        }
        self.erase_deleted_text();
    }

    pub(crate) fn remove_data_of_removed_plugins(&self) {
        let removed = self.read(|db| {
            db.prepare("SELECT id FROM removed_plugins")?
                .query_map([], |row| row.get(0))?
                .collect::<Result<Vec<String>, _>>()
        });
        for plugin_id in removed.unwrap_or_default() {
            self.clean_up_after(&PluginId::new(plugin_id));
        }
    }
}
