//! Priorities with preemption: the most urgent ESI always has the CPU.
//!
//! This is `PRIORITY-CD`, *con desalojo*. It chooses as [`priority`](mod@super::priority) does, but
//! a ready ESI that is strictly more urgent than a running one takes its CPU at once. The displaced
//! ESI enters the ready queue last. So urgent work never waits for routine work, as real-time
//! systems need.
//!
//! If `quantum` is set, ESIs of equal priority take turns by [round robin](super::round_robin).
//!
//! ```
//! # use redistinto_core::planner::{algorithm::Ready, algorithms::priority_preemptive::*};
//! let of_rank = |rank| Ready { rank, ..Ready::new(1, 0, 5.0) };
//! assert!(priority_preempts(&of_rank(1), &of_rank(3)));
//! assert!(!priority_preempts(&of_rank(3), &of_rank(3))); // an equal waits for its turn
//! ```

use super::{priority, round_robin::WHOLE_QUANTA};
use crate::planner::algorithm::{Algorithm, Quanta, Ready, TimeSlicing};

pub fn priority_preempts(challenger: &Ready, running: &Ready) -> bool {
    challenger.rank < running.rank
}

pub const ALGORITHM: Algorithm = Algorithm {
    names: &["PRIORITY-CD"],
    preempts: Some(priority_preempts),
    time_slicing: Some(TimeSlicing { quanta: Quanta::Optional, ..WHOLE_QUANTA }),
    ..priority::ALGORITHM
};
