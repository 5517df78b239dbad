//! Each program's loop. The servers' mirror their `server.rs`.

mod client;
mod coordinator;
mod esi;
mod instance;
mod operator;
mod planner;

use crate::Path;
use crate::disk::Hardware;
use crate::net::{Net, Packet};
use crate::oracle::Oracle;
use crate::plan::{COORDINATOR, Fault, Folder, How, LEASE, NodeId, Part, Plan};
use fastrand::Rng;
use redistinto_protocol::event::Event;
use redistinto_protocol::messages::client::Pass;
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{ConnId, Key};
use std::collections::BTreeMap;
use std::time::Duration;

pub type Inbox = Vec<(ConnId, Packet)>;

pub trait Program {
    /// Comes before the first turn of each life.
    fn start(&mut self, _cx: &mut Context) {}

    /// Deals with all that has arrived, and with the time.
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life;

    /// Forgets all but its disk. A loss of power may also come while it is down.
    fn crash(&mut self, how: How, cx: &mut Context);

    /// Has its folder replaced, just before a crash. Returns false if it declines.
    fn replace_folder(&mut self, _with: Folder, _cx: &mut Context) -> bool {
        false
    }
}

pub enum Life {
    /// Until a packet comes, or this time.
    Sleeps(Option<Duration>),
    Ends,
}

pub fn cast(plan: &Plan, id: NodeId, hardware: &Hardware, rng: Rng) -> Box<dyn Program> {
    let hardware = hardware.clone();
    match plan.cast[id].1.clone() {
        Part::Coordinator { distribution, delay, fickle } => {
            let replaces = |(_, fault): &(_, Fault)| matches!(fault, Fault::ReplaceFolder(_));
            let settings = coordinator::Settings {
                distribution,
                delay,
                fickle,
                layout: plan.layout,
                instances: plan.instances(),
                steady_clock: plan.faults.iter().any(replaces),
            };
            Box::new(coordinator::Shell::new(settings, hardware))
        }
        Part::Planner(config) => Box::new(planner::Shell::new(config)),
        Part::Instance { replacement, dump_every } => {
            Box::new(instance::Shell::new(replacement, dump_every, hardware, rng))
        }
        Part::Esi(work) => Box::new(esi::Esi::new(work)),
        Part::Client(errands) => Box::new(client::Client::new(errands)),
        Part::Operator { commands, lockstep } => {
            Box::new(operator::Operator::new(commands, lockstep, plan.keys.clone()))
        }
    }
}

/// The operator's last look at a cluster whose work is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audit {
    NotYet,
    Wanted,
    Passed,
}

/// All that a program can reach.
pub struct Context {
    /// The program whose turn it is.
    pub me: NodeId,
    pub net: Net,
    pub oracle: Oracle,
    pub rng: Rng,
    pub audit: Audit,
    pub schedule: Vec<Event>,
    /// The roster that each instance has on its disk.
    rosters: BTreeMap<NodeId, Roster>,
    /// The last pass that a holder of each key has lent.
    lent: BTreeMap<Key, Pass>,
}

impl Context {
    pub fn new(net: Net, oracle: Oracle, rng: Rng) -> Self {
        let (me, schedule, rosters, lent) = Default::default();
        Self { me, net, oracle, rng, audit: Audit::NotYet, schedule, rosters, lent }
    }

    pub fn now(&self) -> Duration {
        self.net.now
    }

    pub fn note(&mut self, path: Path) {
        self.oracle.reach.note(path);
    }

    fn send(&mut self, conn: ConnId, packet: Packet) {
        self.net.send(self.me, conn, packet);
    }

    fn close(&mut self, conn: ConnId) {
        self.net.close(self.me, conn);
    }
}

/// A dialer's connection, which it opens anew a while after each loss.
#[derive(Default)]
struct Line {
    conn: Option<ConnId>,
    retry_at: Duration,
}

impl Line {
    /// Dials if it is time to, and says whether it did.
    fn dial(&mut self, to: NodeId, hello: impl FnOnce() -> Packet, cx: &mut Context) -> bool {
        let due = self.deadline().is_some_and(|at| at <= cx.now());
        if due {
            self.conn = Some(cx.net.dial(cx.me, to, hello()));
        }
        due
    }

    fn join(&mut self, role: impl FnOnce() -> Role, cx: &mut Context) -> bool {
        self.dial(COORDINATOR, || Packet::ToCoordinator(ToCoordinator::Hello(role())), cx)
    }

    fn is(&self, conn: ConnId) -> bool {
        self.conn == Some(conn)
    }

    fn send(&self, packet: Packet, cx: &mut Context) {
        if let Some(conn) = self.conn {
            cx.send(conn, packet);
        }
    }

    fn tell(&self, message: ToCoordinator, cx: &mut Context) {
        self.send(Packet::ToCoordinator(message), cx);
    }

    fn hang_up(&mut self, cx: &mut Context) {
        if let Some(conn) = self.conn.take() {
            cx.close(conn);
        }
        self.retry_at = cx.now() + crate::plan::upto(&mut cx.rng, LEASE / 3);
    }

    fn deadline(&self) -> Option<Duration> {
        self.conn.is_none().then_some(self.retry_at)
    }
}
