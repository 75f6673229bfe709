//! A tree is a process group, led by a watchdog shell whose stdin only this process holds.
//!
//! Each tree has a thread that waits for its own two children. No signal handler is installed and
//! nobody else's child is reaped, so the host's process handling is left alone.

#![allow(unsafe_code)]

use std::io;

use std::process::ExitStatus;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{oneshot, watch};

use super::child::{Child, Started};
use super::system::{self, members_of};
use super::{Arguments, Command, Pipes};
use crate::Environment;
use crate::fs::Context;

const WATCHDOG: &str = "exec >/dev/null 2>&1; trap '' TERM INT HUP; read _; kill -s TERM 0; sleep 0.3; kill -s KILL 0";

const NEW_GROUP: libc::pid_t = 0;

const MOST_STARTS: usize = 4;
/// A start can hang, as on a network drive that is gone, and must not hold up the others for longer than this.
const LONGEST_WAIT_TO_START: Duration = Duration::from_secs(1);

static STARTS: Mutex<usize> = Mutex::new(0);
static START_ENDED: Condvar = Condvar::new();

pub struct Tree {
    group: libc::pid_t,
    child: Arc<Mutex<Child>>,
    /// Changes when the child exits, and closes once the watchdog is reaped too.
    exit: watch::Receiver<Option<Option<ExitStatus>>>,
    /// The watchdog stays unreaped until this drops, so `group` can never name a stranger. A message releases the group.
    reserve_group: mpsc::Sender<()>,
    is_released: bool,
}

/// Starts one tree. Its thread and its watchdog start at once, so that a caller can do other work meanwhile.
pub struct Spawner(io::Result<mpsc::Sender<Request>>);

type Request = (Command, oneshot::Sender<io::Result<(Tree, Started)>>);

impl Spawner {
    pub fn begin() -> Self {
        let (send, requests) = mpsc::channel();
        let thread = std::thread::Builder::new().name("plugin-process".into()).stack_size(256 * 1024);
        Self(thread.spawn(move || own_tree(&requests)).map(|_| send))
    }

    pub async fn spawn(self, command: Command) -> io::Result<(Tree, Pipes)> {
        let (report, started) = oneshot::channel();
        drop(self.0?.send((command, report)));
        let (tree, Started { stdin, stdout, stderr, .. }) = started.await.map_err(io::Error::other)??;
        let pipes = Pipes {
            stdin: ChildStdin::from_std(stdin)?,
            stdout: ChildStdout::from_std(stdout)?,
            stderr: ChildStderr::from_std(stderr)?,
        };
        Ok((tree, pipes))
    }
}

/// While a child starts, this process holds both ends of its three pipes. So if dozens started at once, they could use
/// up a low limit on descriptors that has room for them all once they run.
fn start(command: &Command, group: libc::pid_t) -> io::Result<Started> {
    let mut starts = STARTS.lock();
    START_ENDED.wait_while_for(&mut starts, |starts| *starts >= MOST_STARTS, LONGEST_WAIT_TO_START);
    *starts += 1;
    drop(starts);
    let started = system::start(command, group).context("start", &command.program);
    *STARTS.lock() -= 1;
    START_ENDED.notify_one();
    started
}

/// The work of a tree's thread. The watchdog starts first, so that the child is never unguarded.
fn own_tree(requests: &mpsc::Receiver<Request>) {
    let mut environment = Environment::default();
    environment.set("PATH", "/usr/bin:/bin");
    let arguments = Arguments::List(vec!["-c".to_owned(), WATCHDOG.to_owned()]);
    let shell = Command {
        program: "/bin/sh".into(),
        arguments,
        folder: "/".into(),
        environment,
        restrictions: None,
        mark: None,
    };
    let started = start(&shell, NEW_GROUP).map(|started| (started.child, started.stdin));
    match (started, requests.recv()) {
        (Ok((mut watchdog, _stdin)), request) => {
            let reaping = request.ok().and_then(|request| own_child(request, watchdog.id()));
            if reaping.as_ref().is_some_and(|(_, is_released)| *is_released) {
                // SAFETY: no memory is involved, and the unreaped watchdog keeps its ID ours.
                unsafe { libc::kill(watchdog.id(), libc::SIGKILL) };
            } else {
                watchdog.kill();
            }
            watchdog.wait_without_reaping();
            watchdog.reap();
            drop(reaping);
        }
        (Err(error), Ok((_, report))) => drop(report.send(Err(error))),
        (Err(_), Err(_)) => {}
    }
}

type Exited = watch::Sender<Option<Option<ExitStatus>>>;

/// Returns once the child has ended and its [`Tree`] is dropped, and says whether that was released. Dropping the
/// result says that nothing is left to reap.
fn own_child((command, report): Request, group: libc::pid_t) -> Option<(Exited, bool)> {
    let started = match start(&command, group) {
        Ok(started) => started,
        Err(error) => {
            drop(report.send(Err(error)));
            return None;
        }
    };
    let (unlocked_copy, child) = (started.child, Arc::new(Mutex::new(started.child)));
    let (exited, exit) = watch::channel(None);
    let (reserve_group, released) = mpsc::channel();
    // If nobody is waiting any more, the tree is dropped here, and so killed.
    drop(report.send(Ok((Tree { group, child: child.clone(), exit, reserve_group, is_released: false }, started))));
    drop(command);
    unlocked_copy.wait_without_reaping();
    exited.send_replace(Some(child.lock().reap()));
    Some((exited, released.recv().is_ok()))
}

impl Tree {
    /// Waits for the child itself, not for its descendants.
    pub async fn exited(&mut self) -> Option<ExitStatus> {
        self.exit.wait_for(Option::is_some).await.ok().and_then(|exit| exit.flatten())
    }

    /// The ID by which a shell's `kill` names the whole tree, after a minus sign.
    pub fn group_id(&self) -> Option<i32> {
        Some(self.group)
    }

    /// For a tree whose child has exited: waits until its descendants have too.
    pub async fn emptied(&mut self) {
        let group = self.group;
        let has_descendants = move || members_of(group).iter().any(|member| *member != group);
        while tokio::task::spawn_blocking(has_descendants).await.unwrap_or_default() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Whether the tree could be asked to end.
    pub(super) fn terminate(&self) -> bool {
        self.signal(libc::SIGTERM)
    }

    fn signal(&self, signal: libc::c_int) -> bool {
        // SAFETY: no memory is involved, and the unreaped watchdog keeps the group ours.
        unsafe { libc::killpg(self.group, signal) == 0 }
    }

    /// Gives up a tree whose child has exited, and leaves its other processes running.
    pub(super) fn release(mut self) {
        self.is_released = true;
        let _ = self.reserve_group.send(());
    }

    pub async fn kill(self) {
        let mut exit = self.exit.clone();
        drop(self);
        // After the child's own end, only the watchdog would be waited for, and that holds nothing of the plugin's.
        if exit.borrow().is_some() {
            return;
        }
        // A process stuck in the kernel, or one that became another user's, must not hang the caller.
        let reaped = async { while exit.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(Duration::from_secs(5), reaped).await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if !self.is_released {
            self.signal(libc::SIGKILL);
            self.child.lock().kill();
        }
    }
}
