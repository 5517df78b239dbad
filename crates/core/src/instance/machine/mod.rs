//! The instance's state machine.
//!
//! It works in *turns*: all the requests that have arrived are applied to memory, their changes go
//! to disk in one commit with at most one sync, and only then are they answered. That is group
//! commit, and it is also why no reader sees a client's write before it is durable.

mod narration;
mod requests;
mod saving;
mod state;
#[cfg(test)]
mod tests;

pub use state::Instance;
