//! Talking to a planner on a person's behalf: reading commands, and showing answers and events.
//!
//! The planner's own console is an [`Operator`] like any other, on a thread of its own. So
//! `redistinto ctl`, `up`, `run` and `web` all take the same path, and a stopped terminal holds up
//! no statement.

mod grammar;
pub mod json;
mod operator;
mod session;
mod terminal;
pub mod words;

pub use grammar::{Grammar, ParseError, Slot, help, parse, words_of};
pub use operator::Operator;
pub(crate) use session::open_own;
pub use session::{Console, Extras};
pub use terminal::SavedTerminal;
