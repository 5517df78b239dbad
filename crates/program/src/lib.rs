//! How each of the five programs starts, prints and stops.

mod exit;
mod runtime;
pub mod screen;
mod stop;

pub use exit::{Code, Fatal};
pub use runtime::run;
pub use stop::{Stop, ignored_signals};
