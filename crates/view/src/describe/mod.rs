//! Events and replies in English. Users' text is escaped, so the result is safe on a terminal.

mod events;
mod replies;

pub use events::event;
pub(crate) use events::{Sentence, cluster, criterion, score, sentence, wait};
pub use replies::{answer, locks, reply};
