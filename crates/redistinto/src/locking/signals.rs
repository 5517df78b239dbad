//! The signals that `lock` passes on to its command.

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use signal_hook::low_level::siginfo::Origin;
use std::io;

/// Catches those that this process does not ignore. Catching an ignored one would undo `nohup`.
pub fn catch() -> io::Result<SignalsInfo<WithOrigin>> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    let all = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    SignalsInfo::new(all.into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0))
}

/// Whether it is Ctrl-C or Ctrl-\ from the terminal, and not from another process.
pub fn was_typed(origin: &Origin) -> bool {
    origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT)
}
