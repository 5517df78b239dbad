//! What a client knows of its session: its claims, its open calls, its lease and its losses.
//!
//! This is a state machine with no clock, socket or task. Its driver tells it the time, the
//! coordinator's news, and when a connection begins or ends. The driver sends what is in
//! [`outbox`](Session::outbox), and dials when [`need`](Session::need) says so.
//!
//! A session outlives its connection. On a new one it reclaims its grants and asks again for all that
//! has no answer, with two exceptions that would each lose an update. A write is not sent again to a
//! coordinator that cannot remember it, and the grant that such a write released is not reclaimed.

mod requests;

use super::claim::{Claim, Loss, Stage};
use super::driver::{Event, Need};
use super::lease::Lease;
use foldhash::HashMap;
use redistinto_protocol::messages::client::{Call, Denial, Request, Resume, Revocation};
use redistinto_protocol::messages::{Terms, Welcome};
use redistinto_protocol::{Cause, FailureKind, RequestId, Secret};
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

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }
}
