//! Lock clients: their requests, leases and longest holds.
//!
//! A client's token is never taken from it behind its back. Either the client lets go, or a whole
//! lease passes in which the client, counting more strictly, has found out that it lost it.

use super::effects::Reply;
use super::peers::{Asker, Claim, ClaimState, Origin, Pending};
use super::state::{Coordinator, Timer};
use super::writes::Write;
use crate::coordinator::token_table::Party;
use redistinto_protocol::activity::Violation;
use redistinto_protocol::limits::{CLAIMS, UNANSWERED};
use redistinto_protocol::messages::client::{
    Call, Denial, Done, News, Pass, Request, Revocation, Wait,
};
use redistinto_protocol::messages::instance;
use redistinto_protocol::{Cause, ConnId, FailureKind, Fence, Key, Refused, RequestId};
use std::time::Duration;

impl Coordinator {
    pub(super) fn client_says(&mut self, conn: ConnId, request: Request) -> Result<(), Violation> {
        let Some(client) = self.clients.get_mut(&conn) else { return Ok(()) };
        client.heard = self.now;
        match request {
            Request::Renew(number) => self.tell_client(conn, News::Renewed(number)),
            Request::Release(id) => self.drop_claim(conn, id),
            Request::Lock { id, .. } if client.latest >= Some(id) => {
                return Err(Violation::ReusedRequestId);
            }
            Request::Lock { id, key, wait, max_hold } => {
                self.lockers += usize::from(client.latest.replace(id).is_none());
                let claim = Claim { key, wait, max_hold, state: ClaimState::Queued, timer: None };
                if let Err(denial) = self.lock(conn, id, claim) {
                    self.tell_client(conn, News::Denied(id, denial));
                }
            }
            Request::Call(..) if client.open_calls >= UNANSWERED => {
                return Err(Violation::TooManyCalls);
            }
            Request::Call(id, call) => {
                client.open_calls += 1;
                if let Err(denial) = self.call(conn, id, call) {
                    self.answer_call(conn, id, Err(denial));
                }
            }
        }
        Ok(())
    }

    fn lock(&mut self, conn: ConnId, id: RequestId, claim: Claim) -> Result<(), Denial> {
        let (key, wait) = (claim.key.clone(), claim.wait);
        let held = wait != Wait::Forever
            && self.tokens.holder(&key).is_some_and(|holder| holder != Party::EarlierClient);
        if held && wait == Wait::Never {
            return Err(Denial::Busy);
        }
        if !self.epoch.covers(self.config.lease) {
            self.check_room().map_err(Denial::Failed)?;
            self.note_lockers();
        }
        match self.clients.get_mut(&conn) {
            Some(client) if client.claims.len() < CLAIMS => client.claims.insert(id, claim),
            _ => return Err(Denial::Failed(FailureKind::TooManyTokens.because(Cause::TokenLimit))),
        };
        self.request(&key, Party::Client(conn, id));
        if held {
            self.tell_client(conn, News::Queued(id));
        }
        Ok(())
    }

    /// Answers the requests that queued for `key` before it was known whether anyone holds it.
    pub(super) fn tell_waiters_it_is_held(&mut self, key: &Key) {
        for party in self.tokens.queue(key).map(|waiter| waiter.party).collect::<Vec<_>>() {
            let Party::Client(conn, id) = party else { continue };
            match self.claim(conn, id).map(|claim| claim.wait) {
                Some(Wait::Never) => {
                    self.drop_claim(conn, id);
                    self.tell_client(conn, News::Denied(id, Denial::Busy));
                }
                Some(Wait::Timed) => self.tell_client(conn, News::Queued(id)),
                Some(Wait::Forever) | None => {}
            }
        }
    }

    fn call(&mut self, conn: ConnId, id: RequestId, call: Call) -> Result<(), Denial> {
        match call {
            Call::Read { key, pass } => {
                pass.map(|pass| self.check_pass(&key, pass)).transpose()?;
                match self.directory.home(&key) {
                    None => {
                        self.check_is_new(&key).map_err(Denial::Failed)?;
                        self.answer_call(conn, id, Ok(Done::Value(None)));
                    }
                    Some(home) => {
                        self.check_reachable(&key, home.instance).map_err(Denial::Failed)?;
                        let pending = Pending::Read(conn, id, key.clone());
                        self.send_to(home.instance, instance::Request::Read(key), pending);
                    }
                }
            }
            Call::Write { key, pass, value, release } => {
                let (owner, claim) = self.check_pass(&key, pass)?;
                if release && owner != conn {
                    return Err(Denial::Refused(Refused::DelegatedRelease(key)));
                }
                let write = Write::Set { value, durable: true };
                let started = self.start_write(key, write, Origin::Client(conn, id));
                if release {
                    self.drop_claim(owner, claim);
                }
                started.map_err(Denial::Failed)?;
            }
            Call::Unlock { key, fence } => {
                self.unlock(Asker::Client(conn, id), key, fence).map_err(Denial::Refused)?;
            }
            Call::Forget(name) => {
                let keys = self.forget(&name).map_err(Denial::Refused)?;
                self.answer_call(conn, id, Ok(Done::Forgotten(keys)));
            }
            Call::Locks => self.answer_call(conn, id, Ok(Done::Locks(self.locks(usize::MAX)))),
        }
        Ok(())
    }

    pub(super) fn answer_call(
        &mut self,
        conn: ConnId,
        id: RequestId,
        result: Result<Done, Denial>,
    ) {
        if let Some(client) = self.clients.get_mut(&conn) {
            client.open_calls -= 1;
            let news =
                result.map_or_else(|denial| News::Denied(id, denial), |done| News::Done(id, done));
            self.tell_client(conn, news);
        }
    }

    /// The claim that `pass` proves, if that is the token's present grant.
    fn check_pass(&self, key: &Key, pass: Pass) -> Result<(ConnId, RequestId), Denial> {
        let Some(Party::Client(conn, id)) = self.tokens.holder(key) else {
            return Err(Denial::OldGrant);
        };
        let client =
            self.clients.get(&conn).filter(|client| Pass::new(pass.fence, client.secret) == pass);
        match client.and_then(|client| client.claims.get(&id)) {
            Some(claim) if claim.state == ClaimState::Held(pass.fence) => Ok((conn, id)),
            _ => Err(Denial::OldGrant),
        }
    }

    pub(super) fn fence_of(&self, party: Party) -> Option<Fence> {
        let Party::Client(conn, id) = party else { return None };
        match self.clients.get(&conn)?.claims.get(&id)?.state {
            ClaimState::Held(fence) | ClaimState::Revoked(fence) => Some(fence),
            ClaimState::Queued => None,
        }
    }

    pub(super) fn grant_to_client(&mut self, conn: ConnId, id: RequestId) {
        let (fence, reservation, not_before) = self.epoch.next_fence();
        self.out.not_before = not_before;
        self.out.write_ahead(reservation);
        let claim = self.claim(conn, id).expect("a request leaves the queue with its claim");
        claim.state = ClaimState::Held(fence);
        if let Some(max_hold) = claim.max_hold {
            self.set_timer(conn, id, max_hold);
        }
        self.tell_client(conn, News::Granted(id, fence));
    }

    /// Tells a holder to let go, and gives it a lease's time to do so.
    pub(super) fn revoke(&mut self, conn: ConnId, id: RequestId, why: Revocation) {
        if let Some(claim) = self.claim(conn, id)
            && let ClaimState::Held(fence) = claim.state
        {
            claim.state = ClaimState::Revoked(fence);
            self.set_timer(conn, id, self.config.lease);
            self.tell_client(conn, News::Revoked(id, why));
        }
    }

    pub(super) fn hold_is_over(&mut self, conn: ConnId, id: RequestId) {
        match self.claim(conn, id).map(|claim| claim.state) {
            Some(ClaimState::Held(_)) => self.revoke(conn, id, Revocation::MaxHold),
            _ => self.drop_claim(conn, id),
        }
    }

    /// A closed connection ends the client's queue places at once. Its tokens wait for the end of
    /// its lease, since a broken connection does not prove that the work has stopped.
    pub(super) fn client_leaves(&mut self, conn: ConnId) {
        let Some(client) = self.clients.get_mut(&conn) else { return };
        client.claims.retain(|&id, _| self.tokens.cancel(Party::Client(conn, id)).is_none());
        let lease_ends = client.heard + self.config.lease;
        if client.claims.is_empty() || lease_ends <= self.now {
            self.end_client(conn);
        } else {
            self.timers.insert((lease_ends, Timer::Lease(conn)));
        }
    }

    pub(super) fn end_client(&mut self, conn: ConnId) {
        while let Some(&id) = self.clients.get(&conn).and_then(|c| c.claims.keys().next()) {
            self.drop_claim(conn, id);
        }
        if self.clients.remove(&conn).is_some_and(|client| client.latest.is_some()) {
            self.lockers -= 1;
            self.note_lockers();
        }
    }

    /// Keeps on disk whether a restart would have to wait for leases.
    pub(super) fn note_lockers(&mut self) {
        if self.lockers > 0 {
            let record = self.epoch.record_leases(Some(self.config.lease));
            self.out.write_ahead(record);
        } else if self.check_room().is_ok() {
            // Not synced: if a crash loses this record, the next start only waits needlessly.
            self.out.records.extend(self.epoch.record_leases(None));
        }
    }

    /// Gives back a claim's token, or its place in the queue.
    fn drop_claim(&mut self, conn: ConnId, id: RequestId) {
        let Some(claim) = self.clients.get_mut(&conn).and_then(|c| c.claims.remove(&id)) else {
            return;
        };
        if let Some(at) = claim.timer {
            self.timers.remove(&(at, Timer::Hold(conn, id)));
        }
        match claim.state {
            ClaimState::Queued => drop(self.tokens.cancel(Party::Client(conn, id))),
            ClaimState::Held(_) | ClaimState::Revoked(_) => self.release(&claim.key),
        }
    }

    fn set_timer(&mut self, conn: ConnId, id: RequestId, after: Duration) {
        let (at, timer) = (self.now.saturating_add(after), Timer::Hold(conn, id));
        if let Some(earlier) = self.claim(conn, id).and_then(|claim| claim.timer.replace(at)) {
            self.timers.remove(&(earlier, timer));
        }
        self.timers.insert((at, timer));
    }

    fn claim(&mut self, conn: ConnId, id: RequestId) -> Option<&mut Claim> {
        self.clients.get_mut(&conn)?.claims.get_mut(&id)
    }

    fn tell_client(&mut self, conn: ConnId, news: News) {
        self.out.send(conn, Reply::Client(news));
    }
}
