//! Turns the messages of lock clients into the facts that `tokens` and `values` check.

use super::messages::Oracle;
use super::tokens::Party;
use crate::coverage::CodePath;
use redistinto_core::coordinator::{Output, Reply};
use redistinto_protocol::messages::client::{Call, Denial, Done, News, Request, Revocation};
use redistinto_protocol::{ConnId, FailureKind, Secret};
use std::time::Duration;

impl Oracle {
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
        let Some(&session) = self.in_progress.session_on.get(&conn) else { return };
        match request {
            Request::Lock { id, key, waited, .. } => {
                self.tokens.queues(key, Party::Client((session, *id)), now - *waited);
            }
            Request::Release(id) => {
                self.tokens.remove(|party| party == Party::Client((session, *id)))
            }
            Request::Reclaim(reclaim) => {
                let refusal =
                    Output::Send(conn, Reply::Client(News::Revoked(reclaim.id, Revocation::Over)));
                let party = Party::Client((session, reclaim.id));
                if !outputs.contains(&refusal)
                    && self.tokens.reclaimed(&reclaim.key, party, reclaim.fence)
                {
                    self.coverage.count(CodePath::Reclaim);
                }
            }
            Request::Resumed => self.coverage.count(CodePath::Resume),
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
            Request::Call(id, Call::Write { pass, value: Some(value), .. }) => {
                self.in_progress
                    .asked_writes
                    .insert(value.as_str().into(), ((session, *id), pass.fence));
            }
            _ => {}
        }
    }

    pub(super) fn told_client(&mut self, now: Duration, conn: ConnId, news: &News) {
        let Some(&session) = self.in_progress.session_on.get(&conn) else { return };
        match news {
            News::Granted(id, fence) => {
                let party = Party::Client((session, *id));
                let key =
                    self.tokens.awaited_by(party).expect("a grant answers a request that waits");
                if !self.tokens.is_told_again(&key, party, *fence) {
                    self.grant(now, &key, party, Some(*fence));
                }
            }
            News::Done(id, Done::Written) => {
                let write = self.in_progress.writes.get(&(session, *id));
                self.values.stored(write.expect("a write that succeeds reaches an instance"));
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
                if *denial == Denial::Busy {
                    self.tokens.called_busy(Party::Client((session, *id)));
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
