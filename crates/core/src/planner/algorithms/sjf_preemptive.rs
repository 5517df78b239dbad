//! SJF with preemption, or shortest remaining time first: always run the ESI that has least left.
//!
//! This is `SJF-CD`, *con desalojo*. It chooses as [SJF](super::sjf) does, but asks again before
//! every tick. If a ready ESI has strictly less remaining than the running one, it takes the CPU.
//! The preempted ESI enters the ready queue last, and keeps the progress of its burst.
//!
//! A short ESI no longer waits for a long one that happened to start first. The price is more
//! context switches, and long ESIs starve more easily.
//!
//! ```
//! # use redistinto_core::planner::{algorithm::Ready, algorithms::sjf_preemptive::sjf_preempts};
//! let newcomer = Ready::new(2, 1, 4.0); // entered at tick 1, and needs 4 ticks
//! assert!(sjf_preempts(&newcomer, 7.0)); // the running ESI has 7 left
//! assert!(!sjf_preempts(&newcomer, 4.0)); // a tie is not worth a context switch
//! ```

use super::sjf;
use crate::planner::algorithm::{Algorithm, Ready, rounded};

/// `shortest` is the ready ESI that SJF picks, and `remaining` is what the running one has left.
pub fn sjf_preempts(shortest: &Ready, remaining: f64) -> bool {
    rounded(shortest.remaining) < rounded(remaining)
}

pub const ALGORITHM: Algorithm =
    Algorithm { names: &["SJF-CD"], preempts: Some(sjf_preempts), ..sjf::ALGORITHM };
