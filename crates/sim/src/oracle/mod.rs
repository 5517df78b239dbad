//! The promises, checked from outside.
//!
//! The oracle never looks into a machine. It reads the messages that enter and leave the
//! coordinator, and hears what the disks have synced and what the clients believe. This module turns
//! messages into the facts that `tokens` and `values` judge.

mod tally;
mod tokens;
mod values;

use crate::plan::{LEASE, Moment};
use crate::{Path, Reach};
use redistinto_core::coordinator::{Input, Output, Reply};
use redistinto_protocol::console::{Answer, Query};
use redistinto_protocol::messages::client::{self, Call, Denial, Done};
use redistinto_protocol::messages::planner::{self, Ran, Verdict};
use redistinto_protocol::messages::{Role, ToCoordinator, instance};
use redistinto_protocol::{ConnId, EsiId, Eviction, FailureKind, Fence, Key, Op, Value};
use std::collections::BTreeMap;
use std::time::Duration;
use tokens::{Asked, Party, Tokens};
use values::{Values, Version, Write};

pub struct Oracle {
    pub tokens: Tokens,
    pub values: Values,
    pub reach: Reach,
    /// The latest moment that is worth an ambush.
    pub moment: Option<Moment>,
    wires: Wires,
}

/// What is under way in one life of the coordinator.
#[derive(Default)]
struct Wires {
    /// The connections that said hello as a planner, and the one that was welcomed.
    suitors: Vec<ConnId>,
    planner: Option<ConnId>,
    esis: Vec<EsiId>,
    /// The writes that an instance has not answered, oldest first.
    in_flight: Vec<Flight>,
    /// The running statement's `SET`, and whether it moves its key.
    setting: Option<(Write, bool)>,
    /// The last `SET` under each token that an ESI holds.
    drafts: BTreeMap<Key, Write>,
    writes: BTreeMap<Asked, Write>,
    reads: BTreeMap<Asked, (Key, Version)>,
}

struct Flight {
    instance: ConnId,
    key: Key,
    by_esi: bool,
    sent: Duration,
}

impl Oracle {
    pub fn new(evicted: Eviction) -> Self {
        let (tokens, reach, moment, wires) = Default::default();
        Self { tokens, values: Values::new(evicted), reach, moment, wires }
    }

    pub fn coordinator_gone(&mut self) {
        self.wires = Wires::default();
        self.tokens.coordinator_gone();
    }

    /// One input of the coordinator, and all that it said to that.
    pub fn coordinator_step(&mut self, now: Duration, input: &Input, outputs: &[Output]) {
        let mut writer = None;
        match input {
            Input::Time => {}
            Input::Closed(conn) => self.closed(*conn),
            Input::Message(conn, message) => writer = self.received(*conn, message),
        }
        // The next holder hears of a token before the planner hears of the statement that freed it.
        for output in outputs {
            match output {
                Output::Close(conn) => {
                    let overdue =
                        |flight: &Flight| flight.instance == *conn && now >= flight.sent + LEASE;
                    if self.wires.in_flight.iter().any(overdue) {
                        self.reach.note(Path::AnswerTimeout);
                    }
                    self.closed(*conn);
                }
                Output::Send(_, Reply::Planner(planner::News::Ran(ran))) => self.ran(ran),
                _ => {}
            }
        }
        let wedged = self.wires.in_flight.iter().find(|flight| now > flight.sent + LEASE * 3);
        assert!(wedged.is_none(), "a write has kept its token for three leases");
        for output in outputs {
            match output {
                Output::Send(conn, reply) => {
                    tally::reply(reply).into_iter().for_each(|path| self.reach.note(path));
                    match reply {
                        Reply::Instance(request) => {
                            self.asked_instance(now, *conn, request, writer)
                        }
                        Reply::Planner(news) => self.told_planner(now, *conn, news),
                        Reply::Client(news) => self.told_client(now, *conn, news),
                    }
                }
                Output::Greet { conn, greeting: Ok(_), .. }
                    if self.wires.suitors.contains(conn) =>
                {
                    assert!(self.wires.planner.replace(*conn).is_none(), "there are two planners");
                    self.wires.esis.clear();
                    self.tokens.remove(|party| matches!(party, Party::Esi(_)));
                }
                _ => {}
            }
        }
    }

    /// Returns the call, its value and its fencing number, if the message is a client's write.
    fn received<'a>(&mut self, conn: ConnId, message: &'a ToCoordinator) -> Option<Writer<'a>> {
        use {ToCoordinator::*, client::Request as C, planner::Request as P};
        match message {
            Hello(Role::Planner) => self.wires.suitors.push(conn),
            Planner(_, P::Admit(esi, _)) => {
                self.tokens.remove(|party| party == Party::Esi(*esi));
                self.wires.esis.push(*esi);
            }
            Planner(_, P::Kill(esi) | P::Lose(esi)) => self.tokens.dismiss(Party::Esi(*esi)),
            Planner(id, P::Unblock(key)) => self.tokens.unblock((conn, *id), key),
            Planner(_, P::Park(_, key)) => self.tokens.console_may_hold(key),
            Planner(_, P::Claim(keys)) => {
                keys.iter().for_each(|key| self.tokens.console_may_hold(key))
            }
            Client(C::Call(id, Call::Unlock { key, fence })) => {
                self.tokens.unlock((conn, *id), key, *fence)
            }
            Planner(id, P::Ask(Query::Status(key)))
            | Client(C::Call(id, Call::Read { key, .. })) => {
                self.wires.reads.insert((conn, *id), (key.clone(), self.values.floor(key)));
            }
            Client(C::Lock { id, key, .. }) => self.tokens.queues(key, Party::Client((conn, *id))),
            Client(C::Release(id)) => {
                self.tokens.remove(|party| party == Party::Client((conn, *id)))
            }
            Client(C::Call(id, Call::Write { pass, value, .. })) => {
                return Some(((conn, *id), value, pass.fence));
            }
            Instance(instance::Report::Written(written)) => {
                tally::written(written).for_each(|path| self.reach.note(path));
                if !written.victims.is_empty() {
                    self.moment = Some(Moment::Eviction);
                }
                let oldest = self.wires.in_flight.iter().position(|flight| flight.instance == conn);
                oldest.map(|at| self.wires.in_flight.remove(at));
            }
            _ => {}
        }
        None
    }

    fn closed(&mut self, conn: ConnId) {
        self.tokens.disconnect(conn);
        self.wires.in_flight.retain(|flight| flight.instance != conn);
        if self.wires.planner.take_if(|planner| *planner == conn).is_some() {
            self.wires.esis.iter().for_each(|esi| self.tokens.dismiss(Party::Esi(*esi)));
        }
    }

    fn asked_instance(
        &mut self,
        now: Duration,
        instance: ConnId,
        request: &instance::Request,
        writer: Option<Writer>,
    ) {
        let (key, set) = match request {
            instance::Request::Set { key, value, durable } => (key, Some((value, *durable))),
            instance::Request::Store { key, .. } => (key, None),
            _ => return,
        };
        let holder = self.tokens.holder(key);
        let writer = writer.filter(|(_, value, _)| set.is_some_and(|set| set.0 == *value));
        if let Some((asked, value, fence)) = writer {
            assert!(
                holder.is_some_and(|holder| holder.1 == Some(fence)),
                "an old grant wrote {key}"
            );
            self.wires.writes.insert(asked, self.values.sent(key, value, true));
        } else {
            assert!(
                matches!(holder, Some((Party::Esi(_), _))),
                "{key} was written without its token"
            );
            self.check_no_statement_runs();
            self.wires.setting =
                set.map(|(value, moves)| (self.values.sent(key, value, false), moves));
            self.moment = set.map(|(_, moves)| if moves { Moment::Move } else { Moment::Set });
        }
        self.wires.in_flight.push(Flight {
            instance,
            key: key.clone(),
            by_esi: writer.is_none(),
            sent: now,
        });
    }

    /// All that a statement means, but for the grant that a `GET` may be.
    fn ran(&mut self, Ran { esi, what, verdict, .. }: &Ran) {
        self.reach.note(Path::Statement);
        self.check_no_statement_runs();
        let party = Party::Esi(*esi);
        let setting = self.wires.setting.take().filter(|_| matches!(what, Some((Op::Set, _))));
        if let Some((_, true)) = setting {
            let failed = matches!(verdict, Verdict::Aborted { .. });
            self.reach.note(if failed { Path::BrokenMove } else { Path::Move });
        }
        match (what, verdict) {
            (_, Verdict::Blocked(key)) => self.tokens.queues(key, party),
            (_, Verdict::Aborted { failure, .. }) => {
                if let Some((write, _)) = setting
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
                    let (write, _) = setting.expect("a SET that succeeds reaches an instance");
                    self.values.set(&write);
                    self.wires.drafts.insert(key.clone(), write);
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
        self.reach.note(Path::Store);
        match self.wires.drafts.remove(key) {
            Some(last_set) => self.values.stored(&last_set),
            None => self.values.stored_as_found(key),
        }
        self.tokens.release(key, party);
    }

    fn told_planner(&mut self, now: Duration, conn: ConnId, news: &planner::News) {
        match news {
            planner::News::Ran(Ran {
                esi,
                what: Some((Op::Get, key)),
                verdict: Verdict::Ok,
                ..
            }) => {
                self.grant(now, key, Party::Esi(*esi), None);
            }
            // A parked ESI is in no queue here, since it wants no token.
            planner::News::Woken(esi) => {
                if let Some(key) = self.tokens.awaited_by(Party::Esi(*esi)) {
                    self.reach.note(Path::Wake);
                    self.grant(now, &key, Party::Esi(*esi), None);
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

    fn told_client(&mut self, now: Duration, conn: ConnId, news: &client::News) {
        match news {
            client::News::Granted(id, fence) => {
                let party = Party::Client((conn, *id));
                let key =
                    self.tokens.awaited_by(party).expect("a grant answers a request that waits");
                self.grant(now, &key, party, Some(*fence));
            }
            client::News::Done(id, Done::Written) => {
                let write = self.wires.writes.remove(&(conn, *id));
                self.values.stored(&write.expect("a write that succeeds reaches an instance"));
            }
            client::News::Done(id, Done::Value(value)) => self.answered((conn, *id), Some(value)),
            client::News::Done(id, Done::Unlocked(_)) => {
                if let Some(Party::Esi(_)) = self.tokens.unlocked((conn, *id)) {
                    self.check_no_statement_runs();
                }
                self.answered((conn, *id), None);
            }
            client::News::Queued(id) => self.tokens.called_busy(Party::Client((conn, *id))),
            client::News::Done(id, _) => self.answered((conn, *id), None),
            client::News::Denied(id, denial) => {
                if *denial == Denial::Busy {
                    self.tokens.called_busy(Party::Client((conn, *id)));
                }
                let unknown = matches!(denial, Denial::Failed(why) if why.kind == FailureKind::OutcomeUnknown);
                if let Some(write) = self.wires.writes.remove(&(conn, *id)).filter(|_| !unknown) {
                    self.values.refused(&write);
                }
                self.tokens.remove(|party| party == Party::Client((conn, *id)));
                self.answered((conn, *id), None);
            }
            client::News::Revoked(..) | client::News::Renewed(_) => {}
        }
    }

    fn answered(&mut self, asked: Asked, found: Option<&Option<Value>>) {
        self.tokens.answered(asked);
        if let Some(((key, floor), found)) = self.wires.reads.remove(&asked).zip(found) {
            self.reach.note(Path::Read);
            self.values.read(&key, floor, found.as_ref());
        }
    }

    fn grant(&mut self, now: Duration, key: &Key, party: Party, fence: Option<Fence>) {
        let written = self.wires.in_flight.iter().any(|flight| flight.key == *key);
        assert!(!written, "{key} moves on while a write under it is in flight");
        if !self.tokens.holds_firmly(key, party) {
            self.wires.drafts.remove(key);
        }
        self.tokens.grant(now, key, party, fence);
    }

    fn check_no_statement_runs(&self) {
        assert!(
            !self.wires.in_flight.iter().any(|flight| flight.by_esi),
            "two statements run at once"
        );
    }
}

/// A client's write as it arrives: the call, the value and the grant that it names.
type Writer<'a> = (Asked, &'a Value, Fence);
