//! What a scheduling algorithm consists of, and what it can know about an ESI.

use redistinto_protocol::{Criterion, EsiId, Tick};

/// An ESI in the ready queue. Only a boost changes any of this while it is there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ready {
    pub esi: EsiId,
    /// Its place in the order of entering the queue: the lower entered first.
    pub entered: u64,
    /// The tick at which it became ready.
    pub since: Tick,
    /// The expected length of its present CPU burst.
    pub estimate: f64,
    /// The part of that estimate which it has not run yet.
    pub remaining: f64,
    /// Its priority as a rank: the lower is more urgent, whichever way the settings count.
    pub rank: u32,
    /// Its level in a feedback queue. The top is 0.
    pub level: usize,
    /// The ticks that it has run of its present quantum.
    pub used: Tick,
}

impl Ready {
    /// For examples: ESI number `id`, which is also the `id`th to enter and has not run yet.
    pub fn new(id: u64, since: Tick, estimate: f64) -> Self {
        let (esi, remaining) = (EsiId(id), estimate);
        Self { esi, entered: id, since, estimate, remaining, rank: 0, level: 0, used: 0 }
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
    /// For a preemptive algorithm: whether a ready ESI is strictly better than a running one, and
    /// so takes its CPU.
    pub preempts: Option<fn(challenger: &Ready, running: &Ready) -> bool>,
    /// For an algorithm that gives the CPU for one quantum at a time.
    pub time_slicing: Option<TimeSlicing>,
    pub index: Index,
}

/// An algorithm's rules for quanta. An ESI that uses up its quantum enters the ready queue again.
#[derive(Clone, Copy, Debug)]
pub struct TimeSlicing {
    pub quanta: Quanta,
    /// Whether an ESI that stopped in the middle of a quantum comes back with only the rest of it,
    /// instead of a whole one. If it was displaced, it then keeps its place in the queue too.
    pub keeps_rest: fn(stopped: Stopped, fresh_quantum: bool) -> bool,
    /// Whether an ESI whose quantum ends on the CPU is spared from dropping a level.
    pub keeps_level: fn(ready: usize, free_cpus: usize) -> bool,
    /// Whether the `boost` setting applies.
    pub boosts: bool,
}

/// What an algorithm asks of the `quantum` setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quanta {
    Optional,
    One,
    /// An ESI starts at the top level, and drops one each time that it uses up a quantum.
    OneForEachLevel,
}

/// Why an ESI left the CPU before its quantum ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    ForIo,
    /// It blocked on a key, or the console parked it.
    ForKey,
    Displaced,
}

/// A promise about `choose` that lets the ready queue show it a few ESIs instead of all. It only
/// saves time, and a test checks that it never changes a choice.
#[derive(Debug)]
pub enum Index {
    /// No promise.
    None,
    /// It picks the least of this number, and between equals the first to enter.
    SortedBy(fn(&Ready) -> u128),
    /// It picks the highest of a score that changes with time, and between equals the first to enter.
    Aging(Aging),
}

#[derive(Clone, Copy, Debug)]
pub struct Aging {
    pub score: fn(&Ready, now: Tick) -> u128,
    /// The first tick after `now` at which `other` might beat `leader`. It may err on the early side.
    pub lead_ends: fn(leader: &Ready, other: &Ready, now: Tick) -> Tick,
}
