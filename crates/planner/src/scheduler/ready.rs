//! The ready queue, and the four ways to choose from it.
//!
//! | Algorithm | Picks |
//! |---|---|
//! | FIFO | the first to enter |
//! | SJF | the least `remaining = max(0, estimate − burst)` |
//! | HRRN | the highest `(waited + estimate) / estimate`, so that waiting long makes up for being long |
//!
//! Ties always go to the first to enter.

use redistinto_protocol::event::Candidate;
use redistinto_protocol::{Algorithm, EsiId, Tick};
use std::collections::BTreeMap;

/// A figure as it is compared: rounded to nine decimals, so that floating point breaks no tie.
/// The bits of a number that is not negative are in the same order as the number.
pub fn compared(figure: f64) -> u64 {
    (figure * 1e9).round().to_bits()
}

pub fn response_ratio(waited: Tick, estimate: f64) -> f64 {
    if estimate == 0.0 { f64::INFINITY } else { (waited as f64 + estimate) / estimate }
}

/// None of this changes while an ESI is ready.
#[derive(Clone, Copy)]
pub struct Waiting {
    pub esi: EsiId,
    pub estimate: f64,
    pub remaining: f64,
    pub since: Tick,
}

impl Waiting {
    pub fn at(&self, now: Tick) -> Candidate {
        let (Self { esi, estimate, remaining, .. }, waited) = (*self, now - self.since);
        Candidate { esi, estimate, remaining, waited, ratio: response_ratio(waited, estimate) }
    }
}

/// Where an ESI stands in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Within a class, the first to enter is always the best.
    class: u64,
    pub entered: u64,
}

pub struct ReadyQueue {
    algorithm: Algorithm,
    queue: BTreeMap<Place, Waiting>,
    entries: u64,
}

impl ReadyQueue {
    pub fn new(algorithm: Algorithm) -> Self {
        Self { algorithm, queue: BTreeMap::new(), entries: 0 }
    }

    pub fn len(&self) -> usize {
        self.queue.len()
    }

    pub fn push(&mut self, waiting: Waiting) -> Place {
        self.entries += 1;
        let class = match self.algorithm {
            Algorithm::Fifo => 0,
            Algorithm::SjfSd | Algorithm::SjfCd => compared(waiting.remaining),
            Algorithm::Hrrn => waiting.estimate.to_bits(),
        };
        let place = Place { class, entered: self.entries };
        self.queue.insert(place, waiting);
        place
    }

    pub fn get(&self, place: Place) -> &Waiting {
        &self.queue[&place]
    }

    pub fn remove(&mut self, place: Place) -> Option<Waiting> {
        self.queue.remove(&place)
    }

    /// Whether a running ESI with this much left must give way.
    pub fn preempts(&self, remaining: f64) -> bool {
        let least = self.queue.keys().next().map(|place| place.class);
        self.algorithm == Algorithm::SjfCd && least.is_some_and(|least| least < compared(remaining))
    }

    /// The best `most` ESIs, best first.
    pub fn best(&self, now: Tick, most: usize) -> Vec<Candidate> {
        if self.algorithm != Algorithm::Hrrn {
            return self.queue.values().take(most).map(|waiting| waiting.at(now)).collect();
        }
        // Ratios grow at different speeds, so no fixed order holds. But of equal estimates the
        // longest wait wins, and only the first few of each estimate need to be looked at.
        let mut contenders = Vec::new();
        let mut class = self.queue.keys().next().map(|place| place.class);
        while let Some(this) = class {
            let from = |class| self.queue.range(Place { class, entered: 0 }..);
            let firsts = from(this).take_while(|(place, _)| place.class == this).take(most);
            contenders.extend(firsts.map(|(place, waiting)| (place.entered, waiting.at(now))));
            class = from(this + 1).next().map(|(place, _)| place.class);
        }
        let rank = |(entered, c): &(u64, Candidate)| (u64::MAX - compared(c.ratio), *entered);
        if contenders.len() > most {
            contenders.select_nth_unstable_by_key(most, rank);
            contenders.truncate(most);
        }
        contenders.sort_unstable_by_key(rank);
        contenders.into_iter().map(|(_, candidate)| candidate).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn queue(algorithm: Algorithm, esis: &[(f64, Tick)]) -> ReadyQueue {
        let mut queue = ReadyQueue::new(algorithm);
        for (id, &(estimate, since)) in (0..).zip(esis) {
            queue.push(Waiting { esi: EsiId(id), estimate, remaining: estimate, since });
        }
        queue
    }

    #[test]
    fn floating_point_breaks_no_tie() {
        let queue = queue(Algorithm::SjfCd, &[(0.1 + 0.2, 0), (0.3, 0)]);
        assert_eq!(queue.best(0, 1)[0].esi, EsiId(0));
        assert!(!queue.preempts(0.1 + 0.2));
        assert!(queue.preempts(0.300_000_002));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn hrrn_ranks_as_a_full_sort_would(esis in prop::collection::vec((0..5u8, 0..3u64), 0..30)) {
            let mut now = 0;
            let mut arrive = |&(estimate, gap): &(u8, u64)| {
                now += gap;
                (f64::from(estimate) / 2.0, now)
            };
            let esis: Vec<_> = esis.iter().map(&mut arrive).collect();
            let mut want: Vec<usize> = (0..esis.len()).collect();
            let ratio = |&id: &usize| response_ratio(now - esis[id].1, esis[id].0);
            want.sort_by(|a, b| ratio(b).total_cmp(&ratio(a)));
            want.truncate(4);
            let got = queue(Algorithm::Hrrn, &esis).best(now, 4);
            prop_assert_eq!(got.iter().map(|c| c.esi.0 as usize).collect::<Vec<_>>(), want);
        }
    }
}
