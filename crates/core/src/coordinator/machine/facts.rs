//! Noting each grant, and how each hold ends, as a [`Fact`].

use super::peers::Asker;
use super::state::Coordinator;
use crate::coordinator::fact::{Fact, Hold, HoldEnd};
use crate::coordinator::token_table::{Party, SessionId};
use redistinto_protocol::console::{HoldChange, HoldChangeKind};
use redistinto_protocol::{EsiId, Fence, Key, Who};

impl Coordinator {
    /// The token of `key` has just reached its present holder.
    pub(super) fn note_grant(&mut self, key: &Key, fence: Option<Fence>) {
        let Some(&grant) = self.tokens.grant_of(key) else { return };
        let hold = self.config.audit_all.then(|| self.hold(key, grant.party, fence));
        self.out.facts.push(Fact::Granted { hold, waited: grant.waited });
        self.note_for_watchers(key, grant.party, HoldChangeKind::Granted);
    }

    /// The present hold of `key` is over. It was released, unless another end was set for it.
    pub(super) fn note_end(&mut self, key: &Key, fence: Option<Fence>) {
        let Some(&grant) = self.tokens.grant_of(key) else { return };
        let how = self.take_forced_end(key).unwrap_or(HoldEnd::Released);
        let kind =
            if how == HoldEnd::Released { HoldChangeKind::Released } else { HoldChangeKind::Lost };
        self.note_for_watchers(key, grant.party, kind);
        let audited = self.config.audit_all || how != HoldEnd::Released;
        let hold = audited.then(|| self.hold(key, grant.party, fence));
        self.out.facts.push(Fact::Ended { hold, held: self.token_time() - grant.since, how });
    }

    /// Who asked is noted now, because it may have left by the time the token moves.
    pub(super) fn note_unlock(&mut self, key: &Key, holder: Party, asker: Asker) {
        let by = match asker {
            Asker::Planner(..) => Who::Console,
            Asker::Client(session, id) => self.who(Party::Client(session, id)),
        };
        self.set_forced_end(key, HoldEnd::Unlocked(by.clone()));
        self.out
            .facts
            .push(Fact::Unlock { hold: self.hold(key, holder, self.fence_of(holder)), by });
    }

    /// Says why the present hold of `key` is going to end. The first reason counts.
    pub(super) fn set_forced_end(&mut self, key: &Key, how: HoldEnd) {
        self.forced_ends.entry(key.clone()).or_insert(how);
    }

    pub(super) fn set_forced_ends_of_esi(&mut self, esi: EsiId, how: &HoldEnd) {
        for key in self.tokens.held_by(esi) {
            self.forced_ends.entry(key.clone()).or_insert_with(|| how.clone());
        }
    }

    pub(super) fn set_forced_ends_of_session(&mut self, session: SessionId, how: &HoldEnd) {
        for (&id, claim) in self.sessions.get(&session).into_iter().flat_map(|it| &it.claims) {
            if self.tokens.holder(&claim.key) == Some(Party::Client(session, id)) {
                self.forced_ends.entry(claim.key.clone()).or_insert_with(|| how.clone());
            }
        }
    }

    pub(super) fn take_forced_end(&mut self, key: &Key) -> Option<HoldEnd> {
        // The map is nearly always empty, and then the key need not be hashed.
        if self.forced_ends.is_empty() { None } else { self.forced_ends.remove(key) }
    }

    fn note_for_watchers(&mut self, key: &Key, holder: Party, kind: HoldChangeKind) {
        let watched = self.planner.as_ref().is_some_and(|planner| planner.watching);
        let client = (watched && matches!(holder, Party::Client(..))).then(|| self.who(holder));
        if let Some((client, planner)) = client.zip(self.planner.as_mut()) {
            planner.holds.push(HoldChange { key: key.clone(), client, kind });
        }
    }

    fn hold(&self, key: &Key, holder: Party, fence: Option<Fence>) -> Hold {
        let holder = match holder {
            Party::Console { left_by: Some(esi) } => Who::Esi(esi),
            holder => self.who(holder),
        };
        Hold { key: key.clone(), holder, fence }
    }
}
