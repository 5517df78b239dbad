//! The values in memory, sorted so that choosing a victim need not look at them all.
//!
//! The index only draws up a shortlist. The [replacement algorithm](super::replacement) then chooses
//! from it, and `entry_table_tests` checks the result against a scan of every value.

use super::replacement::Resident;
use redistinto_protocol::Replacement;
use std::collections::BTreeSet;

/// Sorted by whether the value is longer than one entry, then by its rank under the algorithm, then
/// by its first entry. The last field is its id in the entry table.
type SortKey = (bool, u64, u64, usize);

pub struct VictimIndex {
    algorithm: Replacement,
    sorted: BTreeSet<SortKey>,
    atomic: u64,
}

impl VictimIndex {
    pub fn new(algorithm: Replacement) -> Self {
        Self { algorithm, sorted: BTreeSet::new(), atomic: 0 }
    }

    /// At most two values, one of which is the victim. Of those with the lowest rank, they are the
    /// first in memory and the first at or after the pointer.
    pub fn shortlist(&self, pointer: u64) -> Vec<usize> {
        let Some(&(long, rank, _, first)) = self.sorted.first() else { return Vec::new() };
        let mut ahead = self.sorted.range((long, rank, pointer, 0)..(long, rank, u64::MAX, 0));
        [first].into_iter().chain(ahead.next().map(|key| key.3)).collect()
    }

    /// Updates the positions after a compaction. The order is unchanged, so this takes one pass.
    pub fn relocate(&mut self, first_of: impl Fn(usize) -> u64) {
        let moved = |&(long, rank, _, id): &SortKey| (long, rank, first_of(id), id);
        self.sorted = self.sorted.iter().map(moved).collect();
    }

    /// How many values fill one entry.
    pub fn atomic(&self) -> u64 {
        self.atomic
    }

    pub fn insert(&mut self, id: usize, value: &Resident, count: u64) {
        self.sorted.insert(sort_key(self.algorithm, id, value, count));
        self.atomic += u64::from(count == 1);
    }

    pub fn remove(&mut self, id: usize, value: &Resident, count: u64) {
        self.sorted.remove(&sort_key(self.algorithm, id, value, count));
        self.atomic -= u64::from(count == 1);
    }
}

fn sort_key(algorithm: Replacement, id: usize, value: &Resident, count: u64) -> SortKey {
    let rank = match algorithm {
        Replacement::Circ => 0,
        Replacement::Lru => value.last_used,
        Replacement::Bsu => u64::MAX - value.bytes as u64,
    };
    (count > 1, rank, value.first, id)
}
