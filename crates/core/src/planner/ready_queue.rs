//! The ready queue, indexed so that a choice need not look at every ESI.
//!
//! The index only draws up a shortlist. The algorithm's own rule then chooses from it.

use super::algorithm::{Algorithm, Index, Ready};
use redistinto_protocol::Tick;
use std::collections::BTreeMap;
use std::ops::Bound;

/// The number that the algorithm's [`Index`] gives an ESI, and then its order of entry.
type Place = (u128, u64);

pub struct ReadyQueue {
    algorithm: &'static Algorithm,
    queue: BTreeMap<Place, Ready>,
}

impl ReadyQueue {
    pub fn new(algorithm: &'static Algorithm) -> Self {
        Self { algorithm, queue: BTreeMap::new() }
    }

    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn insert(&mut self, esi: Ready) {
        self.queue.insert(self.place(&esi), esi);
    }

    pub fn remove(&mut self, esi: &Ready) {
        self.queue.remove(&self.place(esi));
    }

    /// The first `most` ESIs that the algorithm would choose at this tick, best first.
    pub fn best(&self, now: Tick, most: usize) -> Vec<Ready> {
        rank(self.algorithm, self.shortlist(most), now, most)
    }

    /// Whether a running ESI with this much of its estimate remaining must give up the CPU.
    pub fn preempts(&self, remaining: f64, now: Tick) -> bool {
        let Some(preempts) = self.algorithm.preempts else { return false };
        (self.algorithm.choose)(&self.shortlist(1), now).is_some_and(|esi| preempts(esi, remaining))
    }

    fn place(&self, esi: &Ready) -> Place {
        match self.algorithm.index {
            Index::None => (0, esi.entered),
            Index::SortedBy(number) | Index::GroupedBy(number) => (number(esi), esi.entered),
        }
    }

    /// Some ESIs, among which are the best `most`.
    fn shortlist(&self, most: usize) -> Vec<Ready> {
        match self.algorithm.index {
            Index::None => self.queue.values().copied().collect(),
            Index::SortedBy(_) => self.queue.values().take(most).copied().collect(),
            Index::GroupedBy(_) => self.first_of_each_group(most),
        }
    }

    fn first_of_each_group(&self, most: usize) -> Vec<Ready> {
        let (mut shortlist, mut rest) = (Vec::new(), self.queue.range(..));
        let (mut last_group, mut taken) = (None, 0);
        while let Some((&(group, _), esi)) = rest.next() {
            taken = if last_group.replace(group) == Some(group) { taken + 1 } else { 1 };
            shortlist.push(*esi);
            if taken == most {
                rest = self.queue.range((Bound::Excluded((group, u64::MAX)), Bound::Unbounded));
            }
        }
        shortlist
    }
}

/// Has the algorithm choose up to `most` times, each time from those that are left.
fn rank(algorithm: &Algorithm, mut ready: Vec<Ready>, now: Tick, most: usize) -> Vec<Ready> {
    let next = || {
        let chosen = *(algorithm.choose)(&ready, now)?;
        Some(ready.swap_remove(ready.iter().position(|esi| esi.entered == chosen.entered)?))
    };
    std::iter::from_fn(next).take(most).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::algorithms::{ALL, sjf_preemptive};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn queue(algorithm: &'static Algorithm, esis: &[Ready]) -> ReadyQueue {
        let mut queue = ReadyQueue::new(algorithm);
        esis.iter().for_each(|esi| queue.insert(*esi));
        queue
    }

    #[test]
    fn floating_point_breaks_no_tie() {
        let esis = [Ready::new(1, 0, 0.1 + 0.2), Ready::new(2, 0, 0.3)];
        let queue = queue(&sjf_preemptive::ALGORITHM, &esis);
        assert_eq!(queue.best(0, 1), esis[..1]);
        assert!(!queue.preempts(0.1 + 0.2, 0));
        assert!(queue.preempts(0.300_000_002, 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_index_changes_what_its_algorithm_chooses(
            arrivals in prop::collection::vec((0..5u8, 0..3u8, 0..3u64), 0..30),
        ) {
            let (mut now, mut esis) = (0, Vec::new());
            for (id, (halves, run, gap)) in (1..).zip(arrivals) {
                now += gap;
                let esi = Ready::new(id, now, f64::from(halves) / 2.0);
                esis.push(Ready { remaining: (esi.estimate - f64::from(run)).max(0.0), ..esi });
            }
            for algorithm in ALL {
                let want = rank(algorithm, esis.clone(), now, 4);
                prop_assert_eq!(queue(algorithm, &esis).best(now, 4), want);
            }
        }
    }
}
