//! What the live page shows.

mod model;
mod picture;

pub use model::{Model, OVERVIEW};
