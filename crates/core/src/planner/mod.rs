//! The planner: one CPU, on which each statement of an ESI takes one tick.
//!
//! Start with the [`algorithms`] and the [`estimate`]. `scheduler` moves each ESI between ready,
//! running and blocked, and [`Planner`] connects that to the ESIs, the coordinator and the console.

pub mod algorithm;
pub mod algorithms;
pub mod estimate;
mod io_device;
mod machine;
mod ready_queue;
mod scheduler;

pub use machine::{Config, Input, Output, Planner};
pub use scheduler::Policy;
