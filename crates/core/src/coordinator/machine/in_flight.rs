//! What the coordinator remembers of the writes that an instance has not answered yet.

use crate::coordinator::placement::Cursor;
use crate::coordinator::record::InstanceId;
use crate::coordinator::token_table::SessionId;
use redistinto_protocol::messages::client::KnownValue;
use redistinto_protocol::{Key, RequestId};
use std::time::Duration;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The running statement.
    Statement,
    Client(SessionId, RequestId),
}

/// The writes to one key that are at an instance. There can be several under one client's grant,
/// or from a chain of updates.
#[derive(Default)]
pub struct InFlight {
    pub count: usize,
    /// The key is in the directory but has no value. It is taken out unless a later write sets one.
    pub vacant: bool,
    /// The token moves on when the last of them ends.
    pub then_release: bool,
    pub forecast: Forecast,
}

/// What a key holds if the newest of its writes in flight works.
#[derive(Default)]
pub enum Forecast {
    /// Nothing suggests that it will fail, so the next update may build on it.
    Likely(KnownValue),
    /// The value that it expects is not known here, or an earlier write has failed. Building on it could
    /// start a chain of refusals that never ends.
    Doubtful(KnownValue),
    /// The value is large, or an ESI's.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteKind {
    Set,
    Store,
    Delete,
}

/// One write at an instance.
pub struct SentWrite {
    pub key: Key,
    pub origin: Origin,
    pub kind: WriteKind,
    /// The cursor before and after, if the write placed the key.
    pub cursors: Option<(Cursor, Cursor)>,
    pub moving_from: Option<InstanceId>,
    /// When it was sent, if it is to be durable.
    pub durable_since: Option<Duration>,
}
