//! How costs grow with the number of keys, ESIs and clients.

pub mod choices;
mod commands;
pub mod crowds;
mod exercises;
pub mod features;
pub mod keys;
mod mixed_sizes;
mod polling;
pub mod restart;

use crate::{median_time, rounded, timed};
use redistinto_testkit::Cluster;
use serde_json::{Value, json};
use std::net::{SocketAddr, TcpListener};
use std::process::{Command, Stdio};
use std::time::Duration;

/// The microseconds that one operation takes in a small case and in a large one.
fn growth([small, large]: [f64; 2]) -> Value {
    json!({"small_us": rounded(small), "large_us": rounded(large), "growth": rounded(large / small)})
}

/// The median time from a command's start to its successful exit.
fn command_time(runs: usize, command: &mut Command) -> Duration {
    command.stdin(Stdio::null()).stdout(Stdio::null());
    median_time(runs, || timed(|| assert!(command.status().unwrap().success(), "{command:?}")))
}

pub fn resident_kib(pid: u32) -> u64 {
    status_kib(pid, "VmRSS").unwrap()
}

/// One of a process's sizes. `None` once it has ended.
fn status_kib(pid: u32, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    line.trim().trim_end_matches(" kB").parse().ok()
}

/// The name and process id of each server of a complete cluster.
pub fn servers(cluster: &Cluster) -> [(&'static str, u32); 3] {
    let planner = cluster.planner.as_ref().unwrap().id();
    [
        ("coordinator", cluster.coordinator.id()),
        ("planner", planner),
        ("instance", cluster.instances["Inst1"].id()),
    ]
}

/// A free port, for Redis and PostgreSQL, which cannot be given port 0.
pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}
