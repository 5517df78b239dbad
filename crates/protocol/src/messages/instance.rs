//! Between the coordinator and an instance.
//!
//! An instance shows its roster, offers its keys, sets aside the old copies that it is told to, and
//! has then joined. It answers requests in the order in which they came, so they carry no id.

use crate::console::EntryTable;
use crate::event::Victim;
use crate::{ClusterId, Digest, Failure, FolderId, Generation, InstanceName, Key, Term, Value};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Keys in one [`Report::Offer`] or [`Request::SetAside`], so that neither stalls its receiver.
pub const KEYS_PER_MESSAGE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub name: InstanceName,
    pub folder: FolderId,
    /// The instance was started with `--fresh`, so its folder is meant to be new.
    pub fresh: bool,
    /// Its roster's version, unless it has never joined.
    pub version: Option<ClusterVersion>,
    /// Its own term, if it is on etcd.
    pub term: Option<Term>,
    /// The newest term of any coordinator that it has joined.
    pub coordinator_term: Option<Term>,
}

/// What every instance keeps of its cluster, for a coordinator whose own record is lost or old.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    pub version: ClusterVersion,
    /// In the order of first joining.
    pub members: Vec<(InstanceName, FolderId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterVersion {
    pub cluster: ClusterId,
    pub generation: Generation,
    /// The lease that the lock clients of that generation had.
    pub lease: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// A `durable` one sets and stores in one step.
    Set {
        key: Key,
        value: Value,
        durable: bool,
    },
    /// Fails unless the value is the `expected` one, if one is given.
    Store {
        key: Key,
        expected: Option<Digest>,
    },
    /// Fails with `value_lost` unless the key has the value that was `read`. Then it writes `value` durably,
    /// or without one makes the present value durable.
    Update {
        key: Key,
        read: Option<Digest>,
        value: Option<Value>,
    },
    /// Removes the key durably, if it is there.
    Delete(Key),
    Read(Key),
    Compact,
    Entries {
        most: usize,
    },
    /// These keys have moved to other instances, so the copies here are old.
    SetAside(Vec<Key>),
    /// The join is complete: keys may now be placed on the instance, and it must keep this roster.
    /// This is the only request with no answer.
    Joined(Roster),
    /// Another instance has joined or left.
    Roster(Roster),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    /// The roster that it keeps. It comes before the offer.
    Roster(Roster),
    /// Some of the keys that it has.
    Offer(Vec<Key>),
    /// Ends the offer, and answers `SetAside`, `Roster` and `Compact`.
    Done {
        free: u64,
    },
    /// Answers `Set`, `Store`, `Update` and `Delete`.
    Written(Written),
    Value(Result<Option<Value>, Failure>),
    Entries(EntryTable),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub result: Result<(), Failure>,
    pub victims: Vec<Victim>,
    /// Whether it had to compact, which the other instances must then do too.
    pub compacted: bool,
    /// Free entries afterwards.
    pub free: u64,
}
