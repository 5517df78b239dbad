//! A lock client that drives the library's own [`Session`]. It tells the oracle what it believes it holds.
//!
//! It takes the library at its word: after any loss, the token stays put for the time that was left.
//! So a belief ends early only when the client lets go, and outlives even a crash.

use super::{Context, Inbox, Life, Line, Program};
use crate::Path;
use crate::net::Packet;
use crate::plan::{Errand, Hold, How, Task, upto};
use redistinto_core::client::{Event, Session};
use redistinto_core::coordinator::Reply;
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
    connected: Option<Connected>,
    /// How many values it has made up.
    values: u64,
}

struct Connected {
    /// A call's waiter is the job whose guard is dropped when the call is answered.
    session: Session<(), Option<RequestId>>,
    secret: Secret,
    jobs: BTreeMap<RequestId, Job>,
}

/// What a user of the library does with one request for a token.
struct Job {
    key: Key,
    hold: Hold,
    pass: Option<Pass>,
    /// When it gives up waiting, or ends its work.
    ends: Option<Duration>,
}

impl Client {
    pub fn new(errands: Vec<Errand>) -> Self {
        let (next_errand, line, hello_sent, connected, values) = Default::default();
        Self { errands: errands.into(), next_errand, line, hello_sent, connected, values }
    }

    fn connected(&mut self) -> &mut Connected {
        self.connected.as_mut().expect("it acts only after the greeting")
    }

    fn hear(&mut self, news: News, cx: &mut Context) {
        let Connected { session, jobs, .. } = self.connected();
        let answers_call = matches!(news, News::Done(..));
        match session.hear(news) {
            Some(Event::Locked(id, (), Ok(fence))) => self.granted(id, fence, cx),
            Some(Event::Locked(id, (), Err(_))) => drop(jobs.remove(&id)),
            Some(Event::Answered(job, _)) => job.into_iter().for_each(|id| self.release(id, cx)),
            Some(Event::Revoked(id, release)) => {
                if let Some(job) = jobs.get_mut(&id).filter(|job| !job.hold.stubborn) {
                    job.ends = Some(cx.now());
                }
                // With a release the belief is left standing, so that the oracle checks that it was over.
                if release.is_none() {
                    self.believe(id, cx);
                }
                self.send(release, cx);
            }
            Some(Event::Renewed) => {
                let standing = jobs.keys().filter(|id| session.loss(**id).is_none());
                standing
                    .copied()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|id| self.believe(id, cx));
            }
            None => assert!(!answers_call, "an answer to no call"),
        }
    }

    fn granted(&mut self, id: RequestId, fence: Fence, cx: &mut Context) {
        let Connected { secret, jobs, .. } = self.connected();
        let job = jobs.get_mut(&id).expect("a waiting claim has its job");
        let (key, pass, hold) = (job.key.clone(), Pass::new(fence, *secret), job.hold);
        (job.pass, job.ends) = (Some(pass), Some(cx.now() + hold.work));
        self.believe(id, cx);
        cx.lent.insert(key.clone(), pass);
        self.call(Call::Read { key: key.clone(), pass: Some(pass) }, None, cx);
        (0..hold.writes).for_each(|_| self.write(key.clone(), pass, None, cx));
    }

    fn believe(&mut self, id: RequestId, cx: &mut Context) {
        let Connected { session, jobs, .. } = self.connected();
        if let Some(Job { key, pass: Some(pass), .. }) = jobs.get(&id) {
            cx.oracle.tokens.believes(cx.net.now, key, pass.fence, session.held_until(id));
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
                    let foreign = Pass::new(pass.fence, self.connected().secret) != pass;
                    let (value, release) = (self.value(cx), foreign && cx.rng.u8(..4) == 0);
                    self.call(Call::Write { key, pass, value, release }, None, cx);
                }
            }
            Task::Lock(hold) => {
                let wait = match (hold.wait, hold.patience) {
                    (false, _) => Wait::Never,
                    (true, Some(_)) => Wait::Timed,
                    (true, None) => Wait::Forever,
                };
                let Connected { session, jobs, .. } = self.connected();
                let wind_down = cx.rng.bool();
                let claim = session.lock(key.clone(), wait, hold.max_hold, wind_down, ());
                let (id, request) = claim.expect("the session is open");
                let ends = hold.patience.map(|patience| cx.now() + patience);
                jobs.insert(id, Job { key, hold, pass: None, ends });
                self.send(Some(request), cx);
            }
        }
    }

    fn finish(&mut self, id: RequestId, Job { key, hold, pass, .. }: Job, cx: &mut Context) {
        match pass {
            None => cx.note(Path::Cancel),
            Some(pass) => cx.oracle.tokens.lets_go(&key, pass.fence),
        }
        match pass.filter(|_| hold.write_and_release) {
            Some(pass) => self.write(key, pass, Some(id), cx),
            None => self.release(id, cx),
        }
    }

    fn release(&mut self, id: RequestId, cx: &mut Context) {
        let release = self.connected().session.release(id);
        self.send(release, cx);
    }

    fn write(&mut self, key: Key, pass: Pass, releases: Option<RequestId>, cx: &mut Context) {
        let value = self.value(cx);
        self.call(Call::Write { key, pass, value, release: releases.is_some() }, releases, cx);
    }

    fn value(&mut self, cx: &mut Context) -> Value {
        self.values += 1;
        // The letter keeps it apart from the values of scripts and of other clients.
        let (who, bytes) = (char::from(b'A' + cx.me as u8 % 26), cx.rng.usize(..10));
        format!("{:.<bytes$}", format!("{who}{}", self.values)).parse().expect("it is short")
    }

    fn call(&mut self, call: Call, releases: Option<RequestId>, cx: &mut Context) {
        let request = self.connected().session.call(call, releases, releases);
        self.send(request, cx);
    }

    fn send(&self, request: Option<Request>, cx: &mut Context) {
        if let Some(request) = request {
            self.line.tell(ToCoordinator::Client(request), cx);
        }
    }

    /// Tells the session the time, as the library does before it trusts anything.
    fn advance(&mut self, cx: &mut Context) {
        if self.connected.as_mut().is_some_and(|connected| connected.session.advance(cx.now())) {
            cx.note(Path::LeaseExpiry);
            self.disconnect(cx);
        }
    }

    fn disconnect(&mut self, cx: &mut Context) {
        self.line.hang_up(cx);
        self.connected = None;
    }

    fn is_done(&self) -> bool {
        let idle = |c: &Connected| c.session.claims() == 0 && c.session.open_calls() == 0;
        self.errands.is_empty() && self.connected.as_ref().is_none_or(idle)
    }

    fn can_begin(&self) -> bool {
        !self.errands.is_empty() && self.connected.as_ref().is_some_and(|c| c.jobs.len() < CLAIMS)
    }
}

impl Program for Client {
    fn turn(&mut self, inbox: Inbox, cx: &mut Context) -> Life {
        let now = cx.now();
        self.advance(cx);
        for (conn, packet) in inbox {
            match packet {
                _ if !self.line.is(conn) => {}
                Packet::Reply(Reply::Client(news)) => self.hear(news, cx),
                Packet::Greeting(Ok(welcome)) => {
                    let session = Session::new(welcome.lease, self.hello_sent);
                    let (secret, jobs) = (welcome.terms.secret, BTreeMap::new());
                    self.connected = Some(Connected { session, secret, jobs });
                    self.advance(cx);
                }
                _ => self.disconnect(cx),
            }
        }
        if let Some(Connected { jobs, .. }) = &mut self.connected {
            let over: Vec<_> =
                jobs.extract_if(.., |_, job| job.ends.is_some_and(|at| at <= now)).collect();
            over.into_iter().for_each(|(id, job)| self.finish(id, job, cx));
        }
        if self.is_done() {
            return Life::Ends;
        }
        if self.line.join(|| Role::Client(Label::new("client")), cx) {
            self.hello_sent = now;
        }
        let Some(Connected { session, .. }) = &mut self.connected else {
            return Life::Sleeps(self.line.deadline());
        };
        let (renewal, lease_due) = (session.due_renewal(), session.deadline());
        self.send(renewal, cx);
        if self.can_begin()
            && now >= self.next_errand
            && let Some(errand) = self.errands.pop_front()
        {
            self.next_errand = now + errand.pause;
            self.begin(errand, cx);
        }
        let next_errand = self.can_begin().then_some(self.next_errand);
        let ends = self.connected().jobs.values().filter_map(|job| job.ends);
        let due = ends.chain(next_errand).fold(lease_due, Duration::min);
        // No timer is punctual.
        Life::Sleeps(Some(due + upto(&mut cx.rng, Duration::from_millis(1))))
    }

    fn crash(&mut self, _how: How, _cx: &mut Context) {
        (self.line, self.connected) = Default::default();
    }
}
