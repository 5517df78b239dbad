//! A lock client's session: its beginning, its resumes on new connections, and its end.
//!
//! A broken connection does not prove that a holder has stopped its work, so it is only a pause. The
//! session keeps its tokens until its lease runs out.
//!
//! A restart must know everyone who may hold a token, and no one who has lost one. So a session is
//! on record before its first grant, and its end is on record before its tokens move.

use super::effects::{Output, Reply};
use super::peers::{Claim, ClaimState, Peer, Resuming, Session};
use super::state::{Coordinator, Timer};
use crate::coordinator::fact::{Fact, HoldEnd};
use crate::coordinator::record::Record;
use crate::coordinator::token_table::SessionId;
use redistinto_protocol::activity::{Notice, Violation};
use redistinto_protocol::limits::CLAIMS;
use redistinto_protocol::messages::Refusal;
use redistinto_protocol::messages::client::{Hello, News, Reclaim, Request, Revocation};
use redistinto_protocol::{ConnId, Failure, Label, Refused, Secret};
use std::time::Duration;

/// How long a disconnected session that holds nothing is kept in memory, so that a resume can still
/// learn the answers to its last calls.
const LINGER: Duration = Duration::from_secs(5);

impl Coordinator {
    /// Resumes the session that `hello` names, or begins one with `new_secret`.
    pub(super) fn client_arrives(
        &mut self,
        conn: ConnId,
        Hello { label, under, resume, in_process }: Hello,
        new_secret: Secret,
    ) -> Result<Peer, Refusal> {
        let attempt = resume.map_or(0, |resume| resume.attempt);
        let id = match resume.and_then(|resume| self.session_ids.get(&resume.secret).copied()) {
            Some(id) if attempt <= self.session(id).attempt => {
                return Err(Refusal { reason: Refused::ResumedSince, retry_for: None });
            }
            Some(id) => id,
            None => self.new_session(label, new_secret).0,
        };
        // A restart waits only for the lease on record, so record a longer one before promising it.
        if self.session(id).recorded.is_some_and(|recorded| recorded < self.config.lease) {
            let refusal = |failure: Failure| Refusal { reason: failure.into(), retry_for: None };
            self.record_session(id).map_err(refusal)?;
        }
        if let Some(old) = self.session(id).conn.replace(conn) {
            // Forget the old connection, so that whatever still arrives on it is ignored.
            self.peers.remove(&old);
            self.out.outputs.push(Output::Close(old));
            self.leave_queues(id);
        }
        self.set_outer_grants(id, under);
        let session = self.session(id);
        (session.attempt, session.in_process) = (attempt, in_process);
        session.resuming = resume.map(|_| {
            let unmentioned = session.claims.keys().copied().collect();
            Box::new(Resuming { unmentioned, owed: session.open_calls.clone() })
        });
        Ok(Peer::Client(id))
    }

    pub(super) fn client_says(&mut self, id: SessionId, request: Request) -> Result<(), Violation> {
        let (lease_ends, session) = (self.now + self.config.lease, self.session(id));
        if request != Request::End {
            session.expires = session.expires.max(lease_ends);
        }
        match request {
            Request::Renew(number) => self.tell_client(id, News::Renewed(number)),
            Request::Release(claim) => self.drop_claim(id, claim),
            Request::Undo(key, request_id) => {
                self.detached_for(&key, request_id).into_iter().for_each(|it| self.end_session(it));
            }
            Request::Lock { id: claim, key, wait, max_hold, waited, label, detach, update } => {
                let queued = Claim::new(key, ClaimState::Queued);
                let asked = Claim { wait, max_hold, label, detach, update, ..queued };
                self.lock_asked(id, claim, asked, waited)?;
            }
            Request::Call(call_id, call) => self.call_asked(id, call_id, call)?,
            Request::Reclaim(reclaim) => self.reclaim(id, reclaim)?,
            Request::Resumed => {
                let resuming = session.resuming.take().ok_or(Violation::OutOfTurn)?;
                let was_awaited = std::mem::take(&mut session.awaited);
                resuming.unmentioned.into_iter().for_each(|claim| self.drop_claim(id, claim));
                if was_awaited {
                    self.stop_awaiting();
                }
            }
            Request::End => {
                self.tell_client(id, News::Ended);
                if let Some(conn) = self.session(id).conn {
                    self.close(conn);
                }
                if self.sessions.get(&id).is_some_and(Session::holds_nothing) {
                    self.end_session(id);
                }
            }
        }
        Ok(())
    }

    fn reclaim(&mut self, id: SessionId, reclaim: Reclaim) -> Result<(), Violation> {
        let (claim, session) = (reclaim.id, self.session(id));
        session.resuming.as_mut().ok_or(Violation::OutOfTurn)?.unmentioned.remove(&claim);
        let may_restore = session.awaited && session.claims.len() < CLAIMS;
        let revoked = match session.claims.get(&claim).map(|claim| claim.state) {
            Some(ClaimState::Held(_)) => None,
            // The first notice may have been lost with the old connection.
            Some(ClaimState::Revoked(_, why)) => Some(why),
            None if may_restore && self.restore_grant(id, reclaim) => None,
            _ => Some(Revocation::Over),
        };
        if let Some(why) = revoked {
            self.tell_client(id, News::Revoked(claim, why));
        }
        Ok(())
    }

    /// Its connection has closed.
    pub(super) fn client_leaves(&mut self, id: SessionId) {
        self.leave_queues(id);
        let (forgotten_at, session) = (self.now + LINGER.min(self.config.lease), self.session(id));
        (session.conn, session.resuming) = (None, None);
        if session.holds_nothing() {
            session.expires = forgotten_at;
            let secret = session.secret;
            if session.recorded.take().is_some() {
                self.tidy_record(Record::Session(secret, None));
            }
        }
        self.check_lease(id);
    }

    /// Ends a session that is away if its lease is over, and otherwise sets its timer.
    pub(super) fn check_lease(&mut self, id: SessionId) {
        let is_away = |session: &&Session| session.conn.is_none() || session.awaited;
        let Some(session) = self.sessions.get(&id).filter(is_away) else { return };
        if session.expires > self.now {
            self.timers.insert((session.expires, Timer::Lease(id)));
        } else {
            let how = if session.detached.is_some() {
                HoldEnd::TtlExpired
            } else {
                HoldEnd::LeaseExpired
            };
            self.set_forced_ends_of_session(id, &how);
            self.end_session(id);
        }
    }

    /// Puts a session on record. It is durable before anything that follows is sent.
    pub(super) fn record_session(&mut self, id: SessionId) -> Result<(), Failure> {
        self.check_room()?;
        let (lease, session) = (self.config.lease, self.session(id));
        session.recorded = Some(lease);
        let record = Record::Session(session.secret, Some((session.label.clone(), lease)));
        self.out.write_ahead(record);
        Ok(())
    }

    /// Writes a record without a sync, if there is room. If it is lost, the next start only waits
    /// for longer than it needs to.
    pub(super) fn tidy_record(&mut self, record: Record) {
        if self.check_room().is_ok() {
            self.out.records.push(record);
        }
    }

    pub(super) fn new_session(
        &mut self,
        label: Label,
        secret: Secret,
    ) -> (SessionId, &mut Session) {
        self.sessions_made += 1;
        let id = SessionId(self.sessions_made);
        self.session_ids.insert(secret, id);
        (id, self.sessions.entry(id).or_insert(Session::new(label, secret)))
    }

    pub(super) fn session(&mut self, id: SessionId) -> &mut Session {
        self.sessions.get_mut(&id).expect("a session outlives its connection and its claims")
    }

    /// The connection of a session, if it has one now.
    pub fn connection_of(&self, id: SessionId) -> Option<ConnId> {
        self.sessions.get(&id)?.conn
    }

    /// What a disconnected session misses, it learns when it resumes.
    pub(super) fn tell_client(&mut self, id: SessionId, news: News) {
        if let Some(conn) = self.connection_of(id) {
            self.out.send(conn, Reply::Client(news));
        }
    }

    /// A waiter that cannot be told must not be granted a token, which would then sit unused. Nor
    /// can it confirm a detached grant.
    fn leave_queues(&mut self, id: SessionId) {
        let claims = self.session(id).claims.iter();
        let queued = claims.filter(|(_, claim)| claim.state == ClaimState::Queued);
        for claim in queued.map(|(claim, _)| *claim).collect::<Vec<_>>() {
            self.drop_claim(id, claim);
        }
        // Last, so that a grant which is undone cannot pass to another of its requests.
        self.withdraw_offers(id);
    }

    pub(super) fn end_session(&mut self, id: SessionId) {
        self.leave_queues(id);
        let Session { secret, recorded, awaited, conn, expires, .. } = *self.session(id);
        if recorded.is_some() {
            self.out.write_ahead(Record::Session(secret, None));
        }
        if let Some(detached) = self.session(id).detached.take() {
            self.out.write_ahead(Record::Detached(detached.0, None));
        }
        while let Some(&claim) = self.session(id).claims.keys().next() {
            self.drop_claim(id, claim);
        }
        if let Some(conn) = conn {
            self.peers.remove(&conn);
            self.out.outputs.push(Output::Close(conn));
        }
        self.set_outer_grants(id, Vec::new());
        self.timers.remove(&(expires, Timer::Lease(id)));
        self.session_ids.remove(&secret);
        if let Some(session) = self.sessions.remove(&id).filter(|_| awaited) {
            self.out.facts.push(Fact::NeverResumed(session.label.clone()));
            self.out.log.push(Notice::NeverResumed(session.label));
            self.stop_awaiting();
        }
    }
}
