//! All that the coordinator's machine remembers.

use super::effects::Effects;
use super::peers::{Asker, Client, Esi, InFlight, Instance, Peer, Planner, Statements};
use crate::coordinator::directory::Directory;
use crate::coordinator::epoch::Epoch;
use crate::coordinator::membership::Membership;
use crate::coordinator::placement::Cursor;
use crate::coordinator::record::InstanceId;
use crate::coordinator::saved::Saved;
use crate::coordinator::token_table::TokenTable;
use foldhash::HashMap;
use redistinto_protocol::{
    ClusterId, ConnId, Distribution, EsiId, Generation, Key, Layout, RequestId, Secret, Term,
};
use std::collections::{BTreeMap, BTreeSet};
use std::{io, time::Duration};

pub struct Config {
    pub distribution: Distribution,
    pub layout: Layout,
    pub delay: Duration,
    pub lease: Duration,
    /// The term that this coordinator was elected for, if it is on etcd.
    pub term: Option<Term>,
    /// Whether to fill [`Effects::activity`].
    pub narrate: bool,
    /// The wall clock at time zero, since 1970.
    pub started: Duration,
    /// A new secret each time.
    pub secrets: Box<dyn FnMut() -> Secret + Send>,
    /// Fails if the disk would refuse a record.
    pub room: Box<dyn FnMut() -> io::Result<()> + Send>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// The leases of the previous run are over.
    Grace,
    /// The next statement has waited its delay.
    Delay,
    /// A disconnected client's lease is over.
    Lease(ConnId),
    /// A grant has reached its longest hold, or was revoked a lease ago.
    Hold(ConnId, RequestId),
    /// An instance may have owed an answer for too long.
    Answer(InstanceId),
}

pub struct Coordinator {
    pub(super) config: Config,
    pub(super) now: Duration,
    pub(super) out: Effects,
    pub(super) peers: HashMap<ConnId, Peer>,
    pub(super) timers: BTreeSet<(Duration, Timer)>,
    pub(super) epoch: Epoch,
    /// See [`Saved`].
    pub(super) leases_cover: Option<(ClusterId, Generation)>,

    pub(super) tokens: TokenTable,
    /// The `unblock`s and `unlock`s that are answered when a token has left its holder.
    pub(super) unblocking: HashMap<Key, Vec<Asker>>,
    /// The keys that a client's `unlock` takes from an ESI or the console after this statement.
    pub(super) deferred_unlocks: Vec<Key>,

    pub(super) planner: Option<Planner>,
    /// ESIs' connections that the planner has not admitted yet, by the secret that each was told.
    pub(super) unadmitted: HashMap<Secret, ConnId>,
    pub(super) esis: BTreeMap<EsiId, Esi>,
    pub(super) statements: Statements,

    pub(super) clients: HashMap<ConnId, Client>,
    /// How many of them have ever asked for a token.
    pub(super) lockers: usize,

    pub(super) membership: Membership,
    /// By [`InstanceId`], as the members are.
    pub(super) instances: Vec<Instance>,
    pub(super) directory: Directory,
    pub(super) cursor: Cursor,
    pub(super) in_flight: HashMap<Key, InFlight>,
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
            tokens: TokenTable::default(),
            unblocking: HashMap::default(),
            deferred_unlocks: Vec::new(),
            planner: None,
            unadmitted: HashMap::default(),
            esis: BTreeMap::new(),
            statements: Statements::default(),
            clients: HashMap::default(),
            lockers: 0,
            instances: (0..saved.membership.count()).map(|_| Default::default()).collect(),
            membership: saved.membership,
            directory: saved.directory,
            cursor: Cursor::default(),
            in_flight: HashMap::default(),
        }
    }
}
