//! Receiving signals. They are blocked and read from a `signalfd`, so no handler is installed and
//! none is lost across `fork` or `exec`.

use nix::sys::signal::SigSet;
use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use redistinto_program::ignored_signals;
use std::io;

/// The signals that `lock` passes on to its command.
pub const FORWARDED: [Signal; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// [`FORWARDED`], less those that this process ignores, as under `nohup`.
pub fn forwarded() -> SigSet {
    let Some(is_ignored) = ignored_signals() else { return FORWARDED.into_iter().collect() };
    FORWARDED.into_iter().filter(|&signal| !is_ignored(signal as i32)).collect()
}

/// Blocks `signals`, and returns a descriptor that yields them without waiting.
pub fn receive(signals: SigSet) -> io::Result<SignalFd> {
    signals.thread_block()?;
    Ok(SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?)
}
