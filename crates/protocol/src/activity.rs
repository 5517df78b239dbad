//! What a server tells of its own work, for its terminal and its log.

use crate::console::{EntryView, NestedWait};
use crate::messages::instance::{Request, Written};
use crate::{ConnId, EsiId, FailureKind, InstanceName, Key, Label, Value, Who};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

/// One line of the coordinator's commentary on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// With the requester's place in the queue, from 1, if the token was taken.
    Request(Key, Who, Option<usize>),
    Grant(Key, Who),
    Release(Key, Who),
    /// An instance is chosen for a key that is new, or whose own instance is away.
    Placed(Key, InstanceName, Placement),
    /// A value is sent to its instance. A `durable` one is stored in the same step.
    Set {
        key: Key,
        value: Value,
        durable: bool,
        by: Who,
        on: InstanceName,
    },
    /// A key that has no value has no instance either.
    Store {
        key: Key,
        by: Who,
        on: Option<InstanceName>,
    },
    Delete {
        key: Key,
        by: Who,
        on: InstanceName,
    },
    /// An instance did not confirm a lock client's write.
    WriteFailed(Key, FailureKind),
    /// This instance had to compact, so the others are told to.
    Compact(InstanceName),
}

/// Why an instance was chosen for a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// EL, with the instances that take turns.
    Turn(Vec<InstanceName>),
    /// LSU, with each instance's free entries. If several have the most, they take turns.
    MostFree { free: Vec<(InstanceName, u64)>, tied: bool },
    /// KE, with the key's first letter and the letters of the chosen instance.
    Letter(char, RangeInclusive<char>),
    /// KE falls back on EL, because the key starts with this character.
    NoLetter(char),
}

/// A request that an instance has served, for its commentary on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Served {
    pub request: Request,
    /// How a `SET`, a `STORE` or a delete went.
    pub written: Option<Written>,
    /// The memory before the request, if other values were evicted or moved.
    pub before: Option<Entries>,
    /// The memory after the request, if it changed.
    pub after: Option<Entries>,
    /// The victims that went to disk, but whose values are in no file yet.
    pub without_file: Vec<Key>,
}

/// As much of an instance's memory as a terminal draws.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entries {
    pub shown: Range<u64>,
    pub total: u64,
    pub pointer: u64,
    /// Those that lie in `shown`, even in part, in memory order.
    pub values: Vec<EntryView>,
}

/// One line of a server's log. Each number is a count of keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    Joined(InstanceName, usize),
    Left(InstanceName, usize),
    CameBackWithout(InstanceName, usize),
    Forgot(InstanceName, usize),
    /// The instance is dropped because a request has been unanswered for this long.
    Unanswered(InstanceName, Duration),
    /// The directory is incomplete until these have joined.
    Awaiting(Vec<InstanceName>),
    /// An instance has seen a run that is not on record. Nothing is granted for this long.
    UnrecordedLeases(Duration),
    /// A session from before the start has used up its lease without coming back.
    NeverResumed(Label),
    GraceOver,
    /// A cycle through a nested lock command has formed.
    Deadlock(Vec<NestedWait>),
    /// The connection is closed for breaking the protocol.
    Closed(ConnId, Violation),
    RanWithoutOrder(EsiId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Violation {
    /// The message is not for its kind of peer, or not due.
    OutOfTurn,
    ReusedRequestId,
    TooManyCalls,
    StatementWithoutOrder,
    WrongAnswer,
}
