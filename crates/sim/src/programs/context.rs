//! All that a program can use during its turn.

use crate::coverage::CodePath;
use crate::etcd::{Answer, Etcd};
use crate::injector::FaultInjector;
use crate::net::Net;
use crate::oracle::Oracle;
use crate::plan::{COORDINATOR, NodeId, PLANNER, Plan};
use crate::time::{CALL_TIMEOUT, Clock, LEASE, LONGEST_SILENCE, up_to};
use fastrand::Rng;
use redistinto_core::cluster::{Network, Packet, Server};
use redistinto_protocol::event::Event;
use redistinto_protocol::messages::client::{Pass, Request};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{ConnId, Key, RequestId};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// The operator's check, once all work is done, that nothing is stuck and every key can be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FinalCheck {
    NotYet,
    Wanted,
    Passed,
}

pub struct Context {
    /// The program whose turn it is.
    pub me: NodeId,
    pub net: Net,
    pub etcd: Etcd,
    /// One for each program.
    pub injectors: Vec<FaultInjector>,
    pub clocks: Vec<Clock>,
    /// The answers that have arrived, with the ids of their calls.
    pub etcd_answers: Vec<Vec<(u64, Answer)>>,
    /// Which of the coordinators each program dialed last.
    last_dialed: Vec<usize>,
    coordinators: Vec<NodeId>,
    /// All but the ESIs, the clients and the operator.
    servers: Vec<NodeId>,
    back_off: Duration,
    /// While this is set, it collects the packets in place of the network.
    pub held_back: Option<Vec<(ConnId, Packet)>>,
    pub oracle: Oracle,
    pub rng: Rng,
    pub final_check: FinalCheck,
    /// The planner's events, if the operator is in lockstep.
    pub schedule: Vec<Event>,
    /// The roster that each instance has on its disk.
    pub rosters: BTreeMap<NodeId, Roster>,
    /// The pass of each key's latest grant to a client. Any client may try to use it.
    pub passes: BTreeMap<Key, Pass>,
    /// The clients that hold a token, as far as they know.
    pub holders: BTreeSet<NodeId>,
    /// When each client first asked for each token, by its own clock.
    pub asked_at: BTreeMap<(NodeId, RequestId), Duration>,
}

impl Context {
    pub fn new(plan: &Plan, injectors: Vec<FaultInjector>, mut rng: Rng) -> Self {
        let (me, schedule, rosters, passes, asked_at, held_back) = Default::default();
        let programs = plan.nodes.len();
        let clock = |_| if plan.drift { Clock::drifting(&mut rng) } else { Clock::EXACT };
        Self {
            me,
            clocks: (0..programs).map(clock).collect(),
            net: Net::new(rng.fork(), plan.max_delay, LEASE),
            etcd: Etcd::new(rng.fork(), plan.etcd_mishaps),
            injectors,
            etcd_answers: vec![Vec::new(); programs],
            last_dialed: (0..programs).collect(),
            coordinators: plan.coordinators(),
            servers: (0..programs).filter(|id| plan.seat(*id) < plan.servers()).collect(),
            back_off: plan.back_off,
            held_back,
            oracle: Oracle::new(plan),
            rng,
            final_check: FinalCheck::NotYet,
            schedule,
            rosters,
            passes,
            holders: BTreeSet::new(),
            asked_at,
        }
    }

    /// The running program's.
    pub fn clock(&self) -> Clock {
        self.clocks[self.me]
    }

    /// The program that has this seat: the last to be elected, or the embedded one.
    pub fn leader(&self, seat: NodeId) -> NodeId {
        self.etcd.seats.get(&seat).and_then(|seat| seat.leader).unwrap_or(seat)
    }

    /// A new coordinator is active. The planner and the instances notice the old one's silence and
    /// dial the others. There are no heartbeats here, so their connections simply end.
    pub fn abandon_other_coordinators(&mut self) {
        let is_server = |id| self.servers.contains(&id);
        for &other in self.coordinators.iter().filter(|other| **other != self.me) {
            self.net.abandon(other, is_server, CALL_TIMEOUT);
        }
    }

    /// The running program's next address in its list of coordinators.
    fn next_coordinator(&mut self, except: Option<NodeId>) -> NodeId {
        let last = &mut self.last_dialed[self.me];
        *last = (*last + 1) % self.coordinators.len();
        let next = self.coordinators[*last];
        if Some(next) == except { self.next_coordinator(None) } else { next }
    }

    pub fn count(&mut self, path: CodePath) {
        self.oracle.coverage.count(path);
    }
}

impl Network for Context {
    fn now(&self) -> Duration {
        self.clock().shows(self.net.now)
    }

    fn dial(&mut self, to: Server, hello: Packet) -> ConnId {
        let role = match &hello {
            Packet::ToCoordinator(ToCoordinator::Hello(role)) => Some(role),
            _ => None,
        };
        let times_out = match role {
            None | Some(Role::Esi) => false,
            Some(Role::Client(_)) => true,
            Some(_) => self.coordinators.len() > 1,
        };
        let to = match to {
            // An ESI's node dials only once, so it is given the right address.
            Server::Coordinator if role == Some(&Role::Esi) => self.leader(COORDINATOR),
            Server::Coordinator => self.next_coordinator(None),
            Server::OtherCoordinator(silent) => {
                self.count(CodePath::Search);
                self.next_coordinator(Some(self.net.server_of(silent)))
            }
            Server::Planner => PLANNER,
        };
        let is_elected = matches!(role, Some(Role::Instance(hello)) if hello.term.is_some());
        let conn = self.net.dial(self.me, to, hello);
        if is_elected {
            self.net.time_out_silence(conn, LONGEST_SILENCE);
        }
        if times_out {
            self.net.time_out_hello(conn, CALL_TIMEOUT);
        }
        conn
    }

    /// An instance has a crash point before each of its reports.
    fn send(&mut self, conn: ConnId, packet: Packet) {
        if let Packet::ToCoordinator(ToCoordinator::Instance(report)) = &packet {
            self.oracle.instance_reports(report);
            if !self.injectors[self.me].survives() {
                return;
            }
        }
        if let Packet::ToCoordinator(ToCoordinator::Client(Request::Lock { id, waited, .. })) =
            &packet
            && let Some(&asked_at) = self.asked_at.get(&(self.me, *id))
        {
            assert!(
                *waited == self.now() - asked_at,
                "a waiter lost its place: it understates its wait"
            );
        }
        match &mut self.held_back {
            Some(packets) => packets.push((conn, packet)),
            None => self.net.send(self.me, conn, packet),
        }
    }

    fn close(&mut self, conn: ConnId) {
        self.net.close(self.me, conn);
    }

    fn retry_delay(&mut self) -> Duration {
        up_to(&mut self.rng, self.back_off)
    }
}
