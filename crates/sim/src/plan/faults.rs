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
    /// A freeze in which its clock stands still too, as in a paused virtual machine.
    Pause(NodeId, Duration),
    /// The program can contact no other for this long.
    Partition(NodeId, Duration),
    /// One connection, chosen at random, breaks.
    CutOne,
    /// All the program's connections break, and both ends notice at once.
    Reset(NodeId),
    /// Its packets and its calls to etcd are held up for this long. It gives up its connections
    /// meanwhile, and those that it dials in the second half of that time are not held up.
    Stall(NodeId, Duration),
    /// etcd has no majority for this long.
    EtcdOutage(Duration),
    /// The disk starts to fail in this way, or with `None` works again.
    Disk(NodeId, Option<DiskFault>),
    /// An instance's disk hangs for this long, while its heartbeats go on.
    Hang(NodeId, Duration),
    /// The coordinator is killed, and started on this folder: a lease later if sessions may be
    /// missing from it, and otherwise at once.
    ReplaceFolder(FolderState),
}

impl Fault {
    /// The program that it strikes, if it names one.
    pub fn target(&mut self) -> Option<&mut NodeId> {
        use Fault::*;
        match self {
            Crash { node, .. } | CrashAfter { node, .. } | Reset(node) | Disk(node, _) => {
                Some(node)
            }
            Freeze(node, _) | Pause(node, _) | Partition(node, _) => Some(node),
            Stall(node, _) | Hang(node, _) => Some(node),
            CutOne | EtcdOutage(_) | ReplaceFolder(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FolderState {
    /// Its own, with `--fresh`.
    Fresh,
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
    /// A grant to a client.
    Grant,
    WriteAndRelease,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiskFault {
    /// The disk reports that it has no room, and refuses every commit.
    Full,
    /// The disk reports that it has room, and then fails half of its operations.
    Flaky,
}
