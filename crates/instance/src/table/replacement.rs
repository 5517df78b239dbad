//! Choosing a victim: CIRC, LRU and BSU.
//!
//! The three algorithms are one rule with different ranks. Atomic values (of one entry) go before
//! longer ones; among those, the lowest rank goes first; and among equal ranks, the first that
//! starts at or after the pointer, wrapping around.

use super::Slot;
use redistinto_protocol::Replacement;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    long: bool,
    rank: u64,
    first: u64,
    /// Names the slot. It never decides the order, since no two values share a first entry.
    id: usize,
}

pub struct Victims {
    pub algorithm: Replacement,
    /// An entry number. It moves only on an eviction, to just past the victim.
    pub pointer: u64,
    candidates: BTreeSet<Candidate>,
    atomic: u64,
}

impl Victims {
    pub fn new(algorithm: Replacement) -> Self {
        Self { algorithm, pointer: 0, candidates: BTreeSet::new(), atomic: 0 }
    }

    fn candidate(&self, id: usize, slot: &Slot) -> Candidate {
        let rank = match self.algorithm {
            // All equal, so the pointer alone decides.
            Replacement::Circ => 0,
            // The oldest use first.
            Replacement::Lru => slot.used,
            // The most bytes first.
            Replacement::Bsu => u64::MAX - slot.bytes as u64,
        };
        Candidate { long: slot.count > 1, rank, first: slot.first, id }
    }

    /// The slot to evict next.
    pub fn choose(&self) -> Option<usize> {
        let best = *self.candidates.first()?;
        let from_pointer = Candidate { first: self.pointer, id: 0, ..best };
        let next = self.candidates.range(from_pointer..).next();
        let tied = next.filter(|next| (next.long, next.rank) == (best.long, best.rank));
        Some(tied.unwrap_or(&best).id)
    }

    /// How many values fill one entry.
    pub fn atomic(&self) -> u64 {
        self.atomic
    }

    pub fn insert(&mut self, id: usize, slot: &Slot) {
        self.candidates.insert(self.candidate(id, slot));
        self.atomic += u64::from(slot.count == 1);
    }

    pub fn remove(&mut self, id: usize, slot: &Slot) {
        self.candidates.remove(&self.candidate(id, slot));
        self.atomic -= u64::from(slot.count == 1);
    }

    /// Follows a compaction. Values kept their order, so the set is rebuilt in one pass.
    pub fn relocate(&mut self, first_of: impl Fn(usize) -> u64) {
        let moved = |old: &Candidate| Candidate { first: first_of(old.id), ..*old };
        self.candidates = self.candidates.iter().map(moved).collect();
    }
}
