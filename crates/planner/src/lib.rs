//! The planner: the clock, the scheduler and the console.
//!
//! [`Planner`] is the state machine, and [`serve`] gives it sockets. It keeps no table of tokens:
//! it asks the coordinator. [`console`] is everything that talks *to* a planner on a person's behalf.

pub mod console;
mod machine;
mod scheduler;
mod server;
mod settings;

pub use machine::{Config, Input, Output, Planner};
pub use scheduler::Policy;
pub use server::serve;
pub use settings::Settings;
