//! The real coordinator, with one key, no socket and no disk.

use super::Id;
use redistinto_core::coordinator::token_table::Party;
use redistinto_core::coordinator::{Config, Coordinator, Input, Output, Reply, Saved};
use redistinto_protocol::messages::client::{News, Request, Wait};
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{ConnId, Distribution, Eviction, Key, Label, Layout, RequestId, Secret};
use std::collections::VecDeque;
use std::time::Duration;

/// How long a holder that was told to let go is waited for.
pub const LEASE_S: u64 = 3;
/// Each process asks once.
const REQUEST: RequestId = RequestId(1);

pub struct Central {
    coordinator: Coordinator,
    key: Key,
    max_hold: Option<Duration>,
    now: Duration,
    /// Sent, and not yet delivered.
    news: VecDeque<(Id, News)>,
}

impl Central {
    pub fn new(processes: usize, max_hold_s: Option<u64>) -> Self {
        let config = Config {
            distribution: Distribution::El,
            layout: Layout { entries: 1, entry_size: 1, evicted: Eviction::Keep },
            delay: Duration::ZERO,
            lease: Duration::from_secs(LEASE_S),
            narrate: false,
            started: Duration::ZERO,
            secrets: Box::new(|| Secret(redistinto_net::random())),
            room: Box::new(|| Ok(())),
        };
        let mut central = Self {
            coordinator: Coordinator::new(config, Saved::default()),
            key: "token".parse().expect("it is a key"),
            max_hold: max_hold_s.map(Duration::from_secs),
            now: Duration::ZERO,
            news: VecDeque::new(),
        };
        for id in 1..=processes {
            central.send(id, ToCoordinator::Hello(Role::Client(Label::new(&format!("P{id}")))));
        }
        central
    }

    pub fn request(&mut self, id: Id) {
        let (key, max_hold) = (self.key.clone(), self.max_hold);
        let lock = Request::Lock { id: REQUEST, key, wait: Wait::Forever, max_hold };
        self.send(id, ToCoordinator::Client(lock));
    }

    pub fn release(&mut self, id: Id) {
        self.send(id, ToCoordinator::Client(Request::Release(REQUEST)));
    }

    pub fn pass_second(&mut self) {
        self.now += Duration::from_secs(1);
        self.step(Input::Time);
    }

    /// A grant or a revocation.
    pub fn next_news(&mut self) -> Option<(Id, News)> {
        self.news.pop_front()
    }

    pub fn now_s(&self) -> u64 {
        self.now.as_secs()
    }

    /// From now.
    pub fn deadline_s(&self) -> Option<u64> {
        self.coordinator.deadline().map(|at| (at - self.now).as_secs())
    }

    pub fn holder(&self) -> Option<Id> {
        self.coordinator.tokens().holder(&self.key).and_then(process)
    }

    pub fn queue(&self) -> Vec<Id> {
        let queue = self.coordinator.tokens().queue(&self.key);
        queue.filter_map(|waiter| process(waiter.party)).collect()
    }

    fn send(&mut self, id: Id, message: ToCoordinator) {
        self.step(Input::Message(ConnId(id as u64), message));
    }

    fn step(&mut self, input: Input) {
        self.coordinator.step(self.now, input);
        for output in std::mem::take(self.coordinator.effects()).outputs {
            if let Output::Send(
                conn,
                Reply::Client(news @ (News::Granted(..) | News::Revoked(..))),
            ) = output
            {
                self.news.push_back((conn.0 as Id, news));
            }
        }
    }
}

fn process(party: Party) -> Option<Id> {
    if let Party::Client(conn, _) = party { Some(conn.0 as Id) } else { None }
}
