//! Random requests for one key's detached grant, among closed connections and restarts.

use crate::coordinator::{Config, Coordinator, Input, Output, Record, Reply, Saved};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redistinto_protocol::messages::client::{Call, Detach, Done, Hello, News, Pass, Request, Wait};
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{
    ConnId, Distribution, Eviction, Fence, Key, Label, Layout, RequestId, Secret,
};
use std::collections::BTreeMap;
use std::time::Duration;

const LEASE: Duration = Duration::from_secs(10);

struct Model {
    coordinator: Coordinator,
    now: Duration,
    records: Vec<Record>,
    /// Counts up, for connections and requests.
    ids: u64,
    /// The open connections, each with the grant that it was last offered.
    clients: BTreeMap<ConnId, Option<Pass>>,
    /// The grant that a caller has.
    given: Option<Pass>,
    /// The grant that was on record at the last restart.
    restored: Option<Fence>,
}

fn key() -> Key {
    "k".parse().unwrap()
}

fn saved(records: &[Record]) -> Saved {
    let mut saved = Saved::default();
    records.iter().for_each(|record| saved.apply(record.clone()).unwrap());
    saved
}

fn start(records: &[Record]) -> Coordinator {
    let mut secrets = ((records.len() as u128) << 32..).map(Secret);
    let config = Config {
        distribution: Distribution::El,
        layout: Layout { entries: 1, entry_size: 1, evicted: Eviction::Keep },
        lease: LEASE,
        delay: Duration::ZERO,
        term: None,
        rejoin_wait: Duration::ZERO,
        narrate: false,
        audit_all: false,
        started: Duration::ZERO,
        secrets: Box::new(move || secrets.next().unwrap()),
        room: Box::new(|| Ok(())),
    };
    Coordinator::new(config, saved(records))
}

impl Model {
    fn new() -> Self {
        let (now, records, ids, clients, given, restored) = Default::default();
        Self { coordinator: start(&[]), now, records, ids, clients, given, restored }
    }

    fn step(&mut self, input: Input) {
        self.coordinator.step(self.now, input);
        let effects = std::mem::take(self.coordinator.effects());
        self.records.extend(effects.records);
        for output in effects.outputs {
            match output {
                Output::Send(conn, Reply::Client(News::Acquired(_, pass))) => {
                    self.clients.insert(conn, Some(pass));
                }
                Output::Send(conn, Reply::Client(News::Done(_, Done::Renewed(_)))) => {
                    self.given = self.clients[&conn];
                }
                _ => {}
            }
        }
    }

    fn send(&mut self, conn: ConnId, request: impl FnOnce(RequestId) -> Request) {
        self.ids += 1;
        self.step(Input::Message(conn, ToCoordinator::Client(request(RequestId(self.ids)))));
    }

    fn connect(&mut self, in_process: bool) -> ConnId {
        self.ids += 1;
        let conn = ConnId(self.ids);
        let hello = Hello { label: Label::new(""), under: Vec::new(), resume: None, in_process };
        self.step(Input::Message(conn, ToCoordinator::Hello(Role::Client(hello))));
        conn
    }

    fn ask(&mut self, conn: ConnId, request_id: Secret) {
        self.clients.entry(conn).or_default();
        self.send(conn, |id| Request::Lock {
            id,
            key: key(),
            wait: Wait::Forever,
            max_hold: None,
            waited: Duration::ZERO,
            label: None,
            detach: Some(Detach { ttl: 100 * LEASE, request_id }.into()),
            update: false,
        });
    }

    fn restart(&mut self) {
        (self.coordinator, self.now, self.restored) = (start(&self.records), LEASE, self.held());
        self.clients.clear();
        self.step(Input::Time);
    }

    fn held(&self) -> Option<Fence> {
        saved(&self.records).detached.keys().next().copied()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_grant_stands_exactly_while_a_caller_may_have_it(
        steps in prop::collection::vec((0..12u8, 0..3usize, 0..3u128), 0..50),
    ) {
        let mut model = Model::new();
        for (action, client, request_id) in steps {
            match (action, model.clients.iter().nth(client).map(|(conn, pass)| (*conn, *pass))) {
                (0, _) => model.restart(),
                (1 | 2, _) => {
                    if let Some(pass) = model.given.take() {
                        let conn = model.connect(false);
                        model.send(conn, |id| Request::Call(id, Call::ReleaseDetached { key: key(), pass }));
                    }
                }
                (3 | 4, Some((conn, Some(pass)))) => {
                    model.send(conn, |id| Request::Call(id, Call::RenewDetached { key: key(), pass, ttl: None }));
                }
                (5..=7, Some((conn, _))) => {
                    model.clients.remove(&conn);
                    model.step(Input::Closed(conn));
                }
                (_, open) => {
                    let conn = open.map_or_else(|| model.connect(false), |(conn, _)| conn);
                    model.ask(conn, Secret(request_id));
                }
            }
            let held = model.held();
            if let Some(given) = model.given {
                prop_assert_eq!(held, Some(given.fence), "a caller's grant was undone");
            } else if held.is_some() && held != model.restored {
                let offered = model.clients.values().flatten().any(|pass| Some(pass.fence) == held);
                prop_assert!(offered, "a grant was stranded");
            }
        }
    }
}

#[test]
fn a_client_inside_the_coordinator_need_not_confirm() {
    for in_process in [false, true] {
        let mut model = Model::new();
        let conn = model.connect(in_process);
        model.ask(conn, Secret(1));
        model.step(Input::Closed(conn));
        assert_eq!(model.held().is_some(), in_process);
    }
}
