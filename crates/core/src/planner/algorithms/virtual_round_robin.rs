//! VRR, or virtual round robin: a job that stopped for I/O gets the rest of its turn first.
//!
//! [Round robin](super::round_robin) is unfair to jobs that do much I/O: they use a small part of
//! each quantum, and then wait behind those that use all of theirs. So VRR has two queues. A job
//! that returns from I/O with some of its quantum left enters the *auxiliary* queue, which is served
//! first, and runs only that rest. Everyone else enters the main queue, with a whole quantum.
//!
//! An ESI that waited for a key did no I/O, and so enters the main queue.
//!
//! ```
//! # use redistinto_core::planner::example;
//! // A runs 1 tick of its quantum of 3, does 1 of I/O, and needs 2 more. B and C only compute.
//! let jobs = [(0, &[1, 1, 2][..]), (0, &[3]), (0, &[3])];
//! assert_eq!(example("RR", &[3], &jobs), "ABBBCCCAA");
//! assert_eq!(example("VRR", &[3], &jobs), "ABBBAACCC");
//! ```

use super::round_robin::WHOLE_QUANTA;
use crate::planner::algorithm::{Algorithm, Index, Ready, Stopped, TimeSlicing};
use redistinto_protocol::{Criterion, Figure};

pub fn virtual_round_robin(ready: &[Ready]) -> Option<&Ready> {
    ready.iter().min_by_key(|esi| (!is_auxiliary(esi), esi.entered))
}

/// The auxiliary queue is those who are part of the way through a quantum.
pub fn is_auxiliary(esi: &Ready) -> bool {
    esi.used > 0
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["VRR"],
    criterion: Criterion::Least(Figure::Queue),
    choose: |ready, _now| virtual_round_robin(ready),
    preempts: None,
    time_slicing: Some(TimeSlicing {
        keeps_rest: |stopped, _fresh_quantum| stopped == Stopped::ForIo,
        ..WHOLE_QUANTA
    }),
    index: Index::SortedBy(|esi| (!is_auxiliary(esi)).into()),
};
