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
    let mut pause = Pause::default();
    while processes::reap(|_, _| {}) {
        let safe = guard.time_left().saturating_sub(margin);
        let left = kill_after.saturating_sub(began.elapsed()).min(safe);
        if left.is_zero() {
            break;
        }
        tokio::time::sleep(pause.next().min(left)).await;
    }

    let (killed, mut pause, mut warned) = (Instant::now(), Pause::default(), false);
    while processes::reap(|_, _| {}) {
        // Again each time, for whatever was forked in between.
        let survivors = kill_all();
        if killed.elapsed() < KILL_TIMEOUT {
            tokio::time::sleep(pause.next()).await;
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

/// The time between two checks for remaining processes, which doubles from 1 ms to 16 ms.
#[derive(Default)]
pub struct Pause {
    doublings: u32,
}

impl Pause {
    pub fn next(&mut self) -> Duration {
        let pause = Duration::from_millis(1 << self.doublings);
        self.doublings = (self.doublings + 1).min(4);
        pause
    }
}
