//! What a session tells its driver.

use redistinto_protocol::RequestId;
use redistinto_protocol::messages::client::{Denial, Done, KnownValue, Pass};

/// What a piece of news means to the driver.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<L, C> {
    /// A lock request is answered. A denial ends its claim.
    Locked(RequestId, L, Result<Grant, Denial>),
    Answered(C, Result<Done, Denial>),
    /// The claim has a [`loss`](super::Session::loss).
    Revoked(RequestId),
    Renewed,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Grant {
    pub pass: Pass,
    /// The key's value at the moment of the grant, if the coordinator knew it.
    pub value: Option<KnownValue>,
}

/// What the session needs from its driver now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Only the connection that it has.
    Nothing,
    /// Keep the connection, which has fallen silent, and also dial the other addresses.
    AnotherCoordinator,
    /// Close any connection, and dial.
    Connection,
    /// Close any connection, and wait. It has ended, and its holders are stopping their work.
    Quiet,
    /// It is over for good.
    Finish,
}
