//! What happened, as the planner tells it to whoever watches.

pub use crate::choice::{Candidate, Choice, Preempted, Standing, Tie, TieRule};
use crate::{EsiId, Failure, InstanceName, Key, Label, Op, Replacement, Tick};
use serde::{Deserialize, Serialize};

/// A statement's `tick` is the clock as it begins; what it causes happens one tick later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// The planner has a new ESI. A job with a later arrival time is not ready yet.
    Admitted {
        tick: Tick,
        esi: EsiId,
        name: Label,
    },
    /// It has arrived, and waits for room under `multiprogramming`.
    Held {
        tick: Tick,
        esi: EsiId,
    },
    Ready {
        tick: Tick,
        esi: EsiId,
        reason: Reason,
        estimate: f64,
        averaged: Option<Average>,
        standing: Standing,
    },
    /// An ESI leaves the ready queue for a CPU. It runs at once, unless a switch takes time.
    Dispatch(Box<Choice>),
    /// A switch that took time is over.
    Loaded {
        tick: Tick,
        esi: EsiId,
    },
    /// Every ESI gets the top level and a whole quantum.
    Boost {
        tick: Tick,
    },
    Statement {
        tick: Tick,
        esi: EsiId,
        line: u64,
        what: Option<(Op, Key)>,
        outcome: Outcome,
    },
    Blocked {
        tick: Tick,
        esi: EsiId,
        on: Wait,
    },
    /// A job's I/O burst begins, after it has `queued` this long for the device.
    IoStarted {
        tick: Tick,
        esi: EsiId,
        ticks: Tick,
        queued: Tick,
    },
    End {
        tick: Tick,
        esi: EsiId,
        name: Label,
        ending: Ending,
        figures: Figures,
    },
    /// Ticks passed with nothing running, from `tick` on.
    Idle {
        tick: Tick,
        ticks: Tick,
        /// Whether a CPU spent them in a context switch.
        switching: bool,
    },
    /// The planner joined or lost the coordinator.
    Coordinator {
        connected: bool,
    },
    Cluster(ClusterEvent),
}

impl Event {
    /// The ESI whose state this changes, unless it is that ESI's end.
    pub fn changes(&self) -> Option<EsiId> {
        match self {
            Self::Held { esi, .. }
            | Self::Ready { esi, .. }
            | Self::Loaded { esi, .. }
            | Self::Blocked { esi, .. }
            | Self::IoStarted { esi, .. } => Some(*esi),
            Self::Dispatch(choice) => Some(choice.winner.esi),
            _ => None,
        }
    }
}

/// What the coordinator and the instances did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClusterEvent {
    Placed {
        key: Key,
        instance: InstanceName,
    },
    Evicted {
        victim: Victim,
        instance: InstanceName,
    },
    /// `instance` is the one that needed it; all the others compact too.
    Compacted {
        instance: InstanceName,
    },
    Instance {
        instance: InstanceName,
        connected: bool,
    },
    /// A cycle has just formed.
    Deadlock(Vec<WaitsFor>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reason {
    New,
    Woken,
    /// A better ESI took its CPU.
    Preempted,
    /// It used up its quantum.
    Quantum,
}

/// What an exam asks about an ESI that has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figures {
    /// From its arrival to its end.
    pub turnaround: Tick,
    /// All its time in the ready queue and in context switches.
    pub waiting: Tick,
    /// From its arrival to its first statement, if it ran one.
    pub response: Option<Tick>,
    pub running: Tick,
    /// Its wait for room under `multiprogramming`.
    pub admission: Tick,
}

impl Figures {
    /// The normalised turnaround: how many times its own CPU time it took to finish.
    pub fn normalized(&self) -> Option<f64> {
        (self.running > 0).then(|| self.turnaround as f64 / self.running as f64)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Blocked,
    Error,
}

/// The terms of `(alpha × burst + (100 − alpha) × previous) / 100`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Average {
    pub alpha: f64,
    pub burst: Tick,
    pub previous: f64,
}

/// An edge of the wait-for graph: `esi` waits for `key`, which `holder` has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaitsFor {
    pub esi: EsiId,
    pub key: Key,
    pub holder: EsiId,
}

/// What a blocked ESI waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    Token(Key),
    /// Put in this key's queue by `block`.
    Parked(Key),
    /// A job's I/O burst of this many ticks, which may first queue for the device.
    Io(Tick),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Ending {
    Finished,
    /// `tokens` is how many passed to the console.
    Aborted {
        line: u64,
        failure: Failure,
        tokens: usize,
    },
    Killed,
    /// Its process died, or the coordinator did.
    Lost,
}

impl Ending {
    pub fn name(&self) -> &'static str {
        self.into()
    }
}

/// An evicted value, with the figures that made it the victim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Victim {
    pub key: Key,
    pub first: u64,
    pub count: u64,
    pub bytes: usize,
    pub replacement: Replacement,
    /// The pointer before this eviction moved it.
    pub pointer: u64,
    /// How many `SET`s and `STORE`s the instance has run since this value's last one.
    pub unused_for: u64,
    /// Whether it went to disk; otherwise it is gone.
    pub kept: bool,
}
