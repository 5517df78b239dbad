//! The values in memory, sorted so that choosing a victim need not look at them all.
//!
//! The index only draws up a shortlist. The [replacement algorithm](super::replacement) then chooses
//! from it, and `entry_table_tests` checks the result against a scan of every value.

use super::replacement::Resident;
use redistinto_protocol::Replacement;
use std::collections::BTreeSet;

/// Whether the value is longer than one entry, its rank under the algorithm, and its first entry.
/// Then the number by which the table knows it.
type Place = (bool, u64, u64, usize);

pub struct VictimIndex {
    algorithm: Replacement,
    places: BTreeSet<Place>,
    atomic: u64,
}

impl VictimIndex {
    pub fn new(algorithm: Replacement) -> Self {
        Self { algorithm, places: BTreeSet::new(), atomic: 0 }
    }

    /// At most two values, one of which is the victim. Of those with the lowest rank, they are the
    /// first in memory and the first at or after the pointer.
    pub fn shortlist(&self, pointer: u64) -> Vec<usize> {
        let Some(&(long, rank, _, first)) = self.places.first() else { return Vec::new() };
        let mut ahead = self.places.range((long, rank, pointer, 0)..(long, rank, u64::MAX, 0));
        [first].into_iter().chain(ahead.next().map(|place| place.3)).collect()
    }

    /// Follows a compaction. Values kept their order, so the set is rebuilt in one pass.
    pub fn relocate(&mut self, first_of: impl Fn(usize) -> u64) {
        let moved = |&(long, rank, _, id): &Place| (long, rank, first_of(id), id);
        self.places = self.places.iter().map(moved).collect();
    }

    /// How many values fill one entry.
    pub fn atomic(&self) -> u64 {
        self.atomic
    }

    pub fn insert(&mut self, id: usize, value: &Resident, count: u64) {
        self.places.insert(place(self.algorithm, id, value, count));
        self.atomic += u64::from(count == 1);
    }

    pub fn remove(&mut self, id: usize, value: &Resident, count: u64) {
        self.places.remove(&place(self.algorithm, id, value, count));
        self.atomic -= u64::from(count == 1);
    }
}

fn place(algorithm: Replacement, id: usize, value: &Resident, count: u64) -> Place {
    let rank = match algorithm {
        Replacement::Circ => 0,
        Replacement::Lru => value.last_used,
        Replacement::Bsu => u64::MAX - value.bytes as u64,
    };
    (count > 1, rank, value.first, id)
}
