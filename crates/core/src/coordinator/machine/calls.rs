//! A lock client's calls: reads, writes and commands. Each takes effect once, however often it is sent.

use super::in_flight::Origin;
use super::peers::{Asker, Instance, Pending, Presence};
use super::state::{Coordinator, Timer};
use super::writes::Write;
use crate::coordinator::token_table::{Party, SessionId};
use redistinto_protocol::activity::Violation;
use redistinto_protocol::limits::UNANSWERED;
use redistinto_protocol::messages::client::{Call, Denial, Done, News};
use redistinto_protocol::messages::instance;
use redistinto_protocol::{Key, Refused, RequestId};
use std::time::Duration;

impl Coordinator {
    pub(super) fn call_asked(
        &mut self,
        from: SessionId,
        id: RequestId,
        call: Call,
    ) -> Result<(), Violation> {
        let session = self.session(from);
        if session.latest >= Some(id) {
            let resuming = session.resuming.as_ref().ok_or(Violation::ReusedRequestId)?;
            if resuming.owed.contains(&id) {
                return Ok(());
            }
            let answer = session.answers.iter().find(|(answered, _)| *answered == id);
            let answer = answer.map(|(_, answer)| answer.clone());
            let written = call.is_write().then_some(Ok(Done::Written));
            // A repeat gets its saved answer. A write with none succeeded, since only its failures
            // are saved. Any other call with none is a read, and is carried out again.
            if let Some(answer) = answer.or(written) {
                self.tell_client(from, News::answer(id, answer));
                return Ok(());
            }
        }
        if session.open_calls.len() >= UNANSWERED {
            return Err(Violation::TooManyCalls);
        }
        session.latest = session.latest.max(Some(id));
        session.open_calls.push(id);
        self.start_call(from, id, call);
        Ok(())
    }

    pub(super) fn answer_call(
        &mut self,
        to: SessionId,
        id: RequestId,
        answer: Result<Done, Denial>,
    ) {
        let Some(session) = self.sessions.get_mut(&to) else { return };
        session.open_calls.retain(|open| *open != id);
        if !matches!(answer, Ok(Done::Written | Done::Value(_) | Done::Locks(..) | Done::Keys(..)))
        {
            // Drop the oldest: a broken connection loses only the newest, one for each open call.
            if session.answers.len() == UNANSWERED {
                session.answers.pop_front();
            }
            session.answers.push_back((id, answer.clone()));
        }
        self.tell_client(to, News::answer(id, answer));
    }

    pub(super) fn start_call(&mut self, from: SessionId, id: RequestId, call: Call) {
        if !self.sessions.contains_key(&from) {
            // The session ended while the call waited.
            return;
        }
        if let Some(key) = self.must_wait(&call) {
            self.postponed.entry(key.clone()).or_default().push((from, id, call));
        } else if let Err(denial) = self.carry_out(from, id, call) {
            self.answer_call(from, id, Err(denial));
        }
    }

    fn carry_out(&mut self, from: SessionId, id: RequestId, call: Call) -> Result<(), Denial> {
        match call {
            Call::Read { key, pass } => {
                self.check_not_restoring()?;
                pass.map(|pass| self.check_pass(&key, pass)).transpose()?;
                match (self.directory.home(&key), self.values.get(&key)) {
                    (None, _) => {
                        self.check_is_new(&key).map_err(Denial::Failed)?;
                        self.answer_call(from, id, Ok(Done::Value(None)));
                    }
                    (_, Some(value)) => {
                        self.answer_call(from, id, Ok(Done::Value(Some(value.clone()))));
                    }
                    (Some(home), None) => {
                        self.check_reachable(&key, home.instance).map_err(Denial::Failed)?;
                        let pending = Pending::Read(from, id, key.clone(), pass);
                        self.send_to(home.instance, instance::Request::Read(key), pending);
                    }
                }
            }
            Call::Write { key, pass, value, release } => {
                let (owner, claim) = self.check_pass(&key, pass)?;
                let is_detached = self.session(owner).detached.is_some();
                if release && owner != from && !is_detached {
                    return Err(Denial::Refused(Refused::DelegatedRelease(key)));
                }
                let write =
                    value.map_or(Write::Delete, |value| Write::Set { value, durable: true });
                let started = self.start_write(key, write, Origin::Client(from, id));
                match (release, is_detached) {
                    (true, true) => self.end_session(owner),
                    (true, false) => self.drop_claim(owner, claim),
                    (false, _) => {}
                }
                started.map_err(Denial::Failed)?;
            }
            Call::Update { key, pass, read, value } => {
                let (owner, claim) = self.check_pass(&key, pass)?;
                if owner != from {
                    return Err(Denial::Refused(Refused::DelegatedRelease(key)));
                }
                let started = self.start_update((from, id), key, read, value);
                self.drop_claim(owner, claim);
                started.map_err(Denial::Failed)?;
            }
            Call::Unlock { key, fence } => {
                self.unlock(Asker::Client(from, id), key, fence).map_err(Denial::Refused)?;
            }
            Call::Forget(name) => {
                let keys = self.forget(&name).map_err(Denial::Refused)?;
                self.answer_call(from, id, Ok(Done::Forgotten(keys)));
            }
            Call::RenewDetached { key, pass, ttl } => {
                let grant = self.check_detached_pass(key, pass)?;
                let ttl = self.renew_detached(grant, ttl)?;
                self.answer_call(from, id, Ok(Done::Renewed(ttl)));
            }
            Call::ReleaseDetached { key, pass } => {
                let grant = self.check_detached_pass(key, pass)?;
                self.end_session(grant);
                self.answer_call(from, id, Ok(Done::Released));
            }
            Call::Holder(key) => {
                let holder = self.tokens.holder(&key).map(|holder| self.who(holder));
                self.answer_call(from, id, Ok(Done::Holder(holder)));
            }
            Call::Token(key) => {
                let token = Vec::from_iter(self.view(&key));
                self.answer_call(from, id, Ok(Done::Locks(token, Vec::new())));
            }
            Call::Health => {
                self.health().map_err(Denial::Refused)?;
                self.answer_call(from, id, Ok(Done::Healthy));
            }
            Call::Bulk(bulk) => self.bulk_call(from, id, bulk)?,
            Call::Locks => {
                self.answer_call(from, id, Ok(Done::Locks(self.locks(usize::MAX), self.awaited())));
            }
        }
        Ok(())
    }

    /// The key of a read or write that would fail now, but only because a session or an instance is
    /// still on its way back.
    fn must_wait<'a>(&self, call: &'a Call) -> Option<&'a Key> {
        let (key, has_pass) = match call {
            Call::Read { key, pass } => (key, pass.is_some()),
            Call::Write { key, .. } | Call::Update { key, .. } => (key, true),
            _ => return None,
        };
        let unclaimed = || matches!(self.tokens.holder(key), None | Some(Party::EarlierClient));
        let awaits_session = has_pass && self.grace.awaited > 0 && unclaimed();
        (awaits_session || self.awaits_instance(key)).then_some(key)
    }

    fn awaits_instance(&self, key: &Key) -> bool {
        if let Some(home) = self.directory.home(key) {
            return self.is_expected(&self.instances[home.instance.index()]);
        }
        let can_place = self.instances.iter().any(|instance| instance.is_up());
        (!can_place || self.membership.awaited().is_some())
            && (self.now < self.rejoin_ends || self.instances.iter().any(|i| self.is_expected(i)))
    }

    /// Whether it is on its way back: it is joining, or it or this coordinator was gone a moment ago.
    pub(super) fn is_expected(&self, instance: &Instance) -> bool {
        match instance.presence {
            Presence::Away => self.now < self.rejoin_ends.max(instance.rejoin_ends),
            Presence::Joining(_) => true,
            Presence::Up(_) => false,
        }
    }

    /// Starts a wait for instances, and returns when it ends.
    pub(super) fn start_rejoin_wait(&mut self) -> Duration {
        let ends = self.now + self.config.rejoin_wait;
        self.timers.extend((ends > self.now).then_some((ends, Timer::Rejoin)));
        ends
    }

    pub(super) fn retry_postponed(&mut self) {
        for key in self.postponed.keys().cloned().collect::<Vec<_>>() {
            self.retry_postponed_on(&key);
        }
        for (from, id, bulk) in std::mem::take(&mut self.postponed_bulk) {
            self.start_call(from, id, Call::Bulk(bulk));
        }
    }

    pub(super) fn retry_postponed_on(&mut self, key: &Key) {
        for (from, id, call) in self.postponed.remove(key).unwrap_or_default() {
            self.start_call(from, id, call);
        }
    }
}
