//! A child process on Unix, known by its ID. That ID stays its own until it is reaped.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus};

#[derive(Clone, Copy)]
pub struct Child {
    pid: libc::pid_t,
    is_reaped: bool,
    status: Option<ExitStatus>,
}

pub struct Started {
    pub child: Child,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Started {
    pub fn new(child: Child, [stdin, stdout, stderr]: [OwnedFd; 3]) -> Self {
        Self { child, stdin: stdin.into(), stdout: stdout.into(), stderr: stderr.into() }
    }
}

impl Child {
    pub fn new(pid: libc::pid_t) -> Self {
        Self { pid, is_reaped: false, status: None }
    }

    pub fn id(self) -> libc::pid_t {
        self.pid
    }

    /// Reaps the child if it has ended, and gives its status. There is none if the host reaps every child by itself.
    pub fn reap(&mut self) -> Option<ExitStatus> {
        if !self.is_reaped {
            let mut status = 0;
            // SAFETY: `status` is valid for writes for the whole call.
            let found = unsafe { libc::waitpid(self.pid, &raw mut status, libc::WNOHANG) };
            self.is_reaped = found != 0;
            self.status = (found > 0).then(|| ExitStatus::from_raw(status));
        }
        self.status
    }

    /// Also kills a group that the child has made of its own, as `timeout` does.
    pub fn kill(&mut self) {
        self.reap();
        if !self.is_reaped {
            // SAFETY: no memory is involved, and the unreaped child keeps its ID ours.
            unsafe {
                libc::killpg(self.pid, libc::SIGKILL);
                libc::kill(self.pid, libc::SIGKILL);
            }
        }
    }

    /// Leaves the child's ID reserved, for a kill that may come meanwhile.
    pub fn wait_without_reaping(self) {
        loop {
            // SAFETY: all zeros is a valid `siginfo_t`, and it is valid for writes for the whole call.
            let (status, info) = unsafe {
                let mut info: libc::siginfo_t = std::mem::zeroed();
                (
                    libc::waitid(libc::P_PID, self.pid.cast_unsigned(), &raw mut info, libc::WEXITED | libc::WNOWAIT),
                    info,
                )
            };
            match status {
                // macOS also reports a child that is only stopped, although that was not asked for.
                0 if matches!(info.si_code, libc::CLD_STOPPED | libc::CLD_TRAPPED | libc::CLD_CONTINUED) => {
                    std::thread::sleep(std::time::Duration::from_millis(50));
                }
                -1 if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    }
}
