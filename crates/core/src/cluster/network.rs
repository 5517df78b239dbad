//! What a node needs of a network.

use crate::coordinator::Reply;
use redistinto_protocol::messages::{
    Greeting, Role, Terms, ToCoordinator, ToPlanner, esi, operator,
};
use redistinto_protocol::{ConnId, Scale};
use std::time::Duration;

/// A message of any connection, or that connection's end.
#[derive(Clone, Debug)]
pub enum Packet {
    ToCoordinator(ToCoordinator),
    CoordinatorGreeting(Greeting<Terms>),
    FromCoordinator(Reply),
    ToPlanner(ToPlanner),
    PlannerGreeting(Greeting<Scale>),
    ToEsi(esi::Order),
    ToOperator(operator::News),
    Closed,
}

impl Packet {
    pub fn hello(role: Role) -> Self {
        Self::ToCoordinator(ToCoordinator::Hello(role))
    }
}

#[derive(Clone, Copy)]
pub enum Server {
    Coordinator,
    /// Any coordinator but the one on this connection.
    OtherCoordinator(ConnId),
    Planner,
}

/// The network as the running node sees it. A connection keeps its packets in order, and each of
/// its ends gets one [`Packet::Closed`] last, whoever closed it.
pub trait Network {
    fn now(&self) -> Duration;
    fn dial(&mut self, to: Server, hello: Packet) -> ConnId;
    fn send(&mut self, conn: ConnId, packet: Packet);
    fn close(&mut self, conn: ConnId);
    /// How long a node waits before it dials again.
    fn retry_delay(&mut self) -> Duration;
}

/// A connection to a server, which is dialed again after each loss.
#[derive(Default)]
pub struct Link {
    conn: Option<ConnId>,
    retry_at: Duration,
}

impl Link {
    /// Returns whether it dialed.
    pub fn dial_if_due(
        &mut self,
        to: Server,
        hello: impl FnOnce() -> Packet,
        net: &mut impl Network,
    ) -> bool {
        let due = self.next_dial().is_some_and(|at| at <= net.now());
        if due {
            self.conn = Some(net.dial(to, hello()));
        }
        due
    }

    /// `None` while it has a connection.
    pub fn next_dial(&self) -> Option<Duration> {
        self.conn.is_none().then_some(self.retry_at)
    }

    pub fn conn(&self) -> Option<ConnId> {
        self.conn
    }

    /// Whether this is its present connection, and not one that it has closed.
    pub fn is(&self, conn: ConnId) -> bool {
        self.conn == Some(conn)
    }

    pub fn send(&self, packet: Packet, net: &mut impl Network) {
        if let Some(conn) = self.conn {
            net.send(conn, packet);
        }
    }

    pub fn close(&mut self, net: &mut impl Network) {
        self.conn.take().into_iter().for_each(|conn| net.close(conn));
        self.retry_at = net.now() + net.retry_delay();
    }
}
