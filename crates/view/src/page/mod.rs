//! What the live page shows.

mod model;
mod snapshot;

pub use model::{Model, OVERVIEW};
