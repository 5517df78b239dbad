//! A lock client's side of the protocol. The library and the simulation both drive it.

mod claim;
pub mod lease;
mod session;
#[cfg(test)]
mod tests;

pub use claim::Loss;
pub use session::{Event, Need, Session};
