//! Lock clients.

mod busy;
mod library;
mod losing;
mod shell;
mod time_left;
mod unlock;

use redistinto_testkit::{Cluster, Process, eventually};
use serde_json::Value;

/// Runs a shell script under `redistinto lock`, whose flags and key are `arguments`.
fn lock(cluster: &Cluster, arguments: &[&str], script: &str) -> Process {
    cluster.spawn("redistinto", &[&["lock"], arguments, &["--", "sh", "-c", script]].concat())
}

/// Holds the key until its standard input ends.
fn holder(cluster: &Cluster, arguments: &[&str]) -> Process {
    let mut holder = lock(cluster, arguments, "echo held $REDISTINTO_FENCE; exec cat");
    holder.prints("held ");
    holder
}

/// Waits until the only held token has this many in its queue, and returns it.
fn queued(cluster: &Cluster, waiters: usize) -> Value {
    eventually("the queue has its length", || {
        let token = cluster.redistinto(&["locks", "--json"]).json().pop()?;
        (token["waiting"].as_array()?.len() == waiters).then_some(token)
    })
}
