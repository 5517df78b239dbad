//! A scenario: the settings of a cluster, and the steps to take on it. All of it is checked before
//! anything starts.

mod load;
mod scripts;
mod sections;

pub use load::{Options, Scenario};
pub use scripts::Source;
