//! What the coordinator tells of its work, for the metrics and the audit trail.

use redistinto_protocol::console::InstanceView;
use redistinto_protocol::{Fence, Key, Label, Who};
use std::time::Duration;

/// Something that has happened. Copying a key and a label takes time, so an ordinary grant or release
/// has its [`Hold`] only under [`Config::audit_all`](super::Config::audit_all).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Granted {
        hold: Option<Hold>,
        waited: Duration,
    },
    /// Someone has asked to take the token. The hold ends up to a lease later.
    Unlock {
        hold: Hold,
        by: Who,
    },
    Ended {
        hold: Option<Hold>,
        held: Duration,
        how: HoldEnd,
    },
    /// A session from before the start has used up its lease. What it held is not known.
    NeverResumed(Label),
    /// An instance has made a value durable, and took this long to say so.
    Stored(Duration),
}

/// One holder's time with one token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    pub key: Key,
    pub holder: Who,
    /// Only a client's grant has one.
    pub fence: Option<Fence>,
}

#[derive(Clone, Debug, PartialEq, Eq, strum::EnumDiscriminants)]
#[strum_discriminants(name(HoldEndKind), derive(strum::IntoStaticStr, strum::VariantArray))]
#[strum_discriminants(strum(serialize_all = "snake_case"))]
pub enum HoldEnd {
    /// Its holder let go. Every other end is forced.
    Released,
    /// By this client's `unlock`, or the console's `unblock`.
    Unlocked(Who),
    MaxHold,
    LeaseExpired,
    /// A grant without a connection was not renewed.
    TtlExpired,
    /// By the console's `kill`.
    Killed,
    /// The ESI, or its planner, went away.
    Disconnected,
}

/// How things stand at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    pub healthy: bool,
    pub held: usize,
    pub waiters: usize,
    pub longest_queue: usize,
    pub longest_hold: Duration,
    pub longest_wait: Duration,
    pub deadlocks: usize,
    pub clients: usize,
    pub awaited_sessions: usize,
    pub instances: Vec<InstanceView>,
}
