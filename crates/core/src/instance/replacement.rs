//! Replacement: choosing the *victim* that leaves memory when a new value does not fit.
//!
//! This is page replacement, with values for pages. Memory is a table of *entries* of one size, and
//! a value fills as many adjacent ones as it needs. A script's `SET` writes a value, and its
//! `STORE` saves that to disk.
//!
//! The candidates are the *atomic* values, those that fill a single entry. Longer values become
//! candidates only when no atomic one is left, and only if victims go to disk. `entry_table.rs`
//! picks the candidates, and keeps the pointer and the clock. The functions here only choose.

use redistinto_protocol::Replacement;
use std::cmp::Reverse;

/// A value in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resident {
    /// The entry at which it starts.
    pub first: u64,
    pub bytes: usize,
    /// When a `SET` or `STORE` last used it, on a clock that counts those. A read does not count.
    pub last_used: u64,
}

/// CIRC, *circular*: the first value at or after a pointer, going round at the end of memory.
///
/// The pointer then moves just past the victim. The new value usually takes the victim's place, and
/// so is the last that the pointer comes back to. That makes CIRC much like FIFO replacement: it
/// keeps nothing about each value, and evicts a busy one as readily as an idle one.
///
/// ```
/// # use redistinto_core::instance::replacement::{Resident, circular};
/// let values = [0, 1, 4].map(|first| Resident { first, ..Resident::default() });
/// assert_eq!(circular(&values, 2).unwrap().first, 4); // the pointer is at entry 2
/// assert_eq!(circular(&values, 5).unwrap().first, 0); // past the last value, it goes round
/// ```
pub fn circular(values: &[Resident], pointer: u64) -> Option<&Resident> {
    values.iter().min_by_key(|value| distance(pointer, value))
}

/// LRU, *least recently used*: the value that has gone longest without a `SET` or `STORE`.
///
/// The best victim is the one whose next use is furthest away, which no one knows. LRU bets on
/// *locality*: what was used lately will be used again soon, so the past stands in for the future.
/// The price is that every use must be recorded. Its worst case is a loop over one more key than
/// fits, where it always evicts the very value that is needed next.
///
/// ```
/// # use redistinto_core::instance::replacement::{Resident, least_recently_used};
/// // a, b and c were set in that order, at times 1, 2 and 3. Then a was set again.
/// let [a, b, c] = [4, 2, 3].map(|last_used| Resident { last_used, ..Resident::default() });
/// assert_eq!(least_recently_used(&[a, b, c]), Some(&b));
/// ```
pub fn least_recently_used(values: &[Resident]) -> Option<&Resident> {
    values.iter().min_by_key(|value| value.last_used)
}

/// BSU, *biggest space used*: the value with most bytes. Between equals, CIRC decides.
///
/// It keeps many small values rather than a few large ones, as some web caches do. Among atomic
/// values that gains no room, since each frees one entry whatever its size.
///
/// ```
/// # use redistinto_core::instance::replacement::{Resident, biggest_space_used};
/// let [small, big] = [(0, 3), (1, 9)].map(|(first, bytes)| Resident { first, bytes, last_used: 0 });
/// assert_eq!(biggest_space_used(&[small, big], 0), Some(&big));
/// ```
pub fn biggest_space_used(values: &[Resident], pointer: u64) -> Option<&Resident> {
    values.iter().min_by_key(|value| (Reverse(value.bytes), distance(pointer, value)))
}

/// Orders values as the pointer meets them. One behind the pointer wraps to a huge number, and so
/// comes after all those ahead of it.
fn distance(pointer: u64, value: &Resident) -> u64 {
    value.first.wrapping_sub(pointer)
}

pub fn choose(algorithm: Replacement, values: &[Resident], pointer: u64) -> Option<&Resident> {
    match algorithm {
        Replacement::Circ => circular(values, pointer),
        Replacement::Lru => least_recently_used(values),
        Replacement::Bsu => biggest_space_used(values, pointer),
    }
}
