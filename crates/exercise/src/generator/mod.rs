//! Makes exercises from a seed: small enough for paper, and each a lesson in its algorithm.
//!
//! A seed gives the same exercises on every machine and in every release, since teachers hand out
//! seeds. So the random numbers are made here, and a test pins the results.

mod draw;
mod request;
mod sheet;
#[cfg(test)]
mod tests;

pub use request::{JOBS, MOST_EXERCISES, Request};
pub use sheet::{Exercise, GenerateError, generate};
