//! A session's claims and calls, from the request to the answer.

use super::{OpenCall, Session};
use crate::client::claim::{Claim, Loss, Stage};
use crate::client::driver::{Event, Grant};
use redistinto_protocol::messages::client::{Call, Detach, News, Pass, Request, Revocation, Wait};
use redistinto_protocol::{Key, Label, RequestId};
use std::time::Duration;

impl<L, C> Session<L, C> {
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
    pub(super) fn cancel_acquire(&mut self, id: RequestId) {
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
