//! What each server can be sent, and how a connection begins.

use super::{client, esi, instance, operator, planner};
use crate::console::Command;
use crate::{Layout, Refused, RequestId, Secret, Term};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Everything that the coordinator can be sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToCoordinator {
    Hello(Role),
    Esi(esi::Instruction),
    Planner(RequestId, planner::Request),
    Instance(instance::Report),
    Client(client::Request),
}

/// Who dials the coordinator.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Planner,
    Esi,
    Instance(instance::Hello),
    Client(client::Hello),
}

/// Everything that the planner's listener can be sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToPlanner {
    /// An ESI's hello, and all that it ever says to the planner.
    Esi(esi::Arrival),
    /// An operator's hello.
    Operator(operator::Watch),
    Command(RequestId, Command),
    /// How many events this operator has dealt with so far.
    Seen(u64),
}

/// A server's answer to a hello.
pub type Greeting<T> = Result<Welcome<T>, Refusal>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Welcome<T> {
    /// Either side treats the other as dead after a silence this long.
    pub lease: Duration,
    pub terms: T,
}

/// What the coordinator tells each newcomer. The planner's terms are `()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// A lock client's session has this secret. An ESI shows it to the planner, to prove which
    /// connection is its.
    pub secret: Secret,
    /// For a resumed session: this coordinator remembers which of its calls it has carried out, so
    /// they may all be sent again.
    pub remembered: bool,
    pub layout: Layout,
    /// The coordinator's term, if it is on etcd.
    pub term: Option<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    pub reason: Refused,
    /// How long a newly started process should keep trying. It is set when the conflict may be with
    /// the process's own earlier connection, which the server does not yet know to be dead.
    pub retry_for: Option<Duration>,
}

impl Refusal {
    /// Long enough for the connection of a process that has just died to be seen to close.
    pub const MOMENT: Duration = Duration::from_millis(500);
}
