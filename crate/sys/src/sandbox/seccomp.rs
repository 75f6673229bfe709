//! The system calls that a confined process is refused, because Landlock does not cover them.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

/// The index of an argument, and what it is compared with.
type Condition = (u8, SeccompCmpOp, c_int);

/// The versions of Landlock from which it covers these by itself.
const COVERS_TRUNCATION: i32 = 3;
const COVERS_SIGNALS: i32 = 6;

const ALWAYS_REFUSED: [c_long; 17] = [
    // io_uring makes its own calls inside the kernel, where this filter does not see them.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The kernel's keyring may hold the user's secrets.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // These reach the memory and messages of other programs by a number, and not by a path.
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_mq_unlink,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
];

/// A call is refused if all the conditions of any of its rules hold. One with no rule is always refused.
#[derive(Default)]
struct Refusals(BTreeMap<c_long, Vec<Vec<Condition>>>);

impl Refusals {
    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|call| (*call, Vec::new())));
    }

    fn when(&mut self, call: c_long, conditions: &[Condition]) {
        self.0.entry(call).or_default().push(conditions.to_vec());
    }

    fn sockets(&mut self, network: bool) {
        // Programs ask netlink for this machine's own addresses, and some fail if they cannot.
        let mut is_other_family = vec![(0, Ne, libc::AF_NETLINK)];
        if network {
            is_other_family.extend([(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6)]);
        }
        self.when(libc::SYS_socket, &is_other_family);
        self.when(libc::SYS_socket, &[(0, Eq, libc::AF_NETLINK), (2, Ne, libc::NETLINK_ROUTE)]);
        // A pair is how a program talks to its children. One for datagrams could also send to any named socket.
        const TYPE_BITS: u64 = 0xf;
        self.when(libc::SYS_socketpair, &[(0, Ne, libc::AF_UNIX)]);
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            self.when(libc::SYS_socketpair, &[(1, MaskedEq(TYPE_BITS), kind)]);
        }
    }

    /// Refuses to open a file if its mode and flags, under `mask`, are `flags`.
    fn opening(&mut self, mask: c_int, flags: c_int) {
        let masked = || MaskedEq(mask as u64);
        self.when(libc::SYS_openat, &[(2, masked(), flags)]);
        #[cfg(target_arch = "x86_64")]
        self.when(libc::SYS_open, &[(1, masked(), flags)]);
    }

    /// A filter cannot tell the process's own children from the app, so it may signal only its whole group.
    fn signals(&mut self) {
        // https://man7.org/linux/man-pages/man2/fcntl.2.html and socket.7: each names who is to get SIGIO.
        const F_SETOWN_EX: c_int = 15;
        const FIOSETOWN: c_int = 0x8901;
        const SIOCSPGRP: c_int = 0x8902;

        self.when(libc::SYS_kill, &[(0, Ne, 0), (1, Ne, 0)]);
        self.always(&[libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_pidfd_send_signal]);
        self.always(&[libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo]);
        // Otherwise it could join the app's group first.
        self.when(libc::SYS_setpgid, &[(1, Ne, 0)]);
        for command in [libc::F_SETOWN, F_SETOWN_EX] {
            self.when(libc::SYS_fcntl, &[(1, Eq, command)]);
        }
        for request in [FIOSETOWN, SIOCSPGRP] {
            self.when(libc::SYS_ioctl, &[(1, Eq, request)]);
        }
    }

    fn compile(self) -> Result<BpfProgram, BackendError> {
        let rule = |conditions: Vec<Condition>| {
            let condition = |(index, operator, value): Condition| {
                SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64)
            };
            SeccompRule::new(conditions.into_iter().map(condition).collect::<Result<_, _>>()?)
        };
        let mut rules = BTreeMap::new();
        for (call, alternatives) in self.0 {
            rules.insert(call, alternatives.into_iter().map(rule).collect::<Result<_, _>>()?);
        }
        let refuse = SeccompAction::Errno(libc::EPERM as u32);
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
    }
}

/// Two things that the rules above would miss are reported as absent, so that a program falls back to the usual call.
/// On x64 every call has a second number, with `X32_BIT` set. The flags of `openat2` are behind a pointer, which a filter
/// cannot follow.
fn hide_other_calls() -> [sock_filter; 4] {
    const X32_BIT: u32 = 0x4000_0000;
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    [
        instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        instruction(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32_BIT, 1, 0),
        instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_openat2 as u32, 0, 1),
        instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
    ]
}

pub fn filter(landlock_version: i32, network: bool) -> Result<BpfProgram, BackendError> {
    const MODE_BITS: c_int = 3;
    let mut refusals = Refusals::default();
    refusals.always(&ALWAYS_REFUSED);
    refusals.sockets(network);
    // A limit that is set on the app would end it as surely as a signal.
    refusals.when(libc::SYS_prlimit64, &[(0, Ne, 0)]);
    // These type into the terminal that the app was started from.
    for request in [libc::TIOCSTI, libc::TIOCLINUX] {
        refusals.when(libc::SYS_ioctl, &[(1, Eq, request as _)]);
    }
    // This mode asks neither to read nor to write, so Landlock lets it open any file or device for `ioctl`.
    refusals.opening(MODE_BITS, MODE_BITS);
    if landlock_version < COVERS_TRUNCATION {
        refusals.always(&[libc::SYS_truncate]);
        refusals.opening(MODE_BITS | libc::O_TRUNC, libc::O_RDONLY | libc::O_TRUNC);
    }
    if landlock_version < COVERS_SIGNALS {
        refusals.signals();
    }
    Ok(hide_other_calls().into_iter().chain(refusals.compile()?).collect())
}
