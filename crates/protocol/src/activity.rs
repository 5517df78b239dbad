//! What a server tells of its own work, for its terminal and its log.

use crate::console::NestedWait;
use crate::{ConnId, EsiId, InstanceName, Key, Label, Who};
use std::time::Duration;

/// One line of the coordinator's commentary on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// With the requester's place in the queue, from 1, if the token was taken.
    Request(Key, Who, Option<usize>),
    Grant(Key, Who),
    Release(Key, Who),
    Placed(Key, InstanceName),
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
