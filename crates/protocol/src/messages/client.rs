//! Between a lock client and the coordinator: request, grant, release.
//!
//! A token belongs to a request, not to the connection, so many tasks can share one connection and
//! even queue behind each other.

use crate::console::TokenView;
use crate::{Failure, Fence, Key, RequestId, Secret, Value};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// At most [`UNANSWERED`](crate::limits::UNANSWERED) calls may be open on a connection; past that
/// the coordinator closes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Asks for a token. Each `id` must be greater than that of the connection's previous `Lock`.
    /// Unless it may `wait`, a taken token is [`Denial::Busy`].
    Lock {
        id: RequestId,
        key: Key,
        wait: bool,
        max_hold: Option<Duration>,
    },
    /// Gives back the token of that `Lock`, or its place in the queue. It has no answer, and it is
    /// harmless when there is nothing to give back.
    Release(RequestId),
    /// Answered with the same number. Any request renews the lease; this one proves it.
    Renew(u64),
    Call(RequestId, Call),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    /// With a `pass`, it is refused unless that grant still stands.
    Read {
        key: Key,
        pass: Option<Pass>,
    },
    /// Sets and stores. With `release` the token then moves on, whether the write worked or not.
    Write {
        key: Key,
        pass: Pass,
        value: Value,
        release: bool,
    },
    /// Answered when the token has moved.
    Unblock(Key),
    Locks,
}

/// Proof of one grant. It works on any connection, so a holder can lend it to a child process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub fence: Fence,
    /// That of the connection that got the grant.
    pub secret: Secret,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum News {
    Granted(RequestId, Fence),
    /// The grant of that `Lock` is over. The token moves on at its `Release`, or after a lease.
    Revoked(RequestId, Revocation),
    Renewed(u64),
    /// A call worked.
    Done(RequestId, Done),
    /// A `Lock` or a call did not.
    Denied(RequestId, Denial),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Done {
    Value(Option<Value>),
    Written,
    /// What became of the token, in words.
    Unblocked(String),
    Locks(Vec<TokenView>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Revocation {
    Unblocked,
    MaxHold,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Denial {
    Busy,
    /// The pass is not that of the token's present grant.
    OldGrant,
    Failed(Failure),
    /// An `Unblock` had nothing to do, for this reason.
    Refused(String),
}
