//! A lock client with the library's own [`Lease`]. It tells the oracle what it believes it holds.
//!
//! It takes the library at its word: after any loss, the token stays put for the time that was left.
//! So a belief ends early only when the client lets go, and outlives even a crash.

use super::{Context, Inbox, Life, Line, Program};
use crate::Path;
use crate::net::Packet;
use crate::plan::{Errand, Hold, How, Task, upto};
use redistinto_client::Lease;
use redistinto_coordinator::Reply;
use redistinto_protocol::messages::client::{Call, News, Pass, Request, Wait};
use redistinto_protocol::messages::{Role, ToCoordinator};
use redistinto_protocol::{Fence, Key, Label, RequestId, Secret, Value};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// Requests for tokens that share the connection at one time.
const CLAIMS: usize = 3;

pub struct Client {
    errands: VecDeque<Errand>,
    next_errand: Duration,
    line: Line,
    hello_sent: Duration,
    session: Option<(Lease, Secret)>,
    last_id: u64,
    claims: BTreeMap<RequestId, Claim>,
    /// The open calls, each with the claim that it releases if it works.
    calls: BTreeMap<RequestId, Option<RequestId>>,
}

struct Claim {
    key: Key,
    hold: Hold,
    pass: Option<Pass>,
    revoked: bool,
    /// When it gives up waiting, or ends its work.
    ends: Option<Duration>,
}

impl Client {
    pub fn new(errands: Vec<Errand>) -> Self {
        let (next_errand, line, hello_sent, session, last_id, claims, calls) = Default::default();
        Self {
            errands: errands.into(),
            next_errand,
            line,
            hello_sent,
            session,
            last_id,
            claims,
            calls,
        }
    }

    fn hear(&mut self, news: News, cx: &mut Context) {
        match news {
            News::Granted(id, fence) => self.granted(id, fence, cx),
            News::Renewed(number) => {
                self.session.iter_mut().for_each(|(lease, _)| lease.renewed(number));
                self.believe(cx);
            }
            News::Revoked(id, _) => {
                if let Some(claim) = self.claims.get_mut(&id) {
                    claim.revoked = true;
                    if !claim.hold.stubborn {
                        claim.ends = Some(cx.now());
                    }
                }
            }
            News::Queued(_) => {}
            News::Done(id, _) => assert!(self.calls.remove(&id).is_some(), "an answer to no call"),
            News::Denied(id, _) => {
                self.claims.remove(&id);
                if let Some(claim) = self.calls.remove(&id).flatten() {
                    self.send(Request::Release(claim), cx);
                }
            }
        }
    }

    fn granted(&mut self, id: RequestId, fence: Fence, cx: &mut Context) {
        let (Some(claim), Some((_, secret))) = (self.claims.get_mut(&id), self.session) else {
            return;
        };
        let (key, pass, hold) = (claim.key.clone(), Pass { fence, secret }, claim.hold);
        (claim.pass, claim.ends) = (Some(pass), Some(cx.now() + hold.work));
        self.believe(cx);
        cx.lent.insert(key.clone(), pass);
        self.call(Call::Read { key: key.clone(), pass: Some(pass) }, None, cx);
        (0..hold.writes).for_each(|_| self.write(key.clone(), pass, None, cx));
    }

    fn believe(&self, cx: &mut Context) {
        let Some((lease, _)) = self.session else { return };
        let until = lease.held_until();
        for claim in self.claims.values().filter(|claim| !claim.revoked) {
            if let Some(pass) = claim.pass {
                cx.oracle.tokens.believes(cx.net.now, &claim.key, pass.fence, until);
            }
        }
    }

    fn begin(&mut self, Errand { key, task, .. }: Errand, cx: &mut Context) {
        match task {
            Task::Read => self.call(Call::Read { key, pass: None }, None, cx),
            Task::Unlock => {
                // The last fencing number that was lent, which may be old.
                let fence = cx.lent.get(&key).map(|pass| pass.fence).filter(|_| cx.rng.bool());
                self.call(Call::Unlock { key, fence }, None, cx);
            }
            Task::Borrow => {
                if let Some(&pass) = cx.lent.get(&key) {
                    cx.note(Path::DelegatedWrite);
                    // A borrower may also try to release, which the coordinator must refuse.
                    let foreign = self.session.is_some_and(|(_, secret)| secret != pass.secret);
                    let (value, release) = (self.value(cx), foreign && cx.rng.u8(..4) == 0);
                    self.call(Call::Write { key, pass, value, release }, None, cx);
                }
            }
            Task::Lock(hold @ Hold { wait, max_hold, .. }) => {
                let (id, ends) =
                    (self.next_id(), hold.patience.map(|patience| cx.now() + patience));
                self.claims
                    .insert(id, Claim { key: key.clone(), hold, pass: None, revoked: false, ends });
                let wait = match (wait, hold.patience) {
                    (false, _) => Wait::Never,
                    (true, Some(_)) => Wait::Timed,
                    (true, None) => Wait::Forever,
                };
                self.send(Request::Lock { id, key, wait, max_hold }, cx);
            }
        }
    }

    fn finish(&mut self, id: RequestId, Claim { key, hold, pass, .. }: Claim, cx: &mut Context) {
        match pass {
            None => cx.note(Path::Cancel),
            Some(pass) => cx.oracle.tokens.lets_go(&key, pass.fence),
        }
        match pass.filter(|_| hold.write_and_release) {
            Some(pass) => self.write(key, pass, Some(id), cx),
            None => self.send(Request::Release(id), cx),
        }
    }

    fn write(&mut self, key: Key, pass: Pass, releases: Option<RequestId>, cx: &mut Context) {
        let value = self.value(cx);
        self.call(Call::Write { key, pass, value, release: releases.is_some() }, releases, cx);
    }

    fn value(&self, cx: &mut Context) -> Value {
        // The letter keeps it apart from the values of scripts and of other clients.
        let (who, bytes) = (char::from(b'A' + cx.me as u8 % 26), cx.rng.usize(..10));
        format!("{:.<bytes$}", format!("{who}{}", self.last_id)).parse().expect("it is short")
    }

    fn call(&mut self, call: Call, releases: Option<RequestId>, cx: &mut Context) {
        let id = self.next_id();
        self.calls.insert(id, releases);
        self.send(Request::Call(id, call), cx);
    }

    fn send(&self, request: Request, cx: &mut Context) {
        self.line.tell(ToCoordinator::Client(request), cx);
    }

    fn next_id(&mut self) -> RequestId {
        self.last_id += 1;
        RequestId(self.last_id)
    }

    /// Ends the session if its lease has run out, as the library does before it trusts anything.
    fn check_lease(&mut self, cx: &mut Context) {
        if self.session.is_some_and(|(lease, _)| cx.now() >= lease.expiry()) {
            cx.note(Path::LeaseExpiry);
            self.disconnect(cx);
        }
    }

    fn disconnect(&mut self, cx: &mut Context) {
        self.line.hang_up(cx);
        (self.session, self.claims, self.calls) = Default::default();
    }

    fn can_begin(&self) -> bool {
        !self.errands.is_empty() && self.claims.len() < CLAIMS
    }
}

impl Program for Client {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        let now = cx.now();
        self.check_lease(cx);
        for (conn, packet) in inbox {
            match packet {
                _ if !self.line.is(conn) => {}
                Packet::Reply(Reply::Client(news)) => self.hear(news, cx),
                Packet::Greeting(Ok(welcome)) => {
                    self.session =
                        Some((Lease::new(welcome.lease, self.hello_sent), welcome.terms.secret));
                    self.check_lease(cx);
                }
                _ => self.disconnect(cx),
            }
        }
        let over: Vec<_> =
            self.claims.extract_if(.., |_, claim| claim.ends.is_some_and(|at| at <= now)).collect();
        over.into_iter().for_each(|(id, claim)| self.finish(id, claim, cx));
        if self.errands.is_empty() && self.claims.is_empty() && self.calls.is_empty() {
            return Life::Ends;
        }
        if self.line.join(|| Role::Client(Label::new("client")), cx) {
            self.hello_sent = now;
        }
        let Some((lease, _)) = &mut self.session else { return Life::Sleeps(self.line.deadline()) };
        let renewal = (now >= lease.next_renewal()).then(|| lease.renew(now));
        let lease_due = lease.next_renewal().min(lease.expiry());
        renewal.into_iter().for_each(|renewal| self.send(renewal, cx));
        if self.can_begin()
            && now >= self.next_errand
            && let Some(errand) = self.errands.pop_front()
        {
            self.next_errand = now + errand.pause;
            self.begin(errand, cx);
        }
        let ends = self.claims.values().filter_map(|claim| claim.ends);
        let due =
            ends.chain(self.can_begin().then_some(self.next_errand)).fold(lease_due, Duration::min);
        // No timer is punctual.
        Life::Sleeps(Some(due + upto(&mut cx.rng, Duration::from_millis(1))))
    }

    fn crash(&mut self, _how: How, _cx: &mut Context) {
        (self.line, self.session, self.claims, self.calls) = Default::default();
    }
}
