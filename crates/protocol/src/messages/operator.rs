//! Between the planner and whoever commands or watches it.
//!
//! Events and replies share one ordered stream, so a command's events come before its reply.

use crate::RequestId;
use crate::console::Reply;
use crate::event::Event;
use serde::{Deserialize, Serialize};

/// Which events an operator wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Watch {
    Nothing,
    /// Only what a console must announce: aborts and deadlocks.
    Notices,
    /// All but statements. The planner never waits for this watcher.
    Changes,
    /// `Changes`, starting with as much of the past as the planner remembers. Each change and
    /// each reply also brings the last few statements before it.
    History,
    /// Every event. The planner gives no order while this watcher is
    /// [`UNSEEN_EVENTS`](crate::limits::UNSEEN_EVENTS) behind.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum News {
    Event(Event),
    Reply(RequestId, Reply),
}
