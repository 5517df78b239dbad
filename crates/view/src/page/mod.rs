//! What the live page shows.

mod chart;
mod log;
mod memory;
mod model;
mod snapshot;
#[cfg(test)]
mod tests;

pub use model::{Model, OVERVIEW};
