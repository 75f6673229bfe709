//! A revision's files, and the check that they are still the reviewed ones.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ape_format::text::{some_of, visible};
use ape_format::{Error, ErrorCode, PackageFile, Result};
use ape_sys::fs::Context;
use ape_sys::{Folder, Stamp, fs};
use parking_lot::{Mutex, RwLock};
use rusqlite::OptionalExtension;
use sha2::{Digest, Sha256};

use crate::Revision;
use crate::database::{json_column, to_json};
use crate::folders::SNAPSHOTS;
use crate::records::unreadable_record;
use crate::store::{Store, Survives};
use crate::watch::SnapshotWatch;

/// The reviewed files, and how each looked when it was last known to be right.
#[derive(Debug, Default)]
pub struct Files {
    list: Vec<PackageFile>,
    stamps: RwLock<Vec<Stamp>>,
}

/// Path, size, executable, SHA-256, identity, change time.
type StoredFile = (String, u64, bool, String, u64, u64);

impl Files {
    /// `list` is in order of path, with one stamp for each file.
    pub fn new(list: Vec<PackageFile>, stamps: Vec<Stamp>) -> Self {
        Self { list, stamps: RwLock::new(stamps) }
    }

    pub fn list(&self) -> &[PackageFile] {
        &self.list
    }

    pub fn get(&self, path: &str) -> Option<&PackageFile> {
        self.list.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.list[index])
    }

    /// Checks that each reviewed file is unchanged, and ignores added files. Only a file whose stamp differs is
    /// hashed. Returns whether any stamp was renewed.
    pub fn verify(&self, root: &Path) -> Result<bool> {
        let Some(first_file) = self.list.first() else { return Ok(false) };
        let folder =
            Folder::open(root).context("read", root).map_err(|error| unreachable(first_file, "is missing", error))?;
        let mut renewed = Vec::new();
        for (index, (file, known)) in self.list.iter().zip(self.stamps.read().iter()).enumerate() {
            let stamp = folder.stamp(&file.path).context("read", root);
            let stamp = stamp.map_err(|error| unreachable(file, "is missing", error))?;
            let stamp = stamp.ok_or_else(|| changed(file, "is missing"))?;
            if stamp != *known {
                check(root, file, &mut std::io::sink())?;
                if stamp.is_settled() {
                    renewed.push((index, stamp));
                }
            }
        }
        for (index, stamp) in &renewed {
            self.stamps.write()[*index] = *stamp;
        }
        Ok(!renewed.is_empty())
    }

    /// The bytes of a reviewed file, and never any others.
    pub fn read(&self, root: &Path, path: &str) -> Result<Vec<u8>> {
        let file = self.get(path).ok_or_else(|| {
            Error::not_found(format!("`{}` is not a file of the package.", visible(path))).with("path", path)
        })?;
        let mut bytes = Vec::with_capacity(file.size as usize);
        check(root, file, &mut bytes).map(|()| bytes)
    }

    pub(crate) fn to_json(&self) -> rusqlite::Result<String> {
        let stamps = self.stamps.read();
        let rows = self.list.iter().zip(stamps.iter());
        let rows = rows.map(|(file, stamp)| {
            (&file.path, file.size, file.executable, hex::encode(file.sha256), stamp.identity, stamp.changed)
        });
        to_json(&rows.collect::<Vec<_>>())
    }

    fn from_stored(rows: Vec<StoredFile>) -> Option<Self> {
        let entries = rows.into_iter().map(|(path, size, executable, sha256, identity, changed)| {
            let sha256 = hex::FromHex::from_hex(sha256).ok()?;
            Some((PackageFile { path, size, executable, sha256 }, Stamp { identity, changed, size }))
        });
        entries.collect::<Option<(Vec<_>, Vec<_>)>>().map(|(list, stamps)| Self::new(list, stamps))
    }
}

/// Copies the file to `copy` while hashing it.
fn check(root: &Path, file: &PackageFile, copy: &mut impl std::io::Write) -> Result<()> {
    let opened = fs::open_regular(&fs::under(root, &file.path))
        .map_err(|error| unreachable(file, "is missing or unreadable", error))?;
    let metadata = opened.metadata()?;
    if fs::is_executable(&metadata).is_some_and(|executable| executable != file.executable) {
        return Err(changed(file, "has another executable bit"));
    }
    let (mut hasher, mut chunk, mut rest) = (Sha256::new(), vec![0; 64 * 1024], opened.take(file.size + 1));
    while let count @ 1.. = rest.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
        copy.write_all(&chunk[..count])?;
    }
    if hasher.finalize()[..] == file.sha256 { Ok(()) } else { Err(changed(file, "was changed")) }
}

/// A passing fault, such as having no free descriptor, must not be taken for a changed file: that stops the plugin.
fn unreachable(file: &PackageFile, how: &str, error: std::io::Error) -> Error {
    if fs::is_about_the_file(&error) { changed(file, how) } else { error.into() }
}

fn changed(file: &PackageFile, how: &str) -> Error {
    let message = format!(
        "`{}` {how} since the plugin was reviewed. To repair it, review an update from its source and apply it, or reinstall the plugin.",
        visible(&file.path)
    );
    Error::new(ErrorCode::SnapshotChanged, message).with("path", file.path.as_str())
}

pub struct Snapshot {
    name: String,
    root: PathBuf,
    files: OnceLock<Arc<Files>>,
    /// Held during a check, so that two do not restore one file at once.
    watch: Mutex<SnapshotWatch>,
    lock_files_kept: OnceLock<()>,
}

impl Snapshot {
    pub(crate) fn new(store: &Store, name: String, files: Option<Arc<Files>>) -> Self {
        Self {
            root: store.root.join(SNAPSHOTS).join(&name),
            name,
            files: files.map(OnceLock::from).unwrap_or_default(),
            watch: Mutex::default(),
            lock_files_kept: OnceLock::new(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub fn root(&self) -> &Path {
        &self.root
    }
}

impl Store {
    pub fn files<'s>(&self, snapshot: &'s Snapshot) -> Result<&'s Arc<Files>> {
        if let Some(files) = snapshot.files.get() {
            return Ok(files);
        }
        let stored = self.read(|db| {
            const QUERY: &str = "SELECT files FROM revision_files WHERE folder = ?";
            db.query_row(QUERY, [&snapshot.name], |row| Ok(json_column(row, 0).ok())).optional()
        })?;
        let files = stored.flatten().and_then(Files::from_stored).ok_or_else(|| unreadable_record("files"))?;
        Ok(snapshot.files.get_or_init(|| Arc::new(files)))
    }

    /// Checks that the revision's record is readable, and that its files are the reviewed ones. A lock file that has
    /// changed is put back, and the result then says so in a sentence.
    pub fn verify(&self, revision: &Revision) -> Result<Option<String>> {
        match &revision.fault {
            Some(fault) => Err(fault.clone()),
            None => self.verify_files(revision).inspect_err(|error| self.note_damage(revision, error)),
        }
    }

    /// The bytes of one reviewed file.
    pub fn read_file(&self, revision: &Revision, path: &str) -> Result<Vec<u8>> {
        let read = self.files(&revision.snapshot).and_then(|files| files.read(&revision.snapshot.root, path));
        read.inspect_err(|error| self.note_damage(revision, error))
    }

    fn note_damage(&self, revision: &Revision, error: &Error) {
        if error.is_damage() {
            self.set_damaged(revision, true);
        }
    }

    fn verify_files(&self, revision: &Revision) -> Result<Option<String>> {
        let snapshot = &revision.snapshot;
        let files = self.files(snapshot)?;
        let mut watch = snapshot.watch.lock();
        if watch.is_unchanged(&snapshot.root) {
            return Ok(None);
        }
        let restored = watch.check(&snapshot.root, files, || self.verify_and_restore(snapshot, files))?;
        if snapshot.lock_files_kept.set(()).is_ok()
            && let Err(error) = self.keep_lock_files(snapshot, files)
        {
            tracing::warn!("{error}");
        }
        if restored.is_empty() {
            return Ok(None);
        }
        let note = format!("The lock file {} had changed, and was put back as it was reviewed.", some_of(&restored));
        tracing::info!("{}: {note}", visible(&revision.package.name));
        Ok(Some(note))
    }

    /// Whether [`Self::verify`] would find damage. Where it finds none, this leaves no watch on the files.
    pub fn is_damaged(&self, revision: &Revision) -> bool {
        let is_whole = self.files(&revision.snapshot).and_then(|files| files.verify(&revision.snapshot.root)).is_ok();
        !is_whole && self.verify(revision).is_err_and(|error| error.is_damage())
    }

    /// Returns the lock files that were put back.
    fn verify_and_restore<'f>(&self, snapshot: &Snapshot, files: &'f Files) -> Result<Vec<&'f str>> {
        let mut restored = Vec::new();
        let has_new_stamps = loop {
            let error = match files.verify(&snapshot.root) {
                Ok(has_new_stamps) => break has_new_stamps,
                Err(error) => error,
            };
            let changed = error.details.get("path").and_then(|path| files.get(path.as_str()?));
            match changed.filter(|file| !restored.contains(&file.path.as_str())) {
                Some(file) if self.restore_lock_file(snapshot, file)? => restored.push(file.path.as_str()),
                _ => return Err(error),
            }
        };
        // Saving the new stamps means that a store restored from a backup is hashed once, not at each start.
        if has_new_stamps {
            let saved = self.write(Survives::Crash, |db| {
                db.execute("UPDATE revision_files SET files = ? WHERE folder = ?", (files.to_json()?, &snapshot.name))
            });
            if let Err(error) = saved {
                tracing::warn!("{error}");
            }
        }
        Ok(restored)
    }
}
