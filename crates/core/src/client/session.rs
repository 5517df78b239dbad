//! What a client knows of its session: its claims, its open calls, its lease and its losses.
//!
//! This is a state machine with no clock, socket or task. Its driver tells it the time, the
//! coordinator's news, and when a connection begins or ends. The driver sends what is in
//! [`outbox`](Session::outbox), and dials when [`need`](Session::need) says so.
//!
//! A session outlives its connection. On a new one it reclaims its grants and asks again for all that
//! has no answer, with two exceptions that would each lose an update. A write is not sent again to a
//! coordinator that cannot remember it, and the grant that such a write released is not reclaimed.

use super::claim::{Claim, Loss, Stage};
use super::driver::{Event, Grant, Need};
use super::lease::Lease;
use foldhash::HashMap;
use redistinto_protocol::messages::client::{
    Call, Denial, Detach, News, Pass, Request, Resume, Revocation, Wait,
};
use redistinto_protocol::messages::{Terms, Welcome};
use redistinto_protocol::{Cause, FailureKind, Key, Label, RequestId, Secret};
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

/// With standbys, a renewal is sent this often, and one that is unanswered this long starts a search
/// for another active coordinator.
const SILENCE: Duration = Duration::from_millis(500);
/// A session that has ended keeps trying to tell the coordinator, for one lease but at most this.
const LONGEST_FAREWELL: Duration = Duration::from_secs(30);

/// `L` and `C` are whatever the driver needs to pass on the answer to a lock request and to a call.
/// Each comes back in an [`Event`], or is dropped when no answer will come.
pub struct Session<L, C> {
    secret: Secret,
    hellos: u64,
    has_standbys: bool,
    connected: bool,
    lease: Lease,
    /// The time given to the last [`advance`](Self::advance).
    now: Duration,
    last_id: u64,
    claims: HashMap<RequestId, Claim<L>>,
    calls: HashMap<RequestId, OpenCall<C>>,
    /// For cancelled `acquire`s, oldest first. Each is sent again on every new connection, until the
    /// renewal with that number, which follows it, is answered.
    undos: VecDeque<(u64, Request)>,
    outbox: Vec<Request>,
    /// Since when the coordinator has owed an answer and said nothing.
    silent_since: Option<Duration>,
    /// It has asked for a token, so the coordinator may have it on record.
    has_locked: bool,
    ended: Option<Loss>,
    /// After its end: until when it goes on trying to tell the coordinator so.
    farewell_until: Duration,
}

struct OpenCall<C> {
    waiter: C,
    call: Call,
    /// The claim that the coordinator releases if it carries out the call.
    releases: Option<RequestId>,
    sent: bool,
}

impl<L, C> Session<L, C> {
    /// All times are on one clock of the driver's, which must run on while the machine sleeps.
    pub fn new(welcome: &Welcome<Terms>, has_standbys: bool, now: Duration) -> Self {
        Self {
            secret: welcome.terms.secret,
            hellos: 0,
            has_standbys,
            connected: true,
            lease: Lease::new(welcome.lease, now),
            now,
            last_id: 0,
            claims: HashMap::default(),
            calls: HashMap::default(),
            undos: VecDeque::new(),
            outbox: Vec::new(),
            silent_since: None,
            has_locked: false,
            ended: None,
            farewell_until: Duration::ZERO,
        }
    }

    /// Sets the time. Call it before any other method, whose answer may otherwise be stale. Returns
    /// whether this ended the session, because the lease has run out.
    pub fn advance(&mut self, now: Duration) -> bool {
        self.now = now;
        let expired = now >= self.lease.expiry() && self.end(Loss::LeaseExpired);
        if expired || self.hang_up_at().is_some_and(|at| now >= at) {
            self.disconnect();
        } else if self.ended.is_none() && now >= self.next_renewal() {
            self.renew();
        }
        expired
    }

    /// When to [`advance`](Self::advance) and look at the [`need`](Self::need) again.
    pub fn deadline(&self) -> Duration {
        let due = match self.ended {
            None => [self.next_renewal(), self.lease.expiry()],
            Some(_) => [self.wind_down_until(), self.farewell_until],
        };
        let silence = self.silent_since.filter(|_| self.has_standbys).map(|since| since + SILENCE);
        due.into_iter()
            .chain(silence)
            .chain(self.hang_up_at())
            .filter(|at| *at > self.now)
            .min()
            .unwrap_or(self.now)
    }

    /// A connection can die without a word, as when a firewall forgets it. So one that stays silent is
    /// given up while there is still time to resume on a new one.
    fn hang_up_at(&self) -> Option<Duration> {
        Some(self.silent_since? + self.lease.length() / 4)
    }

    pub fn is_connected(&self) -> bool {
        self.connected
    }

    pub fn need(&self) -> Need {
        let is_silent = self.silent_since.is_some_and(|since| self.now >= since + SILENCE);
        // An ended session reclaims nothing when it resumes, so its tokens would move at once. It
        // must not dial while its holders are still stopping their work.
        let winding_down = || self.now < self.wind_down_until();
        match (self.ended.is_some(), self.connected) {
            (true, _) if self.now >= self.farewell_until => Need::Finish,
            (true, false) if !self.has_locked => Need::Finish,
            (true, false) if winding_down() => Need::Quiet,
            (true, true) if winding_down() => Need::Nothing,
            (_, false) => Need::Connection,
            (_, true) if is_silent && self.has_standbys => Need::AnotherCoordinator,
            (_, true) => Need::Nothing,
        }
    }

    /// Until when its holders may go on with their work after its end.
    fn wind_down_until(&self) -> Duration {
        let held = self.claims.values().filter(|claim| matches!(claim.stage, Stage::Held(_)));
        held.map(|claim| claim.leased_until(&self.lease)).max().unwrap_or_default()
    }

    /// The requests to send now, in order.
    pub fn outbox(&mut self) -> impl ExactSizeIterator<Item = Request> {
        self.outbox.drain(..)
    }

    /// The connection has broken.
    pub fn disconnect(&mut self) {
        (self.connected, self.silent_since) = (false, None);
        self.outbox.clear();
        for claim in self.claims.values_mut() {
            if let Stage::Waiting { queued, .. } = &mut claim.stage {
                *queued = false;
            }
        }
    }

    /// What to say in the next hello.
    pub fn resume(&mut self) -> Resume {
        self.hellos += 1;
        Resume { secret: self.secret, attempt: self.hellos }
    }

    /// A hello with [`resume`](Self::resume) was welcomed, and its connection replaces any other.
    /// Returns the calls and the claims that this ends.
    pub fn reconnect(&mut self, Welcome { lease, terms }: &Welcome<Terms>) -> Vec<Event<L, C>> {
        self.disconnect();
        let mut events = if terms.remembered { Vec::new() } else { self.fail_sent_changes() };
        let is_new_session = std::mem::replace(&mut self.secret, terms.secret) != terms.secret;
        let held = self.claims.iter_mut().filter(|(_, c)| matches!(c.stage, Stage::Held(_)));
        for (id, claim) in held.collect::<BTreeMap<_, _>>() {
            claim.promised = claim.leased_until(&self.lease);
            if is_new_session {
                (claim.stage, claim.limit) = (Stage::Gone, claim.limit.min(claim.promised));
                claim.revoked.get_or_insert(Revocation::Over);
                events.push(Event::Revoked(*id));
            }
        }
        self.connected = true;
        self.lease.set_length(*lease, self.now);
        self.outbox.extend(self.undos.iter().map(|(_, undo)| undo.clone()));
        if self.ended.is_some() {
            self.outbox.push(Request::Resumed);
            self.send_end();
            return events;
        }
        let mut again = BTreeMap::new();
        again
            .extend(self.claims.iter().filter_map(|(&id, c)| Some((id, c.request(id, self.now)?))));
        for (&id, open) in &mut self.calls {
            open.sent = true;
            again.insert(id, Request::Call(id, open.call.clone()));
        }
        self.outbox.extend(again.into_values().chain([Request::Resumed]));
        self.renew();
        events
    }

    /// Ends the calls that change something and that may or may not have been carried out.
    fn fail_sent_changes(&mut self) -> Vec<Event<L, C>> {
        let unknown: BTreeMap<_, _> =
            self.calls.extract_if(|_, open| open.sent && !open.call.is_idempotent()).collect();
        let fail = |OpenCall { waiter, releases, .. }| {
            if let Some(claim) = releases {
                self.claims.remove(&claim);
            }
            let failure = FailureKind::OutcomeUnknown.because(Cause::CoordinatorRestarted);
            Event::Answered(waiter, Err(Denial::Failed(failure)))
        };
        unknown.into_values().map(fail).collect()
    }

    /// Ends the session on purpose. The tokens of claims that are left move on after the lease.
    pub fn close(&mut self) {
        if self.end(Loss::Disconnected) {
            self.send_end();
        }
    }

    /// Loses every claim and drops every waiter. Returns false if the session had ended already.
    fn end(&mut self, loss: Loss) -> bool {
        if self.ended.is_some() {
            return false;
        }
        (self.ended, self.farewell_until) =
            (Some(loss), self.now + self.lease.length().min(LONGEST_FAREWELL));
        self.calls.clear();
        let acquires = self.claims.iter().filter(|(_, claim)| claim.detach.is_some());
        let mut acquires: Vec<_> = acquires.map(|(id, _)| *id).collect();
        acquires.sort_unstable();
        acquires.into_iter().for_each(|id| self.cancel_acquire(id));
        self.claims.retain(|_, claim| !matches!(claim.stage, Stage::Waiting { .. }));
        true
    }

    fn send_end(&mut self) {
        self.send(Request::End);
        self.expect_answer();
    }

    /// Sends a renewal, and returns its number.
    pub fn renew(&mut self) -> u64 {
        let number = self.lease.renew(self.now);
        if self.ended.is_none() {
            self.send(Request::Renew(number));
            self.expect_answer();
        }
        number
    }

    fn next_renewal(&self) -> Duration {
        self.lease.next_renewal(if self.has_standbys { SILENCE } else { Duration::MAX })
    }

    fn expect_answer(&mut self) {
        if self.connected {
            self.silent_since.get_or_insert(self.now);
        }
    }

    /// Drops the request if there is no connection: `reconnect` sends again all that still matters.
    fn send(&mut self, request: Request) {
        if self.connected {
            self.outbox.push(request);
        }
    }

    /// Starts a claim, unless the session has ended.
    ///
    /// With `wind_down` the token is kept past `max_hold` until the claim is released.
    pub fn lock(
        &mut self,
        key: Key,
        wait: Wait,
        max_hold: Option<Duration>,
        wind_down: bool,
        waiter: L,
    ) -> Option<RequestId> {
        self.ask(Claim { max_hold, wind_down, ..Claim::new(key, wait, waiter, self.now) })
    }

    /// Starts a claim that is shown under another label than the session's.
    pub fn lock_for(&mut self, label: Label, key: Key, wait: Wait, waiter: L) -> Option<RequestId> {
        self.ask(Claim { label: Some(label), ..Claim::new(key, wait, waiter, self.now) })
    }

    /// Starts a claim that is to end in a [`Call::Update`]. One that tries again says how long ago it
    /// first asked.
    pub fn update(
        &mut self,
        key: Key,
        wait: Wait,
        max_hold: Option<Duration>,
        waited_before: Duration,
        waiter: L,
    ) -> Option<RequestId> {
        let claim = Claim::new(key, wait, waiter, self.now);
        self.ask(Claim { max_hold, update: true, waited_before, ..claim })
    }

    /// Starts a claim for a detached grant. When that is made, renew it and call [`keep`](Self::keep), or
    /// [`release`](Self::release) to undo it. A `shared` one, whose request id others may use, is never undone.
    pub fn acquire(
        &mut self,
        label: Option<Label>,
        key: Key,
        wait: Wait,
        detach: Detach,
        shared: bool,
        waiter: L,
    ) -> Option<RequestId> {
        let detach = Some(detach.into());
        self.ask(Claim { label, detach, shared, ..Claim::new(key, wait, waiter, self.now) })
    }

    fn ask(&mut self, mut claim: Claim<L>) -> Option<RequestId> {
        let id = self.next_id()?;
        claim.limit = claim.limit_from(self.now);
        self.send(claim.request(id, self.now)?);
        self.claims.insert(id, claim);
        self.has_locked = true;
        Some(id)
    }

    /// Ends a claim, and leaves its detached grant standing. Returns false if the end of the session
    /// has cancelled it first.
    pub fn keep(&mut self, id: RequestId) -> bool {
        self.claims.remove(&id).is_some()
    }

    /// The grant may have been made already, and then nothing but its `ttl` would end it.
    fn cancel_acquire(&mut self, id: RequestId) {
        self.send(Request::Release(id));
        if let Some(undo) = self.claims.remove(&id).and_then(|claim| claim.undo()) {
            self.send(undo.clone());
            let renewal = self.renew();
            self.undos.push_back((renewal, undo));
        }
    }

    /// Ends a claim.
    pub fn release(&mut self, id: RequestId) {
        if self.claims.get(&id).is_some_and(|claim| claim.detach.is_some()) {
            return self.cancel_acquire(id);
        }
        let claim = self.claims.remove(&id);
        if self.ended.is_none() && claim.is_some_and(|claim| !matches!(claim.stage, Stage::Gone)) {
            self.send(Request::Release(id));
        }
    }

    /// Opens a call, unless the session has ended. A write that releases names its claim.
    pub fn call(
        &mut self,
        call: Call,
        releases: Option<RequestId>,
        waiter: C,
    ) -> Option<RequestId> {
        let id = self.next_id()?;
        self.send(Request::Call(id, call.clone()));
        self.calls.insert(id, OpenCall { waiter, call, releases, sent: self.connected });
        Some(id)
    }

    /// Takes a message from the coordinator. One about a claim that has been released is ignored.
    pub fn hear(&mut self, news: News) -> Option<Event<L, C>> {
        self.silent_since = None;
        match news {
            News::Granted(id, fence, value) => {
                let claim = self.claims.get_mut(&id)?;
                let Stage::Waiting { waiter, .. } =
                    std::mem::replace(&mut claim.stage, Stage::Held(fence))
                else {
                    return None;
                };
                // The hold runs from the grant, which came after the request and the last renewal.
                claim.limit = claim.limit.max(claim.limit_from(self.lease.confirmed()));
                claim.since = self.now;
                let pass = Pass::new(fence, self.secret);
                Some(Event::Locked(id, waiter, Ok(Grant { pass, value })))
            }
            News::Acquired(id, pass) => {
                match std::mem::replace(&mut self.claims.get_mut(&id)?.stage, Stage::Acquired) {
                    Stage::Waiting { waiter, .. } => {
                        Some(Event::Locked(id, waiter, Ok(Grant { pass, value: None })))
                    }
                    _ => None,
                }
            }
            News::Queued(id) => {
                if let Stage::Waiting { queued, .. } = &mut self.claims.get_mut(&id)?.stage {
                    *queued = true;
                }
                None
            }
            News::Denied(id, denial) => match self.calls.remove(&id) {
                Some(OpenCall { waiter, releases, .. }) => {
                    // The token may have moved on although the write failed, so no resume may reclaim it.
                    releases.into_iter().for_each(|claim| self.release(claim));
                    Some(Event::Answered(waiter, Err(denial)))
                }
                None => match self.claims.remove(&id)?.stage {
                    Stage::Waiting { waiter, .. } => Some(Event::Locked(id, waiter, Err(denial))),
                    _ => None,
                },
            },
            News::Done(id, done) => {
                let OpenCall { waiter, releases, .. } = self.calls.remove(&id)?;
                if let Some(claim) = releases {
                    self.claims.remove(&claim);
                }
                Some(Event::Answered(waiter, Ok(done)))
            }
            News::Renewed(number) if self.ended.is_none() => {
                self.lease.renewed(number);
                while self.undos.pop_front_if(|(renewal, _)| *renewal <= number).is_some() {}
                Some(Event::Renewed)
            }
            News::Renewed(_) => None,
            News::Revoked(id, why) => self.revoke(id, why),
            News::Ended => {
                self.farewell_until = Duration::ZERO;
                None
            }
        }
    }

    fn revoke(&mut self, id: RequestId, why: Revocation) -> Option<Event<L, C>> {
        // A claim that still waits has missed its grant, and the resume asks for it again.
        let claim =
            self.claims.get_mut(&id).filter(|claim| matches!(claim.stage, Stage::Held(_)))?;
        let is_news = claim.revoked.is_none();
        claim.revoked.get_or_insert(why);
        if why == Revocation::Over || (why == Revocation::MaxHold && !claim.wind_down) {
            (claim.stage, claim.limit) = (Stage::Gone, Duration::ZERO);
            self.send(Request::Release(id));
        } else if is_news {
            // Later renewals add no time, since the coordinator counts from the revocation.
            claim.limit = claim.leased_until(&self.lease);
        }
        Some(Event::Revoked(id))
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    pub fn loss(&self, id: RequestId) -> Option<Loss> {
        self.claims.get(&id).and_then(Claim::loss).or(self.ended)
    }

    /// Until when no one else can get the token of a granted claim, unless it is released.
    pub fn held_until(&self, id: RequestId) -> Duration {
        let claim = self.claims.get(&id);
        claim.map_or(Duration::ZERO, |claim| claim.limit.min(claim.leased_until(&self.lease)))
    }

    /// Whether the coordinator has said that someone else holds the token of this claim.
    pub fn is_queued(&self, id: RequestId) -> bool {
        let stage = self.claims.get(&id).map(|claim| &claim.stage);
        matches!(stage, Some(Stage::Waiting { queued: true, .. }))
    }

    /// Whether any claim has been granted.
    pub fn is_holding(&self) -> bool {
        self.claims.values().any(|claim| matches!(claim.stage, Stage::Held(_)))
    }

    /// Whether it has at most one claim and one open call.
    pub fn has_one_caller(&self) -> bool {
        self.claims.len() <= 1 && self.calls.len() <= 1
    }

    fn next_id(&mut self) -> Option<RequestId> {
        self.last_id += 1;
        self.ended.is_none().then_some(RequestId(self.last_id))
    }
}
