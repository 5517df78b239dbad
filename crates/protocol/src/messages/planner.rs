//! Between the planner and the coordinator.
//!
//! A statement's result reaches the planner on this connection, not through the ESI, and after
//! every wake-up that the statement caused. One ordered stream is what makes the schedule the same
//! on any network, and it saves a hop.

use crate::console::{Query, Reply, TokenState};
use crate::event::ClusterEvent;
use crate::{EsiId, Failure, Key, Op, RequestId, Secret};
use serde::{Deserialize, Serialize};

/// Each gets one [`News::Reply`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// The console takes these tokens.
    Claim(Vec<Key>),
    /// The connection that was told this secret is that ESI from now on.
    Admit(EsiId, Secret),
    /// The ESI leaves its queue and its tokens are released. If it had aborted, these are the ones
    /// that passed to the console and are still there.
    Kill(EsiId),
    /// Like `Kill`, for an ESI whose process died. If it had just aborted, its tokens stay.
    Lose(EsiId),
    Park(EsiId, Key),
    Unblock(Key),
    /// Whether to be told what lock clients' writes do to the instances.
    Watch(bool),
    /// Answered with the keys of each ESI's tokens, in [`News::Holdings`].
    Holdings,
    Ask(Query),
    UnblockIf(Key, TokenState),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum News {
    Ran(Ran),
    Woken(EsiId),
    /// The ESI's connection to the coordinator is gone.
    Gone(EsiId),
    Event(ClusterEvent),
    Reply(RequestId, Reply),
    Holdings(RequestId, Vec<(EsiId, Key)>),
    /// The reply comes only once a lock client releases a token. Statements may run meanwhile.
    Deferred(RequestId),
}

/// How a statement went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub esi: EsiId,
    pub line: u64,
    /// Absent for a line that is no valid statement.
    pub what: Option<(Op, Key)>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Ok,
    /// It was the last statement, and the ESI's tokens are released.
    Finished,
    /// The `GET` joined this key's queue.
    Blocked(Key),
    /// `tokens` is how many passed to the console.
    Aborted {
        failure: Failure,
        tokens: usize,
    },
}
