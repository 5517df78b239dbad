//! Deadlocks among lock clients.
//!
//! A client that holds one token and asks for another may be two unrelated tasks on one connection, so
//! that proves nothing. But a nested command says in its hello which grants it runs under, and those
//! are not released until it ends. So the graph here has a node for each held token, and an edge to
//! each token that something under its grant waits for. An ESI's tokens have such edges too.

use super::state::Coordinator;
use crate::coordinator::deadlock::disjoint_cycles;
use crate::coordinator::token_table::{Party, SessionId};
use redistinto_protocol::Key;
use redistinto_protocol::activity::Notice;
use redistinto_protocol::console::{NestedWait, TokenView};
use redistinto_protocol::limits::OUTER_GRANTS;
use redistinto_protocol::messages::client::Pass;

/// `waiter` is in the queue of `key`, and meanwhile keeps the token of `under` from moving.
#[derive(Clone, Copy)]
struct Edge<'a> {
    waiter: Party,
    under: &'a Key,
    key: &'a Key,
}

impl Coordinator {
    /// Replaces the grants that a session runs under.
    pub(super) fn set_outer_grants(&mut self, id: SessionId, mut grants: Vec<Pass>) {
        grants.truncate(OUTER_GRANTS);
        for pass in std::mem::take(&mut self.session(id).under) {
            self.nested.remove(&(pass.fence, id));
        }
        self.nested.extend(grants.iter().map(|pass| (pass.fence, id)));
        self.session(id).under = grants;
    }

    /// Logs the cycle that `waiter` has closed by joining a queue, if it has.
    pub(super) fn look_for_nested_deadlock(&mut self, waiter: Party) {
        let is_plain = |session| self.sessions[&session].under.is_empty();
        // The end of the grace period looks for them all, when every holder is known.
        if self.nested.is_empty()
            || self.grace.is_on()
            || matches!(waiter, Party::Client(session, _) if is_plain(session))
        {
            return;
        }
        let cycles = self.cycles_from(self.tokens.awaited_by(waiter));
        let closed = cycles.iter().find(|cycle| cycle.iter().any(|edge| edge.waiter == waiter));
        let notice = closed.map(|cycle| Notice::Deadlock(self.nested_waits(cycle)));
        self.out.log.extend(notice);
    }

    pub(super) fn nested_deadlocks(&self) -> Vec<Vec<NestedWait>> {
        self.all_cycles().iter().map(|cycle| self.nested_waits(cycle)).collect()
    }

    /// Marks the waiters that are on a cycle. `tokens` are in key order.
    pub(super) fn mark_deadlocked(&self, tokens: &mut [TokenView]) {
        for Edge { waiter, under, key } in self.all_cycles().into_iter().flatten() {
            if let Ok(token) = tokens.binary_search_by(|token| token.key.cmp(key))
                && let Some(place) = self.tokens.queue(key).position(|it| it.party == waiter)
            {
                tokens[token].queue[place].deadlocked_under = Some(under.clone());
            }
        }
    }

    /// Each cycle has a nested session on it, so the search starts from what those wait for.
    fn all_cycles(&self) -> Vec<Vec<Edge<'_>>> {
        let waits = self.nested.iter().flat_map(|&(_, session)| self.waits_of(session));
        self.cycles_from(waits.map(|(_, key)| key))
    }

    /// Cycles of ESIs alone are left out: they are reported as ESIs.
    fn cycles_from<'a>(&'a self, keys: impl IntoIterator<Item = &'a Key>) -> Vec<Vec<Edge<'a>>> {
        let mut cycles = disjoint_cycles(keys, |key| self.edges_from(key), |edge| edge.key);
        cycles.retain(|cycle| cycle.iter().any(|edge| matches!(edge.waiter, Party::Client(..))));
        cycles
    }

    fn edges_from<'a>(&'a self, under: &'a Key) -> Vec<Edge<'a>> {
        let edge = |(waiter, key)| Edge { waiter, under, key };
        let Some(holder) = self.tokens.holder(under) else { return Vec::new() };
        if let Party::Esi(_) = holder {
            return Vec::from_iter(self.tokens.awaited_by(holder).map(|key| edge((holder, key))));
        }
        let Some(fence) = self.fence_of(holder) else { return Vec::new() };
        let proves = |pass: &Pass| pass.fence == fence && self.check_pass(under, *pass).is_ok();
        self.nested
            .range((fence, SessionId(0))..=(fence, SessionId(u64::MAX)))
            .filter(|(_, session)| self.sessions[session].under.iter().any(proves))
            .flat_map(|&(_, session)| self.waits_of(session))
            .map(edge)
            .collect()
    }

    fn waits_of(&self, session: SessionId) -> impl Iterator<Item = (Party, &Key)> {
        let parties =
            self.sessions[&session].claims.keys().map(move |&id| Party::Client(session, id));
        parties.filter_map(|party| Some((party, self.tokens.awaited_by(party)?)))
    }

    fn nested_waits(&self, cycle: &[Edge]) -> Vec<NestedWait> {
        let wait = |&Edge { waiter, under, key }: &Edge| {
            let (waiter, holder) = (self.who(waiter), self.who(self.tokens.holder(key)?));
            Some(NestedWait { waiter, under: under.clone(), key: key.clone(), holder })
        };
        cycle.iter().filter_map(wait).collect()
    }
}
