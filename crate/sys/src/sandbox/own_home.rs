//! A confined process has a home folder of its own. What it may use of the real one is linked into that, so that a
//! program finds `~/.aws`, for example, where it expects to.

use std::path::{Path, PathBuf};

/// A link that cannot be made is left out. It gives no access in any case, since its target is what is checked.
pub fn link<'a>(own_home: &Path, real_home: &Path, paths: impl Iterator<Item = &'a PathBuf>) {
    for path in paths {
        if let Ok(relative) = path.strip_prefix(real_home) {
            let _ = make_link(own_home, relative, path);
        }
    }
}

/// The process may have put links of its own on the way, so none is followed.
#[cfg(unix)]
fn make_link(own_home: &Path, relative: &Path, target: &Path) -> std::io::Result<()> {
    use rustix::fs::{Mode, OFlags, mkdirat, open, openat, symlinkat};

    let (Some(parent), Some(name)) = (relative.parent(), relative.file_name()) else { return Ok(()) };
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let mut folder = open(own_home, flags, Mode::empty())?;
    for part in parent {
        let _ = mkdirat(&folder, part, Mode::RWXU);
        folder = openat(&folder, part, flags, Mode::empty())?;
    }
    Ok(symlinkat(target, &folder, name)?)
}

#[cfg(not(unix))]
fn make_link(_own_home: &Path, _relative: &Path, _target: &Path) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
