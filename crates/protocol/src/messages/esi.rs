//! Between an ESI and the planner.
//!
//! An ESI first dials the coordinator, which tells it a secret, and shows that secret to the
//! planner. The planner gives it an id and tells the coordinator which secret has that id, so no
//! connection can choose which ESI it is. For each order the ESI then sends the coordinator one
//! [`Instruction`], and the coordinator reports to the planner.

use crate::event::{Ending, Event};
use crate::{EsiId, Failure, Job, Label, Priority, Refused, Secret, Statement};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arrival {
    pub secret: Secret,
    pub name: Label,
    pub work: Work,
    /// Whether a person is watching its terminal, so that it wants each [`Order::Changed`].
    pub watched: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work {
    /// A script with no statement.
    Nothing,
    /// `estimate` replaces the planner's initial estimate.
    Script {
        estimate: Option<f64>,
        priority: Priority,
    },
    Job(Job),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    Admitted(EsiId),
    /// Not admitted, for this reason.
    Refused(Refused),
    /// Run the next statement.
    Next,
    /// Run the `GET` that blocked once more.
    Again,
    Ended(Ending),
    /// Its state has changed. This is only to be shown.
    Changed(Box<Event>),
}

/// One line of a script that costs a tick. A bad line travels like a good one, because it fails
/// only when it is reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    /// Counted from 1.
    pub line: u64,
    pub statement: Result<Statement, Failure>,
    /// Whether the ESI finishes if this succeeds.
    pub last: bool,
}
