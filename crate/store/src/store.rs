use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ape_format::{Error, ErrorCode, Result};
use ape_sys::{Lock, fs};
use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};

use crate::{PluginRecord, Share, database};

const DATABASE: &str = "engine.db";
pub(crate) const SNAPSHOTS: &str = "snapshots";
pub(crate) const PROMPTS: &str = "prompts";
const DATA: &str = "data";
const STAGING: &str = "staging";

/// What a committed transaction must survive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Survives {
    /// For records whose loss is harmless: a run that lost its ending is only `uncertain`.
    Crash,
    PowerCut,
}

pub struct Store {
    pub(crate) root: PathBuf,
    id: String,
    /// `None` once closed. The connection closes before the lock is released.
    open: Mutex<Option<(Connection, Lock)>>,
}

impl Store {
    /// Also finishes whatever a crash interrupted.
    pub fn open(data_dir: &Path, share: Share) -> Result<(Self, Vec<PluginRecord>)> {
        fs::create_private_folders(data_dir)?;
        let root = fs::real_path(data_dir)?;
        let lock = Lock::try_acquire(&root.join("lock"))?.ok_or_else(|| {
            let message =
                format!("`{}` is in use by another engine. Close that one, or use another `dataDir`.", root.display());
            Error::new(ErrorCode::DataDirLocked, message).with("path", root.to_string_lossy())
        })?;
        let has_plugins = [SNAPSHOTS, DATA].iter().any(|folder| own_names(&root, folder).next().is_some());
        let connection = database::open(&root.join(DATABASE), has_plugins)?;
        let mut store = Self { root, id: String::new(), open: Mutex::new(Some((connection, lock))) };
        store.id =
            store.read(|db| db.query_row("SELECT value FROM meta WHERE key = 'store_id'", [], |row| row.get(0)))?;
        let plugins = store.plugins()?;
        store.read(database::trust)?;

        for folder in [SNAPSHOTS, DATA, STAGING, PROMPTS] {
            fs::create_private_folders(&store.root.join(folder))?;
        }
        if plugins.is_empty() {
            fs::flush_folder(&store.root)?;
        }
        store.recover_runs(share)?;
        store.sweep(&plugins)?;
        Ok((store, plugins))
    }

    pub fn close(&self) {
        self.open.lock().take();
    }

    /// Tells this store from all others, wherever its folder moves.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn data_folder(&self, plugin_id: &str) -> PathBuf {
        self.root.join(DATA).join(plugin_id.trim_start_matches("user."))
    }

    pub fn new_staging_folder(&self) -> Result<fs::Scratch> {
        Ok(fs::Scratch::create(self.root.join(STAGING).join(short_id()))?)
    }

    fn sweep(&self, plugins: &[PluginRecord]) -> Result<()> {
        let revisions = plugins.iter().flat_map(|plugin| [Some(&plugin.current), plugin.previous.as_ref()]).flatten();
        let live: HashSet<_> = revisions.map(|revision| revision.snapshot.name()).collect();
        for name in own_names(&self.root, SNAPSHOTS).filter(|name| !live.contains(name.as_str())) {
            discard(&self.root.join(SNAPSHOTS).join(name));
        }
        for name in own_names(&self.root, STAGING) {
            discard(&self.root.join(STAGING).join(name));
        }
        for invocation_id in own_names(&self.root, PROMPTS) {
            if self.run(&invocation_id)?.is_none_or(|run| run.input.is_none()) {
                discard(&self.root.join(PROMPTS).join(invocation_id));
            }
        }
        self.remove_data_of_removed_plugins();
        Ok(())
    }

    pub(crate) fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with_connection(|connection| query(connection))
    }

    pub(crate) fn write<T>(
        &self,
        survives: Survives,
        change: impl FnOnce(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.with_connection(|connection| {
            connection.execute_batch(match survives {
                Survives::Crash => "PRAGMA synchronous = NORMAL",
                Survives::PowerCut => "PRAGMA synchronous = FULL",
            })?;
            let transaction = connection.transaction()?;
            let value = change(&transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    /// For what the user decided. On macOS this also empties the drive's own cache, which is too slow for each hook.
    pub(crate) fn commit<T>(&self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        let value = self.write(Survives::PowerCut, change)?;
        if cfg!(target_os = "macos")
            && let Err(error) = fs::flush_folder(&self.root)
        {
            tracing::warn!("{error}");
        }
        Ok(value)
    }

    /// Deleted text lingers in the write-ahead log until the log is emptied.
    pub(crate) fn scrub_log(&self) {
        if let Err(error) = self.read(|db| db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")) {
            tracing::warn!("{error}");
        }
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut open = self.open.lock();
        let (connection, _) = open.as_mut().ok_or_else(Error::closed)?;
        work(connection).map_err(|error| database::explain(&self.root.join(DATABASE), error))
    }
}

/// Short, as it is part of every plugin's path, and Windows programs often allow 260 characters.
pub(crate) fn short_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()
}

/// Only names of the shape that the store gives, in case the app keeps files of its own there.
fn own_names(root: &Path, folder: &str) -> impl Iterator<Item = String> + use<> {
    let shape: &[usize] = match folder {
        SNAPSHOTS => &[16, 8],
        STAGING => &[8],
        _ => &[8, 4, 4, 4, 12],
    };
    let names = std::fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(move |name| {
        name.split('-').map(str::len).eq(shape.iter().copied())
            && name.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
    })
}

/// A failed delete fails nothing: it is tried again at the next start.
pub(crate) fn discard(path: &Path) -> bool {
    fs::remove(path).inspect_err(|error| tracing::warn!("{error}; it will be tried again at the next start")).is_ok()
}
