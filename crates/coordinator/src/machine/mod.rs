//! The coordinator's state machine: one input and the time in, [`Effects`] out.
//!
//! It has no socket, file or clock, and nothing that it does depends on hash order. Its parts:
//!
//! | Module | Job |
//! |---|---|
//! | `handing` | moving tokens, and telling those whom they reach |
//! | `statements` | ESIs and their statements |
//! | `console` | the planner, and the commands that change something |
//! | `queries` | the questions that change nothing |
//! | `clients` | lock clients, their leases and longest holds |
//! | `writes` | a value's way to an instance and back |
//! | `instances` | requests to instances, and their answers |
//! | `joining` | instances joining, leaving and being forgotten |

mod clients;
mod console;
mod effects;
mod handing;
mod instances;
mod joining;
mod queries;
mod statements;
mod writes;

pub use effects::{Effects, Output, Reply, SyncWhen};

use crate::Saved;
use crate::directory::Directory;
use crate::epoch::Epoch;
use crate::membership::Membership;
use crate::placement::Cursor;
use crate::tokens::Tokens;
use foldhash::HashMap;
use redistinto_protocol::messages::{Refusal, Role, Terms, ToCoordinator, Welcome};
use redistinto_protocol::{
    ClusterId, ConnId, Distribution, EsiId, Generation, Key, Layout, RequestId, Secret,
};
use std::collections::{BTreeMap, BTreeSet};
use std::{io, time::Duration};

pub struct Config {
    pub distribution: Distribution,
    pub layout: Layout,
    pub delay: Duration,
    pub lease: Duration,
    /// Whether to fill [`Effects::activity`].
    pub narrate: bool,
    /// The wall clock at time zero, since 1970.
    pub started: Duration,
    /// A new secret each time.
    pub secrets: Box<dyn FnMut() -> Secret + Send>,
    /// Fails if the disk would refuse a record.
    pub room: Box<dyn FnMut() -> io::Result<()> + Send>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Message(ConnId, ToCoordinator),
    /// Comes once for each connection, also for one that the machine itself closed.
    Closed(ConnId),
    /// [`Coordinator::deadline`] may have come.
    Time,
}

/// Who is on a connection.
#[derive(Clone, Copy, Debug)]
enum Peer {
    Planner,
    /// Until the planner vouches for it, and after it has ended, an ESI has no id.
    Esi(Secret, Option<EsiId>),
    Instance(crate::InstanceId),
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    /// The leases of the previous life are over.
    Grace,
    /// The statement at the head of the line has waited its delay.
    Delay,
    /// A disconnected client's lease is over.
    Lease(ConnId),
    /// A grant has reached its longest hold, or has had a lease's time to wind down.
    Hold(ConnId, RequestId),
    /// An instance may have owed an answer for too long.
    Answer(crate::InstanceId),
}

/// Whom an answer is for.
#[derive(Clone, Copy, Debug)]
enum Asker {
    Planner(ConnId, RequestId),
    Client(ConnId, RequestId),
}

pub struct Coordinator {
    config: Config,
    now: Duration,
    out: Effects,
    peers: HashMap<ConnId, Peer>,
    timers: BTreeSet<(Duration, Timer)>,
    epoch: Epoch,
    /// See [`Saved`].
    leases_cover: Option<(ClusterId, Generation)>,

    tokens: Tokens,
    /// Who waits to hear that a token has left its holder.
    unblocking: HashMap<Key, Vec<Asker>>,
    /// The keys that a client's `unlock` takes from an ESI or the console after this statement.
    deferred_unlocks: Vec<Key>,

    planner: Option<console::Planner>,
    /// ESIs' connections that the planner has not vouched for yet.
    strangers: HashMap<Secret, ConnId>,
    esis: BTreeMap<EsiId, statements::Esi>,
    line: statements::Line,

    clients: HashMap<ConnId, clients::Client>,
    /// How many of them have ever asked for a token.
    lockers: usize,

    membership: Membership,
    /// By [`InstanceId`](crate::InstanceId), as the members are.
    instances: Vec<instances::Instance>,
    directory: Directory,
    cursor: Cursor,
    in_flight: HashMap<Key, writes::InFlight>,
}

impl Coordinator {
    /// Starts at time zero.
    pub fn new(config: Config, mut saved: Saved) -> Self {
        let epoch = Epoch::new(saved.fence_ceiling, saved.leases, config.started);
        saved.membership.start();
        Self {
            config,
            now: Duration::ZERO,
            out: Effects::default(),
            peers: HashMap::default(),
            timers: epoch.grace_ends.map(|at| (at, Timer::Grace)).into_iter().collect(),
            epoch,
            leases_cover: saved.leases_cover,
            tokens: Tokens::default(),
            unblocking: HashMap::default(),
            deferred_unlocks: Vec::new(),
            planner: None,
            strangers: HashMap::default(),
            esis: BTreeMap::new(),
            line: statements::Line::default(),
            clients: HashMap::default(),
            lockers: 0,
            instances: (0..saved.membership.count()).map(|_| Default::default()).collect(),
            membership: saved.membership,
            directory: saved.directory,
            cursor: Cursor::default(),
            in_flight: HashMap::default(),
        }
    }

    pub fn step(&mut self, now: Duration, input: Input) {
        self.now = now;
        while let Some(&(at, timer)) = self.timers.first()
            && at <= now
        {
            self.timers.pop_first();
            self.ring(timer);
        }
        match input {
            Input::Message(conn, message) => self.receive(conn, message),
            Input::Closed(conn) => self.part(conn),
            Input::Time => {}
        }
        self.advance();
    }

    /// What the steps so far want done. The caller carries it out and empties it.
    pub fn effects(&mut self) -> &mut Effects {
        &mut self.out
    }

    /// When to step with [`Input::Time`], if nothing else comes first.
    pub fn deadline(&self) -> Option<Duration> {
        self.timers.first().map(|(at, _)| *at)
    }

    /// The token table, to look at.
    pub fn tokens(&self) -> &Tokens {
        &self.tokens
    }

    fn ring(&mut self, timer: Timer) {
        match timer {
            Timer::Grace => self.end_grace(),
            Timer::Delay => {}
            Timer::Answer(id) => self.check_answer_timeout(id),
            Timer::Lease(conn) => self.end_client(conn),
            Timer::Hold(conn, id) => self.hold_is_over(conn, id),
        }
    }

    fn receive(&mut self, conn: ConnId, message: ToCoordinator) {
        let handled = match (self.peers.get(&conn).copied(), message) {
            (None, ToCoordinator::Hello(role)) => return self.greet(conn, role),
            (Some(Peer::Client), ToCoordinator::Client(request)) => self.client_says(conn, request),
            (Some(Peer::Instance(id)), ToCoordinator::Instance(report)) => {
                self.instance_says(id, report)
            }
            (Some(Peer::Esi(_, Some(esi))), ToCoordinator::Esi(instruction)) => {
                self.esi_says(esi, instruction)
            }
            // The planner may end an ESI while its statement is on the way.
            (Some(Peer::Esi(_, None)), ToCoordinator::Esi(_)) => Ok(()),
            (Some(Peer::Planner), ToCoordinator::Planner(id, request)) => {
                return self.planner_says(conn, id, request);
            }
            (None, _) => return self.close(conn),
            _ => Err("it sent a message that is not for its kind of peer"),
        };
        if let Err(breach) = handled {
            tracing::warn!("closed connection {conn}: {breach}");
            self.close(conn);
        }
    }

    fn greet(&mut self, conn: ConnId, role: Role) {
        let secret = (self.config.secrets)();
        let trusted = matches!(role, Role::Planner | Role::Instance(_));
        let peer: Result<Peer, Refusal> = match role {
            Role::Planner => self.planner_arrives(conn),
            Role::Instance(hello) => self.instance_arrives(conn, hello),
            Role::Esi => {
                self.strangers.insert(secret, conn);
                Ok(Peer::Esi(secret, None))
            }
            Role::Client(label) => {
                self.clients.insert(conn, clients::Client::new(label, secret, self.now));
                Ok(Peer::Client)
            }
        };
        let greeting = peer.map(|peer| {
            self.peers.insert(conn, peer);
            Welcome {
                lease: self.config.lease,
                terms: Terms { secret, layout: self.config.layout },
            }
        });
        self.out.outputs.push(Output::Greet { conn, greeting, trusted });
    }

    /// Closes a connection and treats its peer as gone at once.
    fn close(&mut self, conn: ConnId) {
        self.out.outputs.push(Output::Close(conn));
        self.part(conn);
    }

    fn part(&mut self, conn: ConnId) {
        match self.peers.remove(&conn) {
            Some(Peer::Planner) => self.planner_leaves(),
            Some(Peer::Esi(_, Some(esi))) => self.esi_leaves(esi),
            Some(Peer::Esi(secret, None)) => _ = self.strangers.remove(&secret),
            Some(Peer::Instance(id)) => self.instance_leaves(id),
            Some(Peer::Client) => self.client_leaves(conn),
            None => {}
        }
    }
}
