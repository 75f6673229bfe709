//! The files that hold sessions' transcripts. They are never flushed, because only hooks read them.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use ape_format::{Result, SessionId, fingerprint};
use ape_sys::fs::{self, Context};

use crate::Store;
use crate::folders::{TRANSCRIPTS, discard};

const EXTENSION: &str = "jsonl";

impl Store {
    /// A session's ID may hold any character, so the file is named by its fingerprint.
    pub fn transcript_file(&self, session_id: &SessionId) -> PathBuf {
        self.root.join(TRANSCRIPTS).join(&fingerprint(&[session_id.as_str()])[..32]).with_extension(EXTENSION)
    }

    /// Makes the file if it is missing. A file that would pass `max_bytes` begins again with `row`, since hooks mostly
    /// read its end. A hook that has the old file open can still read all of it.
    ///
    /// A confined hook may read one particular file, and not a later one of the same name. So with `keeps_file`, the
    /// file is emptied instead of replaced.
    pub fn append_to_transcript(
        &self,
        session_id: &SessionId,
        row: &[u8],
        max_bytes: u64,
        keeps_file: bool,
    ) -> Result<()> {
        self.folder_to_write_in(TRANSCRIPTS)?;
        let path = self.transcript_file(session_id);
        let mut file = fs::append_to_private_file(&path)?;
        let mut length = file.metadata()?.len();
        if length + row.len() as u64 > max_bytes {
            drop(file);
            if keeps_file {
                std::fs::File::create(&path).context("empty", &path)?;
            } else {
                fs::remove(&path)?;
            }
            (file, length) = (fs::append_to_private_file(&path)?, 0);
        }
        // Half a row would spoil the next one too.
        let written = file.write_all(row).inspect_err(|_| drop(file.set_len(length)));
        Ok(written.context("write", &path)?)
    }

    pub fn remove_transcript(&self, session_id: &SessionId) -> Result<()> {
        Ok(fs::remove(&self.transcript_file(session_id))?)
    }

    /// Removes the transcripts to which nothing was added for `age`, other than those of `busy` sessions.
    pub fn expire_transcripts(&self, age: Duration, busy: &[SessionId]) {
        let kept: Vec<_> = busy.iter().map(|session_id| self.transcript_file(session_id)).collect();
        for entry in std::fs::read_dir(self.root.join(TRANSCRIPTS)).into_iter().flatten().flatten() {
            let path = entry.path();
            let is_ours =
                path.extension() == Some(EXTENSION.as_ref()) && path.file_stem().is_some_and(|stem| stem.len() == 32);
            let changed = entry.metadata().and_then(|metadata| metadata.modified());
            let is_old = changed.is_ok_and(|changed| changed.elapsed().is_ok_and(|elapsed| elapsed > age));
            if is_ours && is_old && !kept.contains(&path) {
                discard(&path);
            }
        }
    }
}
