//! Forking the watchdog, the guardian and the command. The `lock` process then only waits for them.

use crate::command::WaitingCommand;
use crate::exit::{Exit, cannot_start};
use crate::{control, signals, sys, watchdog};
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::sys::signalfd::SignalFd;
use redistinto_program::{Code, Fatal};
use rustix::process::{Pid, WaitOptions, getpid, set_child_subreaper, setsid, waitpid};
use std::ffi::OsString;
use std::io;
use std::os::unix::net::UnixStream;

/// What the guardian's process starts with. Pass it to [`Guardian::new`](crate::Guardian::new).
pub struct Forked {
    pub(crate) key: String,
    pub(crate) lock: Pid,
    pub(crate) to_lock: UnixStream,
    pub(crate) to_watchdog: UnixStream,
    pub(crate) signals: SignalFd,
    pub(crate) command: WaitingCommand,
}

/// Forks the processes that run `command` under the lock on `key`. It succeeds only in the
/// guardian: the calling process never returns from it, and exits when the guardian has finished.
///
/// Call it before the program starts any thread.
pub fn start(key: &str, command: &[OsString]) -> Result<Forked, Fatal> {
    let own = std::fs::read_link("/proc/self").unwrap_or_default();
    if own.as_os_str() != getpid().to_string().as_str() {
        let cause =
            "`lock` needs /proc, mounted for this PID namespace, to find what its command starts";
        return Err(Code::Usage.because(cause));
    }
    fork_all(key, command).map_err(cannot_start)
}

fn fork_all(key: &str, command: &[OsString]) -> io::Result<Forked> {
    // While SIGCHLD is ignored, the kernel discards the exit status of every child.
    sys::restore_default_action(Signal::SIGCHLD as i32);
    let forwarded = signals::forwarded();
    let original_mask = forwarded.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;

    let lock = getpid();
    set_child_subreaper(Some(lock))?;
    let (locks_end, to_lock) = UnixStream::pair()?;
    if let Some(watchdog) = sys::fork()? {
        drop(to_lock);
        wait_as_lock(key, locks_end, watchdog).exit();
    }
    drop(locks_end);

    set_child_subreaper(Some(getpid()))?;
    // Ctrl-Z must not stop the watchdog or the guardian.
    SigSet::from_iter([Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU]).thread_block()?;
    let (watchdogs_end, to_watchdog) = UnixStream::pair()?;
    if let Some(guardian) = sys::fork()? {
        drop((to_lock, to_watchdog));
        return Err(watchdog::exec(key, watchdogs_end, guardian));
    }
    drop(watchdogs_end);

    set_child_subreaper(Some(getpid()))?;
    let signals = signals::receive(forwarded | Signal::SIGCHLD)?;
    let (command, (to_lock, to_watchdog)) =
        WaitingCommand::fork(command, original_mask, (to_lock, to_watchdog))?;
    setsid()?;
    Ok(Forked { key: key.into(), lock, to_lock, to_watchdog, signals, command })
}

fn wait_as_lock(key: &str, socket: UnixStream, watchdog: Pid) -> Exit {
    let from_guardian = control::report_signals(socket).ok().flatten();
    let status = waitpid(Some(watchdog), WaitOptions::empty()).ok().flatten();
    match (from_guardian, status.map(|(_, status)| Exit::of(status))) {
        (Some(exit), _) => exit,
        // The watchdog has ended the command and said so.
        (None, Some(Exit::Code(code))) => Exit::Code(code),
        // The watchdog was killed too, which leaves its work to this process.
        (None, _) => watchdog::kill_command(key),
    }
}
