//! One owner's grant, and how it is applied to a command.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::{Paths, without};
use super::{Sandbox, own_home, planted_links};
use crate::process::Command;
use crate::{Environment, fs};

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// Without these, programs fall back to folders below `HOME`.
const USER_FOLDERS: [&str; 4] = ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ProjectAccess {
    #[default]
    None,
    Read,
    Write,
}

/// Its paths have no link in them. One that has since become a link gives nothing.
#[derive(Clone, Default)]
pub struct Grant {
    pub network: bool,
    pub project: ProjectAccess,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Confinement {
    pub sandbox: Arc<Sandbox>,
    pub grant: Arc<Grant>,
    /// Holds the owner's own home folder and temporary folder.
    pub folder: PathBuf,
    /// The file that lists what any confined process has been able to change.
    pub writable_record: PathBuf,
    /// The owner's own paths. They may be inside the store.
    pub own_read: Vec<PathBuf>,
    pub own_write: Vec<PathBuf>,
    /// Files that the host has named for one process to read. They may be inside the store too.
    pub named_files: Vec<PathBuf>,
    /// A sentence that says what was granted, for the message of a failure.
    pub summary: Arc<str>,
}

impl Confinement {
    /// This blocks.
    pub fn apply(&self, mut command: Command, project: Option<&Path>) -> io::Result<Command> {
        let (sandbox, grant) = (&*self.sandbox, &*self.grant);
        let (home, temporary) = (self.folder.join("home"), self.folder.join("tmp"));
        fs::create_private_folders(&home)?;
        fs::create_private_folders(&temporary)?;
        if let Some(real_home) = &sandbox.home {
            let usable = sandbox.readable.iter().chain(&grant.read).chain(&grant.write);
            own_home::link(&home, real_home, usable, &self.folder.join("links"))?;
        }
        self.redirect(&mut command.environment, &home, &temporary);

        let real_path = |path: &Path| planted_links::real_path(&self.writable_record, path);
        let project = project.filter(|_| grant.project != ProjectAccess::None).map(real_path).transpose()?.flatten();
        let granted = |paths: &[PathBuf], access: ProjectAccess| -> Vec<PathBuf> {
            let all = paths.iter().chain(project.iter().filter(|_| grant.project == access));
            all.flat_map(|path| without(path, &sandbox.store)).collect()
        };
        let mut paths = Paths {
            read: granted(&grant.read, ProjectAccess::Read),
            write: granted(&grant.write, ProjectAccess::Write),
        };
        planted_links::record_writable(&self.writable_record, &paths.write)?;
        for file in &self.named_files {
            paths.read.extend(real_path(file)?.filter(|real| real.is_file()));
        }
        paths.read.extend(sandbox.readable.iter().chain(&self.own_read).cloned());
        paths.write.extend(self.own_write.iter().cloned().chain([home, temporary]).chain(DEVICES.map(PathBuf::from)));
        sandbox.mechanism.confine(command, &paths, grant.network)
    }

    /// Opens a file that the host is to read for the owner, if the owner could read it too. This blocks.
    ///
    /// The system's own folders do not count, since `/proc/self` would be the host's process and not the owner's.
    pub fn open_if_granted(&self, file: &Path, project: Option<&Path>) -> io::Result<std::fs::File> {
        let real = fs::real_path(file)?;
        let project = project.filter(|_| self.grant.project != ProjectAccess::None);
        let project = project.map(|path| planted_links::real_path(&self.writable_record, path)).transpose()?.flatten();
        let is_below = |folder: &PathBuf| real.starts_with(folder);
        let is_granted = self.grant.read.iter().chain(&self.grant.write).chain(&project).any(is_below)
            && !is_below(&self.sandbox.store)
            && !real.starts_with("/proc");
        if !is_granted && !self.own_read.iter().chain(&self.own_write).any(is_below) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        crate::no_links::open_file(&real)
    }

    /// Points programs at the owner's own folders, where npm, uv and the like can keep their caches. A variable that
    /// the owner has set itself stays as it is.
    fn redirect(&self, environment: &mut Environment, home: &Path, temporary: &Path) {
        let is_the_hosts =
            |environment: &Environment, name| environment.get(name) == self.sandbox.environment.get(name);
        for (name, folder) in [("HOME", home), ("TMPDIR", temporary), ("XDG_RUNTIME_DIR", temporary)] {
            if is_the_hosts(environment, name) {
                environment.set(name, folder);
            }
        }
        for name in USER_FOLDERS {
            if is_the_hosts(environment, name) {
                environment.remove(name);
            }
        }
    }
}
