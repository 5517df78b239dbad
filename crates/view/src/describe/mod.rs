//! Events and replies in words. Users' text is escaped, so the result is safe on a terminal.

mod coordinator;
mod events;
mod instance;
mod nested;
mod notices;
mod processes;
mod replies;
mod scheduling;
mod table;

pub use coordinator::{abort, activity};
pub(crate) use events::{Sentence, sentence, wait};
pub use events::{ending, event, own_change};
pub(crate) use instance::{compaction, eviction};
pub use instance::{dumped, entries, served};
pub use notices::notice;
pub(crate) use replies::hold_change;
pub use replies::{answer, awaited, locks, reply};
pub(crate) use scheduling::{criterion, duration, estimate, heading, score, standing, tie};
