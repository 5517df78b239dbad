//! What the page asks for, and what it gets.

use serde::{Deserialize, Serialize};

/// A process's number, from 1.
pub type Id = usize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub processes: usize,
    /// Picks the order of the requests, and how long each process works.
    pub seed: u64,
    /// Whether requests name a longest hold.
    pub limited: bool,
    /// Pairs of a step and a process. After that step, the process switches between releasing the
    /// token when its work is done and keeping it.
    pub toggles: Vec<(usize, Id)>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub order: Vec<Id>,
    pub max_hold_s: u64,
    /// The start, and then one for each second.
    pub steps: Vec<Step>,
}

/// What happened in one second, and the state after it.
#[derive(Debug, PartialEq, Serialize)]
pub struct Step {
    pub caption: String,
    pub message: Option<(Message, Id)>,
    pub states: Vec<State>,
    /// The holder and the queue come from the coordinator's token table, except that a process
    /// stays first in the queue until the step that shows its grant.
    pub holder: Option<Id>,
    pub queue: Vec<Id>,
    /// Seconds until the coordinator's next timer.
    pub deadline_s: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    Request,
    Grant,
    Release,
    Revoke,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Idle,
    Waiting,
    Working,
    /// Its work is over, and it has not released the token.
    Hanging,
    /// It has been told to release the token.
    Revoked,
    Done,
    /// The token was taken from it.
    Lost,
}
