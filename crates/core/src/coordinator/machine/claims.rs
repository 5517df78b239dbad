//! A lock client's requests for tokens: queued, granted, revoked and released.
//!
//! A client's token is never taken from it behind its back. Either the client lets go, or a whole
//! lease passes in which the client, counting more strictly, has found out that it lost it.

use super::peers::{Claim, ClaimState};
use super::state::{Coordinator, Timer};
use crate::coordinator::fact::HoldEnd;
use crate::coordinator::record::Record;
use crate::coordinator::token_table::{Party, SessionId};
use redistinto_protocol::activity::Violation;
use redistinto_protocol::limits::CLAIMS;
use redistinto_protocol::messages::client::{Denial, News, Pass, Revocation, Wait};
use redistinto_protocol::{Cause, FailureKind, Fence, Key, RequestId};
use std::time::Duration;

impl Coordinator {
    pub(super) fn lock_asked(
        &mut self,
        from: SessionId,
        id: RequestId,
        claim: Claim,
        waited: Duration,
    ) -> Result<(), Violation> {
        let session = self.session(from);
        let is_repeat = session.latest >= Some(id);
        session.latest = session.latest.max(Some(id));
        if let Some(resuming) = &mut session.resuming {
            resuming.unmentioned.remove(&id);
            if let Some(ClaimState::Held(fence)) = session.claims.get(&id).map(|claim| claim.state)
            {
                // The grant was lost with the old connection.
                self.tell_client(from, News::Granted(id, fence, None));
                return Ok(());
            }
            self.drop_claim(from, id);
        } else if is_repeat || session.claims.contains_key(&id) {
            return Err(Violation::ReusedRequestId);
        }
        if let Err(denial) = self.lock(from, id, claim, waited) {
            self.tell_client(from, News::Denied(id, denial));
        }
        Ok(())
    }

    fn lock(
        &mut self,
        from: SessionId,
        id: RequestId,
        claim: Claim,
        waited: Duration,
    ) -> Result<(), Denial> {
        self.check_not_restoring()?;
        let (key, wait, update) = (claim.key.clone(), claim.wait, claim.update);
        if let Some(detach) = &claim.detach {
            self.check_detach(detach)?;
            if let Some(grant) = self.detached_for(&key, detach.request_id) {
                self.join_detached(from, id, claim, grant);
                return Ok(());
            }
        }
        let held = wait != Wait::Forever
            && self.tokens.holder(&key).is_some_and(|holder| holder != Party::EarlierClient);
        if held && wait == Wait::Never {
            return Err(Denial::Busy);
        }
        if self.session(from).recorded.is_none() && !self.session(from).in_process {
            self.record_session(from).map_err(Denial::Failed)?;
        }
        if self.session(from).claims.len() >= CLAIMS {
            return Err(Denial::Failed(FailureKind::TooManyTokens.because(Cause::TokenLimit)));
        }
        self.queued_detached
            .extend(claim.detach.as_ref().map(|detach| (detach.request_id, from, id)));
        self.session(from).claims.insert(id, claim);
        self.request_after(&key, Party::Client(from, id), waited);
        if held {
            self.tell_client(from, News::Queued(id));
        }
        if update && self.in_flight.get(&key).is_some_and(|writes| writes.then_release) {
            self.release(&key);
        }
        Ok(())
    }

    /// Answers the requests that queued for `key` before it was known whether anyone holds it.
    pub(super) fn tell_waiters_it_is_held(&mut self, key: &Key) {
        for party in self.tokens.queue(key).map(|waiter| waiter.party).collect::<Vec<_>>() {
            let Party::Client(session, id) = party else { continue };
            match self.claim(session, id).map(|claim| claim.wait) {
                Some(Wait::Never) => {
                    self.drop_claim(session, id);
                    self.tell_client(session, News::Denied(id, Denial::Busy));
                }
                Some(Wait::Timed) => self.tell_client(session, News::Queued(id)),
                Some(Wait::Forever) | None => {}
            }
        }
    }

    /// The claim that `pass` proves, if that is the token's present grant.
    pub(super) fn check_pass(
        &self,
        key: &Key,
        pass: Pass,
    ) -> Result<(SessionId, RequestId), Denial> {
        let Some(Party::Client(owner, id)) = self.tokens.holder(key) else {
            return Err(Denial::OldGrant);
        };
        let session = self
            .sessions
            .get(&owner)
            .filter(|session| Pass::new(pass.fence, session.secret) == pass);
        match session.and_then(|session| session.claims.get(&id)) {
            Some(claim) if claim.state == ClaimState::Held(pass.fence) => Ok((owner, id)),
            _ => Err(Denial::OldGrant),
        }
    }

    pub(super) fn fence_of(&self, party: Party) -> Option<Fence> {
        let Party::Client(session, id) = party else { return None };
        match self.sessions.get(&session)?.claims.get(&id)?.state {
            ClaimState::Held(fence) | ClaimState::Revoked(fence, _) => Some(fence),
            ClaimState::Queued | ClaimState::Taken(_) => None,
        }
    }

    pub(super) fn grant_to_client(&mut self, key: &Key, session: SessionId, id: RequestId) {
        let (fence, reservation, not_before) = self.fences.issue();
        self.out.not_before = not_before;
        self.note_grant(key, Some(fence));
        reservation.into_iter().for_each(|record| self.out.write_ahead(record));
        let claim = self.claim(session, id).expect("a request leaves the queue with its claim");
        claim.state = ClaimState::Held(fence);
        if claim.detach.is_some() {
            return self.detach(session, id, fence);
        }
        if let Some(max_hold) = claim.max_hold {
            self.set_hold_timer(session, id, max_hold);
        }
        self.tell_client(session, News::Granted(id, fence, self.newest_value(key)));
    }

    /// Tells a holder to let go, and gives it a lease's time to do so. A detached grant has no one to
    /// tell, and ends at once.
    pub(super) fn revoke(&mut self, session: SessionId, id: RequestId, why: Revocation) {
        if self.sessions.get(&session).is_some_and(|session| session.detached.is_some()) {
            return self.end_session(session);
        }
        if let Some(claim) = self.claim(session, id)
            && let ClaimState::Held(fence) = claim.state
        {
            claim.state = ClaimState::Revoked(fence, why);
            if why == Revocation::MaxHold {
                let key = claim.key.clone();
                self.set_forced_end(&key, HoldEnd::MaxHold);
            }
            // Its lease from before a restart may be longer than the present one.
            let lease_left = self.session(session).expires.saturating_sub(self.now);
            self.set_hold_timer(session, id, self.config.lease.max(lease_left));
            self.tell_client(session, News::Revoked(id, why));
        }
    }

    pub(super) fn hold_is_over(&mut self, session: SessionId, id: RequestId) {
        let Some(claim) = self.claim(session, id) else { return };
        let ClaimState::Revoked(fence, _) = claim.state else {
            return self.revoke(session, id, Revocation::MaxHold);
        };
        claim.state = ClaimState::Taken(fence);
        let key = claim.key.clone();
        self.out.write_ahead(Record::Taken(fence, true));
        self.note_end(&key, Some(fence));
        self.release(&key);
    }

    /// Gives back a claim's token, or its place in the queue.
    pub(super) fn drop_claim(&mut self, session: SessionId, id: RequestId) {
        let Some(claim) = self.session(session).claims.remove(&id) else { return };
        if let Some(at) = claim.timer {
            self.timers.remove(&(at, Timer::Hold(session, id)));
        }
        if let Some(detach) = &claim.detach {
            self.queued_detached.remove(&(detach.request_id, session, id));
        }
        match claim.state {
            ClaimState::Queued => drop(self.tokens.cancel(Party::Client(session, id))),
            ClaimState::Held(fence) | ClaimState::Revoked(fence, _) => {
                self.note_end(&claim.key, Some(fence));
                self.release(&claim.key);
            }
            ClaimState::Taken(fence) => self.tidy_record(Record::Taken(fence, false)),
        }
    }

    pub(super) fn set_hold_timer(&mut self, session: SessionId, id: RequestId, after: Duration) {
        let (at, timer) = (self.now.saturating_add(after), Timer::Hold(session, id));
        if let Some(earlier) = self.claim(session, id).and_then(|claim| claim.timer.replace(at)) {
            self.timers.remove(&(earlier, timer));
        }
        self.timers.insert((at, timer));
    }

    pub(super) fn claim(&mut self, session: SessionId, id: RequestId) -> Option<&mut Claim> {
        self.sessions.get_mut(&session)?.claims.get_mut(&id)
    }
}
