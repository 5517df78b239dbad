//! What `redistinto run` prints. All of it comes from a scenario's steps and the planner's events.

mod explain;
mod output;
mod printer;
mod story;
mod transcript;

pub use explain::explain;
pub use output::{Format, Report};
pub use story::{Line, Tone};
pub use transcript::Entry;
