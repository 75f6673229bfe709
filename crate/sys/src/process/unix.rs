//! A tree is a process group, led by a watchdog shell whose stdin only this process holds.
//!
//! Each tree has a thread that waits for its own two children. No signal handler is installed and
//! nobody else's child is reaped, so the host's process handling is left alone.

#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{oneshot, watch};

use super::{Command, Pipes};
use crate::fs::Context;

const WATCHDOG: &str = "trap '' TERM INT HUP; read _; kill -s TERM 0; sleep 0.3; kill -s KILL 0";

pub struct Tree {
    group: libc::pid_t,
    child: Arc<Mutex<Child>>,
    /// Changes when the child exits, and closes once the watchdog is reaped too.
    exit: watch::Receiver<Option<Option<ExitStatus>>>,
    /// The watchdog stays unreaped until this drops, so `group` can never name a stranger.
    _reserve_group: mpsc::Sender<()>,
}

pub async fn spawn(command: Command) -> io::Result<(Tree, Pipes)> {
    let (report, started) = oneshot::channel();
    std::thread::Builder::new().name("plugin-process".into()).stack_size(256 * 1024).spawn(move || {
        let (mut watchdog, child) = match start(&command) {
            Ok(started) => started,
            Err(error) => return drop(report.send(Err(error))),
        };
        let pid = child.id();
        let child = Arc::new(Mutex::new(child));
        let (exited, exit) = watch::channel(None);
        let (_reserve_group, released) = mpsc::channel();
        // If nobody is waiting any more, the tree is dropped here, and so killed.
        drop(report.send(Ok(Tree { group: watchdog.id().cast_signed(), child: child.clone(), exit, _reserve_group })));
        wait_without_reaping(pid);
        // `wait` would close a stdin that has not been taken yet.
        exited.send_replace(Some(child.lock().try_wait().ok().flatten()));
        let _ = released.recv();
        let _ = watchdog.wait();
    })?;
    let tree = started.await.map_err(io::Error::other)??;
    let taken = {
        let mut child = tree.child.lock();
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    };
    let (Some(stdin), Some(stdout), Some(stderr)) = taken else {
        return Err(io::Error::other("the child has no pipes"));
    };
    let pipes = Pipes {
        stdin: ChildStdin::from_std(stdin)?,
        stdout: ChildStdout::from_std(stdout)?,
        stderr: ChildStderr::from_std(stderr)?,
    };
    Ok((tree, pipes))
}

/// The watchdog starts first, so that the child is never unguarded.
fn start(command: &Command) -> io::Result<(Child, Child)> {
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", WATCHDOG]).current_dir("/").env_clear().env("PATH", "/usr/bin:/bin").process_group(0);
    let mut watchdog = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("start", "/bin/sh".as_ref())?;
    match command.to_std().process_group(watchdog.id().cast_signed()).spawn().context("start", &command.program) {
        Ok(child) => Ok((watchdog, child)),
        Err(error) => {
            let _ = watchdog.kill();
            let _ = watchdog.wait();
            Err(error)
        }
    }
}

/// Leaves the child's ID reserved, and its lock free, for a kill that may come meanwhile.
fn wait_without_reaping(pid: u32) {
    let mut info = std::mem::MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: `info` is valid for writes for the whole call.
    while unsafe { libc::waitid(libc::P_PID, pid, info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) } != 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
}

impl Tree {
    /// Waits for the child itself, not for its descendants.
    pub async fn exited(&mut self) -> Option<ExitStatus> {
        self.exit.wait_for(Option::is_some).await.ok().and_then(|exit| exit.flatten())
    }

    /// Whether the tree could be asked to end.
    pub(super) fn terminate(&self) -> bool {
        self.signal(libc::SIGTERM)
    }

    fn signal(&self, signal: libc::c_int) -> bool {
        // SAFETY: no memory is involved, and the unreaped watchdog keeps the group ours.
        unsafe { libc::killpg(self.group, signal) == 0 }
    }

    pub async fn kill(self) {
        let mut exit = self.exit.clone();
        drop(self);
        // A process stuck in the kernel, or one that became another user's, must not hang the caller.
        let reaped = async { while exit.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), reaped).await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.signal(libc::SIGKILL);
        // A child that is still unreaped is within reach even if it made a group of its own, as `timeout` does.
        let mut child = self.child.lock();
        if matches!(child.try_wait(), Ok(None)) {
            // SAFETY: no memory is involved, and the unreaped child keeps its ID ours.
            unsafe { libc::killpg(child.id().cast_signed(), libc::SIGKILL) };
            let _ = child.kill();
        }
    }
}
