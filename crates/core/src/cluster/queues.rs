//! A network with no delay and no loss: one queue, in the order of sending.

use super::network::{Network, Packet, Server};
use redistinto_protocol::ConnId;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Address {
    Coordinator,
    Planner,
    #[default]
    Console,
    Instance(usize),
    Esi(usize),
    Client(usize),
}

#[derive(Default)]
pub struct Queues {
    pub now: Duration,
    pub packets: VecDeque<(Address, ConnId, Packet)>,
    /// The dialer and the server of each open connection.
    ends: BTreeMap<ConnId, [Address; 2]>,
    sender: Address,
    dialed: u64,
}

impl Queues {
    /// The network as this node sees it.
    pub fn at(&mut self, node: Address) -> &mut Self {
        self.sender = node;
        self
    }
}

impl Network for Queues {
    fn now(&self) -> Duration {
        self.now
    }

    fn dial(&mut self, to: Server, hello: Packet) -> ConnId {
        let server = match to {
            Server::Coordinator | Server::OtherCoordinator(_) => Address::Coordinator,
            Server::Planner => Address::Planner,
        };
        self.dialed += 1;
        let conn = ConnId(self.dialed);
        self.ends.insert(conn, [self.sender, server]);
        self.send(conn, hello);
        conn
    }

    fn send(&mut self, conn: ConnId, packet: Packet) {
        if let Some(&[dialer, server]) = self.ends.get(&conn) {
            let to = if self.sender == dialer { server } else { dialer };
            self.packets.push_back((to, conn, packet));
        }
    }

    fn close(&mut self, conn: ConnId) {
        let ends = self.ends.remove(&conn).into_iter().flatten();
        self.packets.extend(ends.map(|end| (end, conn, Packet::Closed)));
    }

    fn retry_delay(&mut self) -> Duration {
        Duration::from_millis(100)
    }
}
