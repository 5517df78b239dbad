//! Between a lock client and the coordinator: request, grant, release.
//!
//! A token belongs to a request, not to the connection, so many tasks can share one connection and
//! even queue behind each other.
//!
//! Requests belong to a *session*, which outlives its connection. To resume it, a client says
//! [`Hello`] with a [`Resume`]. Then it sends a [`Request::Reclaim`] for each grant that it holds,
//! again each `Lock` and `Call` that has no answer, in the order of their ids, and last
//! [`Request::Resumed`].

use super::bulk::{Bulk, Summary};
use crate::console::{Awaited, Moved, TokenView};
use crate::{
    Digest, Failure, Fence, InstanceName, Key, Label, Refused, RequestId, Secret, Value, Who,
};
use serde::{Deserialize, Serialize};
use siphasher::sip128::SipHasher13;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hello {
    pub label: Label,
    /// Other clients' grants that are not released until this client has done its work, innermost first.
    pub under: Vec<Pass>,
    pub resume: Option<Resume>,
    /// The client is part of the coordinator's own process. It cannot come back after a restart, so
    /// its session is never put on record.
    pub in_process: bool,
}

/// If that session is over, the welcome has the secret of a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resume {
    pub secret: Secret,
    /// Greater with each hello, so that one which arrives late cannot displace a newer connection.
    pub attempt: u64,
}

/// Each `Lock` and `Call` has a greater id than the one before. At most
/// [`UNANSWERED`](crate::limits::UNANSWERED) calls may be open; past that the coordinator closes the
/// connection.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Asks for a token.
    Lock {
        id: RequestId,
        key: Key,
        wait: Wait,
        max_hold: Option<Duration>,
        /// How long ago it first asked, if it asks again after a resume. That is its place in the queue.
        waited: Duration,
        /// Whom it is for, if not for the session's own client.
        label: Option<Label>,
        detach: Option<Box<Detach>>,
        /// It will end in a [`Call::Update`], so it may be granted a value that is not durable yet.
        update: bool,
    },
    /// Gives back the token of that `Lock`, or its place in the queue. It has no answer, and it is
    /// harmless when there is nothing to give back.
    Release(RequestId),
    /// Ends the key's detached grant, if it was made for this [`Detach::request_id`]. It has no
    /// answer, and may be sent again, also to a restarted coordinator.
    Undo(Key, Secret),
    /// Answered with the same number. Any request renews the lease; this one proves it.
    Renew(u64),
    Call(RequestId, Call),
    /// It has no answer unless the grant is revoked or over.
    Reclaim(Reclaim),
    /// Ends a resume, and releases every grant that was not reclaimed.
    Resumed,
    /// The session will not be resumed. Tokens that it still holds move on when its lease is over.
    End,
}

/// Asks for a *detached* grant: one that belongs to no session or connection. It is on record, and
/// lasts `ttl` from its last renewal. Its [`Pass`] also renews and releases it.
///
/// The client must confirm it with a [`Call::RenewDetached`] before anyone relies on it. Until then it is
/// undone if the connection closes. A client in the coordinator's own process need not confirm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Detach {
    pub ttl: Duration,
    /// A request with the same one finds and renews the same live grant.
    pub request_id: Secret,
}

/// A grant that a resuming session still holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reclaim {
    pub id: RequestId,
    pub key: Key,
    pub fence: Fence,
    pub held_for: Duration,
    pub max_hold: Option<Duration>,
    /// The holder has been told to let go, and is stopping its work.
    pub revoked: Option<Revocation>,
}

/// What a `Lock` does when someone holds the token.
///
/// A restarted coordinator does not know that until the earlier sessions are back or over. Until
/// then a `Lock` queues and hears nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    /// It is answered with [`Denial::Busy`].
    Never,
    /// It queues and is told [`News::Queued`], so that a client whose time runs out can tell a held
    /// token from a slow answer.
    Timed,
    /// It queues, and hears nothing until the grant.
    Forever,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Call {
    /// With a `pass`, it is refused unless that grant still stands.
    Read {
        key: Key,
        pass: Option<Pass>,
    },
    /// Sets and stores, or without a `value` deletes.
    /// With `release` the token then moves on, whether the write worked or not.
    /// Only the session that got the grant may ask for that, unless the grant is detached.
    Write {
        key: Key,
        pass: Pass,
        value: Option<Value>,
        release: bool,
    },
    /// Releases the token, and writes `value` if the key still has the value that was `read`. Otherwise it
    /// fails with `value_lost`. Without a `value` it only waits until what was read is durable.
    Update {
        key: Key,
        pass: Pass,
        read: Option<Digest>,
        value: Option<Value>,
    },
    /// Takes the token from its holder, and is answered when it has moved. With a `fence`, it is
    /// refused unless that is the present grant's.
    Unlock {
        key: Key,
        fence: Option<Fence>,
    },
    Locks,
    /// The same for one key.
    Token(Key),
    /// Who holds this key's token. Unlike `Token`, it costs the same however long the queue is.
    Holder(Key),
    /// Starts a detached grant's `ttl` again, with a new length if one is given.
    RenewDetached {
        key: Key,
        pass: Pass,
        ttl: Option<Duration>,
    },
    ReleaseDetached {
        key: Key,
        pass: Pass,
    },
    /// Gives up the keys of an instance that is away.
    Forget(InstanceName),
    /// It is refused, with the reason, unless the coordinator can grant and every instance is up.
    Health,
    Bulk(Bulk),
}

impl Call {
    /// Whether it is about one key's value, and is answered with [`Done::Written`].
    pub fn is_write(&self) -> bool {
        matches!(self, Self::Write { .. } | Self::Update { .. })
    }

    /// Whether it gives back the token of its pass.
    pub fn releases(&self) -> bool {
        matches!(self, Self::Write { release: true, .. } | Self::Update { .. })
    }

    /// Whether carrying it out twice does no harm, so that it may go to a restarted coordinator again.
    pub fn is_idempotent(&self) -> bool {
        match self {
            Self::Read { .. } | Self::Locks | Self::Token(_) | Self::Health => true,
            Self::Holder(_) | Self::RenewDetached { .. } | Self::Bulk(_) => true,
            Self::Write { .. } | Self::Update { .. } | Self::Unlock { .. } => false,
            Self::ReleaseDetached { .. } | Self::Forget(_) => false,
        }
    }
}

/// Proof of one grant. It works on any connection, so a holder can lend it to a child process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub fence: Fence,
    pub secret: Secret,
}

impl Pass {
    /// The pass for a grant to the session that was told `secret`. It holds a keyed hash of the
    /// fencing number, so whoever borrows it learns nothing about that session or its other grants.
    pub fn new(fence: Fence, secret: Secret) -> Self {
        let hasher = SipHasher13::new_with_key(&secret.0.to_le_bytes());
        Self { fence, secret: Secret(hasher.hash(&fence.0.to_le_bytes()).into()) }
    }
}

/// A key's value, or the fact that it has none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownValue(pub Option<Value>);

impl KnownValue {
    pub fn digest(&self) -> Option<Digest> {
        self.0.as_ref().map(Value::digest)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum News {
    /// With the key's value if the coordinator knows it, which saves the holder a read.
    Granted(RequestId, Fence, Option<KnownValue>),
    /// The grant of that `Lock` is over. The token moves on at its `Release`, or after a lease.
    Revoked(RequestId, Revocation),
    Renewed(u64),
    /// A call worked.
    Done(RequestId, Done),
    /// A `Lock` or a call did not.
    Denied(RequestId, Denial),
    /// Someone holds the token that this [`Wait::Timed`] request waits for.
    Queued(RequestId),
    /// A `Lock` with a [`Detach`] is granted.
    Acquired(RequestId, Pass),
    /// The answer to [`Request::End`].
    Ended,
}

impl News {
    /// The answer to a call.
    pub fn answer(id: RequestId, answer: Result<Done, Denial>) -> Self {
        answer.map_or_else(|denial| Self::Denied(id, denial), |done| Self::Done(id, done))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Done {
    Value(Option<Value>),
    Written,
    Unlocked(Moved),
    Locks(Vec<TokenView>, Vec<Awaited>),
    /// With the grant's `ttl`.
    Renewed(Duration),
    Released,
    Holder(Option<Who>),
    /// How many keys were given up.
    Forgotten(usize),
    Healthy,
    /// A page of keys, and whether more follow.
    Keys(Vec<Key>, bool),
    Summary(Summary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Revocation {
    Unblocked,
    MaxHold,
    /// The answer to a reclaim whose token has moved on.
    Over,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Denial {
    /// Someone holds the token.
    Busy,
    /// The pass is not that of the token's present grant.
    OldGrant,
    Failed(Failure),
    Refused(Refused),
}
