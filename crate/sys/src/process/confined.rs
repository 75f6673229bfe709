//! Starts a confined child on Linux.
//!
//! The standard library can run code in a child only by forking, which copies the host's page tables and stalls its
//! threads. So this does what `posix_spawn` does: the child borrows this process's memory until it has called `execve`.
//! Until then it may make only plain system calls. It must not allocate, take a lock or panic.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicI32, Ordering};

use super::child::{Child, Started};
use super::{Arguments, Command};
use crate::sandbox::Restrictions;

const STACK_BYTES: usize = 128 * 1024;
const LAST_SIGNAL: c_int = 64;

/// All that the child needs, made beforehand.
struct Plan<'a> {
    program: CString,
    folder: CString,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    stdio: [OwnedFd; 3],
    group: libc::pid_t,
    restrictions: &'a Restrictions,
    /// The child leaves its error number here if it cannot start the program.
    failure: AtomicI32,
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
}

/// Returns the child's end and this process's end. The child's is above 2, so that no other can overwrite it.
fn pipe(child_reads: bool) -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    let (childs, own): (OwnedFd, OwnedFd) =
        if child_reads { (reader.into(), writer.into()) } else { (writer.into(), reader.into()) };
    Ok((if childs.as_raw_fd() > 2 { childs } else { childs.try_clone()? }, own))
}

pub fn start(command: &Command, restrictions: &Restrictions, group: libc::pid_t) -> io::Result<Started> {
    let program = CString::new(command.program.as_os_str().as_bytes())?;
    let words = match &command.arguments {
        Arguments::List(list) => list.as_slice(),
        Arguments::Raw(line) => std::slice::from_ref(line),
    };
    let mut arguments = vec![program.clone()];
    for word in words {
        arguments.push(CString::new(word.as_bytes())?);
    }
    let mut environment = Vec::new();
    for (name, value) in command.environment.iter() {
        environment.push(CString::new([name.as_bytes(), b"=", value.as_bytes()].concat())?);
    }
    let ((childs_stdin, stdin), (childs_stdout, stdout), (childs_stderr, stderr)) =
        (pipe(true)?, pipe(false)?, pipe(false)?);
    let plan = Plan {
        program,
        folder: CString::new(command.folder.as_os_str().as_bytes())?,
        arguments: pointers(&arguments),
        environment: pointers(&environment),
        stdio: [childs_stdin, childs_stdout, childs_stderr],
        group,
        restrictions,
        failure: AtomicI32::new(0),
    };
    let mut child = Child::new(clone(&plan)?);
    match plan.failure.load(Ordering::Acquire) {
        0 => Ok(Started { child, stdin: stdin.into(), stdout: stdout.into(), stderr: stderr.into() }),
        number => {
            child.wait_without_reaping();
            child.reap();
            Err(io::Error::from_raw_os_error(number))
        }
    }
}

/// Returns once the child has started the program or has failed to.
fn clone(plan: &Plan) -> io::Result<libc::pid_t> {
    // `u128` gives the stack its alignment.
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>());
    // SAFETY: this thread stands still until the child has left the stack and the plan. All signals are blocked
    // meanwhile, so none of the host's handlers can run in the child, on memory that is still the host's.
    unsafe {
        let (mut all, mut earlier) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut earlier);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let top = stack.as_mut_ptr_range().end.cast();
        let pid = libc::clone(run_child, top, flags, std::ptr::from_ref(plan).cast_mut().cast());
        let outcome = if pid < 0 { Err(io::Error::last_os_error()) } else { Ok(pid) };
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const earlier, std::ptr::null_mut());
        outcome
    }
}

extern "C" fn run_child(plan: *mut c_void) -> c_int {
    // SAFETY: `clone` passes a plan that outlives this function, and this is the new child.
    unsafe {
        let plan = &*plan.cast::<Plan>();
        let Err(error) = confine(plan.restrictions).and_then(|()| execute(plan));
        plan.failure.store(error.raw_os_error().unwrap_or(libc::EINVAL), Ordering::Release);
        libc::_exit(127)
    }
}

fn check(status: impl Into<i64>) -> io::Result<()> {
    if status.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
///
/// Only the new child may call this, since it cannot be undone.
unsafe fn confine(restrictions: &Restrictions) -> io::Result<()> {
    // https://man7.org/linux/man-pages/man2/capset.2.html: the version and 0 for "this thread", and then empty sets.
    let (header, no_capabilities) = ([0x2008_0522_u32, 0], [0_u32; 6]);
    // SAFETY: each pointer is valid for its call.
    unsafe {
        // A descriptor that the host left open would be a way out.
        check(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
        // If the host runs as root, these two keep its capabilities from the program.
        check(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize))?;
        check(libc::syscall(libc::SYS_capset, header.as_ptr(), no_capabilities.as_ptr()))?;
        check(libc::syscall(libc::SYS_landlock_restrict_self, restrictions.ruleset.as_raw_fd(), 0))
    }
}

/// # Safety
///
/// Only the new child may call this.
unsafe fn execute(plan: &Plan) -> io::Result<std::convert::Infallible> {
    // SAFETY: each pointer is valid for its call, and both lists end with a null pointer.
    unsafe {
        check(libc::setpgid(0, plan.group))?;
        for (number, end) in (0..).zip(&plan.stdio) {
            check(libc::dup2(end.as_raw_fd(), number))?;
        }
        check(libc::chdir(plan.folder.as_ptr()))?;
        seccompiler::apply_filter(&plan.restrictions.filter).map_err(|_| io::Error::last_os_error())?;
        for signal in 1..=LAST_SIGNAL {
            libc::signal(signal, libc::SIG_DFL);
        }
        let none = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
        libc::execve(plan.program.as_ptr(), plan.arguments.as_ptr(), plan.environment.as_ptr());
    }
    Err(io::Error::last_os_error())
}
