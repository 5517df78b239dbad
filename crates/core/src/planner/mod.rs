//! The planner: it shares one or more CPUs among the ESIs, and each statement takes one tick.
//!
//! Start with the [`algorithms`] and the [`estimate`]. The [`Scheduler`] moves each ESI between
//! ready, running and blocked, and [`Planner`] connects that to the ESIs, the coordinator and the
//! console. [`solve`] runs textbook jobs on the scheduler alone.

pub mod algorithm;
pub mod algorithms;
pub mod estimate;
mod io_device;
mod machine;
mod policy;
mod ready_queue;
mod scheduler;
mod solve;
mod tournament;

pub use machine::{Config, Input, Output, Planner};
pub use policy::{Policy, PolicyError};
pub use scheduler::Scheduler;
pub use solve::{example, solve};
