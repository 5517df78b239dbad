//! What the coordinator remembers of each peer: the planner, ESIs, lock clients and instances.

use super::in_flight::SentWrite;
use super::recent_holds::RecentHolds;
use crate::coordinator::record::{DetachedGrant, InstanceId};
use crate::coordinator::token_table::SessionId;
use foldhash::HashMap;
use redistinto_protocol::messages::client::{Denial, Detach, Done, Pass, Revocation, Wait};
use redistinto_protocol::messages::esi::Instruction;
use redistinto_protocol::messages::planner::Request;
use redistinto_protocol::{ConnId, Digest, EsiId, Fence, Key, Label, Op, RequestId, Secret, Term};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

/// Who is on a connection.
#[derive(Clone, Copy, Debug)]
pub enum Peer {
    Planner,
    /// Until the planner admits it, and after it has ended, an ESI has no id.
    Esi(Secret, Option<EsiId>),
    Instance(InstanceId),
    Client(SessionId),
}

/// Whom an answer is for.
#[derive(Clone, Copy, Debug)]
pub enum Asker {
    Planner(ConnId, RequestId),
    Client(SessionId, RequestId),
}

pub struct Planner {
    /// Absent once it has left, while its last statement is still at an instance.
    pub conn: Option<ConnId>,
    /// Commands take effect between two statements, never inside one.
    pub commands: VecDeque<(Asker, Request)>,
    pub watching: bool,
    pub holds: RecentHolds,
}

pub struct Esi {
    pub conn: ConnId,
    pub drafts: HashMap<Key, Draft>,
}

/// A value under an ESI's token that it has not stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Draft {
    /// Its last `SET`, the only value that its `STORE` may confirm.
    Set(Digest),
    /// The value was dropped since its last `GET`.
    Evicted,
}

/// Statements run one at a time. More than one waits only when an ESI was lost while its statement
/// was on the way, or sent one without an order.
#[derive(Default)]
pub struct Statements {
    pub waiting: VecDeque<(EsiId, Instruction)>,
    /// When the first of them may start.
    pub due: Option<Duration>,
    /// The statement whose write is at an instance.
    pub running: Option<Running>,
    /// Instances that are still compacting. Every statement waits for them.
    pub compacting: usize,
}

pub struct Running {
    pub esi: EsiId,
    pub line: u64,
    pub last: bool,
    pub what: Option<(Op, Key)>,
    /// The statement as a script would have it, for the operations log.
    pub text: Option<String>,
    pub digest: Option<Digest>,
}

impl Statements {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// The delay counts as part of its statement.
    pub fn is_inside_statement(&self) -> bool {
        self.is_running() || self.due.is_some()
    }
}

/// One lock client, from its first hello until it ends or its lease runs out.
pub struct Session {
    pub label: Label,
    pub secret: Secret,
    pub conn: Option<ConnId>,
    /// The number of the hello that made `conn`.
    pub attempt: u64,
    /// Its tokens stay with it at least until then.
    pub expires: Duration,
    /// Its lease on record. It is put on record when it first asks for a token.
    pub recorded: Option<Duration>,
    /// It is from before this run, and has not finished a resume yet.
    pub awaited: bool,
    /// Its client ends with this coordinator, so no restart needs to await it.
    pub in_process: bool,
    pub resuming: Option<Box<Resuming>>,
    /// It is no client, but stands for this grant without a connection, which is its only claim.
    pub detached: Option<Box<(Fence, DetachedGrant)>>,
    /// A client's unconfirmed detached grants. Or, for such a grant, the clients that it was offered to.
    pub offers: BTreeSet<SessionId>,
    /// The grants that it says it runs under.
    pub under: Vec<Pass>,
    pub claims: BTreeMap<RequestId, Claim>,
    /// The id of its latest `Lock` or `Call`.
    pub latest: Option<RequestId>,
    pub open_calls: Vec<RequestId>,
    /// Its last answers, for calls that are sent again. The usual ones, to a read and to a write that
    /// worked, are left out.
    pub answers: VecDeque<(RequestId, Result<Done, Denial>)>,
}

/// What is known between a resuming hello and its `Resumed`.
pub struct Resuming {
    /// The claims that the client has not mentioned yet.
    pub unmentioned: BTreeSet<RequestId>,
    /// The calls that were open at the hello, so their answers go to the new connection.
    pub owed: Vec<RequestId>,
}

/// One request for a token, from the queue to the release.
pub struct Claim {
    pub key: Key,
    pub wait: Wait,
    pub max_hold: Option<Duration>,
    /// Whom it is for, if not for its session's own client.
    pub label: Option<Label>,
    pub detach: Option<Box<Detach>>,
    /// It may be granted a value that is not durable yet.
    pub update: bool,
    pub state: ClaimState,
    /// When its timer is due: at its longest hold, or a lease after it was revoked.
    pub timer: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClaimState {
    Queued,
    Held(Fence),
    /// The client has been told to let go, and can write no more.
    Revoked(Fence, Revocation),
    /// It did not let go in time, and the token has moved on. That is on record until it releases.
    Taken(Fence),
}

impl Claim {
    pub fn new(key: Key, state: ClaimState) -> Self {
        let (max_hold, label, detach, update, timer) = Default::default();
        Self { key, wait: Wait::Forever, max_hold, label, detach, update, state, timer }
    }
}

impl Session {
    /// An awaited session may hold anything.
    pub fn holds_nothing(&self) -> bool {
        self.claims.is_empty() && !self.awaited
    }

    pub fn new(label: Label, secret: Secret) -> Self {
        Self {
            label,
            secret,
            conn: None,
            attempt: 0,
            expires: Duration::ZERO,
            recorded: None,
            awaited: false,
            in_process: false,
            resuming: None,
            detached: None,
            offers: BTreeSet::new(),
            under: Vec::new(),
            claims: BTreeMap::new(),
            latest: None,
            open_calls: Vec::new(),
            answers: VecDeque::new(),
        }
    }
}

#[derive(Default)]
pub struct Instance {
    pub free: u64,
    pub presence: Presence,
    /// It has been up at some time in this run, so the directory knows all its keys.
    pub has_joined: bool,
    /// The term of its last hello, if it is on etcd.
    pub term: Option<Term>,
    /// After it has left, calls wait for it until then.
    pub rejoin_ends: Duration,
    /// What each of its next answers is for.
    pub pending: VecDeque<Pending>,
    /// Since when it has owed an answer without giving any.
    pub owing_since: Duration,
    /// Whether the timer for its answer is set.
    pub timed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Presence {
    #[default]
    Away,
    Joining(ConnId),
    Up(ConnId),
}

pub enum Pending {
    Offer,
    SetAside(Vec<Key>),
    /// With the new member whose join waits for this answer.
    Roster {
        introduces: Option<InstanceId>,
    },
    Write(SentWrite),
    Read(SessionId, RequestId, Key, Option<Pass>),
    Status(Asker, Key),
    Entries(Asker),
    Compact,
}

impl Instance {
    pub fn is_up(&self) -> bool {
        matches!(self.presence, Presence::Up(_))
    }

    pub fn begin_join(&mut self, conn: ConnId) {
        self.presence = Presence::Joining(conn);
        self.pending.push_back(Pending::Offer);
    }

    pub fn conn(&self) -> Option<ConnId> {
        match self.presence {
            Presence::Away => None,
            Presence::Joining(conn) | Presence::Up(conn) => Some(conn),
        }
    }
}
