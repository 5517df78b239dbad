//! Grants without a connection, for callers that do not stay: CI steps, cron jobs and HTTP.
//!
//! The request waits in the queue as any other does. When it is granted, the token is *detached* from
//! the session that asked, and given to a session of its own that never has a connection. So it is
//! checked, shown and ended as any client's grant is. Its `ttl` takes the place of the lease.
//!
//! No one could reclaim it after a restart, so the grant itself is on record before it is answered.
//!
//! A waiter may be dead or frozen when its turn comes, and no one would ever release its grant. So the
//! answer is only an *offer*, which the client confirms by renewing the grant before it tells its caller.
//! An unconfirmed grant is undone when all who were offered it have left. Confirmations are not on record,
//! which would cost a second sync, so after a restart every grant counts as confirmed.

use super::peers::{Claim, ClaimState};
use super::state::{Coordinator, Timer};
use crate::coordinator::record::{DetachedGrant, Record};
use crate::coordinator::token_table::{Party, SessionId};
use redistinto_protocol::limits::{CLAIMS, TTL};
use redistinto_protocol::messages::client::{Denial, Detach, News, Pass};
use redistinto_protocol::{Cause, FailureKind, Fence, Key, Refused, RequestId, Secret};
use std::time::Duration;

/// The id of a detached grant's only claim.
const CLAIM: RequestId = RequestId(0);

impl Coordinator {
    pub(super) fn check_detach(&mut self, detach: &Detach) -> Result<(), Denial> {
        check_ttl(detach.ttl)?;
        if self.sessions.len() >= CLAIMS {
            return Err(Denial::Failed(FailureKind::TooManyTokens.because(Cause::TokenLimit)));
        }
        self.check_room().map_err(Denial::Failed)
    }

    /// The live grant of `key` that an earlier request with this id got.
    pub(super) fn detached_for(&self, key: &Key, request_id: Secret) -> Option<SessionId> {
        let Party::Client(holder, _) = self.tokens.holder(key)? else { return None };
        let (_, grant) = self.sessions.get(&holder)?.detached.as_deref()?;
        (grant.request_id == request_id).then_some(holder)
    }

    /// Hands the token that this claim has just been granted to a detached grant.
    pub(super) fn detach(&mut self, asker: SessionId, id: RequestId, fence: Fence) {
        let secret = (self.config.secrets)();
        let session = self.session(asker);
        let claim = &session.claims[&id];
        let Detach { ttl, request_id } = *claim.detach.clone().expect("it asked for this");
        let (key, label) =
            (claim.key.clone(), claim.label.as_ref().unwrap_or(&session.label).clone());
        let grant = DetachedGrant { key: key.clone(), label, secret, request_id, ttl };
        self.out.write_ahead(Record::Detached(fence, Some(grant.clone().into())));
        let grant = self.hold_detached(fence, grant);
        self.offer(grant, asker);

        // Repeats of the request may wait behind it. They all get this grant.
        let (first, last) = (SessionId(0), SessionId(u64::MAX));
        let same_id =
            self.queued_detached.range((request_id, first, CLAIM)..(request_id, last, CLAIM));
        for (_, session, id) in same_id.copied().collect::<Vec<_>>() {
            if self.claim(session, id).is_some_and(|claim| claim.key == key) {
                self.queued_detached.remove(&(request_id, session, id));
                self.tokens.cancel(Party::Client(session, id));
                let claim = self.session(session).claims.remove(&id).expect("it was just seen");
                self.join_detached(session, id, claim, grant);
            }
        }
    }

    /// Makes a grant that is on record the holder of its key's token.
    pub(super) fn hold_detached(&mut self, fence: Fence, grant: DetachedGrant) -> SessionId {
        let (expires, key, secret) = (self.now + grant.ttl, grant.key.clone(), grant.secret);
        let (id, session) = self.new_session(grant.label.clone(), secret);
        session.claims.insert(CLAIM, Claim::new(key.clone(), ClaimState::Held(fence)));
        (session.detached, session.expires) = (Some((fence, grant).into()), expires);
        // No one may resume it.
        self.session_ids.remove(&secret);
        self.timers.insert((expires, Timer::Lease(id)));
        self.tokens.replace_holder(&key, Party::Client(id, CLAIM), self.token_time());
        id
    }

    /// Answers a request with a detached grant, and renews that grant.
    pub(super) fn join_detached(
        &mut self,
        asker: SessionId,
        id: RequestId,
        claim: Claim,
        grant: SessionId,
    ) {
        let (fence, DetachedGrant { secret, ttl, .. }) = *self.detached(grant);
        // An earlier answer may have promised a longer one.
        let ttl = claim.detach.as_ref().map_or(ttl, |detach| detach.ttl.max(ttl));
        self.set_ttl(grant, ttl);
        if self.session(asker).in_process {
            self.confirm(grant);
        } else if !self.session(grant).offers.is_empty() {
            self.offer(grant, asker);
        }
        self.tell_client(asker, News::Acquired(id, Pass::new(fence, secret)));
    }

    fn offer(&mut self, grant: SessionId, client: SessionId) {
        self.session(grant).offers.insert(client);
        self.session(client).offers.insert(grant);
    }

    /// From now on a caller may have the grant, so it is never undone.
    fn confirm(&mut self, grant: SessionId) {
        for client in std::mem::take(&mut self.session(grant).offers) {
            self.session(client).offers.remove(&grant);
        }
    }

    /// A client has left, or a grant is over.
    pub(super) fn withdraw_offers(&mut self, id: SessionId) {
        for other in std::mem::take(&mut self.session(id).offers) {
            let session = self.session(other);
            session.offers.remove(&id);
            if session.detached.is_some() && session.offers.is_empty() {
                self.end_session(other);
            }
        }
    }

    pub(super) fn check_detached_pass(
        &mut self,
        key: Key,
        pass: Pass,
    ) -> Result<SessionId, Denial> {
        let (owner, _) = self.check_pass(&key, pass)?;
        match self.session(owner).detached {
            Some(_) => Ok(owner),
            None => Err(Denial::Refused(Refused::NotDetached(key))),
        }
    }

    /// Returns the grant's `ttl` from now on.
    pub(super) fn renew_detached(
        &mut self,
        grant: SessionId,
        ttl: Option<Duration>,
    ) -> Result<Duration, Denial> {
        let present = self.detached(grant).1.ttl;
        let ttl = ttl.unwrap_or(present);
        if ttl != present {
            check_ttl(ttl)?;
            self.check_room().map_err(Denial::Failed)?;
        }
        self.set_ttl(grant, ttl);
        self.confirm(grant);
        Ok(ttl)
    }

    /// A restart gives the grant a whole `ttl` again, so only a change of its length needs a record.
    fn set_ttl(&mut self, id: SessionId, ttl: Duration) {
        let (fence, grant) = self.detached(id);
        if std::mem::replace(&mut grant.ttl, ttl) != ttl {
            let record = Record::Detached(*fence, Some(grant.clone().into()));
            self.out.write_ahead(record);
        }
        let expires = self.now + ttl;
        let earlier = std::mem::replace(&mut self.session(id).expires, expires);
        self.timers.remove(&(earlier, Timer::Lease(id)));
        self.timers.insert((expires, Timer::Lease(id)));
    }

    fn detached(&mut self, id: SessionId) -> &mut (Fence, DetachedGrant) {
        self.session(id).detached.as_mut().expect("it stands for a detached grant")
    }
}

fn check_ttl(ttl: Duration) -> Result<(), Denial> {
    TTL.contains(&ttl).then_some(()).ok_or(Denial::Refused(Refused::TtlOutOfRange))
}
