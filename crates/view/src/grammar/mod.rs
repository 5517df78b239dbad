//! Console commands and scenario steps, as people type them.

mod commands;
mod job;
mod steps;

pub use commands::{Argument, COMMANDS, Syntax, help, parse, split};
pub use job::{job_key, parse_job, parse_priority};
pub use steps::{Action, JobStep, STEPS, Step};
