//! A lock client's side of the protocol. The library and the simulation both drive it.

pub mod lease;
mod session;

pub use session::{Event, Loss, Session};
