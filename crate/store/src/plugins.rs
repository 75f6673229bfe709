//! Installed plugins: their revisions, switches, assignments and saved server state.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use ape_format::{Package, Result, Selection, Source};
use ape_sys::fs;
use rusqlite::{Transaction, params};

use crate::database::{json_column, to_json};
use crate::store::{SNAPSHOTS, Store, Survives, discard, short_id};
use crate::{Files, Snapshot};

/// One consent. Only the store makes these, so holding one proves that the user reviewed it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Revision {
    pub digest: String,
    pub source: Source,
    pub package: Arc<Package>,
    pub selection: Selection,
    pub snapshot: Snapshot,
}

pub struct NewRevision<'a> {
    /// Moved into the store, whether or not the change commits.
    pub staged: &'a Path,
    pub files: Arc<Files>,
    pub digest: String,
    pub source: Source,
    pub package: Arc<Package>,
    pub selection: Selection,
}

/// What the MCP layer saved for one server, as JSON that only it reads.
pub type ServerRecord = serde_json::Value;

pub struct PluginRecord {
    pub id: String,
    pub enabled: bool,
    pub current: Arc<Revision>,
    pub previous: Option<Arc<Revision>>,
    pub assignments: BTreeMap<String, Vec<String>>,
    /// By binding.
    pub servers: HashMap<String, ServerRecord>,
}

impl Store {
    /// In order of installation.
    pub(crate) fn plugins(&self) -> Result<Vec<PluginRecord>> {
        self.read(|db| {
            let mut revisions = db.prepare("SELECT folder, digest, source, package, selection FROM revisions WHERE plugin_id = ? ORDER BY is_current DESC")?;
            let mut assignments = db.prepare("SELECT skill, agent_ids FROM assignments WHERE plugin_id = ?")?;
            let mut servers = db.prepare("SELECT binding, saved FROM servers WHERE plugin_id = ?")?;
            let mut plugins = db.prepare("SELECT id, enabled FROM plugins ORDER BY position")?;
            let records = plugins.query_map([], |row| {
                let id: String = row.get(0)?;
                let mut revisions = revisions.query_map([&id], |row| {
                    let snapshot = Snapshot::new(self, row.get(0)?, None);
                    Ok(Arc::new(Revision { snapshot, digest: row.get(1)?, source: json_column(row, 2)?, package: json_column(row, 3)?, selection: json_column(row, 4)? }))
                })?;
                Ok(PluginRecord {
                    enabled: row.get(1)?,
                    current: revisions.next().ok_or(rusqlite::Error::QueryReturnedNoRows)??,
                    previous: revisions.next().transpose()?,
                    assignments: assignments.query_map([&id], |row| Ok((row.get(0)?, json_column(row, 1)?)))?.collect::<Result<_, _>>()?,
                    servers: servers.query_map([&id], |row| Ok((row.get(0)?, json_column(row, 1)?)))?.collect::<Result<_, _>>()?,
                    id,
                })
            })?;
            records.collect()
        })
    }

    /// Adds a disabled plugin.
    pub fn install(&self, plugin_id: &str, new: NewRevision) -> Result<Arc<Revision>> {
        self.add_revision(plugin_id, new, |db| {
            db.execute("INSERT INTO plugins (id, enabled) VALUES (?, 0)", [plugin_id]).map(drop)
        })
    }

    /// Makes `new` current and `kept` the previous revision. Saved server state survives only for `bindings`.
    pub fn update(
        &self,
        plugin_id: &str,
        new: NewRevision,
        kept: Option<&Revision>,
        bindings: &[String],
    ) -> Result<Arc<Revision>> {
        self.add_revision(plugin_id, new, |db| {
            db.execute(
                "DELETE FROM revisions WHERE plugin_id = ? AND folder IS NOT ?",
                params![plugin_id, kept.map(|kept| kept.snapshot.name())],
            )?;
            db.execute("UPDATE revisions SET is_current = 0 WHERE plugin_id = ?", [plugin_id])?;
            db.execute(
                "DELETE FROM servers WHERE plugin_id = ? AND binding NOT IN (SELECT value FROM json_each(?))",
                (plugin_id, to_json(&bindings)?),
            )?;
            Ok(())
        })
    }

    /// A commit that reports failure may still be found on disk later, so its folder is left for the
    /// sweep, which knows.
    fn add_revision(
        &self,
        plugin_id: &str,
        new: NewRevision,
        make_room: impl FnOnce(&Transaction) -> rusqlite::Result<()>,
    ) -> Result<Arc<Revision>> {
        let NewRevision { staged, files, digest, source, package, selection } = new;
        files.verify(staged)?;
        fs::flush_tree(staged, &files.list().iter().map(|file| file.path.as_str()).collect::<Vec<_>>())?;
        let snapshot = Snapshot::new(self, format!("{}-{}", &digest[..16], short_id()), Some(files.clone()));
        fs::rename(staged, snapshot.root())?;
        fs::flush_folder(&self.root.join(SNAPSHOTS))?;
        self.commit(|db| {
            make_room(db)?;
            let row = params![
                snapshot.name(),
                plugin_id,
                digest,
                to_json(&source)?,
                to_json(&package)?,
                to_json(&selection)?
            ];
            db.execute("INSERT INTO revisions VALUES (?, ?, 1, ?, ?, ?, ?)", row)?;
            db.execute("INSERT INTO revision_files VALUES (?, ?)", (snapshot.name(), files.to_json()?))
        })?;
        Ok(Arc::new(Revision { digest, source, package, selection, snapshot }))
    }

    /// Swaps the current and the previous revision.
    pub fn roll_back(&self, plugin_id: &str) -> Result<()> {
        self.commit(|db| {
            db.execute("UPDATE revisions SET is_current = NOT is_current WHERE plugin_id = ?", [plugin_id]).map(drop)
        })
    }

    /// Deletes the files of a revision that the store no longer names, once nothing runs from them.
    pub fn prune(&self, revision: &Revision) {
        discard(revision.snapshot.root());
    }

    pub fn set_enabled(&self, plugin_id: &str, enabled: bool) -> Result<()> {
        self.commit(|db| db.execute("UPDATE plugins SET enabled = ? WHERE id = ?", (enabled, plugin_id)).map(drop))
    }

    pub fn assign(&self, plugin_id: &str, skill: &str, agent_ids: Option<&[String]>) -> Result<()> {
        self.commit(|db| match agent_ids {
            Some(ids) => {
                db.execute("INSERT OR REPLACE INTO assignments VALUES (?, ?, ?)", (plugin_id, skill, to_json(&ids)?))
            }
            None => db.execute("DELETE FROM assignments WHERE plugin_id = ? AND skill = ?", (plugin_id, skill)),
        })
        .map(drop)
    }

    pub fn save_server(&self, plugin_id: &str, binding: &str, saved: &ServerRecord) -> Result<()> {
        self.commit(|db| {
            db.execute("INSERT OR REPLACE INTO servers VALUES (?, ?, ?)", (plugin_id, binding, to_json(saved)?))
                .map(drop)
        })
    }

    /// Forgets the plugin. Once its processes have ended, `clean_up_after` removes the rest.
    pub fn uninstall(&self, plugin_id: &str) -> Result<()> {
        self.commit(|db| {
            db.execute("DELETE FROM plugins WHERE id = ?", [plugin_id])?;
            db.execute("INSERT OR IGNORE INTO removed_plugins VALUES (?)", [plugin_id]).map(drop)
        })
    }

    /// Removes the data, prompts and context of uninstalled plugins. What fails is tried again at the next start.
    pub fn clean_up_after(&self, plugin_id: &str) {
        let cleaned = self.forget_runs_of(plugin_id).and_then(|()| {
            let folder = self.data_folder(plugin_id);
            fs::remove(&folder)?;
            fs::flush_folder(folder.parent().unwrap_or(&self.root))?;
            self.write(Survives::Crash, |db| db.execute("DELETE FROM removed_plugins WHERE id = ?", [plugin_id]))
        });
        if let Err(error) = cleaned {
            tracing::warn!("{error}");
        }
        self.scrub_log();
    }

    pub(crate) fn remove_data_of_removed_plugins(&self) {
        let removed = self.read(|db| {
            db.prepare("SELECT id FROM removed_plugins")?
                .query_map([], |row| row.get(0))?
                .collect::<Result<Vec<String>, _>>()
        });
        for plugin_id in removed.unwrap_or_default() {
            self.clean_up_after(&plugin_id);
        }
    }
}
