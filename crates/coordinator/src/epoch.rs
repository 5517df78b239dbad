//! What one life of the coordinator owes to the earlier ones and to the next: fencing numbers that
//! only rise, and patience with leases that may still run.

use crate::Record;
use redistinto_protocol::Fence;
use std::time::Duration;

/// Fencing numbers reserved with one sync. Counted as microseconds this is less than a restart
/// takes, so restarts never carry the numbers far ahead of the wall clock.
const RESERVATION: u64 = 1 << 14;

pub struct Epoch {
    last_fence: u64,
    ceiling: u64,
    /// What the disk says of the clients' leases.
    recorded: Option<Duration>,
    /// Nothing is granted until then.
    pub grace_ends: Option<Duration>,
}

impl Epoch {
    /// Fencing numbers start above both the saved ceiling and the wall clock in microseconds. The
    /// first holds when the clock steps back, the second when the folder is lost: no coordinator
    /// makes a million grants a second.
    pub fn new(ceiling: Option<Fence>, leases: Option<Duration>, wall_clock: Duration) -> Self {
        let last_fence = ceiling.map_or(0, |fence| fence.0).max(wall_clock.as_micros() as u64);
        Self { last_fence, ceiling: last_fence, recorded: leases, grace_ends: leases }
    }

    /// The next fencing number, and a record that must be durable before anyone learns it.
    pub fn next_fence(&mut self) -> (Fence, Option<Record>) {
        self.last_fence += 1;
        let reserved = (self.last_fence > self.ceiling).then(|| {
            self.ceiling += RESERVATION;
            Record::FenceCeiling(Fence(self.ceiling))
        });
        (Fence(self.last_fence), reserved)
    }

    /// Whether the next life would wait out a lease this long.
    pub fn covers(&self, lease: Duration) -> bool {
        self.recorded >= Some(lease)
    }

    /// Says that clients with this lease may hold tokens, or that none does.
    pub fn record_leases(&mut self, lease: Option<Duration>) -> Option<Record> {
        let earlier_leases_run = self.grace_ends.is_some() && lease < self.recorded;
        (lease != self.recorded && !earlier_leases_run).then(|| {
            self.recorded = lease;
            Record::Leases(lease)
        })
    }
}
