//! Ending everything that this process has started, however deep and in whatever group.

use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, wait};
use std::collections::HashMap;
use std::time::Duration;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::time::{Instant, sleep};

/// Makes a descendant whose parent dies a child of this process, so that none can escape by
/// forking twice. Only Linux can.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Reaps the children that have ended, telling `ended` of each. Returns whether any is left.
pub fn reap(mut ended: impl FnMut(Pid, WaitStatus)) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) => ended(pid, status),
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

/// Asks them to end, kills those still there after `grace`, and returns when none is left.
pub async fn end(grace: Duration) {
    let deadline = Instant::now() + grace;
    signal_all(&[Signal::TERM, Signal::CONT]);
    let mut pause = Duration::from_millis(1);
    while reap(|_, _| {}) {
        let left = deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            // Again each time, for whatever was forked in between.
            signal_all(&[Signal::KILL]);
        }
        sleep(if left.is_zero() { pause } else { pause.min(left) }).await;
        pause = (2 * pause).min(Duration::from_millis(20));
    }
}

/// Parents first, so that a shell does not go on to its next line when its child dies.
fn signal_all(signals: &[Signal]) {
    let mut system = System::new();
    let parents_only = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, parents_only);
    let mut children: HashMap<_, Vec<u32>> = HashMap::new();
    for (pid, process) in system.processes() {
        children
            .entry(process.parent().map(|parent| parent.as_u32()))
            .or_default()
            .push(pid.as_u32());
    }
    let mut found = children.remove(&Some(std::process::id())).unwrap_or_default();
    while let Some(pid) = found.pop() {
        found.extend(children.remove(&Some(pid)).unwrap_or_default());
        for (pid, &signal) in
            signals.iter().filter_map(|signal| Some((Pid::from_raw(pid as i32)?, signal)))
        {
            let _ = kill_process(pid, signal);
        }
    }
}
