//! Keeps each session's transcript. Rows are written in the background, and before any hook that could read them.

use std::sync::Arc;
use std::time::Duration;

use ape_format::SessionId;
use ape_hooks::transcript::Row;
use ape_secrets::Vault;
use ape_store::Store;
use parking_lot::Mutex;

use crate::task::Storage;

/// How long rows gather before they are written, which keeps the disk off the path of a tool call.
const WRITE_DELAY: Duration = Duration::from_millis(20);

pub enum Change {
    /// `None` only makes sure that the session's file exists.
    Append(Option<Row>),
    Remove,
}

pub struct Transcripts {
    storage: Storage,
    max_bytes: u64,
    vault: Arc<Vault>,
    /// One path for each confined hook that is running and may read that file.
    confined_readers: Mutex<Vec<String>>,
    unwritten: Mutex<Vec<(SessionId, Change)>>,
    writing: Mutex<()>,
}

pub struct KeptFile<'a> {
    transcripts: &'a Transcripts,
    path: String,
}

impl Drop for KeptFile<'_> {
    fn drop(&mut self) {
        let mut readers = self.transcripts.confined_readers.lock();
        if let Some(position) = readers.iter().position(|path| *path == self.path) {
            readers.swap_remove(position);
        }
    }
}

impl Transcripts {
    pub fn new(storage: Storage, max_bytes: u64, vault: Arc<Vault>) -> Self {
        Self {
            storage,
            max_bytes,
            vault,
            confined_readers: Mutex::default(),
            unwritten: Mutex::default(),
            writing: Mutex::default(),
        }
    }

    pub fn path(&self, session_id: &SessionId) -> String {
        self.storage.0.transcript_file(session_id).to_string_lossy().into_owned()
    }

    /// Until the result is dropped, the file at `path` stays the one that a confined hook was allowed to read.
    pub fn keep_file(&self, path: String) -> KeptFile<'_> {
        self.confined_readers.lock().push(path.clone());
        KeptFile { transcripts: self, path }
    }

    /// Changes are made in the order they are added.
    pub fn add(self: &Arc<Self>, session_id: &SessionId, change: Change) {
        let mut unwritten = self.unwritten.lock();
        unwritten.push((session_id.clone(), change));
        if unwritten.len() == 1 {
            let transcripts = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(WRITE_DELAY).await;
                transcripts.catch_up().await;
            });
        }
    }

    pub async fn catch_up(self: &Arc<Self>) {
        let transcripts = self.clone();
        let write = move |_: &Store| {
            transcripts.write_rows();
            Ok(())
        };
        self.storage.tidy(write).await;
    }

    /// This blocks. A failure is only logged, since a transcript with a gap must not fail the turn.
    pub fn write_rows(&self) {
        let _in_order = self.writing.lock();
        let changes = std::mem::take(&mut *self.unwritten.lock());
        for (session_id, change) in changes {
            let changed = match change {
                Change::Append(row) => {
                    let line = row
                        .map(|row| {
                            row.masked(&self.vault.known.masker()).to_line(&session_id, self.max_bytes as usize / 4)
                        })
                        .unwrap_or_default();
                    let keeps_file = self.confined_readers.lock().contains(&self.path(&session_id));
                    self.storage.0.append_to_transcript(&session_id, line.as_bytes(), self.max_bytes, keeps_file)
                }
                Change::Remove => self.storage.0.remove_transcript(&session_id),
            };
            if let Err(error) = changed {
                tracing::warn!("{error}");
            }
        }
    }
}
