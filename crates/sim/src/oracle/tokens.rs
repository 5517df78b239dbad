//! One holder for each token, grants in order of arrival, and rising fencing numbers.

use redistinto_protocol::{ConnId, EsiId, Fence, Key, RequestId};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A request, by its connection and its id.
pub type Asked = (ConnId, RequestId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Esi(EsiId),
    Client(Asked),
}

/// The latest grant of a token.
#[derive(Clone, Copy, Debug)]
struct Grant {
    party: Party,
    fence: Option<Fence>,
    /// An ESI that nothing has given cause to lose the token. A client's claim is its belief.
    firm: bool,
}

#[derive(Default)]
struct Token {
    grant: Option<Grant>,
    queue: Vec<Party>,
}

#[derive(Default)]
pub struct Tokens {
    tokens: BTreeMap<Key, Token>,
    /// The `unblock`s that are not answered yet. Until then they can take the token from anyone.
    unblocks: BTreeMap<Asked, Key>,
    /// The unanswered `unlock`s that found a certain holder, or that must be refused (`None`).
    unlocks: BTreeMap<Asked, (Key, Option<Party>)>,
    /// The keys that anyone has held in this life of the coordinator.
    ever_held: BTreeSet<Key>,
    /// Parties that are on their way out. They may still be granted a token, or be passed over.
    leaving: Vec<Party>,
    /// Which grant a client believes in, and until when. This outlives the coordinator.
    beliefs: BTreeMap<Key, (Fence, Duration)>,
    last_fence: Option<Fence>,
}

impl Tokens {
    pub fn believes(&mut self, now: Duration, key: &Key, fence: Fence, until: Duration) {
        let latest = self.tokens.get(key).and_then(|token| token.grant);
        let overtaken = latest.is_some_and(|grant| grant.fence != Some(fence));
        assert!(!overtaken, "two holders: a client takes up {key}, which has gone to {latest:?}");
        if let Some((other, ends)) = self.beliefs.insert(key.clone(), (fence, until)) {
            assert!(other == fence || ends <= now, "two holders: two clients believe in {key}");
        }
    }

    pub fn lets_go(&mut self, key: &Key, fence: Fence) {
        if self.beliefs.get(key).is_some_and(|(believed, _)| *believed == fence) {
            self.beliefs.remove(key);
        }
    }

    pub fn queues(&mut self, key: &Key, party: Party) {
        let token = self.tokens.entry(key.clone()).or_default();
        let holds = token.grant.is_some_and(|grant| grant.party == party && grant.firm);
        assert!(!holds, "{party:?} waits for {key}, which is its own");
        token.queue.push(party);
    }

    pub fn awaited_by(&self, party: Party) -> Option<Key> {
        self.tokens
            .iter()
            .find(|(_, token)| token.queue.contains(&party))
            .map(|(key, _)| key.clone())
    }

    pub fn holder(&self, key: &Key) -> Option<(Party, Option<Fence>)> {
        self.tokens.get(key)?.grant.map(|grant| (grant.party, grant.fence))
    }

    pub fn holds_firmly(&self, key: &Key, party: Party) -> bool {
        self.tokens
            .get(key)
            .and_then(|token| token.grant)
            .is_some_and(|grant| grant.party == party && grant.firm)
    }

    pub fn grant(&mut self, now: Duration, key: &Key, party: Party, fence: Option<Fence>) {
        if fence.is_some() {
            assert!(
                fence > self.last_fence,
                "the fencing number fell from {:?} to {fence:?}",
                self.last_fence
            );
            self.last_fence = fence;
        }
        self.ever_held.insert(key.clone());
        let believed = self.beliefs.get(key).filter(|(_, until)| now < *until);
        assert!(
            believed.is_none(),
            "two holders: {key} goes to {party:?} while a client has {believed:?}"
        );
        let token = self.tokens.entry(key.clone()).or_default();
        if let Some(Grant { party: other, firm: true, .. }) = token.grant {
            assert!(other == party, "two holders: {key} goes to {party:?} while {other:?} has it");
        }
        // An ESI may ask again for a token that it holds.
        if token.grant.is_none_or(|grant| grant.party != party) || token.queue.contains(&party) {
            let first =
                token.queue.iter().find(|other| **other == party || !self.leaving.contains(other));
            assert!(
                first.is_none_or(|first| *first == party),
                "a grant out of turn: {key} goes to {party:?} before {first:?}"
            );
            token.queue.retain(|other| *other != party);
        }
        let threatened =
            self.leaving.contains(&party) || self.unblocks.values().any(|other| other == key);
        token.grant = Some(Grant { party, fence, firm: fence.is_none() && !threatened });
    }

    /// The holder has given the token back.
    pub fn release(&mut self, key: &Key, party: Party) {
        if let Some(token) = self.tokens.get_mut(key) {
            token.grant.take_if(|grant| grant.party == party);
        }
    }

    /// The parties that match have no place and no token from now on.
    pub fn remove(&mut self, gone: impl Fn(Party) -> bool) {
        self.leaving.retain(|party| !gone(*party));
        for token in self.tokens.values_mut() {
            token.queue.retain(|party| !gone(*party));
            token.grant.take_if(|grant| gone(grant.party));
        }
    }

    /// A client's connection has closed. It keeps its tokens for a while, but no place.
    pub fn disconnect(&mut self, conn: ConnId) {
        let its = |party: &Party| matches!(party, Party::Client((other, _)) if *other == conn);
        self.tokens.values_mut().for_each(|token| token.queue.retain(|party| !its(party)));
    }

    /// The party will be removed, at the next gap between two statements.
    pub fn dismiss(&mut self, party: Party) {
        self.leaving.push(party);
        let grants = self.tokens.values_mut().filter_map(|token| token.grant.as_mut());
        grants.filter(|grant| grant.party == party).for_each(|grant| grant.firm = false);
    }

    pub fn unblock(&mut self, asked: Asked, key: &Key) {
        self.unblocks.insert(asked, key.clone());
        if let Some(grant) = self.tokens.get_mut(key).and_then(|token| token.grant.as_mut()) {
            grant.firm = false;
        }
    }

    /// A client's `unlock`. Under any fencing number but the present one it threatens no one.
    pub fn unlock(&mut self, asked: Asked, key: &Key, fence: Option<Fence>) {
        let grant = self.tokens.get(key).and_then(|token| token.grant);
        if fence.is_some() && grant.is_none_or(|grant| grant.fence != fence) {
            self.unlocks.insert(asked, (key.clone(), None));
            return;
        }
        if let Some(grant) = grant.filter(|grant| grant.firm || grant.fence.is_some()) {
            self.unlocks.insert(asked, (key.clone(), Some(grant.party)));
        }
        self.unblock(asked, key);
    }

    /// An `unlock` succeeded, so the holder that it found may use the token no more. Returns that holder.
    pub fn unlocked(&mut self, asked: Asked) -> Option<Party> {
        let (key, holder) = self.unlocks.remove(&asked)?;
        let holder = holder.unwrap_or_else(|| panic!("an old fencing number unlocked {key}"));
        self.release(&key, holder);
        Some(holder)
    }

    /// The console asked for a token. Its grants are in no message.
    pub fn console_may_hold(&mut self, key: &Key) {
        self.ever_held.insert(key.clone());
    }

    /// A waiting client was told that someone holds its token.
    pub fn called_busy(&self, party: Party) {
        let key = self.awaited_by(party).expect("only a request that waits can find its key busy");
        assert!(self.ever_held.contains(&key), "{key} is called busy, but no one has held it");
    }

    pub fn answered(&mut self, asked: Asked) {
        self.unlocks.remove(&asked);
        self.unblocks.remove(&asked);
    }

    pub fn coordinator_gone(&mut self) {
        (self.tokens, self.unblocks, self.unlocks, self.ever_held, self.leaving) =
            Default::default();
    }
}
