//! One holder for each token, grants in order of arrival, and rising fencing numbers.

use redistinto_protocol::{ConnId, EsiId, Fence, Key, RequestId};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A request, by its id and the connection on which the coordinator first saw its session.
pub type RequestKey = (ConnId, RequestId);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Esi(EsiId),
    Client(RequestKey),
}

/// The latest grant of a token.
#[derive(Clone, Copy, Debug)]
struct Grant {
    party: Party,
    fence: Option<Fence>,
    /// The holder is an ESI, and no `unblock`, `unlock` or `kill` is under way that could take the
    /// token. Always false for a client, whose hold is checked through `beliefs`.
    must_keep: bool,
}

#[derive(Default)]
struct Token {
    grant: Option<Grant>,
    /// With the time at which each first asked.
    queue: Vec<(Party, Duration)>,
}

impl Token {
    fn awaits(&self, party: Party) -> bool {
        self.queue.iter().any(|(other, _)| *other == party)
    }
}

#[derive(Default)]
pub struct Tokens {
    /// The real time of the coordinator's present step. Beliefs are in real time, and queues go by
    /// the coordinator's clock.
    pub real_time: Duration,
    tokens: BTreeMap<Key, Token>,
    /// The `unblock`s that are not answered yet. Until then they can take the token from anyone.
    unblocks: BTreeMap<RequestKey, Key>,
    /// The unanswered `unlock`s, each with the holder that it must remove, or with `None` if it
    /// must be refused. One whose holder the oracle cannot be sure of is left out.
    unlocks: BTreeMap<RequestKey, (Key, Option<Party>)>,
    /// The keys that anyone has held since the coordinator started.
    ever_held: BTreeSet<Key>,
    /// Parties that are about to be removed. They may still be granted a token, or be passed over.
    leaving: Vec<Party>,
    /// The grant that a client believes it holds, and until when. A restart of the coordinator
    /// does not clear this.
    beliefs: BTreeMap<Key, (Fence, Duration)>,
    /// The fencing number of each key's latest grant, or `None` if that went to an ESI. A restart
    /// does not clear this either.
    latest: BTreeMap<Key, Option<Fence>>,
    last_fence: Option<Fence>,
}

impl Tokens {
    pub fn client_believes(&mut self, now: Duration, key: &Key, fence: Fence, until: Duration) {
        if until <= now {
            return self.client_releases(key, fence);
        }
        let latest = self.tokens.get(key).and_then(|token| token.grant);
        assert!(
            latest.is_none_or(|grant| grant.fence == Some(fence)),
            "two holders: a client believes it holds {key}, which has gone to {latest:?}"
        );
        if let Some((other, ends)) = self.beliefs.insert(key.clone(), (fence, until)) {
            assert!(
                other == fence || ends <= now,
                "two holders: two clients believe they hold {key}"
            );
        }
    }

    /// A holder has been told that its grant is over.
    pub fn client_was_refused(&self, now: Duration, key: &Key, fence: Fence) {
        assert!(!self.is_believed(now, key, fence), "a holder lost {key} within its lease");
    }

    /// A write with this grant was refused. After a restart it must wait for the holder's reclaim.
    pub fn write_was_refused(&self, key: &Key, fence: Fence) {
        assert!(
            self.ever_held.contains(key) || !self.is_believed(self.real_time, key, fence),
            "a holder lost {key} within its lease: a write under its grant was refused"
        );
    }

    fn is_believed(&self, now: Duration, key: &Key, fence: Fence) -> bool {
        self.beliefs.get(key).is_some_and(|&(believed, until)| believed == fence && now < until)
    }

    /// The clients' requests that wait, with their keys.
    pub fn waiting_clients(&self) -> impl Iterator<Item = (RequestKey, &Key)> {
        self.tokens.iter().flat_map(|(key, token)| {
            token.queue.iter().filter_map(move |(party, _)| match party {
                Party::Client(request) => Some((*request, key)),
                Party::Esi(_) => None,
            })
        })
    }

    pub fn client_releases(&mut self, key: &Key, fence: Fence) {
        if self.beliefs.get(key).is_some_and(|(believed, _)| *believed == fence) {
            self.beliefs.remove(key);
        }
    }

    pub fn queues(&mut self, key: &Key, party: Party, now: Duration, waited: Duration) {
        // A wait can be older than the coordinator's clock.
        let asked_at = Duration::from_secs(1 << 40) + now - waited;
        let token = self.tokens.entry(key.clone()).or_default();
        let holds = token.grant.is_some_and(|grant| grant.party == party && grant.must_keep);
        assert!(!holds, "{party:?} waits for {key}, which is its own");
        let place = token.queue.partition_point(|(_, other)| *other <= asked_at);
        token.queue.insert(place, (party, asked_at));
    }

    /// The coordinator has accepted a session's claim to a grant. Returns whether it is one from
    /// before the restart.
    pub fn reclaimed(&mut self, key: &Key, party: Party, fence: Fence) -> bool {
        let latest = self.latest.get(key).copied().flatten();
        assert!(latest == Some(fence), "two holders: an old grant of {key} was reclaimed");
        self.ever_held.insert(key.clone());
        let token = self.tokens.entry(key.clone()).or_default();
        token.grant.replace(Grant { party, fence: Some(fence), must_keep: false }).is_none()
    }

    /// Whether this grant was made before, and is only being told again. If so the party does not wait.
    pub fn is_told_again(&mut self, key: &Key, party: Party, fence: Fence) -> bool {
        let again = self.holder(key) == Some((party, Some(fence)));
        if let Some(token) = self.tokens.get_mut(key).filter(|_| again) {
            token.queue.retain(|(other, _)| *other != party);
        }
        again
    }

    pub fn awaited_by(&self, party: Party) -> Option<Key> {
        self.tokens.iter().find(|(_, token)| token.awaits(party)).map(|(key, _)| key.clone())
    }

    pub fn holder(&self, key: &Key) -> Option<(Party, Option<Fence>)> {
        self.tokens.get(key)?.grant.map(|grant| (grant.party, grant.fence))
    }

    pub fn must_keep(&self, key: &Key, party: Party) -> bool {
        self.tokens
            .get(key)
            .and_then(|token| token.grant)
            .is_some_and(|grant| grant.party == party && grant.must_keep)
    }

    pub fn grant(&mut self, key: &Key, party: Party, fence: Option<Fence>) {
        if fence.is_some() {
            assert!(
                fence > self.last_fence,
                "the fencing number fell from {:?} to {fence:?}",
                self.last_fence
            );
            self.last_fence = fence;
            // A request that is granted again has lost the grant that an `unlock` found.
            self.unlocks.retain(|_, (_, found)| *found != Some(party));
        }
        self.ever_held.insert(key.clone());
        self.latest.insert(key.clone(), fence);
        let believed = self.beliefs.get(key).filter(|(_, until)| self.real_time < *until);
        assert!(
            believed.is_none(),
            "two holders: {key} goes to {party:?} while a client has {believed:?}"
        );
        let token = self.tokens.entry(key.clone()).or_default();
        if let Some(Grant { party: other, must_keep: true, .. }) = token.grant {
            assert!(other == party, "two holders: {key} goes to {party:?} while {other:?} has it");
        }
        // An ESI may ask again for a token that it holds.
        if token.grant.is_none_or(|grant| grant.party != party) || token.awaits(party) {
            // A client whose grant was revoked before it heard of it has had its turn, and asks again.
            let last = token.grant.filter(|grant| grant.fence.is_some()).map(|grant| grant.party);
            let may_be_passed = |other| self.leaving.contains(other) || last == Some(*other);
            let first = token
                .queue
                .iter()
                .map(|(other, _)| other)
                .find(|other| **other == party || !may_be_passed(other));
            assert!(
                first.is_none_or(|first| *first == party),
                "a grant out of turn: {key} goes to {party:?} before {first:?}"
            );
            token.queue.retain(|(other, _)| *other != party);
        }
        let may_lose_it =
            self.leaving.contains(&party) || self.unblocks.values().any(|other| other == key);
        token.grant = Some(Grant { party, fence, must_keep: fence.is_none() && !may_lose_it });
    }

    /// The holder has given the token back.
    pub fn release(&mut self, key: &Key, party: Party) {
        if let Some(token) = self.tokens.get_mut(key) {
            token.grant.take_if(|grant| grant.party == party);
        }
    }

    /// The parties that match lose their tokens and their places in queues.
    pub fn remove(&mut self, gone: impl Fn(Party) -> bool) {
        self.leaving.retain(|party| !gone(*party));
        for token in self.tokens.values_mut() {
            token.queue.retain(|(party, _)| !gone(*party));
            token.grant.take_if(|grant| gone(grant.party));
        }
    }

    /// A client's connection has closed. It keeps its tokens for a while, but leaves every queue.
    pub fn disconnect(&mut self, conn: ConnId) {
        let its = |party: &Party| matches!(party, Party::Client((other, _)) if *other == conn);
        self.tokens.values_mut().for_each(|token| token.queue.retain(|(party, _)| !its(party)));
    }

    /// The party will be removed, at the next gap between two statements.
    pub fn will_remove(&mut self, party: Party) {
        self.leaving.push(party);
        let grants = self.tokens.values_mut().filter_map(|token| token.grant.as_mut());
        grants.filter(|grant| grant.party == party).for_each(|grant| grant.must_keep = false);
    }

    pub fn unblock(&mut self, request_key: RequestKey, key: &Key) {
        self.unblocks.insert(request_key, key.clone());
        if let Some(grant) = self.tokens.get_mut(key).and_then(|token| token.grant.as_mut()) {
            grant.must_keep = false;
        }
    }

    /// A client's `unlock`. One that names a fencing number other than the holder's must be refused.
    pub fn unlock(&mut self, request_key: RequestKey, key: &Key, fence: Option<Fence>) {
        // A party that waits again has lost its earlier grant, which it never heard of.
        let standing = |token: &Token| token.grant.filter(|grant| !token.awaits(grant.party));
        let grant = self.tokens.get(key).and_then(standing);
        if fence.is_some() && grant.is_none_or(|grant| grant.fence != fence) {
            self.unlocks.insert(request_key, (key.clone(), None));
            return;
        }
        if let Some(grant) = grant.filter(|grant| grant.must_keep || grant.fence.is_some()) {
            self.unlocks.insert(request_key, (key.clone(), Some(grant.party)));
        }
        self.unblock(request_key, key);
    }

    /// An `unlock` succeeded, so the holder that it found may use the token no more. Returns that
    /// holder.
    pub fn unlocked(&mut self, request_key: RequestKey) -> Option<Party> {
        let (key, holder) = self.unlocks.remove(&request_key)?;
        let holder = holder.unwrap_or_else(|| panic!("an old fencing number unlocked {key}"));
        self.release(&key, holder);
        Some(holder)
    }

    /// The console asked for a token. No message shows whether it got it.
    pub fn console_may_hold(&mut self, key: &Key) {
        self.ever_held.insert(key.clone());
    }

    /// A waiting client was told that someone holds its token.
    pub fn called_busy(&self, party: Party) {
        let key = self.awaited_by(party).expect("only a request that waits can find its key busy");
        assert!(self.ever_held.contains(&key), "{key} is called busy, but no one has held it");
    }

    pub fn answered(&mut self, request_key: RequestKey) {
        self.unlocks.remove(&request_key);
        self.unblocks.remove(&request_key);
    }

    pub fn coordinator_crashed(&mut self) {
        (self.tokens, self.unblocks, self.unlocks, self.ever_held, self.leaving) =
            Default::default();
    }
}
