//! Taking one input, and passing it to the module that deals with its kind of peer.

use super::effects::{Effects, Output};
use super::peers::Peer;
use super::state::{Coordinator, Timer};
use crate::coordinator::token_table::TokenTable;
use redistinto_protocol::ConnId;
use redistinto_protocol::activity::{Notice, Violation};
use redistinto_protocol::messages::{Refusal, Role, Terms, ToCoordinator, Welcome};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Message(ConnId, ToCoordinator),
    /// Comes once for each connection, also for one that the machine itself closed.
    Closed(ConnId),
    /// [`Coordinator::deadline`] may have come.
    Time,
}

impl Coordinator {
    pub fn step(&mut self, now: Duration, input: Input) {
        self.now = now;
        while let Some(&(at, timer)) = self.timers.first()
            && at <= now
        {
            self.timers.pop_first();
            self.timer_expired(timer);
        }
        match input {
            Input::Message(conn, message) => self.receive(conn, message),
            Input::Closed(conn) => self.disconnected(conn),
            Input::Time => {}
        }
        self.advance();
    }

    /// What the steps so far want done. The caller carries it out and empties it.
    pub fn effects(&mut self) -> &mut Effects {
        &mut self.out
    }

    /// When to step with [`Input::Time`], if nothing else comes first.
    pub fn deadline(&self) -> Option<Duration> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// The token table, to look at.
    pub fn tokens(&self) -> &TokenTable {
        &self.tokens
    }

    fn timer_expired(&mut self, timer: Timer) {
        match timer {
            Timer::UnrecordedLeases => self.unrecorded_leases_are_over(),
            Timer::Rejoin => self.retry_postponed(),
            Timer::Delay => {}
            Timer::Answer(id) => self.check_answer_timeout(id),
            Timer::Lease(session) => self.check_lease(session),
            Timer::Hold(session, id) => self.hold_is_over(session, id),
        }
    }

    fn receive(&mut self, conn: ConnId, message: ToCoordinator) {
        let handled = match (self.peers.get(&conn).copied(), message) {
            (None, ToCoordinator::Hello(role)) => return self.greet(conn, role),
            (Some(Peer::Client(session)), ToCoordinator::Client(request)) => {
                self.client_says(session, request)
            }
            (Some(Peer::Instance(id)), ToCoordinator::Instance(report)) => {
                self.instance_says(id, report)
            }
            (Some(Peer::Esi(_, Some(esi))), ToCoordinator::Esi(instruction)) => {
                self.esi_says(esi, instruction)
            }
            // The planner may end an ESI while its statement is on the way.
            (Some(Peer::Esi(_, None)), ToCoordinator::Esi(_)) => Ok(()),
            (Some(Peer::Planner), ToCoordinator::Planner(id, request)) => {
                return self.planner_says(conn, id, request);
            }
            (None, _) => return self.close(conn),
            _ => Err(Violation::OutOfTurn),
        };
        if let Err(violation) = handled {
            self.out.log.push(Notice::Closed(conn, violation));
            self.close(conn);
        }
    }

    fn greet(&mut self, conn: ConnId, role: Role) {
        let secret = (self.config.secrets)();
        let trusted = matches!(role, Role::Planner | Role::Instance(_));
        let peer: Result<Peer, Refusal> = match role {
            Role::Planner => self.planner_arrives(conn),
            Role::Instance(hello) => self.instance_arrives(conn, hello),
            Role::Esi => {
                self.unadmitted.insert(secret, conn);
                Ok(Peer::Esi(secret, None))
            }
            Role::Client(hello) => self.client_arrives(conn, hello, secret),
        };
        let greeting = peer.map(|peer| {
            self.peers.insert(conn, peer);
            let (layout, term) = (self.config.layout, self.config.term);
            let mut terms = Terms { secret, remembered: false, layout, term };
            if let Peer::Client(id) = peer {
                let session = self.session(id);
                terms.remembered = session.secret != secret && !session.awaited;
                terms.secret = session.secret;
            }
            Welcome { lease: self.config.lease, terms }
        });
        self.out.outputs.push(Output::Greet { conn, greeting, trusted });
    }

    /// Closes a connection and treats its peer as gone at once.
    pub(super) fn close(&mut self, conn: ConnId) {
        self.out.outputs.push(Output::Close(conn));
        self.disconnected(conn);
    }

    fn disconnected(&mut self, conn: ConnId) {
        match self.peers.remove(&conn) {
            Some(Peer::Planner) => self.planner_leaves(),
            Some(Peer::Esi(_, Some(esi))) => self.esi_leaves(esi),
            Some(Peer::Esi(secret, None)) => _ = self.unadmitted.remove(&secret),
            Some(Peer::Instance(id)) => self.instance_leaves(id),
            Some(Peer::Client(session)) => self.client_leaves(session),
            None => {}
        }
    }
}
