//! FIFO, or first come, first served: run the ESI that has been in the ready queue longest.
//!
//! It runs until it blocks or ends. No one starves, and nothing needs to be estimated. The weakness
//! is the *convoy effect*: short bursts wait behind a long one, which raises the mean waiting time.
//!
//! ```
//! # use redistinto_core::planner::{algorithm::Ready, algorithms::fifo::fifo};
//! let long = Ready::new(1, 0, 20.0); // entered at tick 0, and needs 20 ticks
//! let short = Ready::new(2, 1, 2.0); // entered at tick 1, and needs 2
//! assert_eq!(fifo(&[long, short]), Some(&long));
//! ```

use crate::planner::algorithm::{Algorithm, Index, Ready};
use redistinto_protocol::Criterion;

pub fn fifo(ready: &[Ready]) -> Option<&Ready> {
    ready.iter().min_by_key(|esi| esi.entered)
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["FIFO", "FCFS"],
    criterion: Criterion::FirstToEnter,
    choose: |ready, _now| fifo(ready),
    preempts: None,
    time_slicing: None,
    index: Index::SortedBy(|esi| esi.entered.into()),
};
