//! Sharing the process's file descriptors among its listeners and its own files.

use redistinto_protocol::limits::CONNECTIONS;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Descriptors that connections leave free, for the server's own files.
const SPARE: u64 = 96;

static RESERVED: AtomicU64 = AtomicU64::new(0);

/// Sets descriptors aside for a listener other than the hub, before the hub starts. Returns how
/// many: `wanted`, but at most half of those that are left.
pub fn reserve_descriptors(wanted: usize) -> usize {
    let reserved = (available(2 * wanted) / 2).min(wanted);
    RESERVED.fetch_add(reserved as u64, Relaxed);
    reserved
}

/// How many peers the hub may have.
pub(crate) fn hub_capacity() -> usize {
    available(CONNECTIONS)
}

/// Raises the descriptor limit as far as is useful and allowed, and says how many of `connections` fit.
fn available(connections: usize) -> usize {
    let reserved = RESERVED.load(Relaxed);
    let wanted = connections as u64 + SPARE + reserved;
    let limit = getrlimit(Resource::Nofile);
    let mut allowed = limit.current.unwrap_or(wanted);
    let raised = limit.maximum.unwrap_or(wanted).min(wanted);
    if raised > allowed
        && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }).is_ok()
    {
        allowed = raised;
    }
    (allowed - SPARE.min(allowed / 2)).saturating_sub(reserved).min(connections as u64) as usize
}
