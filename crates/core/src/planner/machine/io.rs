//! What goes into the planner's machine, and what comes out.

use crate::planner::policy::Policy;
use redistinto_protocol::activity::Notice;
use redistinto_protocol::messages::esi::Order;
use redistinto_protocol::messages::planner::{News, Request};
use redistinto_protocol::messages::{Greeting, ToPlanner, operator};
use redistinto_protocol::{ConnId, Key, RequestId, Scale};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Config {
    pub policy: Policy,
    pub blocked_keys: Vec<Key>,
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// The coordinator has welcomed the planner, with this lease.
    Joined(Duration),
    Coordinator(News),
    CoordinatorLost,
    Message(ConnId, ToPlanner),
    /// Comes once for each connection, also for one that the machine itself closed.
    Closed(ConnId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Coordinator(RequestId, Request),
    Greet(ConnId, Greeting<Scale>),
    Esi(ConnId, Order),
    Operator(ConnId, operator::News),
    Close(ConnId),
    Log(Notice),
    /// The console has the blocked keys, and ESIs can run.
    Ready,
    /// Someone said `quit`.
    Quit,
}
