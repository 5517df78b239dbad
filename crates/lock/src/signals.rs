//! Receiving signals. They are blocked and read from a `signalfd`, so no handler is installed and
//! none is lost across `fork` or `exec`.

use nix::sys::signal::SigSet;
use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use std::io;

/// The signals that `lock` passes on to its command.
pub const FORWARDED: [Signal; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// [`FORWARDED`], less those that this process ignores, as under `nohup`.
pub fn forwarded() -> io::Result<SigSet> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    Ok(FORWARDED.into_iter().filter(|&signal| ignored & (1 << (signal as i32 - 1)) == 0).collect())
}

/// Blocks `signals`, and returns a descriptor that yields them without waiting.
pub fn receive(signals: SigSet) -> io::Result<SignalFd> {
    signals.thread_block()?;
    Ok(SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?)
}
