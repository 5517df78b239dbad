//! A [`Session`] and its present connection, shared between the callers and the task that drives them.
//!
//! Callers put requests into the connection's buffer and wake the driver, which writes when it next
//! runs. So a release and the request after it share a packet, and so do many tasks' requests. A
//! caller that is alone in the session, and is about to wait for an answer, writes by itself.

use crate::{Error, clock};
use redistinto_core::client::{Event, Grant, Session};
use redistinto_net::Sender;
use redistinto_protocol::limits::UNANSWERED;
use redistinto_protocol::messages::ToCoordinator;
use redistinto_protocol::messages::client::{Denial, Done};
use std::sync::{Mutex, MutexGuard};
use tokio::sync::{Notify, Semaphore, oneshot};

pub type Reply<T> = oneshot::Sender<Result<T, Denial>>;
/// A session whose answers go to waiting tasks.
pub type TaskSession = Session<Reply<Grant>, Reply<Done>>;

pub struct Shared {
    state: Mutex<State>,
    /// A claim was lost, a renewal was answered, or the session ended.
    pub changed: Notify,
    /// The session may need something else from its driver.
    pub wake_driver: Notify,
    pub open_calls: Semaphore,
}

pub struct State {
    pub session: TaskSession,
    pub sender: Sender,
    /// Write at once, because the runtime may not run again soon.
    eager: bool,
    /// Why there is no connection, while there is none.
    pub cause: Option<String>,
    /// The driver has stopped.
    pub finished: bool,
}

impl State {
    /// Passes the session's requests to the connection, and writes them now if `at_once`.
    pub fn send(&mut self, at_once: bool) {
        let requests = self.session.outbox();
        let at_once = requests.len() > 0 && (at_once || self.eager);
        for message in requests.map(ToCoordinator::Client) {
            if at_once { _ = self.sender.push(&message) } else { self.sender.send_soon(&message) }
        }
        if at_once {
            self.sender.flush();
        }
    }
}

impl Shared {
    pub fn new(session: TaskSession, sender: Sender, eager: bool) -> Self {
        Self {
            state: Mutex::new(State { session, sender, eager, cause: None, finished: false }),
            changed: Notify::new(),
            wake_driver: Notify::new(),
            open_calls: Semaphore::new(UNANSWERED),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no one panics while holding the session")
    }

    /// The state, after a look at the clock: a process that has just been thawed must not go by what
    /// the driver last saw.
    pub fn state_now(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        if state.session.advance(clock::now()) {
            self.wake_all();
        }
        state.send(false);
        state
    }

    /// Ends the session, unless it has ended already.
    pub fn close(&self) {
        let mut state = self.state_now();
        if !state.session.has_ended() {
            state.cause.get_or_insert_with(|| "the client was closed".into());
            state.session.close();
            state.send(true);
            self.wake_all();
        }
    }

    fn wake_all(&self) {
        self.open_calls.close();
        self.changed.notify_waiters();
        self.wake_driver.notify_one();
    }

    pub fn deliver(&self, event: Event<Reply<Grant>, Reply<Done>>) {
        match event {
            // Sending fails only if the caller has stopped waiting.
            Event::Locked(_, reply, result) => drop(reply.send(result)),
            Event::Answered(reply, result) => {
                self.open_calls.add_permits(1);
                drop(reply.send(result));
            }
            Event::Revoked(_) | Event::Renewed => self.changed.notify_waiters(),
        }
    }

    pub fn unreachable(&self) -> Error {
        let state = self.state();
        let cause = state.cause.as_deref().unwrap_or("it did not answer within the lease");
        Error::Unreachable(format!("lost the coordinator: {cause}"))
    }
}
