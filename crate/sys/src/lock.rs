use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::fs::Context;

const RETRY_PAUSE: Duration = Duration::from_millis(10);

/// An exclusive lock, also against other holders in this process. It dies with the process.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    /// `None` if someone else holds it for longer than `patience`. This blocks.
    pub fn acquire(path: &Path, patience: Duration) -> io::Result<Option<Self>> {
        let file = OpenOptions::new().create(true).truncate(false).write(true).open(path).context("open", path)?;
        let deadline = Instant::now() + patience;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(RETRY_PAUSE),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error).context("lock", path),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned still shares the descriptor.
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_holder_is_waited_for_only_as_long_as_asked() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("lock");
        let first = Lock::acquire(&path, Duration::ZERO)?;
        assert!(Lock::acquire(&path, RETRY_PAUSE)?.is_none());
        std::thread::spawn(move || {
            std::thread::sleep(5 * RETRY_PAUSE);
            drop(first);
        });
        assert!(Lock::acquire(&path, Duration::from_secs(60))?.is_some());
        Ok(())
    }
}
