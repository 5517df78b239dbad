//! FB, or feedback, as Stallings teaches it: the longer an ESI has run, the less it is favoured.
//!
//! [SJF](super::sjf) needs to know how long an ESI will run. Feedback looks instead at how long it
//! has run. There is a queue for each *level*, and the highest level that has anyone is served. An
//! ESI starts at the top, and drops a level each time that it uses up a quantum. The last level is
//! round robin. So a short ESI finishes near the top, while a long one sinks, and may starve.
//!
//! An ESI loses the CPU only when its quantum ends. It does not drop if no one else wants the CPU,
//! and it returns from I/O to its level with a whole quantum. [MLFQ](super::mlfq) differs in all three.
//!
//! ```
//! # use redistinto_core::planner::example;
//! // With quanta of 1, 2 and 4. A is alone, and stays at the top until B arrives at tick 2.
//! assert_eq!(example("FB", &[1, 2, 4], &[(0, &[6]), (2, &[3])]), "AABAABBAA");
//! ```

use super::round_robin::WHOLE_QUANTA;
use crate::planner::algorithm::{Algorithm, Index, Quanta, Ready, TimeSlicing};
use redistinto_protocol::{Criterion, Figure};

pub fn feedback(ready: &[Ready]) -> Option<&Ready> {
    ready.iter().min_by_key(|esi| (esi.level, esi.entered))
}

/// `ready` counts all who become ready on this tick, also those whose quantum has just ended.
pub fn no_one_must_wait(ready: usize, free_cpus: usize) -> bool {
    ready <= free_cpus
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["FB", "FEEDBACK"],
    criterion: Criterion::Least(Figure::Level),
    choose: |ready, _now| feedback(ready),
    preempts: None,
    time_slicing: Some(TimeSlicing {
        quanta: Quanta::OneForEachLevel,
        keeps_level: no_one_must_wait,
        ..WHOLE_QUANTA
    }),
    index: Index::SortedBy(|esi| esi.level as u128),
};
