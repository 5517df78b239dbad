//! The free list: the runs of adjacent free entries, from which a value takes the first that fits.

use std::collections::{BTreeMap, BTreeSet};

/// Adjacent free runs are always merged.
#[derive(Default)]
pub struct FreeList {
    /// First entry to length.
    by_position: BTreeMap<u64, u64>,
    /// Length, then first entry.
    by_length: BTreeSet<(u64, u64)>,
    total: u64,
}

impl FreeList {
    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn runs(&self) -> usize {
        self.by_position.len()
    }

    pub fn give(&mut self, mut first: u64, mut count: u64) {
        if count == 0 {
            return;
        }
        if let Some((&before, &length)) = self.by_position.range(..first).next_back()
            && before + length == first
        {
            (first, count) = (before, count + self.remove(before));
        }
        count += self.remove(first + count);
        self.insert(first, count);
    }

    /// Takes `count` entries from the first run that is long enough.
    pub fn take_first_fit(&mut self, count: u64) -> Option<u64> {
        // Only the earliest run of each length can be the first, so the others are never looked at.
        let earliest_from = |length: u64| self.by_length.range((length, 0)..).next().copied();
        let first = std::iter::successors(earliest_from(count), |run| earliest_from(run.0 + 1))
            .map(|(_, first)| first)
            .min()?;
        let length = self.remove(first);
        self.insert(first + count, length - count);
        Some(first)
    }

    fn insert(&mut self, first: u64, count: u64) {
        if count > 0 {
            self.by_position.insert(first, count);
            self.by_length.insert((count, first));
            self.total += count;
        }
    }

    /// Removes the run that starts at `first`, if there is one, and returns its length.
    fn remove(&mut self, first: u64) -> u64 {
        let count = self.by_position.remove(&first).unwrap_or(0);
        self.by_length.remove(&(count, first));
        self.total -= count;
        count
    }
}
