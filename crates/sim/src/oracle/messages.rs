//! Turns the coordinator's messages into the facts that `tokens` and `values` check. Those of lock
//! clients are in `clients`.

use super::paths;
use super::tokens::{Party, RequestKey, Tokens};
use super::values::{Floor, Values, Write};
use crate::coverage::{CodePath, Coverage};
use crate::plan::{Plan, Trigger};
use crate::time::LEASE;
use redistinto_core::coordinator::{Input, Output, Reply};
use redistinto_protocol::console::{Answer, Query};
use redistinto_protocol::messages::planner::{self, Ran, Verdict};
use redistinto_protocol::messages::{Role, ToCoordinator, instance};
use redistinto_protocol::{
    ConnId, Digest, EsiId, FailureKind, Fence, Key, Op, Refused, Secret, Value,
};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub struct Oracle {
    pub tokens: Tokens,
    pub values: Values,
    pub coverage: Coverage,
    /// The latest operation at which the plan may aim a fault.
    pub trigger: Option<Trigger>,
    pub(super) in_progress: InProgress,
    /// The sessions from before the coordinator's start that have not resumed, and when their leases end.
    pub(super) awaited: BTreeMap<Secret, Duration>,
    /// The keys that sessions were waiting for when a coordinator stopped.
    pub(super) earlier_waiters: Vec<(Secret, Key)>,
    /// Each instance has a standby, and the faults are so mild that a call must wait for it.
    pub(super) keys_stay_reachable: bool,
}

/// What is in progress at the coordinator. It is cleared when the coordinator crashes.
#[derive(Default)]
pub(super) struct InProgress {
    /// The connections that said hello as a planner, and the one that was accepted.
    planner_hellos: Vec<ConnId>,
    planner: Option<ConnId>,
    esis: Vec<EsiId>,
    /// The writes that an instance has not answered, oldest first.
    in_flight: Vec<PendingWrite>,
    /// The running statement's `SET`, and whether it moves its key.
    running_set: Option<(Write, bool)>,
    /// The last `SET` under each token that an ESI holds.
    last_sets: BTreeMap<Key, Write>,
    /// Each session is named after the connection on which the coordinator first saw it.
    pub sessions: BTreeMap<Secret, ConnId>,
    pub session_on: BTreeMap<ConnId, ConnId>,
    pub calls: BTreeSet<RequestKey>,
    /// The call that this step's input sends again.
    pub repeat: Option<RequestKey>,
    /// The clients' writes by their values, each with the grant that it names.
    pub asked_writes: BTreeMap<String, (RequestKey, Fence)>,
    /// The deletes that clients have asked for. There is at most one under each grant.
    pub asked_deletes: BTreeMap<Fence, RequestKey>,
    /// The requests for tokens that are for an update.
    pub updaters: BTreeSet<RequestKey>,
    /// What each update has read, and whether it writes.
    pub updates: BTreeMap<RequestKey, (Option<Digest>, bool)>,
    pub write_grants: BTreeMap<RequestKey, (Key, Fence)>,
    /// The connections that a resume has taken the place of.
    pub displaced: BTreeSet<ConnId>,
    /// This step's input is an instance's report.
    after_report: bool,
    pub writes: BTreeMap<RequestKey, Write>,
    pub reads: BTreeMap<RequestKey, (Key, Floor)>,
}

struct PendingWrite {
    instance: ConnId,
    key: Key,
    by_esi: bool,
    sent: Duration,
}

impl Oracle {
    pub fn new(plan: &Plan) -> Self {
        Self {
            tokens: Tokens::default(),
            values: Values::new(plan.layout.evicted),
            coverage: Coverage::default(),
            trigger: None,
            in_progress: InProgress::default(),
            awaited: BTreeMap::new(),
            earlier_waiters: Vec::new(),
            keys_stay_reachable: plan.survivable && plan.on_etcd,
        }
    }

    /// An instance is about to send this report, which may never arrive.
    pub fn instance_reports(&mut self, report: &instance::Report) {
        if let instance::Report::Written(written) = report {
            let dropped = written.victims.iter().filter(|victim| !victim.kept);
            dropped.for_each(|victim| self.values.dropped(&victim.key));
        }
    }

    pub fn coordinator_crashed(&mut self) {
        self.remember_waiters();
        self.in_progress = InProgress::default();
        self.tokens.coordinator_crashed();
    }

    /// One input of the coordinator, and the outputs that it caused. `now` is by its clock.
    pub fn coordinator_step(&mut self, now: Duration, input: &Input, outputs: &[Output]) {
        self.in_progress.repeat = None;
        self.in_progress.after_report =
            matches!(input, Input::Message(_, ToCoordinator::Instance(_)));
        self.awaited.retain(|_, lease_ends| now < *lease_ends);
        match input {
            Input::Time => {}
            Input::Closed(conn) => self.closed(*conn),
            Input::Message(conn, message) => self.received(now, *conn, message, outputs),
        }
        // A grant is sent before the result of the statement that freed its token. So the results
        // are read first, in a pass of their own.
        for output in outputs {
            match output {
                Output::Close(conn) => {
                    let overdue =
                        |write: &PendingWrite| write.instance == *conn && now >= write.sent + LEASE;
                    if self.in_progress.in_flight.iter().any(overdue) {
                        self.coverage.count(CodePath::AnswerTimeout);
                    }
                    self.closed(*conn);
                }
                Output::Send(_, Reply::Planner(planner::News::Ran(ran))) => self.ran(now, ran),
                _ => {}
            }
        }
        let stuck = self.in_progress.in_flight.iter().find(|write| now > write.sent + LEASE * 3);
        assert!(stuck.is_none(), "a write has kept its token for three leases");
        for output in outputs {
            match output {
                Output::Send(conn, reply) => {
                    paths::of_reply(reply).into_iter().for_each(|path| self.coverage.count(path));
                    match reply {
                        Reply::Instance(request) => self.asked_instance(now, *conn, request),
                        Reply::Planner(news) => self.told_planner(*conn, news),
                        Reply::Client(news) => self.told_client(*conn, news),
                    }
                }
                Output::Greet { conn, greeting: Ok(_), .. }
                    if self.in_progress.planner_hellos.contains(conn) =>
                {
                    assert!(
                        self.in_progress.planner.replace(*conn).is_none(),
                        "there are two planners"
                    );
                    self.in_progress.esis.clear();
                    self.tokens.remove(|party| matches!(party, Party::Esi(_)));
                }
                Output::Greet { conn, greeting: Ok(welcome), .. } => {
                    self.greeted(*conn, welcome.terms.secret);
                }
                Output::Greet { greeting: Err(refusal), .. }
                    if refusal.reason == Refused::ResumedSince =>
                {
                    self.coverage.count(CodePath::LateHello);
                }
                _ => {}
            }
        }
    }

    fn received(
        &mut self,
        now: Duration,
        conn: ConnId,
        message: &ToCoordinator,
        outputs: &[Output],
    ) {
        use {ToCoordinator::*, planner::Request as P};
        match message {
            Hello(Role::Client(_)) => self.client_says_hello(outputs),
            Hello(Role::Planner) => self.in_progress.planner_hellos.push(conn),
            Planner(_, P::Admit(esi, _)) => {
                self.tokens.remove(|party| party == Party::Esi(*esi));
                self.in_progress.esis.push(*esi);
            }
            Planner(_, P::Kill(esi) | P::Lose(esi)) => self.tokens.will_remove(Party::Esi(*esi)),
            Planner(id, P::Unblock(key)) => self.tokens.unblock((conn, *id), key),
            Planner(_, P::Park(_, key)) => self.tokens.console_may_hold(key),
            Planner(_, P::Claim(keys)) => {
                keys.iter().for_each(|key| self.tokens.console_may_hold(key))
            }
            Planner(id, P::Ask(Query::Status(key))) => {
                self.in_progress.reads.insert((conn, *id), (key.clone(), self.values.floor(key)));
            }
            Client(request) => self.client_said(now, conn, request, outputs),
            Instance(instance::Report::Written(written)) => {
                paths::of_write(written).for_each(|path| self.coverage.count(path));
                if !written.victims.is_empty() {
                    self.trigger = Some(Trigger::Eviction);
                }
                let oldest =
                    self.in_progress.in_flight.iter().position(|write| write.instance == conn);
                oldest.map(|at| self.in_progress.in_flight.remove(at));
            }
            _ => {}
        }
    }

    fn closed(&mut self, conn: ConnId) {
        self.client_left(conn);
        self.in_progress.in_flight.retain(|write| write.instance != conn);
        if self.in_progress.planner.take_if(|planner| *planner == conn).is_some() {
            self.in_progress.esis.iter().for_each(|esi| self.tokens.will_remove(Party::Esi(*esi)));
        }
    }

    fn asked_instance(&mut self, now: Duration, instance: ConnId, request: &instance::Request) {
        let (key, set) = match request {
            instance::Request::Set { key, value, durable } => (key, Some((value, *durable))),
            instance::Request::Store { key, .. } => (key, None),
            instance::Request::Update { key, value: Some(value), .. } => (key, Some((value, true))),
            instance::Request::Update { key, .. } => {
                let pending = PendingWrite { instance, key: key.clone(), by_esi: false, sent: now };
                return self.in_progress.in_flight.push(pending);
            }
            instance::Request::Delete(key) => return self.sent_delete(now, instance, key),
            _ => return,
        };
        let holder = self.tokens.holder(key);
        let writer =
            set.and_then(|(value, _)| self.in_progress.asked_writes.get(value.as_str()).copied());
        if let Some(((request_key, fence), (value, _))) = writer.zip(set) {
            self.in_progress.writes.insert(request_key, self.values.sent(key, value, true));
            assert!(
                holder.is_some_and(|holder| holder.1 == Some(fence)),
                "an old grant wrote {key}"
            );
            if self.in_progress.after_report {
                self.coverage.count(CodePath::Postponed);
            }
        } else {
            assert!(
                matches!(holder, Some((Party::Esi(_), _))),
                "{key} was written without its token"
            );
            self.check_no_statement_runs();
            self.in_progress.running_set =
                set.map(|(value, moves)| (self.values.sent(key, value, false), moves));
            self.trigger = set.map(|(_, moves)| if moves { Trigger::Move } else { Trigger::Set });
        }
        self.in_progress.in_flight.push(PendingWrite {
            instance,
            key: key.clone(),
            by_esi: writer.is_none(),
            sent: now,
        });
    }

    fn sent_delete(&mut self, now: Duration, instance: ConnId, key: &Key) {
        self.coverage.count(CodePath::Delete);
        let fence = self.tokens.holder(key).and_then(|holder| holder.1);
        let request = fence.and_then(|fence| self.in_progress.asked_deletes.get(&fence).copied());
        let request = request.unwrap_or_else(|| panic!("an old grant wrote {key}, by deleting it"));
        let earlier = self.in_progress.writes.insert(request, self.values.sent_delete(key));
        assert!(earlier.is_none(), "the delete of {key} was sent twice");
        let pending = PendingWrite { instance, key: key.clone(), by_esi: false, sent: now };
        self.in_progress.in_flight.push(pending);
    }

    /// Checks and records a statement's result. A `GET`'s grant is left to `told_planner`.
    fn ran(&mut self, now: Duration, Ran { esi, what, verdict, .. }: &Ran) {
        self.coverage.count(CodePath::Statement);
        self.check_no_statement_runs();
        let party = Party::Esi(*esi);
        let running_set =
            self.in_progress.running_set.take().filter(|_| matches!(what, Some((Op::Set, _))));
        if let Some((_, true)) = running_set {
            let failed = matches!(verdict, Verdict::Aborted { .. });
            self.coverage.count(if failed { CodePath::BrokenMove } else { CodePath::Move });
        }
        match (what, verdict) {
            (_, Verdict::Blocked(key)) => self.tokens.queues(key, party, now, Duration::ZERO),
            (_, Verdict::Aborted { failure, .. }) => {
                if let Some((write, _)) = running_set
                    && failure.kind != FailureKind::OutcomeUnknown
                {
                    self.values.refused(&write);
                }
            }
            (Some((op @ (Op::Set | Op::Store), key)), _) => {
                assert_eq!(
                    self.tokens.holder(key),
                    Some((party, None)),
                    "{op} {key} without its token"
                );
                if *op == Op::Set {
                    let (write, _) = running_set.expect("a SET that succeeds reaches an instance");
                    self.values.set(&write);
                    self.in_progress.last_sets.insert(key.clone(), write);
                } else {
                    self.stored(key, party);
                }
            }
            _ => {}
        }
        // A last `GET` gives its token back at once, and is not checked as a grant.
        if *verdict == Verdict::Finished {
            self.tokens.remove(|other| other == party);
        }
    }

    fn stored(&mut self, key: &Key, party: Party) {
        self.coverage.count(CodePath::Store);
        match self.in_progress.last_sets.remove(key) {
            Some(last_set) => self.values.stored(&last_set, false),
            None => self.values.stored_as_found(key),
        }
        self.tokens.release(key, party);
    }

    fn told_planner(&mut self, conn: ConnId, news: &planner::News) {
        match news {
            planner::News::Ran(Ran {
                esi,
                what: Some((Op::Get, key)),
                verdict: Verdict::Ok,
                ..
            }) => {
                self.grant(key, Party::Esi(*esi), None);
            }
            // A parked ESI is in none of the oracle's queues, because it does not take the token.
            planner::News::Woken(esi) => {
                if let Some(key) = self.tokens.awaited_by(Party::Esi(*esi)) {
                    self.coverage.count(CodePath::Wake);
                    self.grant(&key, Party::Esi(*esi), None);
                }
            }
            planner::News::Reply(id, reply) => {
                let found = match reply {
                    Ok(Answer::Status(status)) if status.reachable => Some(&status.value),
                    _ => None,
                };
                self.answered((conn, *id), found);
            }
            _ => {}
        }
    }

    pub(super) fn answered(&mut self, request_key: RequestKey, found: Option<&Option<Value>>) {
        self.tokens.answered(request_key);
        if let Some(((key, floor), found)) = self.in_progress.reads.remove(&request_key).zip(found)
        {
            self.coverage.count(CodePath::Read);
            self.values.read(&key, floor, found.as_ref());
        }
    }

    pub(super) fn grant(&mut self, key: &Key, party: Party, fence: Option<Fence>) {
        if let Party::Esi(_) = party {
            self.check_early_grant(key, None, None);
        }
        if !self.tokens.must_keep(key, party) {
            self.in_progress.last_sets.remove(key);
        }
        self.tokens.grant(key, party, fence);
        self.check_no_waiter_is_awaited(key);
    }

    pub(super) fn is_being_written(&self, key: &Key) -> bool {
        self.in_progress.in_flight.iter().any(|write| write.key == *key)
    }

    pub(super) fn check_no_statement_runs(&self) {
        assert!(
            !self.in_progress.in_flight.iter().any(|write| write.by_esi),
            "two statements run at once"
        );
    }
}
