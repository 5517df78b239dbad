//! Generates the faults of the plans that are about sessions and failover.

use super::faults::{CrashKind, Fault, FolderState};
use super::generator::Generator;
use super::nodes::{COORDINATOR, FIRST_INSTANCE, NodeId};
use crate::time::{FAILOVER, LEASE, percent};
use std::ops::Range;
use std::time::Duration;

impl Generator {
    /// Restarts of the coordinator, most of them timed to meet some trouble of a client.
    pub fn session_faults(
        &mut self,
        clients: Range<NodeId>,
        span: Duration,
    ) -> Vec<(Duration, Fault)> {
        let mut faults = Vec::new();
        for _ in 0..self.rng.u8(2..8) {
            let (at, client) = (LEASE / 2 + self.up_to(span), self.rng.usize(clients.clone()));
            let (time, soon) = (LEASE / 2 + self.up_to(LEASE * 2), self.up_to(LEASE / 8));
            let (fault, restarts) = match self.rng.u8(..8) {
                // The coordinator restarts just before the client wakes.
                0..3 => (Fault::Pause(client, time), vec![at + time - percent(10) - soon]),
                3 => (Fault::Partition(client, time), vec![at + soon]),
                4 => (Fault::Partition(client, time / 4), vec![at, at + percent(10) + soon]),
                5 => (Fault::Stall(client, time / 2), Vec::new()),
                6 => (Fault::ReplaceFolder(FolderState::Fresh), Vec::new()),
                _ => (Fault::Reset(client), vec![at + soon]),
            };
            faults.push((at, fault));
            for at in restarts {
                let kind = self.pick(&[CrashKind::Stop, CrashKind::Kill, CrashKind::PowerLoss]);
                faults.push((at, Fault::Crash { node: COORDINATOR, kind, down: soon / 2 }));
            }
        }
        faults
    }

    /// Troubles of etcd, and leaders that are replaced without knowing it.
    pub fn failover_faults(
        &mut self,
        servers: usize,
        faults_end: Duration,
    ) -> Vec<(Duration, Fault)> {
        let mut faults = Vec::new();
        for _ in 0..self.rng.u8(1..6) {
            let (at, instance) = (self.up_to(faults_end), self.rng.usize(FIRST_INSTANCE..servers));
            let (node, time) = (self.pick(&[COORDINATOR, instance]), self.up_to(FAILOVER * 5));
            let fault = match self.rng.u8(..8) {
                0 => Fault::EtcdOutage(time),
                1 => Fault::Freeze(node, time),
                2 => Fault::Partition(node, time),
                3 => Fault::Stall(node, time),
                4 => {
                    // The instance dials again, and may find the old coordinator as that wakes.
                    faults.push((at + time - time / 12, Fault::Reset(instance)));
                    Fault::Pause(node, time)
                }
                5 => Fault::Crash { node, kind: CrashKind::Stop, down: time },
                // Its hello arrives after its standby has joined.
                _ => Fault::Stall(instance, FAILOVER * 2 + time / 2),
            };
            faults.push((at, fault));
        }
        faults
    }

    /// One fault at a time, each of a kind that the manual says a holder survives.
    pub fn survivable_faults(
        &mut self,
        servers: usize,
        clients: Range<NodeId>,
        on_etcd: bool,
    ) -> Vec<(Duration, Fault)> {
        let fault = |turn| {
            let (instance, time) = (self.rng.usize(FIRST_INSTANCE..servers), self.up_to(LEASE));
            let kind = self.pick(&[CrashKind::Stop, CrashKind::Kill]);
            let node = self.pick(&[COORDINATOR, COORDINATOR, instance]);
            let fault = match self.rng.u8(..5) {
                0 => Fault::Reset(self.rng.usize(clients.clone())),
                _ if !on_etcd => Fault::Crash { node: COORDINATOR, kind, down: time / 3 },
                1 => Fault::Freeze(node, time),
                2 => Fault::Partition(node, time),
                _ => Fault::Crash { node, kind, down: time },
            };
            (LEASE * 2 * turn - self.up_to(LEASE / 2), fault)
        };
        (1..=3).map(fault).collect()
    }
}
