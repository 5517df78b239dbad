//! MLFQ, the multi-level feedback queue of OSTEP: [feedback](mod@super::feedback) that answers at
//! once, cannot be cheated, and starves no one.
//!
//! As in feedback, an ESI starts at the top level and drops one for each quantum that it uses up.
//! Three rules are added:
//!
//! - A ready ESI on a higher level takes the CPU at once. The displaced one keeps its place in its
//!   queue, and the rest of its quantum.
//! - A quantum is counted across I/O, so a job cannot stay on top by blocking just before the end of
//!   each. `fresh_quantum` turns this off, to show the trick.
//! - Every `boost` ticks everyone returns to the top, so a long ESI still gets some turns.
//!
//! ```
//! # use redistinto_core::planner::example;
//! // With quanta of 2 and 8. A has dropped by tick 3, so B takes the CPU as soon as it arrives.
//! assert_eq!(example("MLFQ", &[2, 8], &[(0, &[6]), (3, &[2])]), "AAABBAAA");
//! ```

use super::feedback;
use crate::planner::algorithm::{Algorithm, Quanta, Ready, Stopped, TimeSlicing};

pub fn mlfq(ready: &[Ready]) -> Option<&Ready> {
    feedback::feedback(ready)
}

/// The order of entry counts because a boost can put the running ESI behind others of its level.
pub fn mlfq_preempts(challenger: &Ready, running: &Ready) -> bool {
    (challenger.level, challenger.entered) < (running.level, running.entered)
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["MLFQ"],
    choose: |ready, _now| mlfq(ready),
    preempts: Some(mlfq_preempts),
    time_slicing: Some(TimeSlicing {
        quanta: Quanta::OneForEachLevel,
        keeps_rest: |stopped, fresh_quantum| stopped == Stopped::Displaced || !fresh_quantum,
        keeps_level: |_ready, _free_cpus| false,
        boosts: true,
    }),
    ..feedback::ALGORITHM
};
