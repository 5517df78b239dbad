//! Events and replies in English. Users' text is escaped, so the result is safe on a terminal.

mod events;
mod nested;
mod processes;
mod replies;
mod scheduling;
mod servers;
mod table;

pub use events::event;
pub(crate) use events::{Sentence, cluster, sentence, wait};
pub use replies::{answer, awaited, locks, reply};
pub(crate) use scheduling::{criterion, duration, estimate, heading, score, standing, tie};
pub use servers::{activity, instance_request, notice};
