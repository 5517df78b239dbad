//! Priorities: run the most urgent ESI.
//!
//! This is `PRIORITY-SD`, *sin desalojo*: without preemption. The chosen ESI runs until it blocks or
//! ends. A tie goes to the first to enter the ready queue. Books disagree on whether a low or a high
//! number is urgent, so the `most_urgent` setting says, and this file sees only the resulting rank.
//!
//! It lets importance decide instead of length or arrival. The weakness is *starvation*: an ESI
//! waits for as long as more urgent ones keep coming.
//!
//! ```
//! # use redistinto_core::planner::{algorithm::Ready, algorithms::priority::priority};
//! let routine = Ready { rank: 3, ..Ready::new(1, 0, 2.0) };
//! let urgent = Ready { rank: 1, ..Ready::new(2, 4, 9.0) }; // later and longer
//! assert_eq!(priority(&[routine, urgent]), Some(&urgent));
//! ```

use crate::planner::algorithm::{Algorithm, Index, Ready};
use redistinto_protocol::{Criterion, Figure};

pub fn priority(ready: &[Ready]) -> Option<&Ready> {
    ready.iter().min_by_key(|esi| (esi.rank, esi.entered))
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["PRIORITY-SD"],
    criterion: Criterion::Least(Figure::Priority),
    choose: |ready, _now| priority(ready),
    preempts: None,
    time_slicing: None,
    index: Index::SortedBy(|esi| esi.rank.into()),
};
