//! Turns the messages of lock clients into the facts that `tokens` and `values` check.

use super::messages::Oracle;
use super::tokens::Party;
use crate::coverage::CodePath;
use crate::plan::Trigger;
use redistinto_core::coordinator::{Output, Reply};
use redistinto_protocol::messages::client::{Call, Denial, Done, News, Request, Revocation};
use redistinto_protocol::{ConnId, FailureKind, Key, Refused, Secret};
use std::collections::BTreeMap;
use std::time::Duration;

impl Oracle {
    /// `leases` has the sessions on record, and when each one's lease ends by the coordinator's clock.
    pub fn coordinator_starts(&mut self, leases: BTreeMap<Secret, Duration>) {
        if leases.keys().any(|secret| self.awaited.contains_key(secret)) {
            self.coverage.count(CodePath::SecondRestart);
        }
        self.earlier_waiters.retain(|(secret, _)| leases.contains_key(secret));
        self.awaited = leases;
    }

    pub(super) fn remember_waiters(&mut self) {
        for ((session, _), key) in self.tokens.waiting_clients() {
            self.earlier_waiters.push((self.secret_of(session), key.clone()));
        }
    }

    /// A key is being granted. Those who waited for it before a restart must have had time to ask again.
    pub(super) fn check_no_waiter_is_awaited(&self, key: &Key) {
        let is_passed = |(secret, its): &(_, Key)| its == key && self.awaited.contains_key(secret);
        let passed = self.earlier_waiters.iter().any(is_passed);
        assert!(!passed, "a waiter lost its place: {key} was granted before it could resume");
    }

    fn secret_of(&self, session: ConnId) -> Secret {
        let found = self.in_progress.sessions.iter().find(|(_, other)| **other == session);
        *found.expect("a session is named when it is greeted").0
    }

    pub(super) fn client_says_hello(&mut self, outputs: &[Output]) {
        self.in_progress.displaced.extend(outputs.iter().filter_map(|output| match output {
            Output::Close(conn) => Some(*conn),
            _ => None,
        }));
    }

    pub(super) fn greeted(&mut self, conn: ConnId, secret: Secret) {
        let session = *self.in_progress.sessions.entry(secret).or_insert(conn);
        self.in_progress.session_on.insert(conn, session);
    }

    pub(super) fn client_left(&mut self, conn: ConnId) {
        if let Some(session) = self.in_progress.session_on.remove(&conn) {
            self.tokens.disconnect(session);
        }
    }

    pub(super) fn client_said(
        &mut self,
        now: Duration,
        conn: ConnId,
        request: &Request,
        outputs: &[Output],
    ) {
        // What arrives on a connection that the coordinator has closed must have no effect.
        let Some(&session) = self.in_progress.session_on.get(&conn) else {
            let only_closes = outputs.iter().all(|output| *output == Output::Close(conn));
            assert!(only_closes, "a request on an old connection took effect");
            if self.in_progress.displaced.contains(&conn) {
                self.coverage.count(CodePath::LateRequest);
            }
            return;
        };
        match request {
            Request::Lock { id, key, waited, update, .. } => {
                self.in_progress.updaters.extend(update.then_some((session, *id)));
                let secret = self.secret_of(session);
                if self.earlier_waiters.iter().any(|(other, its)| (*other, its) == (secret, key)) {
                    self.coverage.count(CodePath::PlaceKept);
                }
                self.tokens.queues(key, Party::Client((session, *id)), now, *waited);
            }
            Request::Release(id) => {
                self.tokens.remove(|party| party == Party::Client((session, *id)))
            }
            Request::Reclaim(reclaim) => {
                let refusal =
                    Output::Send(conn, Reply::Client(News::Revoked(reclaim.id, Revocation::Over)));
                let party = Party::Client((session, reclaim.id));
                if outputs.contains(&refusal) {
                    if self.awaited.contains_key(&self.secret_of(session)) {
                        self.coverage.count(CodePath::OldReclaim);
                    }
                } else if self.tokens.reclaimed(&reclaim.key, party, reclaim.fence) {
                    self.coverage.count(CodePath::Reclaim);
                }
            }
            Request::Resumed => {
                let secret = self.secret_of(session);
                self.awaited.remove(&secret);
                self.earlier_waiters.retain(|(other, _)| *other != secret);
                self.coverage.count(CodePath::Resume);
            }
            Request::Call(id, _) if !self.in_progress.calls.insert((session, *id)) => {
                self.coverage.count(CodePath::RepeatedCall);
                self.in_progress.repeat = Some((session, *id));
            }
            Request::Call(id, Call::Unlock { key, fence }) => {
                self.tokens.unlock((session, *id), key, *fence)
            }
            Request::Call(id, Call::Read { key, .. }) => {
                self.in_progress
                    .reads
                    .insert((session, *id), (key.clone(), self.values.floor(key)));
            }
            Request::Call(id, Call::Update { key, pass, read, value }) => {
                self.trigger = Some(Trigger::WriteAndRelease);
                let (asked, request) = (&mut self.in_progress, (session, *id));
                asked.write_grants.insert(request, (key.clone(), pass.fence));
                asked.updates.insert(request, (*read, value.is_some()));
                match value {
                    Some(value) => {
                        _ = asked.asked_writes.insert(value.as_str().into(), (request, pass.fence))
                    }
                    None => _ = asked.reads.insert(request, (key.clone(), self.values.floor(key))),
                }
            }
            Request::Call(id, Call::Write { key, pass, value, release }) => {
                self.trigger = release.then_some(Trigger::WriteAndRelease).or(self.trigger);
                self.in_progress.write_grants.insert((session, *id), (key.clone(), pass.fence));
                let (asked, request) = (&mut self.in_progress, (session, *id));
                match value {
                    Some(value) => {
                        _ = asked.asked_writes.insert(value.as_str().into(), (request, pass.fence))
                    }
                    None => _ = asked.asked_deletes.insert(pass.fence, request),
                }
            }
            _ => {}
        }
    }

    pub(super) fn told_client(&mut self, conn: ConnId, news: &News) {
        let Some(&session) = self.in_progress.session_on.get(&conn) else { return };
        match news {
            News::Granted(id, fence, value) => {
                let party = Party::Client((session, *id));
                let key =
                    self.tokens.awaited_by(party).expect("a grant answers a request that waits");
                if !self.tokens.is_told_again(&key, party, *fence) {
                    self.check_early_grant(&key, Some((session, *id)), value.as_ref());
                    self.grant(&key, party, Some(*fence));
                    self.trigger = self.trigger.or(Some(Trigger::Grant));
                }
            }
            News::Done(id, Done::Written) if self.check_update((session, *id)) => {}
            News::Done(id, Done::Written) => {
                let (asked, request) = (&self.in_progress, (session, *id));
                if let Some(write) = asked.writes.get(&request) {
                    return self.values.stored(write, asked.updates.contains_key(&request));
                }
                // Only the delete of a key that has no value needs no instance.
                let (key, fence) = &asked.write_grants[&request];
                let is_delete = asked.asked_deletes.get(fence) == Some(&request);
                assert!(is_delete, "a write that succeeds reaches an instance");
                if asked.repeat != Some(request) {
                    let floor = self.values.floor(key);
                    self.values.read(key, floor, None);
                }
            }
            News::Done(id, Done::Value(value)) => self.answered((session, *id), Some(value)),
            // An answer that is only told again says nothing about this moment.
            News::Done(id, Done::Unlocked(_))
                if self.in_progress.repeat != Some((session, *id)) =>
            {
                if let Some(Party::Esi(_)) = self.tokens.unlocked((session, *id)) {
                    self.check_no_statement_runs();
                }
                self.answered((session, *id), None);
            }
            News::Queued(id) => self.tokens.called_busy(Party::Client((session, *id))),
            News::Done(id, _) => self.answered((session, *id), None),
            News::Denied(id, denial) => {
                match (denial, self.in_progress.write_grants.get(&(session, *id))) {
                    (Denial::Busy, _) => self.tokens.called_busy(Party::Client((session, *id))),
                    (Denial::OldGrant, Some((key, fence))) => {
                        self.tokens.write_was_refused(key, *fence)
                    }
                    (Denial::Refused(Refused::DelegatedRelease(_)), _) => {
                        self.coverage.count(CodePath::DelegatedRelease);
                    }
                    (Denial::Failed(why), _) if why.kind == FailureKind::KeyUnreachable => {
                        assert!(!self.keys_stay_reachable, "a call did not wait for a standby");
                    }
                    _ => {}
                }
                let unknown = matches!(denial, Denial::Failed(why) if why.kind == FailureKind::OutcomeUnknown);
                if let Some(write) =
                    self.in_progress.writes.remove(&(session, *id)).filter(|_| !unknown)
                {
                    self.values.refused(&write);
                }
                self.tokens.remove(|party| party == Party::Client((session, *id)));
                self.answered((session, *id), None);
            }
            News::Revoked(..) | News::Renewed(_) | News::Acquired(..) | News::Ended => {}
        }
    }
}
