//! A server on etcd: the product's election and guarded commits, around a coordinator or an instance.
//!
//! The real server blocks while it commits, and while it cannot prove that it leads. Here its
//! packets wait in a backlog, and its answers are held back.

use super::context::Context;
use super::program::{AfterTurn, Inbox, Program};
use crate::coverage::CodePath;
use crate::etcd::{Answer, Call, Entry, Part};
use crate::plan::{CrashKind, NodeId};
use crate::time::{CALL_TIMEOUT, FAILOVER};
use redistinto_core::cluster::{Network, Packet};
use redistinto_core::failover::commit::{Committer, Limits};
use redistinto_core::failover::election::{Candidate, Claim, Election, Ending, State};
use redistinto_protocol::messages::{Refusal, ToCoordinator};
use redistinto_protocol::{Refused, Term};
use std::time::Duration;

/// A server during one term. Nothing of an earlier term outlasts [`begin_term`](Self::begin_term).
pub trait Replica {
    fn begin_term(&mut self, term: Term, stored: Vec<Entry>, cx: &mut Context);

    /// Takes a turn and sends no answer. Returns what must be committed before the answers leave.
    fn work(&mut self, inbox: Inbox, cx: &mut Context) -> Vec<Entry>;

    /// Sends that turn's answers. Returns what must be committed before the next turn.
    fn answer(&mut self, cx: &mut Context) -> Vec<Entry>;

    /// When it needs a turn even if no packet comes.
    fn deadline(&self) -> Option<Duration>;
}

pub struct Elected<R> {
    replica: R,
    seat: NodeId,
    election: Election,
    election_call: Option<OpenCall>,
    active: Option<Active>,
}

#[derive(Clone, Copy)]
struct OpenCall {
    id: u64,
    times_out: Duration,
}

struct Active {
    term: Term,
    committer: Committer<usize, Entry>,
    commit_call: Option<OpenCall>,
    parts_confirmed: u64,
    backlog: Inbox,
    owes_answers: bool,
    /// Its proof of leading has run out.
    in_doubt: bool,
}

impl<R: Replica> Elected<R> {
    pub fn new(replica: R, seat: NodeId) -> Self {
        let election = Election::new(Candidate(0), FAILOVER);
        Self { replica, seat, election, election_call: None, active: None }
    }

    fn stand_by(&mut self, cx: &mut Context) {
        let failover = FAILOVER - FAILOVER / 4 * cx.rng.u32(..2);
        let earlier = self.active.as_ref().map(|_| self.election.candidate());
        self.election = Election::new(Candidate(cx.rng.u64(..)), failover).after(earlier);
        (self.election_call, self.active) = (None, None);
        cx.net.close_all(cx.me);
    }

    fn begin_term(&mut self, claim: Claim, cx: &mut Context) {
        if claim.term > Term(1) {
            cx.count(CodePath::TakeOver);
        }
        self.replica.begin_term(claim.term, cx.etcd.seats[&self.seat].entries.clone(), cx);
        // The limits are tiny, so that most commits are split.
        let limits = Limits { changes: cx.rng.usize(1..4), bytes: usize::MAX };
        self.active = Some(Active {
            term: claim.term,
            committer: Committer::new(&claim, limits),
            commit_call: None,
            parts_confirmed: 0,
            backlog: Vec::new(),
            owes_answers: false,
            in_doubt: false,
        });
    }

    /// Returns why the term is over, if it is.
    fn hear_etcd(&mut self, cx: &mut Context) -> Result<(), Ending> {
        for (id, answer) in std::mem::take(&mut cx.etcd_answers[cx.me]) {
            let closes = |call: &mut Option<OpenCall>| call.take_if(|call| call.id == id).is_some();
            match (answer, &mut self.active) {
                (Answer::Claim(found), _) if closes(&mut self.election_call) => {
                    self.election.answered(cx.now(), found);
                }
                (Answer::Number(found), Some(active)) => {
                    if !closes(&mut active.commit_call) {
                        continue;
                    }
                    active.committer.answered(found).map_err(|_| Ending::Deposed)?;
                    active.parts_confirmed += 1;
                    if active.committer.request().is_some() {
                        cx.count(CodePath::SplitCommit);
                    }
                }
                _ => {}
            }
        }
        if self.election_call.take_if(|call| call.times_out <= cx.now()).is_some() {
            self.election.unanswered(cx.now());
        }
        match self.election.state() {
            State::Over(ending) => return Err(ending),
            // One that was frozen as it won may thaw in a later term. It could neither answer nor
            // commit, and the oracle follows only the newest leader, so it is not started.
            State::Leading(claim)
                if self.active.is_none()
                    && cx.etcd.seats[&self.seat].term() == Some(claim.term) =>
            {
                self.begin_term(claim, cx);
            }
            _ => {}
        }
        Ok(())
    }

    /// Works until it must wait, and returns until when. An error means that the term is over.
    fn serve(&mut self, inbox: Inbox, cx: &mut Context) -> Result<Option<Duration>, Ending> {
        let Some(active) = &mut self.active else {
            turn_callers_away(inbox, cx);
            return Ok(None);
        };
        active.backlog.extend(inbox);
        while !cx.injectors[cx.me].has_crashed() {
            if let Some(transaction) = active.committer.request() {
                if active.commit_call.take_if(|call| call.times_out <= cx.now()).is_some() {
                    cx.count(CodePath::RepeatedTransaction);
                }
                let call = active.commit_call.get_or_insert_with(|| {
                    let place = (active.term, active.parts_confirmed);
                    call(
                        self.seat,
                        Call::Commit(Part { transaction: transaction.clone(), place }),
                        cx,
                    )
                });
                return Ok(Some(call.times_out));
            }
            let leads = self.election.leads(cx.now());
            if std::mem::replace(&mut active.in_doubt, !leads) && leads {
                cx.count(CodePath::ProofRegained);
            }
            let is_due = self.replica.deadline().is_some_and(|at| at <= cx.now());
            let entries = if !leads {
                break;
            } else if std::mem::take(&mut active.owes_answers) {
                if cx.etcd.seats[&self.seat].term() != Some(active.term) {
                    // No promise covers what a leader says after its clock has stood still. So its
                    // answers are lost here, and only its dealings with etcd and with terms count.
                    assert!(!cx.clock().stopped.is_zero(), "two leaders: a deposed one answered");
                    return Err(Ending::Deposed);
                }
                self.replica.answer(cx)
            } else if is_due || !active.backlog.is_empty() {
                active.owes_answers = true;
                self.replica.work(std::mem::take(&mut active.backlog), cx)
            } else {
                return Ok(self.replica.deadline());
            };
            active.committer.begin(entries.into_iter().enumerate(), |_, _| 1);
        }
        Ok(None)
    }
}

impl<R: Replica> Program for Elected<R> {
    fn start(&mut self, cx: &mut Context) {
        self.stand_by(cx);
    }

    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        let due = self.hear_etcd(cx).and_then(|()| self.serve(inbox, cx)).unwrap_or_else(|why| {
            cx.count(if why == Ending::CutOff { CodePath::CutOff } else { CodePath::Deposed });
            self.stand_by(cx);
            None
        });
        if self.election_call.is_none() && self.election.deadline() <= cx.now() {
            let request = self.election.request(cx.now()).expect("the election is not over");
            self.election_call = Some(call(self.seat, Call::Elect(request), cx));
        }
        let next = self.election_call.map_or(self.election.deadline(), |call| call.times_out);
        AfterTurn::Sleeps(Some(due.map_or(next, |due| due.min(next))))
    }

    fn crash(&mut self, kind: CrashKind, cx: &mut Context) {
        if self.active.take().is_some() && kind == CrashKind::Stop {
            self.election.resign();
            if let Some(request) = self.election.request(cx.now()) {
                call(self.seat, Call::Elect(request), cx);
                cx.count(CodePath::Resignation);
            }
        }
    }
}

fn call(seat: NodeId, call: Call, cx: &mut Context) -> OpenCall {
    let id = cx.etcd.call(cx.net.departure(cx.me), cx.me, seat, call);
    OpenCall { id, times_out: cx.now() + CALL_TIMEOUT }
}

fn turn_callers_away(inbox: Inbox, cx: &mut Context) {
    for (conn, packet) in inbox {
        if let Packet::ToCoordinator(ToCoordinator::Hello(_)) = packet {
            let refusal = Refusal { reason: Refused::Standby, retry_for: None };
            cx.send(conn, Packet::CoordinatorGreeting(Err(refusal)));
            cx.close(conn);
        }
    }
}
