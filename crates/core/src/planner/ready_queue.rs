//! The ready queue, indexed so that a choice need not look at every ESI.
//!
//! The index only draws up a shortlist. The algorithm's own rule then chooses from it.

use super::algorithm::{Algorithm, Index, Ready};
use super::tournament::Tournament;
use redistinto_protocol::Tick;
use std::collections::BTreeMap;

/// The number that the algorithm's [`Index`] gives an ESI, and then its order of entry.
type Place = (u128, u64);

pub struct ReadyQueue {
    algorithm: &'static Algorithm,
    esis: Esis,
}

enum Esis {
    Sorted(BTreeMap<Place, Ready>, fn(&Ready) -> u128),
    Aging(Tournament),
}

impl ReadyQueue {
    pub fn new(algorithm: &'static Algorithm) -> Self {
        let esis = match algorithm.index {
            Index::None => Esis::Sorted(BTreeMap::new(), |_| 0),
            Index::SortedBy(number) => Esis::Sorted(BTreeMap::new(), number),
            Index::Aging(aging) => Esis::Aging(Tournament::new(aging)),
        };
        Self { algorithm, esis }
    }

    pub fn len(&self) -> usize {
        match &self.esis {
            Esis::Sorted(sorted, _) => sorted.len(),
            Esis::Aging(tournament) => tournament.len(),
        }
    }

    pub fn insert(&mut self, esi: Ready) {
        match &mut self.esis {
            Esis::Sorted(sorted, number) => _ = sorted.insert((number(&esi), esi.entered), esi),
            Esis::Aging(tournament) => tournament.insert(esi),
        }
    }

    pub fn remove(&mut self, esi: &Ready) {
        match &mut self.esis {
            Esis::Sorted(sorted, number) => _ = sorted.remove(&(number(esi), esi.entered)),
            Esis::Aging(tournament) => tournament.remove(esi.esi),
        }
    }

    /// The first `most` ESIs that the algorithm would choose at this tick, best first.
    pub fn best(&mut self, now: Tick, most: usize) -> Vec<Ready> {
        let shortlist = match (&mut self.esis, &self.algorithm.index) {
            (Esis::Sorted(sorted, _), Index::None) => sorted.values().copied().collect(),
            (Esis::Sorted(sorted, _), _) => sorted.values().take(most).copied().collect(),
            (Esis::Aging(tournament), _) => tournament.best(now, most),
        };
        rank(self.algorithm, shortlist, now, most)
    }
}

/// Has the algorithm choose up to `most` times, each time from those that are left.
fn rank(algorithm: &Algorithm, mut ready: Vec<Ready>, now: Tick, most: usize) -> Vec<Ready> {
    for place in 0..most.min(ready.len()) {
        let left = &mut ready[place..];
        let chosen = (algorithm.choose)(left, now).map(|chosen| chosen.esi);
        left.swap(0, left.iter().position(|esi| Some(esi.esi) == chosen).unwrap_or(0));
    }
    ready.truncate(most);
    ready
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::algorithm::Aging;
    use crate::planner::algorithms::{ALL, hrrn, sjf_preemptive};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::sync::atomic::{AtomicU64, Ordering};

    #[test]
    fn floating_point_breaks_no_tie() {
        let esis = [Ready::new(1, 0, 0.1 + 0.2), Ready::new(2, 0, 0.3)];
        let mut queue = ReadyQueue::new(&sjf_preemptive::ALGORITHM);
        esis.iter().for_each(|esi| queue.insert(*esi));
        assert_eq!(queue.best(0, 1), esis[..1]);
        assert!(!sjf_preemptive::sjf_preempts(&esis[1], &esis[0]));
        assert!(sjf_preemptive::sjf_preempts(&esis[1], &Ready::new(3, 0, 0.300_000_002)));
    }

    #[test]
    fn every_algorithm_has_an_index() {
        assert!(ALL.iter().all(|algorithm| !matches!(algorithm.index, Index::None)));
    }

    /// Each ESI has its own estimate, and enters again when it has run for that long.
    #[test]
    fn hrrn_works_out_few_ratios_however_many_are_ready() {
        static RATIOS: AtomicU64 = AtomicU64::new(0);
        fn score(esi: &Ready, now: Tick) -> u128 {
            RATIOS.fetch_add(1, Ordering::Relaxed);
            (hrrn::AGING.score)(esi, now)
        }
        static COUNTING: Algorithm =
            Algorithm { index: Index::Aging(Aging { score, ..hrrn::AGING }), ..hrrn::ALGORITHM };
        let (mut queue, mut now, choices) = (ReadyQueue::new(&COUNTING), 0, 3_000);
        (0..1000)
            .for_each(|id| queue.insert(Ready::new(id, 0, 1.0 + (id * 37 % 1000) as f64 / 50.0)));
        for entered in 1000..1000 + choices {
            let chosen = queue.best(now, 8)[0];
            queue.remove(&chosen);
            now += chosen.estimate as Tick;
            queue.insert(Ready { entered, since: now, ..chosen });
        }
        let each = RATIOS.load(Ordering::Relaxed) / choices;
        assert!(each < 120, "{each}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        /// ESIs enter and leave as time passes, and each choice is compared with one among all.
        #[test]
        fn no_index_changes_what_its_algorithm_chooses(
            steps in prop::collection::vec((0..12u8, 0..3u8, 0..3u32, 0..4u64, 0..8usize), 0..40),
            unit in prop::sample::select(vec![0.1, 0.5, 3.0, 1e8]),
        ) {
            for algorithm in ALL {
                let (mut queue, mut now, mut esis) = (ReadyQueue::new(algorithm), 0, Vec::new());
                for (id, &(units, run, rank_of, gap, leaver)) in (1..).zip(&steps) {
                    let esi = Ready::new(id, now, f64::from(units) * unit);
                    let remaining = (esi.estimate - f64::from(run)).max(0.0);
                    let esi = Ready { remaining, rank: rank_of, level: leaver % 3, used: run.into(), ..esi };
                    queue.insert(esi);
                    esis.push(esi);
                    now += gap;
                    let best = queue.best(now, 3);
                    prop_assert_eq!(&best, &rank(algorithm, esis.clone(), now, 3));
                    if let Some(leaver) = best.get(leaver) {
                        queue.remove(leaver);
                        esis.retain(|esi| esi != leaver);
                    }
                }
            }
        }
    }
}
