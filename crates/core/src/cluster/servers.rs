//! The nodes of the coordinator, the planner and an instance.

use super::network::{Link, Network, Packet, Server};
use crate::coordinator::{self, Reply};
use crate::instance::{Disk, Instance};
use crate::planner::{self, Input, Output, Planner};
use redistinto_protocol::messages::instance::Hello;
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{ConnId, FolderId, InstanceName, Replacement, Term};
use std::io;

/// The coordinator dials no one, so its node is only its machine and these two functions.
pub fn coordinator_input(conn: ConnId, packet: Packet) -> coordinator::Input {
    match packet {
        Packet::ToCoordinator(message) => coordinator::Input::Message(conn, message),
        _ => coordinator::Input::Closed(conn),
    }
}

pub fn send_coordinator_output(output: coordinator::Output, net: &mut impl Network) {
    match output {
        coordinator::Output::Send(conn, reply) => net.send(conn, Packet::FromCoordinator(reply)),
        coordinator::Output::Close(conn) => net.close(conn),
        coordinator::Output::Greet { conn, greeting, .. } => {
            let refused = greeting.is_err();
            net.send(conn, Packet::CoordinatorGreeting(greeting));
            if refused {
                net.close(conn);
            }
        }
    }
}

pub struct PlannerNode {
    pub machine: Planner,
    pub link: Link,
    joined: bool,
}

impl PlannerNode {
    pub fn new(config: planner::Config) -> Self {
        Self { machine: Planner::new(config), link: Link::default(), joined: false }
    }

    pub fn receive(&mut self, conn: ConnId, packet: Packet, net: &mut impl Network) {
        match packet {
            Packet::ToPlanner(message) => self.machine.step(Input::Message(conn, message)),
            Packet::Closed if !self.link.is(conn) => self.machine.step(Input::Closed(conn)),
            Packet::CoordinatorGreeting(Ok(welcome)) => {
                self.joined = true;
                self.machine.step(Input::Joined(welcome.lease));
            }
            Packet::FromCoordinator(Reply::Planner(news)) => {
                self.machine.step(Input::Coordinator(news));
            }
            _ => {
                self.link.close(net);
                // The unsent requests were meant for the connection that is gone.
                self.machine.outputs().retain(|out| !matches!(out, Output::Coordinator(..)));
                if std::mem::take(&mut self.joined) {
                    self.machine.step(Input::CoordinatorLost);
                }
            }
        }
    }

    /// Sends what the machine has said so far, and dials the coordinator if need be.
    pub fn flush(&mut self, net: &mut impl Network) {
        for output in self.machine.outputs().drain(..) {
            match output {
                Output::Coordinator(id, request) => {
                    self.link.send(Packet::ToCoordinator(ToCoordinator::Planner(id, request)), net);
                }
                Output::Greet(conn, greeting) => net.send(conn, Packet::PlannerGreeting(greeting)),
                Output::Esi(conn, order) => net.send(conn, Packet::ToEsi(order)),
                Output::Operator(conn, news) => net.send(conn, Packet::ToOperator(news)),
                Output::Close(conn) => net.close(conn),
                Output::Log(_) | Output::Ready | Output::Quit => {}
            }
        }
        self.link.dial_if_due(Server::Coordinator, || Packet::hello(Role::Planner), net);
    }
}

pub struct InstanceNode<D> {
    pub name: InstanceName,
    pub machine: Instance<D>,
    pub link: Link,
    /// The term that it was elected for, if it is on etcd.
    pub term: Option<Term>,
    /// The newest of any coordinator that it has joined.
    coordinator_term: Option<Term>,
    folder: FolderId,
    replacement: Replacement,
}

impl<D: Disk + Clone> InstanceNode<D> {
    pub fn new(name: InstanceName, folder: FolderId, disk: D, replacement: Replacement) -> Self {
        let (machine, link) = (Instance::new(disk, replacement), Link::default());
        Self { name, machine, link, term: None, coordinator_term: None, folder, replacement }
    }

    /// Forgets all but the disk, as a process does when it ends.
    pub fn reset(&mut self) {
        self.machine = Instance::new(self.machine.disk().clone(), self.replacement);
        (self.link, self.term, self.coordinator_term) = Default::default();
    }

    pub fn dial_if_due(&mut self, net: &mut impl Network) {
        let hello = || {
            let roster = self.machine.roster().expect("a roster in memory can be read");
            let (name, version) = (self.name.clone(), roster.map(|roster| roster.version));
            Packet::hello(Role::Instance(Hello {
                term: self.term,
                coordinator_term: self.coordinator_term,
                name,
                folder: self.folder,
                fresh: false,
                version,
            }))
        };
        self.link.dial_if_due(Server::Coordinator, hello, net);
    }

    /// Serves these packets with one commit. If the disk fails, it leaves the coordinator.
    pub fn receive(
        &mut self,
        packets: impl IntoIterator<Item = (ConnId, Packet)>,
        net: &mut impl Network,
    ) -> io::Result<()> {
        let Self { machine, link, coordinator_term, .. } = self;
        let mut send =
            |report| link.send(Packet::ToCoordinator(ToCoordinator::Instance(report)), net);
        let (mut requests, mut closed, mut served) = (Vec::new(), false, Ok(()));
        for (_, packet) in packets.into_iter().filter(|(conn, _)| link.is(*conn)) {
            match packet {
                Packet::FromCoordinator(Reply::Instance(request)) => requests.push(request),
                Packet::CoordinatorGreeting(Ok(welcome)) => {
                    *coordinator_term = welcome.terms.term.max(*coordinator_term);
                    let offer = machine.join(welcome.terms.layout);
                    served = offer.map(|offer| offer.into_iter().for_each(&mut send));
                }
                _ => closed = true,
            }
        }
        if served.is_ok() && !requests.is_empty() {
            served = machine.turn(&requests, send);
        }
        if closed || served.is_err() {
            link.close(net);
        }
        served
    }
}
