//! A scenario on this machine: its file, its scripts and the flags that change it.

mod load;
mod scripts;

pub use load::{Options, Scenario};
pub use scripts::Source;
