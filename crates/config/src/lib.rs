//! Settings as text: a TOML table is checked against a program's clap arguments.
//!
//! The `Rules` are each program's settings that can change a scenario's events. They are declared
//! here so that a scenario can be read with no program at hand. The crate is pure:
//! `redistinto-settings` opens the files and reads the environment.

mod planner;
mod storage;
mod table;
mod text_file;

pub use planner::PlannerRules;
pub use storage::{CoordinatorRules, InstanceRules};
pub use table::{from_table, with_setting};
pub use text_file::{FILE_BYTES, TextFile, not_utf8};
