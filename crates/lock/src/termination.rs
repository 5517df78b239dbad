//! Ending the command, and everything that it started, before the token moves on.

use crate::processes::{self, Identity, Process, describe};
use nix::sys::signal::Signal::{SIGCONT, SIGKILL, SIGTERM};
use redistinto_client::Guard;
use redistinto_program::screen;
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// A process that is still there this long after SIGKILL counts as one that we cannot end.
pub const KILL_TIMEOUT: Duration = Duration::from_secs(1);

/// Sends SIGTERM to every descendant that has not `had_sigterm`. Sends SIGKILL after `kill_after`,
/// or sooner if the token could move by then. Returns a sentence that says how it went, when they
/// have all ended or the token can be kept no longer.
pub async fn terminate(
    guard: &Guard,
    kill_after: Duration,
    had_sigterm: &HashSet<Identity>,
) -> String {
    let began = Instant::now();
    for process in processes::descendants() {
        if !had_sigterm.contains(&process.identity()) {
            process.signal(SIGTERM);
        }
        // A stopped process handles no signal until it is continued.
        process.signal(SIGCONT);
    }

    // Time for SIGKILL to take effect before the token can move.
    let margin = KILL_TIMEOUT.min(guard.lease() / 10);
    while processes::reap(|_, _| {}) {
        let safe = guard.time_left().saturating_sub(margin);
        let left = kill_after.saturating_sub(began.elapsed()).min(safe);
        if left.is_zero() {
            break;
        }
        tokio::time::sleep(backoff(began).min(left)).await;
    }

    let (killed, mut warned) = (Instant::now(), false);
    while processes::reap(|_, _| {}) {
        // Repeated, to reach any process that was forked since the last round.
        let survivors = kill_all();
        if killed.elapsed() < KILL_TIMEOUT {
            tokio::time::sleep(backoff(killed)).await;
            continue;
        }
        if guard.time_left().is_zero() {
            return not_ended(&survivors);
        }
        if !std::mem::replace(&mut warned, true) {
            let (survivors, key) = (describe(&survivors), guard.key());
            screen::log(format!(
                "redistinto: cannot end {survivors}; keeping {key} until it ends, if the coordinator allows"
            ));
        }
        tokio::time::sleep(processes::POLL_INTERVAL).await;
    }
    "The command was ended".into()
}

/// Sends SIGKILL to every descendant, and returns them, with those that we may not signal first.
pub fn kill_all() -> Vec<Process> {
    let (killed, mut refused): (Vec<_>, Vec<_>) =
        processes::descendants().into_iter().partition(|process| process.signal(SIGKILL));
    refused.extend(killed);
    refused
}

pub fn not_ended(survivors: &[Process]) -> String {
    format!("The command still runs, without the lock: cannot end {}", describe(survivors))
}

/// The time until the next check for remaining processes. Sleeping for as long as the wait has
/// lasted doubles it each time, from 1 ms up to 16 ms.
pub fn backoff(began: Instant) -> Duration {
    began.elapsed().clamp(Duration::from_millis(1), Duration::from_millis(16))
}
