//! What a scheduling algorithm consists of, and what it can know about an ESI.

use redistinto_protocol::{AlgorithmInfo, Criterion, EsiId, Tick};

/// An ESI in the ready queue. None of this changes while it is there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ready {
    pub esi: EsiId,
    /// Its place in the order of entering the queue: the lower entered first.
    pub entered: u64,
    /// The tick at which it entered.
    pub since: Tick,
    /// The expected length of its present CPU burst.
    pub estimate: f64,
    /// The part of that estimate which it has not run yet.
    pub remaining: f64,
}

impl Ready {
    /// For examples: ESI number `id`, which is also the `id`th to enter and has not run yet.
    pub fn new(id: u64, since: Tick, estimate: f64) -> Self {
        Self { esi: EsiId(id), entered: id, since, estimate, remaining: estimate }
    }
}

/// A figure in billionths, so that an error of floating point breaks no tie: `0.1 + 0.2` and `0.3`
/// round to the same. Infinity is greater than any other.
pub fn rounded(figure: f64) -> u128 {
    (figure * 1e9).round() as u128
}

#[derive(Debug)]
pub struct Algorithm {
    /// Its name in settings and reports, and then any others that it answers to.
    pub names: &'static [&'static str],
    /// The figure that reports show as the reason for a choice.
    pub criterion: Criterion,
    /// Picks the ESI that runs next, at this tick.
    pub choose: fn(ready: &[Ready], now: Tick) -> Option<&Ready>,
    /// For a preemptive algorithm: whether the ESI that `choose` picks takes the CPU from one that
    /// has this much of its estimate remaining.
    pub preempts: Option<fn(challenger: &Ready, remaining: f64) -> bool>,
    pub index: Index,
}

/// A promise about `choose` that lets the ready queue show it a few ESIs instead of all. It only
/// saves time, and a test checks that it never changes a choice.
#[derive(Debug)]
pub enum Index {
    /// No promise.
    None,
    /// It picks the least of this number, and between equals the first to enter.
    SortedBy(fn(&Ready) -> u128),
    /// Among those with the same number, it picks the first to enter.
    GroupedBy(fn(&Ready) -> u128),
}

impl Algorithm {
    /// What the other programs are told of it.
    pub fn info(&self) -> AlgorithmInfo {
        AlgorithmInfo { name: self.names[0].into(), criterion: self.criterion }
    }
}
