//! What the coordinator must remember across a restart.

use redistinto_protocol::{
    BackupId, ClusterId, Fence, FolderId, Generation, InstanceName, Key, Label, Secret,
};
use std::time::Duration;

/// One change to the durable state. Records reach the disk in order: none survives a crash unless
/// all the earlier ones do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// The cluster's identity, and the last generation that any instance may have been told of.
    Cluster(ClusterId, Generation),
    /// An instance's place in the order of joining, and its folder's identity.
    Instance(InstanceId, InstanceName, FolderId, Standing),
    /// A key's instance, or none.
    Home(Key, Option<InstanceId>),
    /// Whether that instance may have an old copy of the key, which must never be adopted.
    OldCopy(InstanceId, Key, bool),
    /// No grant has a greater fencing number.
    FenceCeiling(Fence),
    /// A session that may hold tokens, with its label and its lease. Or its end.
    Session(Secret, Option<(Label, Duration)>),
    /// Whether this grant was taken from a live session, which must then never reclaim it.
    Taken(Fence, bool),
    /// A grant without a connection, or its end.
    Detached(Fence, Option<Box<DetachedGrant>>),
    /// The lease of clients that may hold tokens and whose sessions are not on record, if any may.
    Leases(Option<Duration>),
    /// The cluster's last restore, if it has had one.
    Restore(Option<Restore>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DetachedGrant {
    pub key: Key,
    pub label: Label,
    /// Its pass is made from this.
    pub secret: Secret,
    pub request_id: Secret,
    pub ttl: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Restore {
    pub backup: BackupId,
    /// Until then the cluster serves nothing else.
    pub finished: bool,
}

/// An instance's place in the order of first joining, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstanceId(pub u32);

impl InstanceId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What the directory knows of one instance's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It has them all.
    Recorded,
    /// It has those of this generation at best, until the instance joins and offers the rest.
    Awaited(Generation),
    /// They were given up with `redistinto forget`.
    Forgotten,
}

impl Standing {
    /// For an instance of the cluster that the record has never heard of.
    pub(super) const UNHEARD_OF: Self = Self::Awaited(Generation(0));
}
