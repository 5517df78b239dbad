//! A network with delays and broken connections.
//!
//! As with TCP, each direction is first in, first out, and loses nothing until the connection is
//! cut. Each end learns of the close exactly once, perhaps later than the other, and receives
//! nothing afterwards.

use crate::plan::NodeId;
use crate::time::{percent, up_to};
use fastrand::Rng;
use redistinto_core::cluster::Packet;
use redistinto_protocol::ConnId;
use std::collections::BTreeMap;
use std::time::Duration;

struct End {
    node: NodeId,
    sends: bool,
    receives: bool,
    /// When the last packet on its way here arrives.
    last_arrival: Duration,
    /// How long the peer may be silent before this end closes the connection.
    timeout: Duration,
}

struct Connection {
    ends: [End; 2],
    cut: bool,
    /// Nothing arrives before then.
    stalled_until: Duration,
    /// The dialer has received something.
    answered: bool,
}

struct Delivery {
    conn: usize,
    side: usize,
    packet: Packet,
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Peer,
    /// A `Closed` that the end finds out by itself, as by a timeout. It arrives even after a cut.
    Local,
    /// The same, unless the hello has been answered by then.
    HelloTimeout,
}

pub struct Net {
    pub now: Duration,
    rng: Rng,
    /// The usual longest delay. One packet in fifty takes up to `max_delay`.
    usual_delay: Duration,
    max_delay: Duration,
    /// That of a new connection's ends.
    timeout: Duration,
    conns: Vec<Connection>,
    deliveries: BTreeMap<(Duration, u64), Delivery>,
    sent: u64,
    /// When each program's last stall began, and how long it lasts.
    stalls: BTreeMap<NodeId, (Duration, Duration)>,
}

impl Net {
    pub fn new(mut rng: Rng, max_delay: Duration, timeout: Duration) -> Self {
        let usual_delay = up_to(&mut rng, percent(2));
        let (now, conns, deliveries, sent, stalls) = Default::default();
        Self { now, rng, usual_delay, max_delay, timeout, conns, deliveries, sent, stalls }
    }

    pub fn dial(&mut self, from: NodeId, to: NodeId, hello: Packet) -> ConnId {
        let (last_arrival, timeout) = (Duration::ZERO, self.timeout);
        let end = |node| End { node, sends: true, receives: true, last_arrival, timeout };
        let stall = self.stalls.get(&from).filter(|(began, time)| self.now < *began + *time / 2);
        let stalled_until = stall.map_or(Duration::ZERO, |(began, time)| *began + *time);
        // Its hello may just overtake what is held up on its old connections.
        let stalled_until = stalled_until.saturating_sub(self.usual_delay / 2);
        let ends = [end(from), end(to)];
        self.conns.push(Connection { ends, cut: false, stalled_until, answered: false });
        let conn = ConnId(self.conns.len() as u64 - 1);
        self.send(from, conn, hello);
        conn
    }

    /// The dialer gives up this connection, unless its hello is answered in time.
    pub fn time_out_hello(&mut self, conn: ConnId, after: Duration) {
        let (conn, source) = (conn.0 as usize, Source::HelloTimeout);
        self.deliver(self.now + after, Delivery { conn, side: 0, packet: Packet::Closed, source });
    }

    /// The dialer gives up this connection after a silence this long.
    pub fn time_out_silence(&mut self, conn: ConnId, after: Duration) {
        self.conns[conn.0 as usize].ends[0].timeout = after;
    }

    /// The program that was dialed.
    pub fn server_of(&self, conn: ConnId) -> NodeId {
        self.conns[conn.0 as usize].ends[1].node
    }

    /// When something that a program sends now gets on its way.
    pub fn departure(&self, from: NodeId) -> Duration {
        self.stalls.get(&from).map_or(self.now, |(began, time)| self.now.max(*began + *time))
    }

    pub fn send(&mut self, from: NodeId, conn: ConnId, packet: Packet) {
        let (conn, side) = self.end_of(from, conn);
        let ends = &mut self.conns[conn].ends;
        if ends[side].sends {
            let longest = if self.rng.u8(..50) == 0 { self.max_delay } else { self.usual_delay };
            let to = &mut ends[1 - side];
            to.last_arrival = to.last_arrival.max(self.now + up_to(&mut self.rng, longest));
            let at = to.last_arrival;
            self.deliver(at, Delivery { conn, side: 1 - side, packet, source: Source::Peer });
        }
    }

    /// What has been sent is still delivered. The end that closes also gets a `Closed`.
    pub fn close(&mut self, by: NodeId, conn: ConnId) {
        self.send(by, conn, Packet::Closed);
        let (conn, side) = self.end_of(by, conn);
        self.conns[conn].ends[side].sends = false;
        self.notice_close(conn, side, self.usual_delay);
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

    /// The same, and both ends notice at once.
    pub fn reset(&mut self, node: NodeId) {
        for (conn, _) in self.ends_at(node) {
            self.conns[conn].cut = true;
            (0..2).for_each(|side| self.notice_close(conn, side, self.usual_delay));
        }
    }

    /// See [`Fault::Stall`](crate::plan::Fault::Stall).
    pub fn stall(&mut self, node: NodeId, time: Duration) {
        self.stalls.insert(node, (self.now, time));
        for (conn, side) in self.ends_at(node) {
            self.conns[conn].stalled_until = self.conns[conn].stalled_until.max(self.now + time);
            self.notice_close(conn, side, time / 8);
        }
    }

    /// Within this time, the dialers that match give up their connections to `server`.
    pub fn abandon(&mut self, server: NodeId, dialers: impl Fn(NodeId) -> bool, within: Duration) {
        for conn in 0..self.conns.len() {
            let [dialer, dialed] = &self.conns[conn].ends;
            if dialed.node == server && dialer.receives && dialers(dialer.node) {
                self.notice_close(conn, 0, within);
            }
        }
    }

    /// Closes all of a program's connections, as the operating system does when it exits.
    pub fn close_all(&mut self, node: NodeId) {
        for (conn, side) in self.ends_at(node) {
            self.close(node, ConnId(conn as u64));
            self.conns[conn].ends[side].receives = false;
        }
    }

    /// A program is silent for this long. Its peers close their connections if they time out.
    pub fn freeze(&mut self, node: NodeId, time: Duration) {
        for (conn, side) in self.ends_at(node) {
            // Its last heartbeat is up to a quarter of the timeout old.
            let timeout = self.conns[conn].ends[1 - side].timeout;
            let silence = timeout - up_to(&mut self.rng, timeout / 4);
            if silence < time {
                let closed = Delivery {
                    conn,
                    side: 1 - side,
                    packet: Packet::Closed,
                    source: Source::Local,
                };
                self.deliver(self.now + silence, closed);
            }
        }
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.deliveries.keys().next().map(|(at, _)| *at)
    }

    /// The next packet, unless it is lost.
    pub fn arrive(&mut self) -> Option<(NodeId, ConnId, Packet)> {
        let ((_, order), delivery) = self.deliveries.pop_first()?;
        let Connection { ends, cut, stalled_until, answered } = &mut self.conns[delivery.conn];
        if delivery.source == Source::Peer && self.now < *stalled_until {
            self.deliveries.insert((*stalled_until, order), delivery);
            return None;
        }
        let Delivery { conn, side, packet, source } = delivery;
        let (node, id) = (ends[side].node, ConnId(conn as u64));
        let is_lost = match source {
            Source::Peer => *cut,
            Source::Local => false,
            Source::HelloTimeout => *answered,
        };
        if is_lost || !ends[side].receives {
            return None;
        }
        *answered |= side == 0;
        if matches!(packet, Packet::Closed) {
            self.send(node, id, Packet::Closed);
            let end = &mut self.conns[conn].ends[side];
            (end.sends, end.receives) = (false, false);
        }
        Some((node, id, packet))
    }

    fn cut(&mut self, conn: usize) {
        self.conns[conn].cut = true;
        for side in 0..2 {
            // An end notices a reset at once, and a silence only when it times out.
            let timeout = self.conns[conn].ends[side].timeout;
            let within = if self.rng.bool() { self.usual_delay } else { timeout };
            self.notice_close(conn, side, within);
        }
    }

    fn notice_close(&mut self, conn: usize, side: usize, within: Duration) {
        let at = self.now + up_to(&mut self.rng, within);
        self.deliver(at, Delivery { conn, side, packet: Packet::Closed, source: Source::Local });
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
            end.node == node && end.receives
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
