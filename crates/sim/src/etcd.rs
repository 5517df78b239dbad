//! A model of etcd: one copy of the data, changed by atomic compare-and-swap.
//!
//! Consensus is etcd's own business, so the model has no members. What a caller can see of their
//! troubles is here: outages, lost calls, lost answers, and copies that take effect late.

use crate::coverage::{CodePath, Coverage};
use crate::plan::NodeId;
use crate::time::{FAILOVER, percent, up_to};
use fastrand::Rng;
use redistinto_core::coordinator::Record;
use redistinto_core::failover::commit::{CommitNumber, Transaction};
use redistinto_core::failover::election::{Claim, Request};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Term, Value};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// How many spare copies of transactions may be on their way to one seat.
const SPARE_COPIES: usize = 6;

/// One change to a server's record.
#[derive(Clone, Debug)]
pub enum Entry {
    Record(Record),
    Value(Key, Option<Value>),
    Roster(Roster),
}

#[derive(Clone, Debug)]
pub enum Call {
    Elect(Request),
    Commit(Part),
}

/// A transaction. Its changes are named by their place in the commit.
#[derive(Clone, Debug)]
pub struct Part {
    pub transaction: Transaction<usize, Entry>,
    /// For the oracle alone: its writer's term, and how many parts that term wrote before it.
    pub place: (Term, u64),
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Claim(Option<Claim>),
    Number(Option<CommitNumber>),
}

/// A call or its answer, on the way.
#[derive(Debug)]
pub struct Message {
    pub caller: NodeId,
    /// Which of the calls it belongs to.
    pub id: u64,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    /// With the seat that it is about.
    Call(NodeId, Call),
    Answer(Answer),
}

/// All that etcd holds for the coordinator, or for the instance of one name.
#[derive(Default)]
pub struct Seat {
    claim: Option<Claim>,
    number: Option<CommitNumber>,
    /// Every change that has taken effect, in order.
    pub entries: Vec<Entry>,
    /// Who began the present term.
    pub leader: Option<NodeId>,
    last_place: Option<(Term, u64)>,
    spare_copies: VecDeque<Part>,
}

pub struct Etcd {
    rng: Rng,
    /// By the first program that can hold the seat.
    pub seats: BTreeMap<NodeId, Seat>,
    /// Out of a hundred calls and answers, so many are lost or very slow.
    pub mishaps: u8,
    /// It has no majority until then.
    pub down_until: Duration,
    messages: BTreeMap<(Duration, u64), Message>,
    sent: u64,
    /// The values that have become durable since the oracle was last told.
    pub synced: Vec<(Key, Value)>,
}

impl Seat {
    pub fn term(&self) -> Option<Term> {
        self.claim.map(|claim| claim.term)
    }

    fn elect(&mut self, caller: NodeId, request: Request) -> Option<Claim> {
        match request {
            Request::TakeOver { expected, new } if self.claim == expected => {
                assert!(Some(new.term) > self.term(), "a term was used twice");
                (self.claim, self.leader) = (Some(new), Some(caller));
                self.number = Some(CommitNumber::first(&new));
            }
            Request::Rewrite { expected, new } if self.claim == Some(expected) => {
                self.claim = Some(new);
            }
            _ => {}
        }
        self.claim
    }

    /// Returns whether it took effect.
    fn commit(&mut self, Part { transaction, place }: &Part) -> bool {
        if self.number != Some(transaction.expected) {
            return false;
        }
        assert!(Some(place.0) == self.term(), "a deposed leader wrote to etcd");
        assert!(Some(*place) > self.last_place, "a late transaction took effect again");
        (self.number, self.last_place) = (Some(transaction.next), Some(*place));
        self.entries.extend(transaction.changes.values().cloned());
        true
    }
}

impl Etcd {
    pub fn new(rng: Rng, mishaps: u8) -> Self {
        let (seats, down_until, messages, sent, synced) = Default::default();
        Self { rng, seats, mishaps, down_until, messages, sent, synced }
    }

    /// Sends a call that leaves its caller at this time, and returns its id.
    pub fn call(&mut self, at: Duration, caller: NodeId, seat: NodeId, call: Call) -> u64 {
        let id = self.sent;
        self.send(at, Message { caller, id, body: Body::Call(seat, call) });
        id
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.messages.keys().next().map(|(at, _)| *at)
    }

    pub fn arrive(&mut self) -> Message {
        self.messages.pop_first().expect("one is due").1
    }

    /// Carries out a call that has arrived. Returns its answer, unless there is no majority.
    pub fn serve(
        &mut self,
        now: Duration,
        caller: NodeId,
        seat: NodeId,
        call: Call,
        coverage: &mut Coverage,
    ) -> Option<Answer> {
        if now < self.down_until {
            return None;
        }
        let seat = self.seats.entry(seat).or_default();
        let known = seat.entries.len();
        // A spare copy arrives just before, when it has its best chance to do harm.
        if !seat.spare_copies.is_empty() && self.mishaps > 0 {
            let late = seat.spare_copies[self.rng.usize(..seat.spare_copies.len())].clone();
            if !seat.commit(&late) {
                coverage.count(CodePath::LateTransaction);
            }
        }
        let answer = match call {
            Call::Elect(request) => Answer::Claim(seat.elect(caller, request)),
            Call::Commit(part) => {
                if !seat.commit(&part) && Some(part.place.0) < seat.term() {
                    coverage.count(CodePath::DeposedWrite);
                }
                if self.rng.u8(..100) < 4 * self.mishaps {
                    seat.spare_copies.truncate(SPARE_COPIES - 1);
                    seat.spare_copies.push_front(part);
                }
                Answer::Number(seat.number)
            }
        };
        for entry in &seat.entries[known..] {
            if let Entry::Value(key, Some(value)) = entry {
                self.synced.push((key.clone(), value.clone()));
            }
        }
        Some(answer)
    }

    pub fn send(&mut self, at: Duration, message: Message) {
        self.sent += 1;
        let longest = match self.rng.u8(..100) < self.mishaps {
            true if self.rng.bool() => return,
            true => FAILOVER * 3,
            false => percent(1) / 4,
        };
        self.messages.insert((at + up_to(&mut self.rng, longest), self.sent), message);
    }
}
