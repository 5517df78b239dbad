//! What can go wrong.

use super::nodes::NodeId;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash {
        node: NodeId,
        kind: CrashKind,
        down: Duration,
    },
    /// A crash that waits until the program has passed this many crash points.
    CrashAfter {
        node: NodeId,
        points: u32,
        kind: CrashKind,
        down: Duration,
    },
    /// The program does not run for this long, and sends no heartbeats.
    Freeze(NodeId, Duration),
    /// The program can contact no other for this long.
    Partition(NodeId, Duration),
    /// One connection, chosen at random, breaks.
    CutOne,
    /// The disk starts to fail in this way, or with `None` works again.
    Disk(NodeId, Option<DiskFault>),
    /// An instance's disk hangs for this long, while its heartbeats go on.
    Hang(NodeId, Duration),
    /// The coordinator is killed, and started a lease later on this folder.
    ReplaceFolder(FolderState),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderState {
    Empty,
    /// An older copy, which the coordinator can tell from the original.
    Backup,
    /// An older state of the original itself.
    Snapshot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrashKind {
    /// A clean stop.
    Stop,
    Kill,
    PowerLoss,
    /// Every program loses power at once.
    ClusterPowerLoss,
}

/// An operation that is so short that a fault at a random time would seldom hit it.
#[derive(Clone, Copy)]
pub enum Trigger {
    Set,
    Move,
    Eviction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskFault {
    /// The disk reports that it has no room, and refuses every commit.
    Full,
    /// The disk reports that it has room, and then fails half of its operations.
    Flaky,
}
