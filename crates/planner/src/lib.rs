//! The planner: the clock and the scheduler.
//!
//! [`Planner`] is the state machine, and [`serve`] gives it sockets. It keeps no table of tokens:
//! it asks the coordinator.

mod machine;
mod scheduler;
mod server;
mod settings;

pub use machine::{Config, Input, Output, Planner};
pub use scheduler::Policy;
pub use server::serve;
pub use settings::Settings;
