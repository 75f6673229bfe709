//! The open store: its lock, its connection and its transactions.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ape_format::{Error, ErrorCode, Result};
use ape_sys::{Lock, fs};
use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};

use crate::folders::{DATA, PROMPTS, SNAPSHOTS, STAGING, own_names};
use crate::{NewOutcome, PluginRecord, Share, database, migration};

const DATABASE: &str = "engine.db";
/// If an app is killed while it starts a child, that child holds the lock until it has started its own program. An app
/// that is opened again at once must not take that for another engine.
const LOCK_PATIENCE: Duration = Duration::from_millis(400);

/// What a committed transaction must survive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Survives {
    /// For records whose loss is harmless: a run that lost its result is only `uncertain`.
    Crash,
    /// On macOS this leaves the drive's own cache alone, because emptying that is too slow for each hook.
    PowerCut,
    /// For what the user decided. On macOS it also empties that cache, with `F_FULLFSYNC`.
    PowerCutAnywhere,
}

pub struct Store {
    pub(crate) root: PathBuf,
    id: String,
    /// Tells the open database file from any other that is later put at its path.
    database_identity: Option<u64>,
    /// `None` once closed. The connection closes before the lock is released.
    open: Mutex<Option<(Connection, Lock)>>,
    pub(crate) unsaved_outcomes: Mutex<Vec<NewOutcome>>,
    pub(crate) saving_outcomes: Mutex<()>,
}

impl Store {
    /// Also finishes whatever a crash interrupted.
    pub fn open(data_dir: &Path, share: Share) -> Result<(Self, Vec<PluginRecord>)> {
        fs::create_private_folders(data_dir)?;
        let root = fs::real_path(data_dir)?;
        let lock = Lock::acquire(&root.join("lock"), LOCK_PATIENCE)?.ok_or_else(|| {
            let message =
                format!("`{}` is in use by another engine. Close that one, or use another `dataDir`.", root.display());
            Error::new(ErrorCode::DataDirLocked, message).with("path", root.to_string_lossy())
        })?;
        let has_plugins = [SNAPSHOTS, DATA].iter().any(|folder| own_names(&root, folder).next().is_some());
        let connection = database::open(&root.join(DATABASE), has_plugins)?;
        let database_identity = fs::identity(&root.join(DATABASE))?;
        let mut store = Self {
            root,
            id: String::new(),
            database_identity,
            open: Mutex::new(Some((connection, lock))),
            unsaved_outcomes: Mutex::default(),
            saving_outcomes: Mutex::default(),
        };
        store.id = store.read(|db| db.query_row(database::STORE_ID, [], |row| row.get(0)))?;
        let plugins = store.plugins()?;
        store.read(database::trust)?;

        for folder in [SNAPSHOTS, DATA, STAGING, PROMPTS] {
            fs::create_private_folders(&store.root.join(folder))?;
        }
        if plugins.is_empty() {
            fs::flush_folder(&store.root)?;
        }
        store.recover_runs(share)?;
        store.sweep()?;
        migration::remove_backup_if_old(&store.root.join(DATABASE));
        Ok((store, plugins))
    }

    pub fn close(&self) {
        self.save_outcomes();
        self.open.lock().take();
    }

    /// Tells this store from all others, wherever its folder moves.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// If the folder was deleted, SQLite would go on writing to a file that no longer has a name, and every change
    /// would be lost at the next start.
    pub(crate) fn check_not_replaced(&self) -> Result<()> {
        if fs::identity(&self.root.join(DATABASE))? == self.database_identity {
            return Ok(());
        }
        let message = format!(
            "The plugin store in `{}` was removed or replaced while it was open, so nothing can be saved. Close the engine and open it again.",
            self.root.display()
        );
        Err(Error::new(ErrorCode::IoError, message).with("path", self.root.to_string_lossy()))
    }

    pub(crate) fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with_connection(|connection| query(connection))
    }

    pub(crate) fn write<T>(
        &self,
        survives: Survives,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.check_not_replaced()?;
        self.with_connection(|connection| {
            connection.execute_batch(match survives {
                Survives::Crash => "PRAGMA synchronous = NORMAL; PRAGMA fullfsync = OFF",
                Survives::PowerCut => "PRAGMA synchronous = FULL; PRAGMA fullfsync = OFF",
                Survives::PowerCutAnywhere => "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
            })?;
            let transaction = connection.transaction()?;
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    /// Saves something that the user decided, such as a consent or a secret.
    pub(crate) fn commit<T>(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        self.write(Survives::PowerCutAnywhere, change)
    }

    /// Deleted text stays in the write-ahead log until the log is emptied, and in the backup of a migration.
    pub fn erase_deleted_text(&self) {
        if let Err(error) = self.erase_deleted_text_or_fail() {
            tracing::warn!("{error}");
        }
    }

    pub(crate) fn erase_deleted_text_or_fail(&self) -> Result<()> {
        let removed = ape_sys::fs::remove(&migration::backup_path(&self.root.join(DATABASE)));
        self.read(|db| db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"))?;
        Ok(removed?)
    }

    pub(crate) fn remove_backup(&self) {
        migration::remove_backup(&self.root.join(DATABASE));
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut open = self.open.lock();
        let (connection, _) = open.as_mut().ok_or_else(Error::closed)?;
        work(connection).map_err(|error| database::explain(&self.root.join(DATABASE), error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_decision_of_the_user_empties_the_cache_of_the_drive() -> Result<()> {
        let folder = fs::Scratch::create(std::env::temp_dir().join(uuid::Uuid::new_v4().to_string()))?;
        let (store, _) = Store::open(folder.path(), &|_| Vec::new())?;
        let is_full = |db: &Transaction| db.query_row("PRAGMA fullfsync", [], |row| row.get::<_, bool>(0));
        assert_eq!((store.commit(is_full)?, store.write(Survives::PowerCut, is_full)?), (true, false));
        Ok(())
    }
}
