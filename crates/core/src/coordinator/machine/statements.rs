//! ESIs and their statements.

use super::effects::Operation;
use super::in_flight::Origin;
use super::peers::{Draft, Esi, Peer, Running};
use super::state::{Coordinator, Timer};
use super::writes::Write;
use crate::coordinator::token_table::Party;
use foldhash::HashMap;
use redistinto_protocol::activity::{Activity, Violation};
use redistinto_protocol::limits::CLAIMS;
use redistinto_protocol::messages::esi::Instruction;
use redistinto_protocol::messages::planner::{News, Ran, Verdict};
use redistinto_protocol::{
    Cause, Digest, EsiId, Failure, FailureKind, Key, Op, Refused, Secret, Statement, Who,
};

impl Coordinator {
    pub(super) fn admit(&mut self, esi: EsiId, secret: Secret) -> Result<(), Refused> {
        let is_new = !self.esis.contains_key(&esi);
        let conn = self.unadmitted.remove(&secret).filter(|_| is_new);
        let conn = conn.ok_or(Refused::UnknownConnection)?;
        self.peers.insert(conn, Peer::Esi(secret, Some(esi)));
        self.esis.insert(esi, Esi { conn, drafts: HashMap::default() });
        Ok(())
    }

    pub(super) fn esi_says(&mut self, esi: EsiId, said: Instruction) -> Result<(), Violation> {
        let running = self.statements.running.as_ref().map(|running| running.esi);
        let mut ahead = self.statements.waiting.iter().map(|(other, _)| *other).chain(running);
        if ahead.any(|other| other == esi) {
            return Err(Violation::StatementWithoutOrder);
        }
        self.statements.waiting.push_back((esi, said));
        Ok(())
    }

    /// The planner decides when the ESI ends, so that its tokens move between two statements.
    pub(super) fn esi_leaves(&mut self, esi: EsiId) {
        self.tell_planner(News::Gone(esi));
    }

    /// The ESI runs nothing more and leaves its queue. It keeps its tokens.
    pub(super) fn retire(&mut self, esi: EsiId) {
        let Some(Esi { conn, .. }) = self.esis.remove(&esi) else { return };
        if let Some(Peer::Esi(_, id)) = self.peers.get_mut(&conn) {
            *id = None;
        }
        if self.statements.waiting.front().is_some_and(|(first, _)| *first == esi) {
            self.statements.due = None;
        }
        self.statements.waiting.retain(|(other, _)| *other != esi);
        self.tokens.cancel(Party::Esi(esi));
    }

    /// Closes every ESI's connection, and retires it.
    pub(super) fn dismiss_esis(&mut self) -> Vec<EsiId> {
        let esis: Vec<_> = self.esis.iter().map(|(id, esi)| (*id, esi.conn)).collect();
        for &(esi, conn) in &esis {
            self.retire(esi);
            self.close(conn);
        }
        esis.into_iter().map(|(esi, _)| esi).collect()
    }

    /// Does whatever was waiting for the statement before it, for the delay or for a compaction.
    pub(super) fn advance(&mut self) {
        while !self.statements.is_running() {
            self.run_commands();
            let held = self.statements.compacting > 0 || self.grace.is_on() || self.is_restoring();
            if held || self.statements.waiting.is_empty() {
                return;
            }
            let due = *self.statements.due.get_or_insert(self.now + self.config.delay);
            if due > self.now {
                self.timers.insert((due, Timer::Delay));
                return;
            }
            self.statements.due = None;
            if let Some((esi, instruction)) = self.statements.waiting.pop_front() {
                self.begin(esi, instruction);
            }
        }
    }

    fn begin(&mut self, esi: EsiId, Instruction { line, statement, last }: Instruction) {
        let valid = statement.as_ref().ok();
        let digest = match valid {
            Some(Statement::Set(_, value)) => Some(value.digest()),
            _ => None,
        };
        let what = valid.map(|statement| (statement.op(), statement.key().clone()));
        let text = valid.map(Statement::to_string);
        self.statements.running = Some(Running { esi, line, last, what, text, digest });
        match statement.and_then(|statement| self.execute(esi, statement)) {
            Ok(Progress::AtInstance) => {}
            Ok(Progress::Done) => self.statement_ends(Ok(())),
            Ok(Progress::Blocked(key)) => self.report(Verdict::Blocked(key)),
            Err(failure) => self.statement_ends(Err(failure)),
        }
    }

    fn execute(&mut self, esi: EsiId, statement: Statement) -> Result<Progress, Failure> {
        let (key, write) = match statement {
            Statement::Get(key) => return self.get(esi, key),
            Statement::Set(key, value) => (key, Some(value)),
            Statement::Store(key) => (key, None),
        };
        let expected = self.check_holder(esi, &key)?;
        let write = match write {
            Some(value) => Write::Set { value, durable: false },
            None if self.directory.home(&key).is_some() => Write::Store { expected },
            None if expected.is_none() => {
                self.narrate(|_| Activity::Store { key, by: Who::Esi(esi), on: None });
                return Ok(Progress::Done);
            }
            None => return Err(FailureKind::ValueLost.because(Cause::SetLost(key))),
        };
        self.start_write(key, write, Origin::Statement).map(|()| Progress::AtInstance)
    }

    fn get(&mut self, esi: EsiId, key: Key) -> Result<Progress, Failure> {
        let party = Party::Esi(esi);
        if self.tokens.held_by(esi).len() >= CLAIMS && self.tokens.holder(&key) != Some(party) {
            return Err(FailureKind::TooManyTokens.because(Cause::TokenLimit));
        }
        // An ESI can be waiting already only if it sent this without an order.
        if let Some(awaited) = self.tokens.awaited_by(party) {
            return Ok(Progress::Blocked(awaited.clone()));
        }
        if !self.request(&key, party) {
            self.look_for_deadlock(esi);
            return Ok(Progress::Blocked(key));
        }
        if self.draft(esi, &key) == Some(Draft::Evicted) {
            self.forget_draft(esi, &key);
        }
        Ok(Progress::Done)
    }

    /// Whether the ESI may write `key`, and which value it last set there.
    fn check_holder(&self, esi: EsiId, key: &Key) -> Result<Option<Digest>, Failure> {
        match self.tokens.holder(key) {
            Some(holder) if holder == Party::Esi(esi) => match self.draft(esi, key) {
                Some(Draft::Evicted) => Err(evicted(key)),
                Some(Draft::Set(digest)) => Ok(Some(digest)),
                None => Ok(None),
            },
            Some(holder) => {
                let cause = Cause::HeldByOther(key.clone(), self.who(holder));
                Err(FailureKind::KeyNotLocked.because(cause))
            }
            None if self.directory.home(key).is_some() || self.membership.awaited().is_some() => {
                Err(FailureKind::KeyNotLocked.because(Cause::NotHeld(key.clone())))
            }
            None => Err(FailureKind::UnknownKey.because(Cause::Unused(key.clone()))),
        }
    }

    /// Ends the running statement, which did not block.
    pub(super) fn statement_ends(&mut self, mut result: Result<(), Failure>) {
        let Some(Running { esi, last, what, digest, .. }) = &self.statements.running else {
            return;
        };
        let (esi, last, digest) = (*esi, *last, *digest);
        if let Some((op, key)) = what.clone()
            && op != Op::Get
            && self.tokens.holder(&key) == Some(Party::Esi(esi))
        {
            match (&result, digest) {
                (Ok(()), Some(digest)) => self.set_draft(esi, key, Draft::Set(digest)),
                (Ok(()), None) => self.release(&key),
                // A client's write pushed the value out while the `STORE` was on its way.
                (Err(Failure { kind: FailureKind::ValueLost, .. }), _)
                    if self.draft(esi, &key) == Some(Draft::Evicted) =>
                {
                    result = Err(evicted(&key));
                }
                (Err(_), _) => {}
            }
        }
        let verdict = match result {
            Ok(()) if !last => Verdict::Ok,
            Ok(()) => {
                self.retire(esi);
                self.release_all(esi);
                Verdict::Finished
            }
            Err(failure) => {
                self.retire(esi);
                self.tokens.leave_to_console(esi);
                Verdict::Aborted { failure, tokens: self.tokens.held_by(esi).len() }
            }
        };
        self.report(verdict);
    }

    fn report(&mut self, verdict: Verdict) {
        if let Some(Running { esi, line, what, text, .. }) = self.statements.running.take() {
            self.out.operations.push(Operation {
                esi,
                line,
                statement: text,
                verdict: verdict.clone(),
            });
            self.tell_planner(News::Ran(Ran { esi, line, what, verdict }));
        }
    }

    /// A key's value was dropped, which its holder will learn if it goes on to use it.
    pub(super) fn note_dropped(&mut self, key: &Key) {
        if let Some(Party::Esi(esi)) = self.tokens.holder(key) {
            self.set_draft(esi, key.clone(), Draft::Evicted);
        }
    }

    pub(super) fn forget_draft(&mut self, esi: EsiId, key: &Key) {
        if let Some(esi) = self.esis.get_mut(&esi) {
            esi.drafts.remove(key);
        }
    }

    fn draft(&self, esi: EsiId, key: &Key) -> Option<Draft> {
        self.esis.get(&esi)?.drafts.get(key).copied()
    }

    fn set_draft(&mut self, esi: EsiId, key: Key, draft: Draft) {
        if let Some(esi) = self.esis.get_mut(&esi) {
            esi.drafts.insert(key, draft);
        }
    }
}

enum Progress {
    Done,
    Blocked(Key),
    AtInstance,
}

fn evicted(key: &Key) -> Failure {
    FailureKind::KeyEvicted.because(Cause::Dropped(key.clone()))
}
