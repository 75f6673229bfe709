//! On Linux, Landlock limits a process's files and signals, and seccomp covers the rest.
//!
//! The rules are built here, in the host. `process::confined` applies them in the child.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::io::Errno;
use seccompiler::BpfProgram;

use super::paths::Paths;
use super::seccomp;
use crate::fs::Context;
use crate::process::Command;

pub const ENFORCES: &[&str] = &["files", "network", "unix-sockets", "signals", "tracing", "io_uring"];
pub const REMEDY: &str =
    "If the app runs in a container or a sandbox of its own, that must allow Landlock and seccomp.";

/// The newest version whose rights are used here.
const NEWEST: i32 = 9;

pub struct Mechanism {
    abi: ABI,
    with_network: Arc<BpfProgram>,
    without_network: Arc<BpfProgram>,
}

pub struct Restrictions {
    pub(crate) ruleset: OwnedFd,
    pub(crate) filter: Arc<BpfProgram>,
}

/// The version of Landlock that the kernel has, or 0 for none.
fn landlock_version() -> i32 {
    const ASK_FOR_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call takes a null pointer, and touches no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_VERSION) };
    // Tests use this to behave as on an older kernel.
    let cap = std::env::var("AGENT_PLUGIN_ENGINE_LANDLOCK_VERSION").ok().filter(|_| cfg!(debug_assertions));
    (version as i32).min(cap.and_then(|cap| cap.parse().ok()).unwrap_or(NEWEST)).clamp(0, NEWEST)
}

impl Mechanism {
    pub fn new() -> Result<Self, String> {
        let version = landlock_version();
        if version == 0 {
            return Err(format!(
                "This system's kernel does not offer Landlock. Use Linux 5.13 or later, with `landlock` in its `lsm=` boot option. {REMEDY}"
            ));
        }
        let filter = |network| {
            let filter = seccomp::filter(version, network);
            filter.map(Arc::new).map_err(|error| format!("No system call filter can be made for this CPU: {error}."))
        };
        Ok(Self { abi: ABI::from(version), with_network: filter(true)?, without_network: filter(false)? })
    }

    pub fn confine(&self, command: Command, paths: &Paths, network: bool) -> io::Result<Command> {
        let filter = if network { &self.with_network } else { &self.without_network };
        let restrictions = Restrictions { ruleset: self.ruleset(paths)?, filter: filter.clone() };
        Ok(Command { restrictions: Some(restrictions), ..command })
    }

    fn ruleset(&self, paths: &Paths) -> io::Result<OwnedFd> {
        let (abi, all) = (self.abi, AccessFs::from_all(self.abi));
        // By default the library would leave out, without a word, whatever the kernel refuses.
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all);
        let scopes = Scope::from_all(abi);
        let ruleset = if scopes.is_empty() { ruleset } else { ruleset.and_then(|ruleset| ruleset.scope(scopes)) };
        let mut ruleset = ruleset.and_then(Ruleset::create).map_err(io::Error::other)?;

        let never = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev | AccessFs::ResolveUnix;
        for (list, rights) in [(&paths.read, AccessFs::from_read(abi)), (&paths.write, all & !never)] {
            for path in list {
                if let Some(rule) = self.rule(path, rights).context("grant", path)? {
                    ruleset = ruleset.add_rule(rule).map_err(io::Error::other)?;
                }
            }
        }
        Option::from(ruleset).ok_or_else(|| io::Error::other("Landlock made no rules"))
    }

    /// `None` if the path is not there. No link is followed, because the process may have planted it.
    fn rule(&self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<Option<PathBeneath<OwnedFd>>> {
        let opened = match openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::ACCESS) => return Ok(None),
            opened => opened?,
        };
        let is_folder = FileType::from_raw_mode(fstat(&opened)?.st_mode) == FileType::Directory;
        Ok(Some(PathBeneath::new(opened, if is_folder { rights } else { rights & AccessFs::from_file(self.abi) })))
    }
}
