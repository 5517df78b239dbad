//! A lock client's side of the protocol. The library and the simulation both drive it.
//!
//! | Word | Meaning |
//! |---|---|
//! | session | A client's identity at the coordinator, which outlives any one connection |
//! | resume | Taking up a session again on a new connection |
//! | claim | One request for a token, from the queue to the release |
//! | call | Any other request that has an answer, such as a read or a write |
//! | pass | A grant's fencing number and its session's secret, which prove the grant |
//! | detached grant | One that belongs to no connection, and lasts for its own time to live |

mod claim;
mod driver;
pub mod lease;
mod session;
#[cfg(test)]
mod tests;

pub use claim::Loss;
pub use driver::{Event, Grant, Need};
pub use session::Session;
