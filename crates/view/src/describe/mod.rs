//! Events and replies in English. Users' text is escaped, so the result is safe on a terminal.

mod events;
mod replies;
mod servers;

pub use events::event;
pub(crate) use events::{Sentence, cluster, criterion, figure_of, score, sentence, wait};
pub use replies::{answer, locks, reply};
pub use servers::{activity, instance_request, notice};
