//! A command in the form that the system's calls take, and the pipes of its process.

use std::ffi::{CString, c_char};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use super::{Arguments, Command};

pub struct Program {
    pub path: CString,
    pub folder: CString,
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
}

impl Program {
    pub fn of(command: &Command) -> io::Result<Self> {
        let path = CString::new(command.program.as_os_str().as_bytes())?;
        let words = match &command.arguments {
            Arguments::List(list) => list.as_slice(),
            Arguments::Raw(line) => std::slice::from_ref(line),
        };
        let mut arguments = vec![path.clone()];
        for word in words {
            arguments.push(CString::new(word.as_bytes())?);
        }
        let mut environment = Vec::new();
        for (name, value) in command.environment.iter() {
            environment.push(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?);
        }
        Ok(Self { path, folder: CString::new(command.folder.as_os_str().as_bytes())?, arguments, environment })
    }
}

/// The child's ends of its stdin, stdout and stderr, and then this process's ends.
pub fn pipes() -> io::Result<([OwnedFd; 3], [OwnedFd; 3])> {
    let (stdin, stdout, stderr) = (pipe(true)?, pipe(false)?, pipe(false)?);
    Ok(([stdin.0, stdout.0, stderr.0], [stdin.1, stdout.1, stderr.1]))
}

pub fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}

/// Returns the child's end and this process's end. The child's is above 2, so that no other can overwrite it.
fn pipe(child_reads: bool) -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    let (childs, own): (OwnedFd, OwnedFd) =
        if child_reads { (reader.into(), writer.into()) } else { (writer.into(), reader.into()) };
    Ok((if childs.as_raw_fd() > 2 { childs } else { childs.try_clone()? }, own))
}
