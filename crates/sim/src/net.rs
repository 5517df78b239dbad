//! Connections, with the contract of the real ones.
//!
//! Each direction is first in, first out, and loses nothing until the connection is cut. Each end
//! learns of the end exactly once, in its own time, and hears nothing afterwards.

use crate::plan::{NodeId, upto};
use fastrand::Rng;
use redistinto_core::coordinator::Reply;
use redistinto_protocol::ConnId;
use redistinto_protocol::messages::{Greeting, Terms, ToCoordinator, ToPlanner, esi, operator};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Debug)]
pub enum Packet {
    ToCoordinator(ToCoordinator),
    Greeting(Greeting<Terms>),
    Reply(Reply),
    ToPlanner(ToPlanner),
    PlannerGreeting(Greeting<()>),
    Order(esi::Order),
    News(operator::News),
    Closed,
}

struct End {
    node: NodeId,
    sends: bool,
    hears: bool,
    /// When the last packet on its way here arrives.
    busy_until: Duration,
}

struct Connection {
    ends: [End; 2],
    cut: bool,
}

struct Delivery {
    conn: usize,
    side: usize,
    packet: Packet,
    /// The end's own conclusion, which needs no wire.
    local: bool,
}

pub struct Net {
    pub now: Duration,
    rng: Rng,
    /// The usual longest delay. One packet in fifty takes up to `slowest`.
    usual: Duration,
    slowest: Duration,
    /// How long a silence lasts before it counts as the end.
    patience: Duration,
    conns: Vec<Connection>,
    deliveries: BTreeMap<(Duration, u64), Delivery>,
    sent: u64,
}

impl Net {
    pub fn new(mut rng: Rng, slowest: Duration, patience: Duration) -> Self {
        let usual = upto(&mut rng, Duration::from_millis(2));
        let (now, conns, deliveries, sent) = Default::default();
        Self { now, rng, usual, slowest, patience, conns, deliveries, sent }
    }

    pub fn dial(&mut self, from: NodeId, to: NodeId, hello: Packet) -> ConnId {
        let end = |node| End { node, sends: true, hears: true, busy_until: Duration::ZERO };
        self.conns.push(Connection { ends: [end(from), end(to)], cut: false });
        let conn = ConnId(self.conns.len() as u64 - 1);
        self.send(from, conn, hello);
        conn
    }

    pub fn send(&mut self, from: NodeId, conn: ConnId, packet: Packet) {
        let (conn, side) = self.end_of(from, conn);
        let ends = &mut self.conns[conn].ends;
        if ends[side].sends {
            let longest = if self.rng.u8(..50) == 0 { self.slowest } else { self.usual };
            let to = &mut ends[1 - side];
            to.busy_until = to.busy_until.max(self.now + upto(&mut self.rng, longest));
            let at = to.busy_until;
            self.deliver(at, Delivery { conn, side: 1 - side, packet, local: false });
        }
    }

    /// Closes after what has been sent. The closer, too, still gets its `Closed`.
    pub fn close(&mut self, by: NodeId, conn: ConnId) {
        self.send(by, conn, Packet::Closed);
        let (conn, side) = self.end_of(by, conn);
        self.conns[conn].ends[side].sends = false;
        self.conclude(conn, side, self.usual);
    }

    /// Cuts one live connection, if there is any.
    pub fn cut_one(&mut self) {
        let live: Vec<_> =
            (0..self.conns.len()).filter(|&conn| self.conns[conn].is_live()).collect();
        if let Some(conn) = self.rng.choice(live) {
            self.cut(conn);
        }
    }

    /// Cuts all of a program's connections.
    pub fn isolate(&mut self, node: NodeId) {
        self.ends_at(node).into_iter().for_each(|(conn, _)| self.cut(conn));
    }

    /// A program is gone, and its system closes its sockets.
    pub fn hang_up(&mut self, node: NodeId) {
        for (conn, side) in self.ends_at(node) {
            self.close(node, ConnId(conn as u64));
            self.conns[conn].ends[side].hears = false;
        }
    }

    /// A program stops for so long. Its peers give it up if the silence outlasts their patience.
    pub fn freeze(&mut self, node: NodeId, time: Duration) {
        for (conn, side) in self.ends_at(node) {
            // Its last heartbeat is up to a quarter of a lease old.
            let silence = self.patience - upto(&mut self.rng, self.patience / 4);
            if silence < time {
                let closed = Delivery { conn, side: 1 - side, packet: Packet::Closed, local: true };
                self.deliver(self.now + silence, closed);
            }
        }
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.deliveries.keys().next().map(|(at, _)| *at)
    }

    /// The next packet, unless it is lost.
    pub fn arrive(&mut self) -> Option<(NodeId, ConnId, Packet)> {
        let (_, Delivery { conn, side, packet, local }) = self.deliveries.pop_first()?;
        let Connection { ends, cut } = &self.conns[conn];
        let (node, id) = (ends[side].node, ConnId(conn as u64));
        if !ends[side].hears || (*cut && !local) {
            return None;
        }
        if matches!(packet, Packet::Closed) {
            self.send(node, id, Packet::Closed);
            let end = &mut self.conns[conn].ends[side];
            (end.sends, end.hears) = (false, false);
        }
        Some((node, id, packet))
    }

    fn cut(&mut self, conn: usize) {
        self.conns[conn].cut = true;
        for side in 0..2 {
            // A reset tells at once, a silence only after a lease.
            let within = if self.rng.bool() { self.usual } else { self.patience };
            self.conclude(conn, side, within);
        }
    }

    fn conclude(&mut self, conn: usize, side: usize, within: Duration) {
        let at = self.now + upto(&mut self.rng, within);
        self.deliver(at, Delivery { conn, side, packet: Packet::Closed, local: true });
    }

    fn deliver(&mut self, at: Duration, delivery: Delivery) {
        self.sent += 1;
        self.deliveries.insert((at, self.sent), delivery);
    }

    fn end_of(&self, node: NodeId, conn: ConnId) -> (usize, usize) {
        let conn = conn.0 as usize;
        (conn, usize::from(self.conns[conn].ends[0].node != node))
    }

    fn ends_at(&self, node: NodeId) -> Vec<(usize, usize)> {
        let open = |&(conn, side): &(usize, usize)| {
            let end = &self.conns[conn].ends[side];
            end.node == node && end.hears
        };
        (0..self.conns.len())
            .map(|conn| self.end_of(node, ConnId(conn as u64)))
            .filter(open)
            .collect()
    }
}

impl Connection {
    fn is_live(&self) -> bool {
        !self.cut && self.ends.iter().all(|end| end.sends)
    }
}
