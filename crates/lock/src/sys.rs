//! The system calls that have no safe wrapper.

#![allow(unsafe_code)]

use nix::libc;
use rustix::process::Pid;
use std::io;

/// Returns the child's id in the parent, and `None` in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // Not checked in a release, where an emulator such as QEMU may add a thread of its own.
    debug_assert_eq!(std::fs::read_dir("/proc/self/task")?.count(), 1);
    // SAFETY: `start` is called before any other thread exists, so the child inherits no held mutex.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        child => Ok(Pid::from_raw(child)),
    }
}

/// Stops ignoring or handling `signal`.
pub fn restore_default_action(signal: i32) {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Sends this thread a signal, which may be a real-time one.
pub fn raise(signal: i32) {
    // SAFETY: it takes no pointer, and an invalid number is only an error.
    unsafe { libc::raise(signal) };
}

/// Where the dynamic loader is mapped. It is 0 in a statically linked program.
pub fn loader_address() -> u64 {
    // SAFETY: it only reads a table that the kernel passed at start.
    unsafe { libc::getauxval(libc::AT_BASE) as _ }
}
