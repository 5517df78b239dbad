//! Scenarios with no processes: reading one, playing it on the in-process cluster, marking a
//! student's answer to it, and generating new ones. The token demonstration is here too.
//!
//! The crate is pure, so text goes in and text comes out:
//!
//! ```
//! use redistinto_exercise::scenario::{Overrides, Scenario};
//!
//! let text = "steps = '''\njob A 2\njob B 1 at 1\n'''";
//! let exercise = Scenario::from_text("exercise", text, Overrides::default()).unwrap();
//! assert!(redistinto_exercise::marking::mark(&exercise, "A A B").unwrap().is_right);
//! ```

pub mod demo;
pub mod generator;
pub mod marking;
pub mod scenario;
mod schedule;

pub use schedule::TIE_ORDERS;
