//! One decision of the scheduler, with the figures and the rules that explain it.

use crate::{AlgorithmInfo, EsiId, Group, Priority, Tick};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub tick: Tick,
    pub algorithm: AlgorithmInfo,
    pub winner: Candidate,
    /// The first few runners-up, best first.
    pub rivals: Vec<Candidate>,
    /// How many were ready, the winner included.
    pub ready: usize,
    pub tie: Option<Tie>,
    /// The CPU that the winner takes, counted from 1, if there are several.
    pub cpu: Option<usize>,
    /// If this is a context switch, the ticks that pass before the winner runs. They may be 0.
    pub switch: Option<Tick>,
    /// The ESI that could have gone on running on this CPU.
    pub preempted: Option<Preempted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub esi: EsiId,
    pub estimate: f64,
    pub remaining: f64,
    pub waited: Tick,
    /// Infinite for an estimate of 0.
    pub ratio: f64,
    pub standing: Standing,
}

/// An ESI's figures under priorities and quanta. Each is present only if the algorithm uses it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub priority: Option<Priority>,
    /// The top level is 0.
    pub level: Option<usize>,
    /// Whether it belongs in the auxiliary queue, and not in the main one.
    pub auxiliary: Option<bool>,
    /// The ticks that are left of its quantum.
    pub quantum: Option<Tick>,
}

impl Standing {
    /// True under the algorithms that use neither priorities nor quanta.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Preempted {
    /// Its quantum ended, and it was not chosen again.
    Quantum(EsiId),
    /// The winner is strictly better.
    Displaced(Candidate),
}

/// The algorithm alone could not tell the winner from the first of its rivals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tie {
    /// How many of the listed rivals are level with the winner.
    pub rivals: usize,
    /// Why the winner is ahead of the first of them in the ready queue.
    pub rule: TieRule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TieRule {
    /// It was in the queue already when the other entered.
    EnteredEarlier,
    /// Both entered on one tick, and the `ties` setting puts its group before the other's.
    Ties { winner: Group, rival: Group },
    /// Both entered on one tick in this group, which has its own order.
    SameGroup(Group),
    /// Both entered on one tick, and an ESI that is displaced enters last.
    DisplacedLast,
    /// Both entered on one tick, and a boost on that tick set their order.
    Boost,
}
