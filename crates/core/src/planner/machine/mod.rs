//! The planner's state machine: one input in, [`Output`]s out. It needs no clock but its own.
//!
//! It does one thing at a time: an order, or a request that changes something at the coordinator.
//! Whatever comes up meanwhile (a lost ESI, an arrival, a command) waits for the gap before the
//! next tick. So nothing takes effect inside a tick, and equal inputs give an equal schedule.

mod commands;
mod esis;
mod io;
mod operators;
mod state;
mod step;

pub use io::{Config, Input, Output};
pub use state::Planner;
