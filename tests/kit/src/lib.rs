//! The real programs, started for a test: on free ports, in a temporary folder, and killed when
//! dropped. Every wait is for an event, and panics with the process's output if that never comes.

mod cluster;
mod etcd;
mod hung_disk;
mod process;
mod relay;

pub use cluster::Cluster;
pub use etcd::Etcd;
pub use fastrand::Rng;
pub use hung_disk::HungDisk;
pub use process::{Finished, Process, program, run};
pub use relay::Relay;
pub use rustix::process::Signal;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long any one wait may take, even on a busy machine.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// The root of the checkout.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Polls `check` until it returns `Some`, for a state that no output announces. There is no sleep
/// between tries, so `check` should itself take a while, as running a command does.
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < TIMEOUT, "gave up waiting until {what}");
        std::thread::yield_now();
    }
}
