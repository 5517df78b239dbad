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
//! assert!(sjf_preempts(&newcomer, &Ready::new(1, 0, 7.0))); // the running ESI has 7 left
//! assert!(!sjf_preempts(&newcomer, &Ready::new(1, 0, 4.0))); // a tie is not worth a switch
//! ```

use super::sjf;
use crate::planner::algorithm::{Algorithm, Ready, rounded};

pub fn sjf_preempts(challenger: &Ready, running: &Ready) -> bool {
    rounded(challenger.remaining) < rounded(running.remaining)
}

pub const ALGORITHM: Algorithm =
    Algorithm { names: &["SJF-CD", "SRT", "SRTF"], preempts: Some(sjf_preempts), ..sjf::ALGORITHM };
