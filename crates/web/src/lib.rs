//! The web server: a live view of a cluster, and a demonstration of the token algorithm.
//!
//! The pages only draw. The live page shows what a planner says, and the demonstration what the real
//! coordinator's state machine does; no script in a page restates a rule.

mod assets;
mod guard;
mod live;
mod routes;
mod secret;
mod server;

pub use server::{DEFAULT_ADDRESS, Listener, Pages, Settings, serve};
