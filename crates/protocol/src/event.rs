//! What happened, as the planner tells it to whoever watches.

use crate::{AlgorithmInfo, EsiId, Failure, InstanceName, Key, Label, Op, Replacement, Tick};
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
    Ready {
        tick: Tick,
        esi: EsiId,
        reason: Reason,
        estimate: f64,
        averaged: Option<Average>,
    },
    /// An ESI goes from ready to running.
    Dispatch(Choice),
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
    End {
        tick: Tick,
        esi: EsiId,
        name: Label,
        ending: Ending,
        turnaround: Tick,
        waiting: Tick,
    },
    /// Ticks passed with nothing to run, from `tick` on.
    Idle {
        tick: Tick,
        ticks: Tick,
    },
    /// The planner joined or lost the coordinator.
    Coordinator {
        connected: bool,
    },
    Cluster(ClusterEvent),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Reason {
    New,
    Woken,
    Preempted,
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

/// One decision of the scheduler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub tick: Tick,
    pub algorithm: AlgorithmInfo,
    pub winner: Candidate,
    /// The first few runners-up, best first.
    pub rivals: Vec<Candidate>,
    /// How many were ready, the winner included.
    pub ready: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub esi: EsiId,
    pub estimate: f64,
    pub remaining: f64,
    pub waited: Tick,
    /// Infinite for an estimate of 0.
    pub ratio: f64,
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
    /// A job's I/O burst of this many ticks, after those ahead of it on the device.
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
