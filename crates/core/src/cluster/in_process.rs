//! The nodes on a network that never fails, driven by the caller.

use super::clients::{ClientNode, EsiNode};
use super::memory_disk::MemoryDisk;
use super::network::{Network, Packet, Server};
use super::queues::{Address, Queues};
use super::servers::{InstanceNode, PlannerNode, coordinator_input, send_coordinator_output};
use crate::client::{self, Session};
use crate::coordinator::token_table::Party;
use crate::coordinator::{self, Coordinator, Input, Saved};
use crate::planner;
use redistinto_protocol::console::{Command, Reply};
use redistinto_protocol::event::Event;
use redistinto_protocol::limits::UNSEEN_EVENTS;
use redistinto_protocol::messages::operator::{News, Watch};
use redistinto_protocol::messages::{ToPlanner, esi::Order};
use redistinto_protocol::{
    ConnId, Distribution, FolderId, InstanceName, Label, Layout, Replacement, RequestId, Secret,
};
use std::time::Duration;

/// The programs' settings that can change an event. Instances dump only at a clean stop.
pub struct Settings {
    pub distribution: Distribution,
    pub layout: Layout,
    pub lease: Duration,
    pub planner: planner::Config,
    /// In the order of joining.
    pub instances: Vec<(InstanceName, Replacement)>,
}

#[derive(Debug)]
pub enum Output {
    Event(Event),
    /// The reply to a command, or the planner's refusal of an ESI.
    Reply(Reply),
    /// News for the lock client with this index.
    Client(usize, client::Event<(), ()>),
}

/// A command or a new ESI takes effect during the next [`run`](Self::run). To get the events of a
/// scenario, start the planner paused, and run to the end after each step.
pub struct Cluster {
    net: Queues,
    coordinator: Coordinator,
    planner: PlannerNode,
    /// One that is stopped has no connection.
    instances: Vec<InstanceNode<MemoryDisk>>,
    /// `None` once it has ended.
    esis: Vec<Option<EsiNode>>,
    clients: Vec<ClientNode<()>>,
    console: ConnId,
    events_seen: u64,
}

impl Cluster {
    /// Starts the servers, and skips the events of that start.
    pub fn new(Settings { distribution, layout, lease, planner, instances }: Settings) -> Self {
        // There is no one to keep secrets from, so they need only differ.
        let mut secrets = (0..).map(Secret);
        let config = coordinator::Config {
            distribution,
            layout,
            lease,
            delay: Duration::ZERO,
            term: None,
            rejoin_wait: Duration::ZERO,
            narrate: false,
            audit_all: false,
            started: Duration::ZERO,
            secrets: Box::new(move || secrets.next().expect("the range has no end")),
            room: Box::new(|| Ok(())),
        };
        let (mut net, mut planner) = (Queues::default(), PlannerNode::new(planner));
        planner.flush(net.at(Address::Planner));
        let hello = Packet::ToPlanner(ToPlanner::Operator(Watch::Everything));
        let console = net.at(Address::Console).dial(Server::Planner, hello);
        let coordinator = Coordinator::new(config, Saved::default());
        let (esis, clients) = Default::default();
        let mut cluster = Self {
            net,
            coordinator,
            planner,
            instances: Vec::new(),
            esis,
            clients,
            console,
            events_seen: 0,
        };
        cluster.run().for_each(drop);
        for ((name, replacement), folder) in instances.into_iter().zip((1..).map(FolderId)) {
            let node = InstanceNode::new(name.clone(), folder, MemoryDisk::default(), replacement);
            cluster.instances.push(node);
            cluster.start_instance(&name);
            cluster.run().for_each(drop);
        }
        cluster
    }

    /// Delivers packets until none is left, in no time. The work is done as the outputs are taken,
    /// so the caller can stop a long run, or go on with it later.
    pub fn run(&mut self) -> impl Iterator<Item = Output> {
        self.run_for(Duration::ZERO)
    }

    /// Like [`run`](Self::run), but this much time passes, for the leases and longest holds.
    pub fn run_for(&mut self, time: Duration) -> impl Iterator<Item = Output> {
        let end = self.net.now + time;
        std::iter::from_fn(move || {
            loop {
                while let Some((to, conn, packet)) = self.net.packets.pop_front() {
                    if let Some(output) = self.deliver(to, conn, packet) {
                        return Some(output);
                    }
                }
                if self.net.now == end {
                    return None;
                }
                let deadlines = self.clients.iter().map(ClientNode::deadline);
                let deadlines = deadlines.chain([self.coordinator.deadline()]).flatten();
                self.net.now = deadlines.fold(end, Duration::min).max(self.net.now);
                self.step_coordinator(Input::Time);
                for (index, client) in self.clients.iter_mut().enumerate() {
                    client.keep_alive(self.net.at(Address::Client(index)));
                }
            }
        })
    }

    pub fn command(&mut self, command: Command) {
        self.tell_planner(ToPlanner::Command(RequestId(0), command));
    }

    pub fn start_esi(&mut self, mut esi: EsiNode) {
        esi.start(self.net.at(Address::Esi(self.esis.len())));
        self.esis.push(Some(esi));
    }

    /// Returns false unless the settings name this instance, and it was stopped.
    pub fn start_instance(&mut self, name: &InstanceName) -> bool {
        self.instance(name, false).map(|(node, net)| node.dial_if_due(net)).is_some()
    }

    /// Only a `clean` stop saves the values that were not stored. Returns false unless it was
    /// running.
    pub fn stop_instance(&mut self, name: &InstanceName, clean: bool) -> bool {
        let Some((node, net)) = self.instance(name, true) else { return false };
        if clean {
            node.machine.dump().expect("a disk in memory never fails");
        }
        node.link.close(net);
        node.reset();
        true
    }

    /// Clients are numbered from 0. Each has a session after the next run.
    pub fn add_client(&mut self, label: Label) {
        let mut client = ClientNode::new(label);
        client.keep_alive(self.net.at(Address::Client(self.clients.len())));
        self.clients.push(client);
    }

    /// Acts on this client's session, and sends what comes of it.
    pub fn act<T>(
        &mut self,
        client: usize,
        action: impl FnOnce(&mut Session<(), ()>) -> T,
    ) -> Option<T> {
        self.clients[client].act(action, self.net.at(Address::Client(client)))
    }

    /// The index of the connected client that this party is.
    pub fn client_index(&self, party: Party) -> Option<usize> {
        let Party::Client(session, _) = party else { return None };
        let conn = self.coordinator.connection_of(session)?;
        self.clients.iter().position(|client| client.link.is(conn))
    }

    pub fn coordinator(&self) -> &Coordinator {
        &self.coordinator
    }

    pub fn now(&self) -> Duration {
        self.net.now
    }

    fn deliver(&mut self, to: Address, conn: ConnId, packet: Packet) -> Option<Output> {
        let net = self.net.at(to);
        match (to, packet) {
            (Address::Coordinator, packet) => {
                self.step_coordinator(coordinator_input(conn, packet))
            }
            (Address::Planner, packet) => {
                self.planner.receive(conn, packet, net);
                self.planner.flush(net);
            }
            (Address::Instance(index), packet) => {
                let served = self.instances[index].receive([(conn, packet)], net);
                served.expect("a disk in memory never fails");
            }
            (Address::Esi(_), Packet::ToEsi(Order::Refused(reason))) => {
                return Some(Output::Reply(Err(reason)));
            }
            (Address::Esi(index), packet) => {
                _ = self.esis[index].take_if(|esi| !esi.receive(packet, net))
            }
            (Address::Client(index), packet) => {
                // Only a resume gives several events, and no connection breaks here.
                let event = self.clients[index].receive(conn, packet, net).pop()?;
                return Some(Output::Client(index, event));
            }
            (Address::Console, Packet::ToOperator(News::Reply(_, reply))) => {
                return Some(Output::Reply(reply));
            }
            (Address::Console, Packet::ToOperator(News::Event(event))) => {
                self.events_seen += 1;
                if self.events_seen.is_multiple_of(UNSEEN_EVENTS / 4) {
                    self.tell_planner(ToPlanner::Seen(self.events_seen));
                }
                return Some(Output::Event(event));
            }
            (Address::Console, _) => {}
        }
        None
    }

    /// The coordinator never restarts here, so its records are not kept.
    fn step_coordinator(&mut self, input: Input) {
        self.coordinator.step(self.net.now, input);
        for output in std::mem::take(self.coordinator.effects()).outputs {
            send_coordinator_output(output, self.net.at(Address::Coordinator));
        }
    }

    fn tell_planner(&mut self, message: ToPlanner) {
        self.net.at(Address::Console).send(self.console, Packet::ToPlanner(message));
    }

    /// The instance with its network, if it is `running` or stopped as asked.
    fn instance(
        &mut self,
        name: &InstanceName,
        running: bool,
    ) -> Option<(&mut InstanceNode<MemoryDisk>, &mut Queues)> {
        let (index, node) =
            self.instances.iter_mut().enumerate().find(|(_, node)| node.name == *name)?;
        (node.link.next_dial().is_none() == running)
            .then_some((node, self.net.at(Address::Instance(index))))
    }
}
