//! An ESI: a process that runs one script, one statement for each order from the planner.

mod runner;
mod settings;
mod spool;

pub use runner::run;
pub use settings::Settings;
pub use spool::spool;
