//! All that the planner's machine remembers.

use super::io::{Config, Output};
use super::operators::{Asker, Operators};
use crate::planner::scheduler::Scheduler;
use redistinto_protocol::console::Command;
use redistinto_protocol::messages::esi::Arrival;
use redistinto_protocol::{ConnId, EsiId, Key, RequestId, Tick};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

/// The lease until the coordinator has told the real one.
const DEFAULT_LEASE: Duration = Duration::from_secs(10);

/// What the coordinator's answer to a request is for.
pub(super) enum Purpose {
    Claim,
    Nothing,
    Admit(ConnId, Arrival),
    Lose(EsiId),
    Kill(Asker, EsiId),
    Park(Asker, EsiId, Key),
    /// The answer goes to the asker as it is.
    Relay(Asker),
    Ps(Asker),
}

pub struct Planner {
    pub(super) scheduler: Scheduler,
    pub(super) pace: Pace,
    pub(super) blocked_keys: Vec<Key>,
    pub(super) lease: Duration,
    pub(super) joined: bool,
    pub(super) outputs: Vec<Output>,

    pub(super) requests: BTreeMap<RequestId, Purpose>,
    pub(super) last_request: u64,
    /// The request that everything else waits for.
    pub(super) awaited: Option<RequestId>,
    /// The ESI whose order is out.
    pub(super) ordered: Option<EsiId>,
    /// Wake-ups that came during that request or that order. They take effect when it ends.
    pub(super) woken: Vec<EsiId>,

    // What waits for the gap between two ticks.
    pub(super) losses: VecDeque<EsiId>,
    pub(super) arrivals: VecDeque<(ConnId, Arrival)>,
    pub(super) commands: VecDeque<(Asker, Command)>,

    pub(super) last_esi: u64,
    /// Each ESI's connection, with its id once it has one.
    pub(super) conns: HashMap<ConnId, Option<EsiId>>,
    pub(super) live: BTreeMap<EsiId, Live>,
    /// The jobs among them, by name.
    pub(super) jobs: BTreeMap<String, EsiId>,
    /// The ESIs that run on a terminal, and are told each change of their state.
    pub(super) watched: BTreeMap<EsiId, ConnId>,
    pub(super) operators: Operators,
    /// What the coordinator was last told of whether anyone watches.
    pub(super) told_watched: bool,
}

impl Planner {
    pub fn new(config: Config) -> Self {
        Self {
            scheduler: Scheduler::new(config.policy),
            pace: if config.paused { Pace::Paused } else { Pace::Running },
            blocked_keys: config.blocked_keys,
            lease: DEFAULT_LEASE,
            joined: false,
            outputs: Vec::new(),
            requests: BTreeMap::new(),
            last_request: 0,
            awaited: None,
            ordered: None,
            woken: Vec::new(),
            losses: VecDeque::new(),
            arrivals: VecDeque::new(),
            commands: VecDeque::new(),
            last_esi: 0,
            conns: HashMap::new(),
            live: BTreeMap::new(),
            jobs: BTreeMap::new(),
            watched: BTreeMap::new(),
            operators: Operators::default(),
            told_watched: false,
        }
    }
}

/// An ESI that has not ended.
pub(super) struct Live {
    pub conn: ConnId,
    /// Its last `GET` blocked, so it runs that one again.
    pub repeats: bool,
    /// Its name, if it is a job.
    pub job: Option<String>,
}

/// How far time may go.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    Paused,
    Running,
    /// `step`, with the tick at which it ends.
    Steps(Asker, Tick),
    /// `settle`, with the tick at which it ends in any case.
    Settle(Asker, Option<Tick>),
}

impl Pace {
    /// Who waits for this pace to end.
    pub fn asker(self) -> Option<Asker> {
        match self {
            Self::Steps(asker, _) | Self::Settle(asker, _) => Some(asker),
            Self::Paused | Self::Running => None,
        }
    }
}
