//! Each ESI's states through time, built from the planner's events. Every chart and table reads it.

mod columns;
mod lane;
mod schedule;

pub use columns::Column;
pub use lane::{Lane, State};
pub use schedule::{Schedule, Timeline};
