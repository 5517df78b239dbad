//! The simulated programs. Each wraps a node of the in-process cluster, and adds how it starts and
//! crashes. The client and the operator also play the people and code that use the product.

mod build;
mod client;
mod context;
mod coordinator;
mod elected;
mod esi;
mod instance;
mod operator;
mod planner;
mod program;

pub use build::build;
pub use context::{Context, FinalCheck};
pub use program::{AfterTurn, Inbox, Program};
