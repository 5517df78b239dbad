//! The nodes of an ESI and of a lock client.

use super::network::{Link, Network, Packet, Server};
use crate::client::{Event, Need, Session};
use crate::coordinator::Reply;
use crate::esi::{Runner, Script};
use redistinto_protocol::messages::client::Hello;
use redistinto_protocol::messages::esi::{Arrival, Order, Work};
use redistinto_protocol::messages::{Role, ToCoordinator, ToPlanner};
use redistinto_protocol::{ConnId, Job, Key, Label, Priority, Scale};
use std::{io::Cursor, time::Duration};

pub struct EsiNode {
    name: Label,
    work: Work,
    runner: Runner,
    coordinator: Link,
    planner: Link,
}

impl EsiNode {
    pub fn script(name: Label, text: Vec<u8>, estimate: Option<f64>, priority: Priority) -> Self {
        Self::new(name, Script::read(Cursor::new(text)), Work::Script { estimate, priority })
    }

    /// A textbook job, which asks for `key` on each of its ticks. `scale` is the planner's.
    pub fn job(name: Label, key: Key, job: Job, scale: Scale) -> Self {
        Self::new(name, Script::job(key, job.cpu_ticks(scale)), Work::Job(job))
    }

    fn new(name: Label, script: Script, work: Work) -> Self {
        let runner = Runner::new(script).expect("a script in memory can be read");
        let work = if runner.is_empty() { Work::Nothing } else { work };
        Self { name, work, runner, coordinator: Link::default(), planner: Link::default() }
    }

    pub fn start(&mut self, net: &mut impl Network) {
        self.coordinator.dial_if_due(Server::Coordinator, || Packet::hello(Role::Esi), net);
    }

    /// Returns false if the ESI has ended.
    pub fn receive(&mut self, packet: Packet, net: &mut impl Network) -> bool {
        match packet {
            Packet::CoordinatorGreeting(Ok(welcome)) => {
                let (name, work) = (self.name.clone(), self.work.clone());
                let secret = welcome.terms.secret;
                let hello = ToPlanner::Esi(Arrival { secret, name, work, watched: false });
                self.planner.dial_if_due(Server::Planner, || Packet::ToPlanner(hello), net);
            }
            Packet::PlannerGreeting(Ok(_)) | Packet::ToEsi(Order::Admitted(_)) => {}
            Packet::ToEsi(order @ (Order::Next | Order::Again)) => {
                let instruction = self.runner.obey(&order).expect("an order is within the script");
                self.coordinator.send(Packet::ToCoordinator(ToCoordinator::Esi(instruction)), net);
                self.runner.read_ahead().expect("a script in memory can be read");
            }
            _ => {
                self.coordinator.close(net);
                self.planner.close(net);
                return false;
            }
        }
        true
    }
}

/// Keeps a [`Session`] connected and renewed. `C` is the session's waiter for a call.
pub struct ClientNode<C> {
    /// `None` until the coordinator's first greeting, and after a session has finished.
    pub session: Option<Session<(), C>>,
    pub link: Link,
    /// The dialing of the other coordinators, while the one on `link` is silent.
    search: Link,
    label: Label,
}

impl<C> ClientNode<C> {
    pub fn new(label: Label) -> Self {
        Self { session: None, link: Link::default(), search: Link::default(), label }
    }

    /// Tells the session the time. Returns whether its lease has just run out.
    pub fn advance(&mut self, net: &mut impl Network) -> bool {
        let Some(session) = &mut self.session else { return false };
        let (was_connected, expired) = (session.is_connected(), session.advance(net.now()));
        if expired || (was_connected && !session.is_connected()) {
            self.hang_up(net);
        }
        self.act(|_| (), net);
        expired
    }

    /// Dials or renews, if it is time to. Call it again by the [`deadline`](Self::deadline).
    pub fn keep_alive(&mut self, net: &mut impl Network) {
        self.advance(net);
        if self.session.take_if(|session| session.need() == Need::Finish).is_some() {
            self.hang_up(net);
        }
        let need = self.need();
        if need != Need::AnotherCoordinator && self.search.conn().is_some() {
            self.search.close(net);
        }
        let hello = || {
            let resume = self.session.as_mut().map(Session::resume);
            Packet::hello(Role::Client(Hello {
                label: self.label.clone(),
                under: Vec::new(),
                resume,
                in_process: false,
            }))
        };
        match (need, self.link.conn()) {
            (Need::Connection, _) => _ = self.link.dial_if_due(Server::Coordinator, hello, net),
            (Need::AnotherCoordinator, Some(silent)) => {
                self.search.dial_if_due(Server::OtherCoordinator(silent), hello, net);
            }
            _ => {}
        }
    }

    pub fn deadline(&self) -> Option<Duration> {
        let next_dial = match self.need() {
            Need::Connection => self.link.next_dial(),
            Need::AnotherCoordinator => self.search.next_dial(),
            _ => None,
        };
        self.session.iter().map(Session::deadline).chain(next_dial).min()
    }

    /// Acts on the session, if there is one, and sends what comes of it.
    pub fn act<T>(
        &mut self,
        action: impl FnOnce(&mut Session<(), C>) -> T,
        net: &mut impl Network,
    ) -> Option<T> {
        let session = self.session.as_mut()?;
        let result = action(session);
        for request in session.outbox() {
            self.link.send(Packet::ToCoordinator(ToCoordinator::Client(request)), net);
        }
        Some(result)
    }

    pub fn receive(
        &mut self,
        conn: ConnId,
        packet: Packet,
        net: &mut impl Network,
    ) -> Vec<Event<(), C>> {
        if self.search.is(conn) {
            let welcomed = matches!(packet, Packet::CoordinatorGreeting(Ok(_)));
            if welcomed && self.need() == Need::AnotherCoordinator {
                std::mem::swap(&mut self.link, &mut self.search);
            }
            self.search.close(net);
        }
        if !self.link.is(conn) {
            return Vec::new();
        }
        let events = match packet {
            Packet::FromCoordinator(Reply::Client(news)) => {
                self.act(|session| Vec::from_iter(session.hear(news)), net)
            }
            Packet::CoordinatorGreeting(Ok(welcome)) => {
                let events = self.act(|session| session.reconnect(&welcome), net);
                let has_standbys = welcome.terms.term.is_some();
                self.session.get_or_insert_with(|| Session::new(&welcome, has_standbys, net.now()));
                events
            }
            _ => {
                self.hang_up(net);
                None
            }
        };
        events.unwrap_or_default()
    }

    fn need(&self) -> Need {
        self.session.as_ref().map_or(Need::Connection, Session::need)
    }

    fn hang_up(&mut self, net: &mut impl Network) {
        self.link.close(net);
        self.session.iter_mut().for_each(Session::disconnect);
    }
}
