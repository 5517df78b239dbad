//! All that a program can use during its turn.

use crate::coverage::CodePath;
use crate::injector::FaultInjector;
use crate::net::Net;
use crate::oracle::Oracle;
use crate::plan::{COORDINATOR, NodeId, PLANNER};
use crate::time::{LEASE, up_to};
use fastrand::Rng;
use redistinto_core::cluster::{Network, Packet, Server};
use redistinto_protocol::event::Event;
use redistinto_protocol::messages::ToCoordinator;
use redistinto_protocol::messages::client::Pass;
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{ConnId, Key};
use std::collections::BTreeMap;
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
    /// One for each program.
    pub injectors: Vec<FaultInjector>,
    pub oracle: Oracle,
    pub rng: Rng,
    pub final_check: FinalCheck,
    /// The planner's events, if the operator is in lockstep.
    pub schedule: Vec<Event>,
    /// The roster that each instance has on its disk.
    pub rosters: BTreeMap<NodeId, Roster>,
    /// The pass of each key's latest grant to a client. Any client may try to use it.
    pub passes: BTreeMap<Key, Pass>,
}

impl Context {
    pub fn new(net: Net, injectors: Vec<FaultInjector>, oracle: Oracle, rng: Rng) -> Self {
        let (me, schedule, rosters, passes) = Default::default();
        Self {
            me,
            net,
            injectors,
            oracle,
            rng,
            final_check: FinalCheck::NotYet,
            schedule,
            rosters,
            passes,
        }
    }

    pub fn count(&mut self, path: CodePath) {
        self.oracle.coverage.count(path);
    }
}

impl Network for Context {
    fn now(&self) -> Duration {
        self.net.now
    }

    fn dial(&mut self, to: Server, hello: Packet) -> ConnId {
        let to = match to {
            Server::Coordinator => COORDINATOR,
            Server::Planner => PLANNER,
        };
        self.net.dial(self.me, to, hello)
    }

    /// An instance has a crash point before each of its reports.
    fn send(&mut self, conn: ConnId, packet: Packet) {
        if let Packet::ToCoordinator(ToCoordinator::Instance(report)) = &packet {
            self.oracle.instance_reports(report);
            if !self.injectors[self.me].survives() {
                return;
            }
        }
        self.net.send(self.me, conn, packet);
    }

    fn close(&mut self, conn: ConnId) {
        self.net.close(self.me, conn);
    }

    fn retry_delay(&mut self) -> Duration {
        up_to(&mut self.rng, LEASE / 3)
    }
}
