//! A user of the lock library's session. It tells the oracle which tokens it believes it holds.
//!
//! The library promises that after any loss the token stays in place for the time that was left. So
//! the oracle keeps a belief until then, even if the client crashes, unless the client releases.
//! That promise is void for the requests that were open while the client's clock stood still.

use super::context::Context;
use super::program::{AfterTurn, Inbox, Program};
use crate::coverage::CodePath;
use crate::plan::{CrashKind, LockOperation, Operation, OperationKind};
use crate::time::{LEASE, percent, up_to};
use redistinto_core::client::{Event, Grant, Loss, Session};
use redistinto_core::cluster::{ClientNode, Network, Packet, Server};
use redistinto_protocol::messages::Role;
use redistinto_protocol::messages::client::{
    Call, Denial, Done, Hello, KnownValue, Pass, Resume, Wait,
};
use redistinto_protocol::{ConnId, FailureKind, Key, Label, RequestId, Value};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// The most requests for tokens that it has open at one time.
const MAX_CLAIMS: usize = 3;

/// What a call remembers.
#[derive(Clone)]
enum Purpose {
    Plain,
    /// It reads the value for this claim's update.
    Reads(RequestId),
    /// It releases this claim.
    Releases(RequestId),
    /// The same, for an update. If that is refused, it asks again.
    Updates(RequestId, Box<Claim>),
}

impl Purpose {
    fn releases(&self) -> Option<RequestId> {
        match self {
            Self::Plain | Self::Reads(_) => None,
            Self::Releases(id) | Self::Updates(id, _) => Some(*id),
        }
    }
}

pub struct Client {
    node: ClientNode<Purpose>,
    operations: VecDeque<Operation>,
    next_operation: Duration,
    claims: BTreeMap<RequestId, Claim>,
    /// How many values it has made up.
    values: u64,
    open_calls: usize,
    /// The passes of its own grants.
    own_passes: Vec<Pass>,
    /// Those under which it has sent a delete.
    deleted_under: Vec<Pass>,
    /// When it drops each guard whose write-and-release has been answered. Its task may be slow to run.
    spent_guards: BTreeMap<RequestId, Duration>,
    /// The connection on which it tries to resume with a borrowed pass, and that pass.
    borrowed: Option<(ConnId, Pass)>,
    /// The plan's faults are so mild that its lease must not run out.
    must_survive: bool,
}

/// One request for a token, and what the client does with it.
#[derive(Clone)]
struct Claim {
    key: Key,
    hold: LockOperation,
    /// `None` until the grant.
    pass: Option<Pass>,
    /// When it first asked.
    asked: Duration,
    /// The value, once an update has it.
    read: Option<KnownValue>,
    /// When it gives up waiting, or ends its work.
    ends: Option<Duration>,
    /// Its clock has stood still since it asked, so its time left means nothing.
    void: bool,
}

impl Client {
    pub fn new(operations: Vec<Operation>, must_survive: bool) -> Self {
        Self {
            node: new_node(),
            operations: operations.into(),
            next_operation: Duration::ZERO,
            claims: BTreeMap::new(),
            values: 0,
            open_calls: 0,
            own_passes: Vec::new(),
            deleted_under: Vec::new(),
            spent_guards: BTreeMap::new(),
            borrowed: None,
            must_survive,
        }
    }

    fn session(&self) -> &Session<(), Purpose> {
        self.node.session.as_ref().expect("it acts only after the greeting")
    }

    fn handle(&mut self, event: Event<(), Purpose>, cx: &mut Context) {
        match event {
            Event::Locked(id, (), Ok(grant)) => self.granted(id, grant, cx),
            Event::Locked(id, (), Err(_)) => drop(self.claims.remove(&id)),
            Event::Answered(purpose, answer) => {
                self.open_calls -= 1;
                let slowness = if cx.rng.u8(..4) == 0 { LEASE } else { Duration::ZERO };
                let at = cx.now() + up_to(&mut cx.rng, slowness);
                self.spent_guards.extend(purpose.releases().map(|id| (id, at)));
                match (purpose, answer) {
                    (Purpose::Reads(id), Ok(Done::Value(value))) => {
                        if let Some(claim) = self.claims.get_mut(&id) {
                            (claim.read, claim.ends) = (Some(KnownValue(value)), Some(cx.now()));
                        }
                    }
                    (Purpose::Updates(_, claim), Err(Denial::Failed(why)))
                        if why.kind == FailureKind::ValueLost =>
                    {
                        cx.count(CodePath::UpdateAgain);
                        self.ask(claim.key, claim.hold, claim.asked, cx);
                    }
                    _ => {}
                }
            }
            Event::Revoked(id) => {
                self.stop_work(id, cx);
                // If the token is gone, the oracle keeps the old belief. It then checks that this
                // belief had run out before the token moved.
                let session = self.session();
                if session.loss(id) == Some(Loss::Over) {
                    if let Some(Claim { key, pass: Some(pass), .. }) = self.claims.get(&id) {
                        cx.oracle.tokens.client_was_refused(cx.net.now, key, pass.fence);
                    }
                } else if !session.held_until(id).is_zero() {
                    self.report_belief(id, cx);
                }
            }
            Event::Renewed => {
                let not_lost = self.claims.keys().filter(|id| self.session().loss(**id).is_none());
                not_lost.for_each(|id| self.report_belief(*id, cx));
            }
        }
    }

    fn granted(&mut self, id: RequestId, Grant { pass, value }: Grant, cx: &mut Context) {
        self.own_passes.push(pass);
        let claim = self.claims.get_mut(&id).expect("a grant answers a claim");
        let (key, hold) = (claim.key.clone(), claim.hold);
        let must_read = hold.update && value.is_none();
        let ends = cx.now() + if must_read { LEASE } else { hold.work };
        (claim.pass, claim.ends) = (Some(pass), Some(ends));
        claim.read = value.filter(|_| hold.update);
        self.report_belief(id, cx);
        if must_read {
            return self.call(Call::Read { key, pass: Some(pass) }, Purpose::Reads(id), cx);
        } else if hold.update {
            return;
        }
        cx.passes.insert(key.clone(), pass);
        self.call(Call::Read { key: key.clone(), pass: Some(pass) }, Purpose::Plain, cx);
        (0..hold.writes).for_each(|_| self.write(key.clone(), pass, Purpose::Plain, cx));
    }

    fn report_belief(&self, id: RequestId, cx: &mut Context) {
        if let Some(Claim { key, pass: Some(pass), void: false, .. }) = self.claims.get(&id) {
            let until = cx.clock().reaches(self.session().held_until(id));
            cx.oracle.tokens.client_believes(cx.net.now, key, pass.fence, until);
        }
    }

    fn begin(&mut self, Operation { key, kind, .. }: Operation, cx: &mut Context) {
        match kind {
            OperationKind::Read => self.call(Call::Read { key, pass: None }, Purpose::Plain, cx),
            OperationKind::Unlock => {
                // Half of them name a client's latest grant of the key, which may have ended.
                let fence = cx.passes.get(&key).map(|pass| pass.fence).filter(|_| cx.rng.bool());
                self.call(Call::Unlock { key, fence }, Purpose::Plain, cx);
            }
            OperationKind::DelegatedWrite => {
                if let Some(&pass) = cx.passes.get(&key) {
                    cx.count(CodePath::DelegatedWrite);
                    // It may also try to release another client's grant, which must be refused.
                    let foreign = !self.own_passes.contains(&pass);
                    let (value, release) = (self.value(cx), foreign && cx.rng.u8(..4) == 0);
                    self.call(
                        Call::Write { key, pass, value: Some(value), release },
                        Purpose::Plain,
                        cx,
                    );
                }
            }
            OperationKind::DelegatedResume => {
                if let Some(&pass) = cx.passes.get(&key).filter(|_| self.borrowed.is_none()) {
                    let resume = Some(Resume { secret: pass.secret, attempt: u64::MAX });
                    let hello = Role::Client(Hello {
                        label: Label::new("borrower"),
                        under: Vec::new(),
                        resume,
                        in_process: false,
                    });
                    self.borrowed =
                        Some((cx.dial(Server::Coordinator, Packet::hello(hello)), pass));
                }
            }
            OperationKind::Lock(hold) => self.ask(key, hold, cx.now(), cx),
        }
    }

    fn ask(&mut self, key: Key, hold: LockOperation, asked: Duration, cx: &mut Context) {
        let wait = match (hold.wait, hold.timeout) {
            (false, _) => Wait::Never,
            (true, Some(_)) => Wait::Timed,
            (true, None) => Wait::Forever,
        };
        let (wind_down, waited) = (cx.rng.bool(), cx.now() - asked);
        let ends = hold.timeout.map(|timeout| cx.now() + timeout);
        let lock = |session: &mut Session<_, _>| match hold.update {
            true => session.update(key.clone(), wait, hold.max_hold, waited, ()),
            false => session.lock(key.clone(), wait, hold.max_hold, wind_down, ()),
        };
        if let Some(id) = self.node.act(lock, cx).flatten() {
            let claim = Claim { key, hold, pass: None, asked, read: None, ends, void: false };
            self.claims.insert(id, claim);
            cx.asked_at.insert((cx.me, id), asked);
        }
    }

    fn finish(&mut self, id: RequestId, claim: Claim, cx: &mut Context) {
        let Some(pass) = claim.pass else {
            cx.count(CodePath::Cancel);
            return self.release(id, cx);
        };
        cx.oracle.tokens.client_releases(&claim.key, pass.fence);
        if let Some(read) = claim.read.as_ref().map(KnownValue::digest) {
            let value = (claim.hold.writes > 0).then(|| self.value(cx));
            let update = Call::Update { key: claim.key.clone(), pass, read, value };
            self.call(update, Purpose::Updates(id, claim.into()), cx);
        } else if claim.hold.write_and_release && !claim.hold.update {
            self.write(claim.key, pass, Purpose::Releases(id), cx);
        } else {
            self.release(id, cx);
        }
    }

    fn release(&mut self, id: RequestId, cx: &mut Context) {
        self.node.act(|session| session.release(id), cx);
    }

    /// Every fourth write is a delete, but only once under a grant, so that its fence identifies it.
    fn write(&mut self, key: Key, pass: Pass, purpose: Purpose, cx: &mut Context) {
        let value = self.value(cx);
        let deletes = self.values.is_multiple_of(4) && !self.deleted_under.contains(&pass);
        self.deleted_under.extend(deletes.then_some(pass));
        let value = (!deletes).then_some(value);
        self.call(
            Call::Write { key, pass, value, release: purpose.releases().is_some() },
            purpose,
            cx,
        );
    }

    fn value(&mut self, cx: &mut Context) -> Value {
        self.values += 1;
        // The letter keeps it apart from the values of scripts and of other clients.
        let (who, bytes) = (char::from(b'A' + cx.me as u8 % 26), cx.rng.usize(..10));
        format!("{:.<bytes$}", format!("{who}{}", self.values)).parse().expect("it is short")
    }

    fn call(&mut self, call: Call, purpose: Purpose, cx: &mut Context) {
        let releases = purpose.releases();
        let opened = self.node.act(|session| session.call(call, releases, purpose), cx);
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
            assert!(!self.must_survive, "a lease ran out in a fault that holders must survive");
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

    /// Its session is gone, and the next one numbers its requests anew.
    fn forget_session(&mut self, cx: &mut Context) {
        self.claims.clear();
        self.spent_guards.clear();
        cx.holders.remove(&cx.me);
        cx.asked_at.retain(|(client, _), _| *client != cx.me);
    }

    fn is_done(&self) -> bool {
        let holds_nothing = self.claims.is_empty() && self.spent_guards.is_empty();
        self.operations.is_empty() && holds_nothing && self.open_calls == 0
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
            if let Some((_, pass)) = self.borrowed.take_if(|(borrowed, _)| *borrowed == conn) {
                if let Packet::CoordinatorGreeting(Ok(welcome)) = &packet {
                    let resumed = welcome.terms.secret == pass.secret;
                    assert!(!resumed, "a delegated grant resumed its lender's session");
                    cx.count(CodePath::DelegatedResume);
                }
                cx.close(conn);
            }
            for event in self.node.receive(conn, packet, cx) {
                self.handle(event, cx);
            }
        }
        let is_over = |_: &_, claim: &mut Claim| claim.ends.is_some_and(|at| at <= now);
        let over: Vec<_> = self.claims.extract_if(.., is_over).collect();
        over.into_iter().for_each(|(id, claim)| self.finish(id, claim, cx));
        let spent: Vec<_> = self.spent_guards.extract_if(.., |_, at| *at <= now).collect();
        spent.into_iter().for_each(|(id, _)| self.release(id, cx));
        if self.is_done() {
            self.node.act(Session::close, cx);
        }
        self.node.keep_alive(cx);
        if self.node.session.is_none() {
            self.forget_session(cx);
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
        match self.claims.values().any(|claim| claim.pass.is_some()) {
            true => cx.holders.insert(cx.me),
            false => cx.holders.remove(&cx.me),
        };
        let next_operation = self.can_begin().then_some(self.next_operation);
        let ends = self.claims.values().filter_map(|claim| claim.ends);
        let ends = ends.chain(self.spent_guards.values().copied());
        let due = ends.chain(next_operation).chain(self.node.deadline()).min();
        // Real timers fire a little late.
        AfterTurn::Sleeps(due.map(|due| due + up_to(&mut cx.rng, percent(1))))
    }

    fn pause(&mut self, cx: &mut Context) {
        for claim in self.claims.values_mut() {
            claim.void = true;
            claim.pass.inspect(|pass| cx.oracle.tokens.client_releases(&claim.key, pass.fence));
        }
    }

    fn crash(&mut self, _how: CrashKind, cx: &mut Context) {
        self.forget_session(cx);
        (self.node, self.open_calls, self.borrowed) = (new_node(), 0, None);
    }
}

fn new_node() -> ClientNode<Purpose> {
    ClientNode::new(Label::new("client"))
}
