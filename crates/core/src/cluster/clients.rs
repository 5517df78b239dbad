//! The nodes of an ESI and of a lock client.

use super::network::{Link, Network, Packet, Server};
use crate::client::{Event, Session};
use crate::coordinator::Reply;
use crate::esi::{Runner, Script};
use redistinto_protocol::messages::client::Request;
use redistinto_protocol::messages::esi::{Arrival, Order, Work};
use redistinto_protocol::messages::{Role, ToCoordinator, ToPlanner};
use redistinto_protocol::{ConnId, Job, Key, Label, Priority, Scale, Secret};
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
                let hello = ToPlanner::Esi(Arrival { secret: welcome.terms.secret, name, work });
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
    /// With the connection's secret. `None` until the coordinator's greeting, and after a loss.
    pub session: Option<(Session<(), C>, Secret)>,
    pub link: Link,
    label: Label,
    hello_sent: Duration,
}

impl<C> ClientNode<C> {
    pub fn new(label: Label) -> Self {
        Self { session: None, link: Link::default(), label, hello_sent: Duration::ZERO }
    }

    /// Tells the session the time. Returns whether its lease has run out.
    pub fn advance(&mut self, net: &mut impl Network) -> bool {
        let expired = self.session.take_if(|(session, _)| session.advance(net.now())).is_some();
        if expired {
            self.link.close(net);
        }
        expired
    }

    /// Dials or renews, if it is time to. Call it again by the [`deadline`](Self::deadline).
    pub fn keep_alive(&mut self, net: &mut impl Network) {
        self.advance(net);
        let hello = || Packet::hello(Role::Client(self.label.clone()));
        if self.link.dial_if_due(Server::Coordinator, hello, net) {
            self.hello_sent = net.now();
        }
        self.request(Session::due_renewal, net);
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.session.as_ref().map(|(session, _)| session.deadline()).or(self.link.next_dial())
    }

    /// Sends the request that `make` gets from the session, if there is a session.
    pub fn request(
        &mut self,
        make: impl FnOnce(&mut Session<(), C>) -> Option<Request>,
        net: &mut impl Network,
    ) {
        if let Some(request) = self.session.as_mut().and_then(|(session, _)| make(session)) {
            self.link.send(Packet::ToCoordinator(ToCoordinator::Client(request)), net);
        }
    }

    /// The release that an [`Event::Revoked`] may hold has been sent already.
    pub fn receive(
        &mut self,
        conn: ConnId,
        packet: Packet,
        net: &mut impl Network,
    ) -> Option<Event<(), C>> {
        match packet {
            _ if !self.link.is(conn) => {}
            Packet::FromCoordinator(Reply::Client(news)) => {
                let event = self.session.as_mut()?.0.hear(news)?;
                if let Event::Revoked(_, release) = &event {
                    self.request(|_| release.clone(), net);
                }
                return Some(event);
            }
            Packet::CoordinatorGreeting(Ok(welcome)) => {
                let session = Session::new(welcome.lease, self.hello_sent);
                self.session = Some((session, welcome.terms.secret));
            }
            _ => {
                self.session = None;
                self.link.close(net);
            }
        }
        None
    }
}
