//! SJF, or shortest job first: run the ESI whose CPU burst is expected to end soonest.
//!
//! This is `SJF-SD`, *sin desalojo*: without preemption. The chosen ESI runs until it blocks or
//! ends. A tie goes to the first to enter the ready queue.
//!
//! Putting a short burst before a long one saves the short one more waiting than it costs the long
//! one. So among ESIs that are all ready, this order has the least mean waiting time. It has two
//! weaknesses. The next burst is not known, and must be [estimated](crate::planner::estimate). And a
//! long ESI can *starve* while short ones keep coming, which [HRRN](super::hrrn) prevents.
//!
//! ```
//! # use redistinto_core::planner::{algorithm::Ready, algorithms::sjf::sjf};
//! let long = Ready::new(1, 0, 20.0); // entered at tick 0, and needs 20 ticks
//! let short = Ready::new(2, 1, 2.0); // entered at tick 1, and needs 2
//! assert_eq!(sjf(&[long, short]), Some(&short));
//! ```

use crate::planner::algorithm::{Algorithm, Index, Ready, rounded};
use redistinto_protocol::{Criterion, Figure};

pub fn sjf(ready: &[Ready]) -> Option<&Ready> {
    ready.iter().min_by_key(|esi| (rounded(esi.remaining), esi.entered))
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["SJF-SD", "SJF", "SPN"],
    criterion: Criterion::Least(Figure::Remaining),
    choose: |ready, _now| sjf(ready),
    preempts: None,
    time_slicing: None,
    index: Index::SortedBy(|esi| rounded(esi.remaining)),
};
