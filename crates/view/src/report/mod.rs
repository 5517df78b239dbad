//! What `redistinto run` prints. All of it comes from a scenario's steps and the planner's events.

mod explain;
mod output;
mod story;
mod transcript;

pub use explain::explain;
pub use output::{Format, Report};
pub use transcript::Entry;
