//! The console's terminal, and its connection to a planner. Its grammar and text are in `view`.
//!
//! The planner's own console is an [`Operator`] like any other, on a thread of its own. So
//! `redistinto ctl`, `up`, `run` and `web` all take the same path, and a stopped terminal holds up
//! no statement.

mod operator;
mod session;
mod terminal;

pub use operator::Operator;
pub use session::{Console, show, spawn};
pub use terminal::{SavedTerminal, is_interactive};
