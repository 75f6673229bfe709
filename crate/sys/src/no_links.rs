//! File operations for a path that a confined plugin may have put links into. None of them follows a link, not even
//! one that appears while they work.

use std::fs::File;
use std::io;
use std::path::Path;

use crate::fs::Context;

/// Opens the regular file at `real_path` for reading.
pub fn open_file(real_path: &Path) -> io::Result<File> {
    cfg_select! {
        unix => {
            use rustix::fs::{Mode, OFlags, openat};
            let (parent, name) = real_path.parent().zip(real_path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
            let from_root = parent.strip_prefix("/").unwrap_or(parent);
            let folder = walk(Path::new("/"), from_root, false).context("read", real_path)?;
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let file = File::from(openat(&folder, name, flags, Mode::empty())?);
            if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
        }
        // No plugin is confined there.
        _ => crate::fs::open_regular(real_path),
    }
}

/// Makes `folder`, which must lie below `base`, and the folders that lead to it.
pub fn create_folders(base: &Path, folder: &Path) -> io::Result<()> {
    let relative = folder.strip_prefix(base).map_err(io::Error::other).context("create", folder)?;
    cfg_select! {
        unix => walk(base, relative, true).map(drop).context("create", folder),
        _ => crate::fs::create_folders(&base.join(relative)),
    }
}

/// Opens the folder at `relative` from `base`. With `creates`, it makes each folder on the way that is missing.
#[cfg(unix)]
pub(crate) fn walk(base: &Path, relative: &Path, creates: bool) -> io::Result<std::os::fd::OwnedFd> {
    use rustix::fs::{Mode, OFlags, mkdirat, open, openat};

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = open(base, flags, Mode::empty())?;
    for part in relative {
        if part == ".." {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if creates {
            let _ = mkdirat(&folder, part, Mode::RWXU);
        }
        folder = openat(&folder, part, flags, Mode::empty())?;
    }
    Ok(folder)
}
