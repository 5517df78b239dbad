//! All that the coordinator's machine remembers.

use super::effects::Effects;
use super::in_flight::InFlight;
use super::peers::{Asker, Esi, Instance, Peer, Planner, Session, Statements};
use crate::coordinator::directory::Directory;
use crate::coordinator::fact::HoldEnd;
use crate::coordinator::fences::Fences;
use crate::coordinator::membership::Membership;
use crate::coordinator::placement::Cursor;
use crate::coordinator::record::{InstanceId, Restore};
use crate::coordinator::token_table::{SessionId, TokenTable};
use crate::coordinator::value_cache::ValueCache;
use foldhash::HashMap;
use redistinto_protocol::messages::bulk::Bulk;
use redistinto_protocol::messages::client::Call;
use redistinto_protocol::{
    ConnId, Distribution, EsiId, Fence, Key, Layout, RequestId, Secret, Term,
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
    /// How long a client's call waits for an instance that is away to join again, or for its standby.
    pub rejoin_wait: Duration,
    /// Whether to fill [`Effects::activity`].
    pub narrate: bool,
    /// Whether [`Effects::facts`] names the key and the holder of every hold, or only of those that are ended by force.
    pub audit_all: bool,
    /// The wall clock at time zero, since 1970.
    pub started: Duration,
    /// A new secret each time.
    pub secrets: Box<dyn FnMut() -> Secret + Send>,
    /// Fails if the disk would refuse a record.
    pub room: Box<dyn FnMut() -> io::Result<()> + Send>,
}

impl Config {
    /// An embedded instance gets time to dial again. On etcd a standby takes over after `failover`,
    /// and later if etcd must elect a leader too.
    pub fn rejoin_wait(failover: Option<Duration>) -> Duration {
        failover.map_or(Duration::from_secs(2), |failover| failover + Duration::from_secs(3))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// The leases of clients whose sessions are not on record are over.
    UnrecordedLeases,
    /// Calls wait no longer for some instance that is away.
    Rejoin,
    /// The next statement has waited its delay.
    Delay,
    /// The lease of a session that is disconnected or awaited may be over.
    Lease(SessionId),
    /// A grant has reached its longest hold, or was revoked a lease ago.
    Hold(SessionId, RequestId),
    /// An instance may have owed an answer for too long.
    Answer(InstanceId),
}

/// The time after a start in which nothing is granted, because earlier clients may hold any token.
pub(super) struct Grace {
    /// How many sessions on record have neither come back nor used up their lease.
    pub awaited: usize,
    /// The grants that earlier runs took from live sessions.
    pub taken: BTreeSet<Fence>,
    /// Until then, clients whose sessions are not on record may hold tokens.
    pub unrecorded_until: Option<Duration>,
}

impl Grace {
    pub fn is_on(&self) -> bool {
        self.awaited > 0 || self.unrecorded_until.is_some()
    }
}

pub struct Coordinator {
    pub(super) config: Config,
    pub(super) now: Duration,
    pub(super) out: Effects,
    pub(super) peers: HashMap<ConnId, Peer>,
    pub(super) timers: BTreeSet<(Duration, Timer)>,
    pub(super) fences: Fences,
    pub(super) grace: Grace,

    pub(super) tokens: TokenTable,
    /// The `unblock`s and `unlock`s that are answered when a token has left its holder.
    pub(super) unblocking: HashMap<Key, Vec<Asker>>,
    /// The keys that a client's `unlock` takes from an ESI or the console after this statement.
    pub(super) deferred_unlocks: Vec<Key>,
    /// Why the present hold of each of these keys is about to end.
    pub(super) forced_ends: HashMap<Key, HoldEnd>,

    pub(super) planner: Option<Planner>,
    /// ESIs' connections that the planner has not admitted yet, by the secret that each was told.
    pub(super) unadmitted: HashMap<Secret, ConnId>,
    pub(super) esis: BTreeMap<EsiId, Esi>,
    pub(super) statements: Statements,

    pub(super) sessions: HashMap<SessionId, Session>,
    pub(super) session_ids: HashMap<Secret, SessionId>,
    pub(super) sessions_made: u64,
    /// The sessions that run under each grant.
    pub(super) nested: BTreeSet<(Fence, SessionId)>,
    /// The queued requests for detached grants, by their request ids.
    pub(super) queued_detached: BTreeSet<(Secret, SessionId, RequestId)>,
    /// Calls that wait for an awaited session or for an instance, by their key.
    pub(super) postponed: BTreeMap<Key, Vec<(SessionId, RequestId, Call)>>,
    /// Calls that wait for every instance.
    pub(super) postponed_bulk: Vec<(SessionId, RequestId, Bulk)>,
    /// After a start, calls wait until then for any instance.
    pub(super) rejoin_ends: Duration,

    pub(super) membership: Membership,
    /// By [`InstanceId`], as the members are.
    pub(super) instances: Vec<Instance>,
    pub(super) directory: Directory,
    pub(super) restore: Option<Restore>,
    pub(super) cursor: Cursor,
    pub(super) in_flight: HashMap<Key, InFlight>,
    pub(super) values: ValueCache,
}

impl Coordinator {
    /// The time on the token table's clock. It starts far above zero, because a reclaimed grant or a
    /// place in a queue can be older than this run.
    pub(super) fn token_time(&self) -> Duration {
        Duration::from_secs(1 << 40) + self.now
    }
}
