//! RR, or round robin: take turns, one *quantum* each.
//!
//! The head of the ready queue runs, as under [FIFO](super::fifo). But when it has run for a whole
//! quantum, it goes to the back of the queue. So with n ESIs ready, none waits more than n − 1
//! quanta for its turn, which gives good response times and needs no estimate.
//!
//! A very long quantum makes it FIFO, and a very short one spends the CPU on context switches. An
//! ESI that blocks early loses the rest of its turn, which [VRR](super::virtual_round_robin) mends.
//!
//! ```
//! # use redistinto_core::planner::example;
//! // A needs 5 ticks and B needs 3. With a quantum of 2:
//! assert_eq!(example("RR", &[2], &[(0, &[5]), (0, &[3])]), "AABBAABA");
//! ```

use super::fifo;
use crate::planner::algorithm::{Algorithm, Quanta, Ready, TimeSlicing};

pub fn round_robin(ready: &[Ready]) -> Option<&Ready> {
    fifo::fifo(ready)
}

/// Every turn is a whole quantum, and there are no levels.
pub const WHOLE_QUANTA: TimeSlicing = TimeSlicing {
    quanta: Quanta::One,
    keeps_rest: |_stopped, _fresh_quantum| false,
    keeps_level: |_ready, _free_cpus| false,
    boosts: false,
};

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["RR", "ROUND-ROBIN"],
    choose: |ready, _now| round_robin(ready),
    time_slicing: Some(WHOLE_QUANTA),
    ..fifo::ALGORITHM
};
