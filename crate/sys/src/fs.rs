//! File operations whose errors name the action and the path.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub trait Context<T> {
    fn context(self, action: &str, path: &Path) -> io::Result<T>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, action: &str, path: &Path) -> io::Result<T> {
        self.map_err(|error| io::Error::new(error.kind(), format!("Could not {action} `{}`: {error}", path.display())))
    }
}

/// Without the `\\?\` prefix where Windows allows, since many programs cannot take it.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path).context("find", path)
}

/// `relative` is `/`-separated.
pub fn under(root: &Path, relative: &str) -> PathBuf {
    let mut path = root.to_owned();
    path.extend(relative.split('/').filter(|part| !part.is_empty() && *part != "."));
    path
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(path).context("read", path)
}

/// Opens for reading. A pipe or a link that was swapped in for the file neither blocks nor is followed.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.read(true).open(path).context("read", path)?;
    if !file.metadata().context("read", path)?.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")).context("read", path);
    }
    Ok(file)
}

/// Whether `error` is about the file itself: it is gone, is of another kind, or may not be read. Other errors,
/// such as running out of descriptors, say nothing about the file and may pass.
pub fn is_about_the_file(error: &io::Error) -> bool {
    // `open_regular` gives this for a link. Its kind has no stable name.
    #[cfg(unix)]
    if error.kind() == io::Error::from_raw_os_error(libc::ELOOP).kind() {
        return true;
    }
    use io::ErrorKind::{InvalidInput, IsADirectory, NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | IsADirectory | InvalidInput | PermissionDenied)
}

/// Tells a file that is held open from another that later takes its path. `None` if nothing is at `path`.
///
/// It does not open the file, because closing a second descriptor would release the process's locks on it.
pub fn identity(path: &Path) -> io::Result<Option<u64>> {
    let metadata = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        metadata => metadata.context("find", path)?,
    };
    cfg_select! {
        unix => Ok(Some(std::os::unix::fs::MetadataExt::ino(&metadata))),
        // Windows does not let anyone delete or replace a file that SQLite holds open.
        _ => { let _ = metadata; Ok(Some(0)) }
    }
}

/// `None` where the file system has no executable bit.
pub fn is_executable(metadata: &Metadata) -> Option<bool> {
    cfg_select! {
        unix => Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0),
        _ => { let _ = metadata; None }
    }
}

pub fn create_folders(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path).context("create", path)
}

/// Like [`create_folders`], but only the user may read them.
pub fn create_private_folders(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).context("create", path)
}

/// Fails if anything is at `path` already.
pub fn create_file(path: &Path, executable: bool) -> io::Result<File> {
    create_with_mode(path, if executable { 0o755 } else { 0o644 })
}

pub fn create_private_file(path: &Path) -> io::Result<File> {
    create_with_mode(path, 0o600)
}

/// Opens a file for adding to its end, and makes it for the user alone if it is missing.
pub fn append_to_private_file(path: &Path) -> io::Result<File> {
    match create_private_file(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            OpenOptions::new().append(true).open(path).context("open", path)
        }
        created => created,
    }
}

fn create_with_mode(path: &Path, mode: u32) -> io::Result<File> {
    let mut options = OpenOptions::new();
    cfg_select! {
        unix => { std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode); }
        _ => { let _ = mode; }
    }
    options.write(true).create_new(true).open(path).context("create", path)
}

pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_file(path, false)?.write_all(bytes).context("write", path)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    // On Windows, virus scanners and indexers hold new files open for a moment.
    for pause in [10, 40, 150, 600, 2_000].into_iter().filter(|_| cfg!(windows)) {
        match fs::rename(from, to) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                std::thread::sleep(std::time::Duration::from_millis(pause));
            }
            result => return result.context("move", from),
        }
    }
    fs::rename(from, to).context("move", from)
}

/// Removes a file or a whole folder, if it is there. Links are removed, never followed.
pub fn remove(path: &Path) -> io::Result<()> {
    let attempt = || {
        if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    };
    let result = attempt().or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => Ok(()),
        io::ErrorKind::PermissionDenied => {
            allow_removal(path);
            attempt()
        }
        _ => Err(error),
    });
    result.context("remove", path)
}

/// Some tools, such as Go's module cache, leave read-only folders behind.
fn allow_removal(root: &Path) {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        if fs::symlink_metadata(&folder).is_ok_and(|metadata| metadata.is_dir()) {
            #[cfg(unix)]
            let _ = fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
            folders.extend(fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

/// Makes the file's contents survive a power cut.
pub fn flush(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS this is `F_FULLFSYNC`, which some file systems lack, such as those of network shares.
        #[cfg(target_os = "macos")]
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL)) => {
            flush_to_drive(file)
        }
        flushed => flushed,
    }
}

/// On macOS this stops short of emptying the drive's whole cache, which a later [`flush`] of any file does.
#[allow(unsafe_code)]
fn flush_to_drive(file: &File) -> io::Result<()> {
    cfg_select! {
        // SAFETY: the descriptor is open for the whole call.
        target_os = "macos" => match unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        },
        _ => file.sync_all(),
    }
}

/// Makes the folder's own entries survive a power cut. NTFS journals them by itself.
pub fn flush_folder(path: &Path) -> io::Result<()> {
    if cfg!(windows) { Ok(()) } else { File::open(path).and_then(|folder| flush(&folder)).context("flush", path) }
}

/// Makes `files`, which lie under `root`, and the folders that hold them survive a power cut.
#[allow(unsafe_code)]
pub fn flush_tree(root: &Path, files: &[&str]) -> io::Result<()> {
    // One `syncfs` is quicker than many `fsync` calls. It is not used for a few files, because it also waits
    // for whatever other programs have written.
    #[cfg(target_os = "linux")]
    if files.len() > 32 {
        let folder = File::open(root).context("flush", root)?;
        // SAFETY: the descriptor is open for the whole call.
        let status = unsafe { libc::syncfs(std::os::fd::AsRawFd::as_raw_fd(&folder)) };
        return if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()).context("flush", root) };
    }
    let folders: std::collections::BTreeSet<_> = files
        .iter()
        .flat_map(|file| file.match_indices('/').map(|(end, _)| &file[..end]))
        .filter(|_| cfg!(unix))
        .collect();
    for relative in files.iter().copied().chain(folders) {
        let path = under(root, relative);
        let file = OpenOptions::new().read(true).write(cfg!(windows)).open(&path).context("flush", &path)?;
        flush_to_drive(&file).context("flush", &path)?;
    }
    flush_folder(root)
}

/// A folder that is removed when this is dropped, unless it was moved away first.
#[derive(Debug)]
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn create(path: PathBuf) -> io::Result<Self> {
        fs::create_dir(&path).context("create", &path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Whatever stays is swept by the folder's owner at its next start.
        let _ = remove(&self.0);
    }
}
