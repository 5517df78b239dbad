//! The central-server algorithm for mutual exclusion.
//!
//! One server owns a *token*, and only the process that holds it may enter the critical section.
//! It takes three messages:
//!
//! 1. A process *requests* the token. If it is taken, the process joins the tail of a queue.
//! 2. The server *grants* it: at once if it is free, and otherwise when the process's turn comes.
//! 3. The process *releases* it when it leaves the critical section.
//!
//! There is one token, so there is never a second holder. A released token is *handed off*: it goes
//! straight to the head of the queue, and is never free in between. So no newcomer can slip in, and
//! no one starves. The weaknesses are that everything depends on the server, and that a holder who
//! never releases blocks everyone. [Leases](crate::client::lease) deal with the second, and are
//! left out here: they only decide when [`release`](TokenMutex::release) is called.
//!
//! ```
//! # use redistinto_core::coordinator::token_mutex::{Requested, TokenMutex};
//! # let at = std::time::Duration::from_secs;
//! let mut mutex = TokenMutex::default();
//! assert_eq!(mutex.request("A", at(1)), Requested::Granted);
//! assert!(matches!(mutex.request("B", at(2)), Requested::Queued(_)));
//! assert!(matches!(mutex.request("C", at(3)), Requested::Queued(_)));
//! assert_eq!(mutex.release(), Some(&"B")); // A leaves, and the token goes straight to B
//! ```

use std::collections::BTreeMap;
use std::time::Duration;

/// `P` is whatever identifies a process.
#[derive(Debug)]
pub struct TokenMutex<P> {
    holder: Option<P>,
    /// First come first. It is keyed by ticket so that a waiter can leave from the middle.
    queue: BTreeMap<Ticket, P>,
    requests: u64,
}

/// A place in the queue: when the process asked, and then the request's number. The lowest is served
/// first. So a waiter that had to reconnect gets its place back by saying when it first asked.
pub type Ticket = (Duration, u64);

/// The place ahead of all others, which no request is given.
pub const FRONT: Ticket = (Duration::ZERO, 0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requested {
    Granted,
    Queued(Ticket),
}

impl<P> TokenMutex<P> {
    /// Grants the token if it is free, and otherwise queues the request.
    pub fn request(&mut self, process: P, asked_at: Duration) -> Requested {
        if self.holder.is_none() {
            self.holder = Some(process);
            return Requested::Granted;
        }
        self.requests += 1;
        let ticket = (asked_at, self.requests);
        self.queue.insert(ticket, process);
        Requested::Queued(ticket)
    }

    /// Hands the token from its holder to the head of the queue. Returns the new holder, if any.
    /// The caller checks that the holder may be made to leave, and sends the grant.
    pub fn release(&mut self) -> Option<&P> {
        self.holder = self.queue.pop_first().map(|(_, process)| process);
        self.holder.as_ref()
    }

    /// A waiter gives up its place.
    pub fn cancel(&mut self, ticket: Ticket) {
        self.queue.remove(&ticket);
    }

    /// Queues a request for a held token at the [`FRONT`]. This is the one exception to first come,
    /// first served, and only the operator's console may do it.
    pub fn jump_queue(&mut self, process: P) {
        self.queue.insert(FRONT, process);
    }

    pub fn holder(&self) -> Option<&P> {
        self.holder.as_ref()
    }

    pub fn holder_mut(&mut self) -> Option<&mut P> {
        self.holder.as_mut()
    }

    /// From its head to its tail.
    pub fn queue(&self) -> impl ExactSizeIterator<Item = &P> {
        self.queue.values()
    }
}

impl<P> Default for TokenMutex<P> {
    fn default() -> Self {
        Self { holder: None, queue: BTreeMap::new(), requests: 0 }
    }
}
