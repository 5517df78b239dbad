//! Compaction: joining scattered free entries into one run.
//!
//! A value needs *adjacent* entries. As values come and go, the free entries end up in small holes
//! between them, until a new value fits in none although enough are free in all. That is *external
//! fragmentation*. Compaction cures it by sliding every value toward entry 0, in order.
//!
//! In a real memory that may copy nearly everything, and nothing can be read or written meanwhile. So
//! an instance compacts only when a value fits nowhere, and statements wait until it has finished.
//!
//! ```text
//! before  . a a . . b .     4 entries are free, but a value of 3 does not fit
//! after   a a b . . . .
//! ```
//!
//! ```
//! # use redistinto_core::instance::compaction::compact;
//! let (a, b) = (1..3, 5..6); // the entries that each value fills
//! assert_eq!(compact([a, b]), [0..2, 2..3]);
//! ```

use std::ops::Range;

/// Takes the values in memory order, and returns where each one goes. Moving them in that order
/// overwrites nothing, because no value ever moves up. The entry table passes each run of adjacent
/// values as one.
pub fn compact(values: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut first_free = 0;
    let slide_down = |value: Range<u64>| {
        let moved = first_free..first_free + (value.end - value.start);
        first_free = moved.end;
        moved
    };
    values.into_iter().map(slide_down).collect()
}
