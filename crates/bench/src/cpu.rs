//! The CPU time of the benchmark and of the servers, in the scheduler's own nanoseconds.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

/// Server processes, each with the name under which its time is reported. A process's children
/// count with it, and processes with the same name are added up.
pub type Servers = Vec<(&'static str, u32)>;

/// The name under which the benchmark's own time is reported.
pub const CLIENT: &str = "client";

/// Sleeps until `end`, and returns the time that each name used meanwhile. The calling thread is
/// left out, so that measuring does not count as load.
pub fn used(servers: &Servers, end: Instant) -> BTreeMap<&'static str, Duration> {
    let before = run_times(servers);
    std::thread::sleep(end.saturating_duration_since(Instant::now()));
    let after = run_times(servers);
    let mut used = BTreeMap::new();
    for (thread @ (name, _), time) in after {
        *used.entry(name).or_default() += time - before.get(&thread).copied().unwrap_or_default();
    }
    used
}

/// How long each thread has run so far, by its process's name and its own id. A process or thread
/// that exits meanwhile is skipped.
fn run_times(servers: &Servers) -> BTreeMap<(&'static str, u32), Duration> {
    let children = numbered("/proc").filter_map(|pid| {
        let parent = parent(pid)?;
        servers.iter().find(|(_, server)| *server == parent).map(|(name, _)| (*name, pid))
    });
    let processes: Vec<_> = children.chain(servers.clone()).collect();
    let this_thread = fs::read_link("/proc/thread-self").unwrap();
    let mut times = BTreeMap::new();
    for (name, pid) in processes.into_iter().chain([(CLIENT, std::process::id())]) {
        for thread in numbered(&format!("/proc/{pid}/task")) {
            if !this_thread.ends_with(thread.to_string())
                && let Ok(stat) = fs::read_to_string(format!("/proc/{pid}/task/{thread}/schedstat"))
            {
                let nanos = stat.split(' ').next().unwrap().parse().unwrap();
                times.insert((name, thread), Duration::from_nanos(nanos));
            }
        }
    }
    assert!(!times.is_empty(), "this kernel has no /proc/PID/schedstat");
    times
}

/// The names in a folder that are numbers.
fn numbered(folder: &str) -> impl Iterator<Item = u32> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn parent(pid: u32) -> Option<u32> {
    // The line is `PID (NAME) STATE PARENT …`, and the name may have spaces.
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}
