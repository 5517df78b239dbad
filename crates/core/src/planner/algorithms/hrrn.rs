//! HRRN, or highest response ratio next: favour short bursts, but let waiting make up for length.
//!
//! ```text
//! response ratio = (ticks waited + estimate) / estimate
//! ```
//!
//! The [estimate](crate::planner::estimate) is the expected length of the ESI's next CPU burst.
//! Every ESI enters the ready queue with a ratio of 1. A short one's ratio grows quickly, so it
//! soon runs, as under [SJF](super::sjf). But a long one's grows too, until it beats any newcomer.
//! That is *aging*, and it is why no ESI starves.
//!
//! The chosen ESI runs until it blocks or ends. A tie goes to the first to enter the ready queue.
//!
//! ```
//! # use redistinto_core::planner::{algorithm::Ready, algorithms::hrrn::hrrn};
//! let long = Ready::new(1, 0, 10.0); // entered at tick 0, and needs 10 ticks
//! let short = Ready::new(2, 8, 2.0); // entered at tick 8, and needs 2
//! assert_eq!(hrrn(&[long, short], 9), Some(&long)); // (9 + 10) / 10 = 1.9 beats (1 + 2) / 2 = 1.5
//! assert_eq!(hrrn(&[long, short], 12), Some(&short)); // but 2.2 loses to (4 + 2) / 2 = 3
//! ```

use crate::planner::algorithm::{Aging, Algorithm, Index, Ready, rounded};
use redistinto_protocol::{Criterion, Figure, Tick};
use std::cmp::Reverse;

/// `entered` is an ESI's place in the order of entry. Ratios are [`rounded`], so that an error of
/// floating point breaks no tie.
pub fn hrrn(ready: &[Ready], now: Tick) -> Option<&Ready> {
    ready.iter().max_by_key(|esi| (rounded(response_ratio(esi, now)), Reverse(esi.entered)))
}

/// Infinite for an estimate of 0: an ESI that needs no time delays no one.
pub fn response_ratio(esi: &Ready, now: Tick) -> f64 {
    let waited = (now - esi.since) as f64;
    if esi.estimate == 0.0 { f64::INFINITY } else { (waited + esi.estimate) / esi.estimate }
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["HRRN"],
    criterion: Criterion::Highest(Figure::Ratio),
    choose: hrrn,
    preempts: None,
    time_slicing: None,
    index: Index::Aging(AGING),
};

/// The rest of this file is no part of the rule. It lets the ready queue's index find the highest
/// ratio without working out every ESI's on every tick.
pub const AGING: Aging = Aging { score: |esi, now| rounded(response_ratio(esi, now)), lead_ends };

/// The first tick at which `other` might overtake `leader`. Each ratio grows by 1 / estimate a
/// tick, so the lead shrinks by `gain` a tick. The factor 0.999 errs early, which is harmless.
fn lead_ends(leader: &Ready, other: &Ready, now: Tick) -> Tick {
    let gain = 1.0 / other.estimate - 1.0 / leader.estimate;
    // Ratios are rounded before they are compared, so a tiny lead counts as none.
    let lead = response_ratio(leader, now) - response_ratio(other, now) * (1.0 + 2e-9);
    if leader.estimate <= other.estimate && (leader.entered < other.entered || lead > 0.0) {
        return Tick::MAX;
    }
    let ticks = if lead > 0.0 { (lead / gain * 0.999) as Tick } else { 0 };
    now.saturating_add(ticks.max(1))
}
