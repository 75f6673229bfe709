//! A file that lists paths. Each ends with a NUL, the one character that no path has.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::fs;

/// A file that is not there lists nothing.
pub fn read(file: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read(file) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).split_terminator('\0').map(PathBuf::from).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

pub fn append<'a>(file: &Path, paths: impl IntoIterator<Item = &'a PathBuf>) -> io::Result<()> {
    let text: String = paths.into_iter().map(|path| format!("{}\0", path.display())).collect();
    fs::append_to_private_file(file)?.write_all(text.as_bytes())
}
