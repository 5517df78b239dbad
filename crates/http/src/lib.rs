//! The HTTP API that a coordinator serves with `--http`.
//!
//! It has no rules of its own: each request becomes a call of the client library to that same
//! coordinator. It runs on a separate thread, so that parsing and TLS never hold up a grant, and so
//! that `/health` answers while the coordinator is stuck.

mod connections;
mod error;
mod gateway;
mod guard;
mod input;
mod limits;
mod locks;
mod routes;
mod server;
mod socket;
mod values;
mod write_timeout;

pub use gateway::Coordinator;
pub use server::{HttpArgs, Listeners};
