//! What the coordinator does, in words.

use redistinto_protocol::console::Who;
use redistinto_protocol::{InstanceName, Key};
use std::fmt;

/// One line of the running commentary on a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Activity {
    /// With the requester's place in the queue, from 1, if the token was taken.
    Request(Key, Who, Option<usize>),
    Grant(Key, Who),
    Release(Key, Who),
    Placed(Key, InstanceName),
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(key, who, None) => write!(f, "request  {key}  from {who}"),
            Self::Request(key, who, Some(place)) => {
                write!(f, "request  {key}  from {who}, number {place} in the queue")
            }
            Self::Grant(key, who) => write!(f, "grant    {key}  to {who}"),
            Self::Release(key, who) => write!(f, "release  {key}  by {who}"),
            Self::Placed(key, instance) => write!(f, "place    {key}  on {instance}"),
        }
    }
}
