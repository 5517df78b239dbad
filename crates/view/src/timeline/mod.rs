//! Each ESI's states through time, built from the planner's events. Every chart and table reads it.

mod lane;
mod schedule;

pub use lane::{Lane, State};
pub use schedule::{Schedule, Timeline};
