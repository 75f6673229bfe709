use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;

use crate::fs::Context;

/// An exclusive lock, also against other holders in this process. It dies with the process.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// `None` if someone else holds it.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        let file = OpenOptions::new().create(true).truncate(false).write(true).open(path).context("open", path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).context("lock", path),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned still shares the descriptor.
        let _ = self.0.unlock();
    }
}
