//! An ESI: a process that runs one script, one statement for each order from the planner.

mod parse;
mod runner;
mod script;
mod settings;
mod spool;

pub use runner::run;
pub use script::{Runner, Script};
pub use settings::Settings;
pub use spool::spool;
