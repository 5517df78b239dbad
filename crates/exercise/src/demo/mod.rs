//! The token demonstration: lock clients on the in-process cluster, in virtual time.
//!
//! This module plays the processes only. The real coordinator decides who gets the token, the order
//! of the queue, and when a hold ends.
//!
//! A run depends only on its plan, so no state is kept. To make a process hang half way, a
//! page sends the plan again with that added, and gets the same earlier steps with new later ones.

mod model;
mod play;
#[cfg(test)]
mod tests;

pub use model::{Plan, Run};
pub use play::run;
