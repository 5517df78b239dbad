//! The programs of a plan, and the work that each is given.

use redistinto_protocol::console::Command;
use redistinto_protocol::{Distribution, Job, Key, Priority, Replacement};
use std::time::Duration;

/// A program's index in the plan. It stays the same across restarts.
pub type NodeId = usize;
pub const COORDINATOR: NodeId = 0;
pub const PLANNER: NodeId = 1;
pub const FIRST_INSTANCE: NodeId = 2;

#[derive(Clone, Debug)]
pub enum NodeSpec {
    Coordinator {
        distribution: Distribution,
        delay: Duration,
        /// Whether a restart may change the number of entries and the lease.
        changes_settings: bool,
    },
    Planner(redistinto_core::planner::Config),
    Instance {
        replacement: Replacement,
        dump_every: Option<Duration>,
    },
    /// Another candidate for the seat of this coordinator or instance.
    Standby(NodeId),
    Esi(Work),
    Client(Vec<Operation>),
    Operator {
        commands: Vec<Command>,
        /// The planner stays paused, and runs only in this operator's `step` and `settle`. So the
        /// schedule cannot depend on how long a command takes to arrive.
        lockstep: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Work {
    Script(String, Priority),
    Job(Key, Job),
}

/// One operation of a lock client.
#[derive(Clone, Debug)]
pub struct Operation {
    /// The time from its start to the start of the next one.
    pub pause: Duration,
    pub key: Key,
    pub kind: OperationKind,
}

#[derive(Clone, Copy, Debug)]
pub enum OperationKind {
    Lock(LockOperation),
    Read,
    Unlock,
    /// Writes with the pass that any client last got for this key. That grant may have ended.
    DelegatedWrite,
    /// Says hello with the secret of that pass, as if it were the session's.
    DelegatedResume,
}

#[derive(Clone, Copy, Debug)]
pub struct LockOperation {
    pub wait: bool,
    /// How long it waits before it cancels the request.
    pub timeout: Option<Duration>,
    pub max_hold: Option<Duration>,
    /// How long it keeps the token.
    pub work: Duration,
    pub writes: u8,
    pub write_and_release: bool,
    /// It is an update, which writes once, or not at all if `writes` is 0.
    pub update: bool,
    /// It keeps the token after a revocation.
    pub ignores_revocation: bool,
}
