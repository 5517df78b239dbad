//! What a client knows on one connection: its claims, its open calls, its lease and its losses.
//!
//! A *claim* is one request for a token, from the queue to the release. This is a state machine with
//! no clock, socket or task. Its driver tells it the time and the coordinator's news, and sends the
//! requests that it returns. The library and the simulation are both such drivers.

use super::lease::Lease;
use foldhash::HashMap;
use redistinto_protocol::messages::client::{Call, Denial, Done, News, Request, Revocation, Wait};
use redistinto_protocol::{Fence, Key, RequestId};
use std::time::Duration;

/// `L` and `C` are whatever the driver needs to pass on the answer to a lock request and to a call.
/// Each comes back in an [`Event`], or is dropped when no answer will come.
pub struct Session<L, C> {
    lease: Lease,
    /// The last time that it was told.
    now: Duration,
    last_id: u64,
    claims: HashMap<RequestId, Claim<L>>,
    calls: HashMap<RequestId, OpenCall<C>>,
    ended: Option<Loss>,
}

struct Claim<L> {
    /// `None` once the request is answered.
    waiter: Option<L>,
    /// The coordinator has said that someone else holds the token.
    queued: bool,
    loss: Option<Loss>,
    /// The longest hold, if the token is given back as soon as that is over.
    released_after: Option<Duration>,
    /// The token may move on at this time, however long the lease is renewed.
    limit: Duration,
}

struct OpenCall<C> {
    waiter: C,
    /// The claim that the coordinator releases if the call works.
    releases: Option<RequestId>,
}

/// Why a grant ended before its holder let go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Loss {
    #[error("the connection to the coordinator broke")]
    Disconnected,
    #[error("its lease could not be renewed in time")]
    LeaseExpired,
    #[error("it reached its longest hold")]
    MaxHold,
    #[error("it was taken away with `unlock` or `unblock`")]
    Unlocked,
    /// The coordinator refused the grant, which was released or lost elsewhere.
    #[error("its grant is over")]
    Over,
}

/// What a piece of news means to the driver.
#[derive(Debug, PartialEq, Eq)]
pub enum Event<L, C> {
    /// A lock request is answered. A denial ends its claim.
    Locked(RequestId, L, Result<Fence, Denial>),
    Answered(C, Result<Done, Denial>),
    /// The claim has a [`loss`](Session::loss). If there is a request, send it.
    Revoked(RequestId, Option<Request>),
    Renewed,
}

impl<L, C> Session<L, C> {
    /// All times are on one clock of the driver's, which must count suspension.
    pub fn new(lease: Duration, hello_sent: Duration) -> Self {
        let (last_id, claims, calls, ended) = Default::default();
        let lease = Lease::new(lease, hello_sent);
        Self { lease, now: hello_sent, last_id, claims, calls, ended }
    }

    /// Tells it the time, which comes before trusting anything that it says. Returns whether this
    /// ended the session, because the lease has run out.
    pub fn advance(&mut self, now: Duration) -> bool {
        self.now = now;
        now >= self.lease.expiry() && self.end(Loss::LeaseExpired)
    }

    /// Loses every claim and drops every waiter. Returns false if the session had ended already.
    pub fn end(&mut self, loss: Loss) -> bool {
        if self.ended.is_some() {
            return false;
        }
        self.ended = Some(loss);
        self.calls.clear();
        self.claims.values_mut().for_each(|claim| claim.waiter = None);
        true
    }

    /// When to [`advance`](Self::advance) and ask for a [`due_renewal`](Self::due_renewal).
    pub fn deadline(&self) -> Duration {
        self.lease.next_renewal().min(self.lease.expiry())
    }

    pub fn due_renewal(&mut self) -> Option<Request> {
        (self.now >= self.lease.next_renewal()).then(|| Request::Renew(self.renew()))
    }

    /// The number for a [`Request::Renew`] that is sent now.
    pub fn renew(&mut self) -> u64 {
        self.lease.renew(self.now)
    }

    /// Starts a claim, unless the session has ended. Its request must be sent before the next one's.
    ///
    /// With `wind_down` the token is kept past `max_hold` until the claim is released.
    pub fn lock(
        &mut self,
        key: Key,
        wait: Wait,
        max_hold: Option<Duration>,
        wind_down: bool,
        waiter: L,
    ) -> Option<(RequestId, Request)> {
        let id = self.next_id()?;
        let released_after = max_hold.filter(|_| !wind_down);
        let limit = released_after.map_or(Duration::MAX, |hold| self.now.saturating_add(hold));
        let claim =
            Claim { waiter: Some(waiter), queued: false, loss: None, released_after, limit };
        self.claims.insert(id, claim);
        Some((id, Request::Lock { id, key, wait, max_hold }))
    }

    /// Ends a claim. There is nothing to send if the coordinator has ended it already.
    pub fn release(&mut self, id: RequestId) -> Option<Request> {
        self.claims.remove(&id).map(|_| Request::Release(id))
    }

    /// Opens a call, unless the session has ended. A write that releases names its claim.
    pub fn call(&mut self, call: Call, releases: Option<RequestId>, waiter: C) -> Option<Request> {
        let id = self.next_id()?;
        self.calls.insert(id, OpenCall { waiter, releases });
        Some(Request::Call(id, call))
    }

    /// News about a claim that has been released means nothing.
    pub fn hear(&mut self, news: News) -> Option<Event<L, C>> {
        match news {
            News::Granted(id, fence) => {
                let claim = self.claims.get_mut(&id)?;
                if let Some(hold) = claim.released_after {
                    // The hold runs from the grant, which came after the request and the last renewal.
                    claim.limit = claim.limit.max(self.lease.confirmed().saturating_add(hold));
                }
                Some(Event::Locked(id, claim.waiter.take()?, Ok(fence)))
            }
            News::Queued(id) => {
                self.claims.get_mut(&id)?.queued = true;
                None
            }
            News::Denied(id, denial) => Some(match self.calls.remove(&id) {
                Some(call) => Event::Answered(call.waiter, Err(denial)),
                None => Event::Locked(id, self.claims.remove(&id)?.waiter?, Err(denial)),
            }),
            News::Done(id, done) => {
                let OpenCall { waiter, releases } = self.calls.remove(&id)?;
                if let Some(claim) = releases {
                    self.claims.remove(&claim);
                }
                Some(Event::Answered(waiter, Ok(done)))
            }
            News::Renewed(number) => {
                self.lease.renewed(number);
                Some(Event::Renewed)
            }
            News::Revoked(id, why) => {
                let claim = self.claims.get_mut(&id)?;
                claim.loss = Some(match why {
                    Revocation::MaxHold => Loss::MaxHold,
                    Revocation::Unblocked => Loss::Unlocked,
                });
                let releases = why == Revocation::MaxHold && claim.released_after.is_some();
                // Later renewals add no time, since the coordinator counts from the revocation.
                claim.limit = if releases { Duration::ZERO } else { self.lease.held_until() };
                Some(Event::Revoked(id, releases.then_some(Request::Release(id))))
            }
        }
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    pub fn loss(&self, id: RequestId) -> Option<Loss> {
        self.claims.get(&id).and_then(|claim| claim.loss).or(self.ended)
    }

    /// Until when no one else can get the token of a granted claim, unless it is released.
    pub fn held_until(&self, id: RequestId) -> Duration {
        self.claims
            .get(&id)
            .map_or(Duration::ZERO, |claim| claim.limit.min(self.lease.held_until()))
    }

    /// Whether the coordinator has said that someone else holds the token of this claim.
    pub fn is_queued(&self, id: RequestId) -> bool {
        self.claims.get(&id).is_some_and(|claim| claim.queued)
    }

    /// Whether any claim has been granted.
    pub fn is_holding(&self) -> bool {
        self.claims.values().any(|claim| claim.waiter.is_none())
    }

    pub fn claims(&self) -> usize {
        self.claims.len()
    }

    pub fn open_calls(&self) -> usize {
        self.calls.len()
    }

    fn next_id(&mut self) -> Option<RequestId> {
        self.last_id += 1;
        self.ended.is_none().then_some(RequestId(self.last_id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Named = Session<&'static str, &'static str>;

    fn s(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn ask(session: &mut Named, max_hold: Option<Duration>) -> Option<RequestId> {
        Some(session.lock("k".parse().unwrap(), Wait::Timed, max_hold, false, "lock")?.0)
    }

    /// A session with a lease of 100 s, which was granted a token at time zero.
    fn holding(max_hold: Option<Duration>) -> (Named, RequestId) {
        let mut session = Named::new(s(100), s(0));
        let id = ask(&mut session, max_hold).unwrap();
        let granted = session.hear(News::Granted(id, Fence(7)));
        assert_eq!(granted, Some(Event::Locked(id, "lock", Ok(Fence(7)))));
        (session, id)
    }

    fn renew_at(session: &mut Named, now: Duration) {
        session.advance(now);
        let Some(Request::Renew(number)) = session.due_renewal() else { panic!("none is due") };
        session.hear(News::Renewed(number));
    }

    #[test]
    fn renewals_extend_a_hold_until_it_is_revoked() {
        let (mut session, id) = holding(None);
        renew_at(&mut session, s(20));
        assert_eq!(session.held_until(id), s(119));
        let revoked = session.hear(News::Revoked(id, Revocation::Unblocked));
        assert_eq!(revoked, Some(Event::Revoked(id, None)));
        renew_at(&mut session, s(40));
        assert_eq!((session.loss(id), session.held_until(id)), (Some(Loss::Unlocked), s(119)));
    }

    #[test]
    fn the_longest_hold_bounds_the_promise_and_then_releases() {
        let (mut session, id) = holding(Some(s(30)));
        renew_at(&mut session, s(20));
        assert_eq!(session.held_until(id), s(30));
        let revoked = session.hear(News::Revoked(id, Revocation::MaxHold));
        assert_eq!(revoked, Some(Event::Revoked(id, Some(Request::Release(id)))));
        assert_eq!(session.held_until(id), s(0));
    }

    #[test]
    fn an_expired_lease_ends_the_session_once_and_a_late_grant_is_none() {
        let (mut session, held) = holding(None);
        let waiting = ask(&mut session, None).unwrap();
        assert_eq!([79, 80, 81].map(|now| session.advance(s(now))), [false, true, false]);
        assert_eq!(
            (session.loss(held), session.held_until(held)),
            (Some(Loss::LeaseExpired), s(99))
        );
        assert_eq!(session.hear(News::Granted(waiting, Fence(8))), None);
        assert_eq!(ask(&mut session, None), None);
    }

    #[test]
    fn a_release_is_sent_unless_the_coordinator_ended_the_claim() {
        for worked in [true, false] {
            let (mut session, id) = holding(None);
            let Some(Request::Call(call, _)) = session.call(Call::Locks, Some(id), "call") else {
                panic!("the session is open")
            };
            session.hear(match worked {
                true => News::Done(call, Done::Written),
                false => News::Denied(call, Denial::OldGrant),
            });
            assert_eq!(session.release(id), (!worked).then_some(Request::Release(id)));
        }
        let (mut session, _) = holding(None);
        let denied = ask(&mut session, None).unwrap();
        session.hear(News::Denied(denied, Denial::Busy));
        assert_eq!(session.release(denied), None);
    }
}
