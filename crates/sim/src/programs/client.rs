//! A user of the lock library's session. It tells the oracle which tokens it believes it holds.
//!
//! The library promises that after any loss the token stays in place for the time that was left. So
//! the oracle keeps a belief until then, even if the client crashes, unless the client releases.

use super::context::Context;
use super::program::{AfterTurn, Inbox, Program};
use crate::coverage::CodePath;
use crate::plan::{CrashKind, LockOperation, Operation, OperationKind};
use crate::time::{ms, up_to};
use redistinto_core::client::{Event, Loss, Session};
use redistinto_core::cluster::{ClientNode, Network};
use redistinto_protocol::messages::client::{Call, Pass, Wait};
use redistinto_protocol::{Key, Label, RequestId, Value};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// The most requests for tokens that it has open at one time.
const MAX_CLAIMS: usize = 3;

/// What a call remembers: the claim to release when the call is answered, if any.
type ThenRelease = Option<RequestId>;

pub struct Client {
    node: ClientNode<ThenRelease>,
    operations: VecDeque<Operation>,
    next_operation: Duration,
    claims: BTreeMap<RequestId, Claim>,
    /// How many values it has made up.
    values: u64,
    open_calls: usize,
    /// The passes of its own grants.
    own_passes: Vec<Pass>,
}

/// One request for a token, and what the client does with it.
struct Claim {
    key: Key,
    hold: LockOperation,
    /// `None` until the grant.
    pass: Option<Pass>,
    /// When it gives up waiting, or ends its work.
    ends: Option<Duration>,
}

impl Client {
    pub fn new(operations: Vec<Operation>) -> Self {
        let (next_operation, claims, values, open_calls, own_passes) = Default::default();
        let (node, operations) = (new_node(), operations.into());
        Self { node, operations, next_operation, claims, values, open_calls, own_passes }
    }

    fn session(&self) -> &Session<(), ThenRelease> {
        self.node.session.as_ref().expect("it acts only after the greeting")
    }

    fn handle(&mut self, event: Event<(), ThenRelease>, cx: &mut Context) {
        match event {
            Event::Locked(id, (), Ok(pass)) => self.granted(id, pass, cx),
            Event::Locked(id, (), Err(_)) => drop(self.claims.remove(&id)),
            Event::Answered(claim, _) => {
                self.open_calls -= 1;
                claim.into_iter().for_each(|id| self.release(id, cx));
            }
            Event::Revoked(id) => {
                self.stop_work(id, cx);
                // If the token is gone, the oracle keeps the old belief. It then checks that this
                // belief had run out before the token moved.
                let session = self.session();
                if session.loss(id) != Some(Loss::Over) && !session.held_until(id).is_zero() {
                    self.report_belief(id, cx);
                }
            }
            Event::Renewed => {
                let not_lost = self.claims.keys().filter(|id| self.session().loss(**id).is_none());
                not_lost.for_each(|id| self.report_belief(*id, cx));
            }
        }
    }

    fn granted(&mut self, id: RequestId, pass: Pass, cx: &mut Context) {
        self.own_passes.push(pass);
        let claim = self.claims.get_mut(&id).expect("a grant answers a claim");
        let (key, hold) = (claim.key.clone(), claim.hold);
        (claim.pass, claim.ends) = (Some(pass), Some(cx.now() + hold.work));
        self.report_belief(id, cx);
        cx.passes.insert(key.clone(), pass);
        self.call(Call::Read { key: key.clone(), pass: Some(pass) }, None, cx);
        (0..hold.writes).for_each(|_| self.write(key.clone(), pass, None, cx));
    }

    fn report_belief(&self, id: RequestId, cx: &mut Context) {
        if let Some(Claim { key, pass: Some(pass), .. }) = self.claims.get(&id) {
            let until = self.session().held_until(id);
            cx.oracle.tokens.client_believes(cx.net.now, key, pass.fence, until);
        }
    }

    fn begin(&mut self, Operation { key, kind, .. }: Operation, cx: &mut Context) {
        match kind {
            OperationKind::Read => self.call(Call::Read { key, pass: None }, None, cx),
            OperationKind::Unlock => {
                // Half of them name a client's latest grant of the key, which may have ended.
                let fence = cx.passes.get(&key).map(|pass| pass.fence).filter(|_| cx.rng.bool());
                self.call(Call::Unlock { key, fence }, None, cx);
            }
            OperationKind::DelegatedWrite => {
                if let Some(&pass) = cx.passes.get(&key) {
                    cx.count(CodePath::DelegatedWrite);
                    // It may also try to release another client's grant, which must be refused.
                    let foreign = !self.own_passes.contains(&pass);
                    let (value, release) = (self.value(cx), foreign && cx.rng.u8(..4) == 0);
                    self.call(Call::Write { key, pass, value: Some(value), release }, None, cx);
                }
            }
            OperationKind::Lock(hold) => {
                let wait = match (hold.wait, hold.timeout) {
                    (false, _) => Wait::Never,
                    (true, Some(_)) => Wait::Timed,
                    (true, None) => Wait::Forever,
                };
                let wind_down = cx.rng.bool();
                let ends = hold.timeout.map(|timeout| cx.now() + timeout);
                let lock = |session: &mut Session<_, _>| {
                    session.lock(key.clone(), wait, hold.max_hold, wind_down, ())
                };
                if let Some(id) = self.node.act(lock, cx).flatten() {
                    self.claims.insert(id, Claim { key, hold, pass: None, ends });
                }
            }
        }
    }

    fn finish(&mut self, id: RequestId, Claim { key, hold, pass, .. }: Claim, cx: &mut Context) {
        match pass {
            None => cx.count(CodePath::Cancel),
            Some(pass) => cx.oracle.tokens.client_releases(&key, pass.fence),
        }
        match pass.filter(|_| hold.write_and_release) {
            Some(pass) => self.write(key, pass, Some(id), cx),
            None => self.release(id, cx),
        }
    }

    fn release(&mut self, id: RequestId, cx: &mut Context) {
        self.node.act(|session| session.release(id), cx);
    }

    fn write(&mut self, key: Key, pass: Pass, releases: ThenRelease, cx: &mut Context) {
        let value = self.value(cx);
        self.call(
            Call::Write { key, pass, value: Some(value), release: releases.is_some() },
            releases,
            cx,
        );
    }

    fn value(&mut self, cx: &mut Context) -> Value {
        self.values += 1;
        // The letter keeps it apart from the values of scripts and of other clients.
        let (who, bytes) = (char::from(b'A' + cx.me as u8 % 26), cx.rng.usize(..10));
        format!("{:.<bytes$}", format!("{who}{}", self.values)).parse().expect("it is short")
    }

    fn call(&mut self, call: Call, releases: ThenRelease, cx: &mut Context) {
        let opened = self.node.act(|session| session.call(call, releases, releases), cx);
        self.open_calls += usize::from(opened.flatten().is_some());
        if opened.flatten().is_none() {
            releases.into_iter().for_each(|id| self.release(id, cx));
        }
    }

    fn stop_work(&mut self, id: RequestId, cx: &Context) {
        if let Some(claim) = self.claims.get_mut(&id).filter(|claim| !claim.hold.ignores_revocation)
        {
            claim.ends = Some(cx.now());
        }
    }

    /// Checks the lease. When it runs out, the waiters give up and the holders stop their work.
    fn advance(&mut self, cx: &mut Context) {
        if self.node.advance(cx) {
            cx.count(CodePath::LeaseExpiry);
            self.open_calls = 0;
            self.claims.retain(|_, claim| claim.pass.is_some());
            self.claims
                .keys()
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|id| self.stop_work(id, cx));
        }
    }

    fn is_done(&self) -> bool {
        self.operations.is_empty() && self.claims.is_empty() && self.open_calls == 0
    }

    fn can_begin(&self) -> bool {
        let is_open = self.node.session.as_ref().is_some_and(|session| !session.has_ended());
        !self.operations.is_empty() && is_open && self.claims.len() < MAX_CLAIMS
    }
}

impl Program for Client {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> AfterTurn {
        let now = cx.now();
        self.advance(cx);
        for (conn, packet) in inbox {
            for event in self.node.receive(conn, packet, cx) {
                self.handle(event, cx);
            }
        }
        let is_over = |_: &_, claim: &mut Claim| claim.ends.is_some_and(|at| at <= now);
        let over: Vec<_> = self.claims.extract_if(.., is_over).collect();
        over.into_iter().for_each(|(id, claim)| self.finish(id, claim, cx));
        if self.is_done() {
            self.node.act(Session::close, cx);
        }
        self.node.keep_alive(cx);
        if self.node.session.is_none() {
            self.claims.clear();
            if self.is_done() {
                return AfterTurn::Exits;
            }
        }
        if self.can_begin()
            && now >= self.next_operation
            && let Some(operation) = self.operations.pop_front()
        {
            self.next_operation = now + operation.pause;
            self.begin(operation, cx);
        }
        let next_operation = self.can_begin().then_some(self.next_operation);
        let ends = self.claims.values().filter_map(|claim| claim.ends);
        let due = ends.chain(next_operation).chain(self.node.deadline()).min();
        // Real timers fire a little late.
        AfterTurn::Sleeps(due.map(|due| due + up_to(&mut cx.rng, ms(1))))
    }

    fn crash(&mut self, _how: CrashKind, _cx: &mut Context) {
        self.node = new_node();
        self.claims.clear();
        self.open_calls = 0;
    }
}

fn new_node() -> ClientNode<ThenRelease> {
    ClientNode::new(Label::new("client"))
}
