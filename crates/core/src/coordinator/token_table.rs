//! One [`TokenMutex`] for each key whose token is held, and the indexes that find a party's tokens
//! and its place in a queue without a search. This is the only record of who holds what.

use super::token_mutex::{FRONT, Requested, Ticket, TokenMutex};
use foldhash::HashMap;
use redistinto_protocol::{EsiId, Key, RequestId};
use std::collections::BTreeMap;
use std::time::Duration;

/// A lock client's session. The number counts for one run of the coordinator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

/// Whoever can hold or await a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    Esi(EsiId),
    /// The console, perhaps keeping the token of an ESI that aborted.
    Console {
        left_by: Option<EsiId>,
    },
    /// One request of a lock client.
    Client(SessionId, RequestId),
    /// Whichever client may have held the token before the coordinator restarted.
    EarlierClient,
}

impl Party {
    pub const CONSOLE: Self = Self::Console { left_by: None };

    /// The ESI whose end, or `kill`, releases a token that this party holds.
    fn owning_esi(self) -> Option<EsiId> {
        match self {
            Self::Esi(esi) | Self::Console { left_by: Some(esi) } => Some(esi),
            _ => None,
        }
    }
}

/// A party that holds a token or waits for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Requester {
    pub party: Party,
    /// When it began to hold, or to wait.
    pub since: Duration,
    /// For a holder, how long it was in the queue.
    pub waited: Duration,
    /// The console's `block` put it in the queue. It is woken when its turn comes, and passes the
    /// token on.
    pub parked: bool,
    /// For a holder, the number of its grant among all grants.
    grant: u64,
}

impl Requester {
    fn new(party: Party, since: Duration) -> Self {
        Self { party, since, waited: Duration::ZERO, parked: false, grant: 0 }
    }
}

/// Where a released token went.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HandOff {
    /// The parked waiters that it passed, in order.
    pub passed: Vec<Party>,
    /// The new holder, unless the token is free.
    pub granted: Option<Party>,
}

#[derive(Debug, Default)]
pub struct TokenTable {
    mutexes: HashMap<Key, TokenMutex<Requester>>,
    /// Where each waiter stands. Only the console can be in several queues, always at the front.
    places: HashMap<Party, (Key, Ticket)>,
    /// Each ESI's tokens by the number of their grant, including those that it left to the console.
    holdings: BTreeMap<EsiId, BTreeMap<u64, Key>>,
    grants: u64,
}

impl TokenTable {
    /// Grants a free token or queues the request. Returns whether the token was granted.
    pub fn request(&mut self, key: &Key, party: Party, now: Duration) -> bool {
        self.enter(key, Requester::new(party, now))
    }

    /// Puts an ESI at the tail of a held token's queue, without wanting the token.
    pub fn park(&mut self, key: &Key, esi: EsiId, now: Duration) {
        self.enter(key, Requester { parked: true, ..Requester::new(Party::Esi(esi), now) });
    }

    /// Takes the token from its holder and hands it to the first in the queue who wants it.
    pub fn release(&mut self, key: &Key, now: Duration) -> HandOff {
        let mut hand_off = HandOff::default();
        let Some(mutex) = self.mutexes.get_mut(key) else { return hand_off };
        if let Some(holder) = mutex.holder()
            && let Some(esi) = holder.party.owning_esi()
            && let Some(held) = self.holdings.get_mut(&esi)
        {
            held.remove(&holder.grant);
            if held.is_empty() {
                self.holdings.remove(&esi);
            }
        }
        while let Some(&Requester { party, parked, .. }) = mutex.release() {
            self.places.remove(&party);
            if !parked {
                record_grant(mutex, key, now, &mut self.grants, &mut self.holdings);
                hand_off.granted = Some(party);
                return hand_off;
            }
            hand_off.passed.push(party);
        }
        self.mutexes.remove(key);
        hand_off
    }

    /// Puts one client in the place of another as the holder, past the queue. That is how a session
    /// reclaims a token from [`Party::EarlierClient`].
    pub fn replace_holder(&mut self, key: &Key, party: Party, since: Duration) {
        if let Some(holder) = self.mutexes.get_mut(key).and_then(TokenMutex::holder_mut) {
            (holder.party, holder.since) = (party, since);
        }
    }

    /// Takes a waiter out of its queue, and says which queue that was.
    pub fn cancel(&mut self, party: Party) -> Option<Key> {
        let (key, ticket) = self.places.remove(&party)?;
        self.mutexes.get_mut(&key)?.cancel(ticket);
        Some(key)
    }

    /// Passes an aborted ESI's tokens to the console. No one is woken.
    pub fn leave_to_console(&mut self, esi: EsiId) {
        for key in self.holdings.get(&esi).into_iter().flat_map(BTreeMap::values) {
            if let Some(holder) = self.mutexes.get_mut(key).and_then(TokenMutex::holder_mut) {
                holder.party = Party::Console { left_by: Some(esi) };
            }
        }
    }

    /// Takes the console out of every queue, and returns the tokens that it holds, oldest first.
    pub fn withdraw_console(&mut self) -> Vec<Key> {
        let mut held = BTreeMap::new();
        for (key, mutex) in &mut self.mutexes {
            mutex.cancel(FRONT);
            if let Some(Requester { party: Party::Console { .. }, grant, .. }) = mutex.holder() {
                held.insert(*grant, key.clone());
            }
        }
        held.into_values().collect()
    }

    pub fn grant_of(&self, key: &Key) -> Option<&Requester> {
        self.mutexes.get(key)?.holder()
    }

    pub fn holder(&self, key: &Key) -> Option<Party> {
        self.grant_of(key).map(|holder| holder.party)
    }

    /// From its head to its tail.
    pub fn queue(&self, key: &Key) -> impl Iterator<Item = &Requester> + use<'_> {
        self.mutexes.get(key).into_iter().flat_map(TokenMutex::queue)
    }

    pub fn queue_length(&self, key: &Key) -> usize {
        self.mutexes.get(key).map_or(0, |mutex| mutex.queue().len())
    }

    /// The key in whose queue an ESI or a client waits.
    pub fn awaited_by(&self, party: Party) -> Option<&Key> {
        self.places.get(&party).map(|(key, _)| key)
    }

    /// An ESI's tokens, or those that it left to the console, in the order in which it got them.
    pub fn held_by(&self, esi: EsiId) -> impl ExactSizeIterator<Item = &Key> {
        self.holdings.get(&esi).map(BTreeMap::values).unwrap_or_default()
    }

    /// The ESIs for which [`held_by`](Self::held_by) has anything, by id.
    pub fn esis_with_tokens(&self) -> impl Iterator<Item = EsiId> {
        self.holdings.keys().copied()
    }

    /// The keys whose token is held, in no order.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &Key> {
        self.mutexes.keys()
    }

    /// The held tokens, in no order.
    pub fn mutexes(&self) -> impl Iterator<Item = &TokenMutex<Requester>> {
        self.mutexes.values()
    }

    fn enter(&mut self, key: &Key, requester: Requester) -> bool {
        let Requester { party, since, .. } = requester;
        let mutex = self.mutexes.entry(key.clone()).or_default();
        if party == Party::CONSOLE && mutex.holder().is_some() {
            mutex.jump_queue(requester);
            return false;
        }
        let Requested::Queued(ticket) = mutex.request(requester, since) else {
            record_grant(mutex, key, since, &mut self.grants, &mut self.holdings);
            return true;
        };
        let earlier = self.places.insert(party, (key.clone(), ticket));
        assert!(earlier.is_none(), "{party:?} waits in two queues");
        false
    }
}

/// Dates and numbers the grant that `mutex` has just made, and indexes it if it is an ESI's.
fn record_grant(
    mutex: &mut TokenMutex<Requester>,
    key: &Key,
    now: Duration,
    grants: &mut u64,
    holdings: &mut BTreeMap<EsiId, BTreeMap<u64, Key>>,
) {
    let holder = mutex.holder_mut().expect("the token was just granted");
    *grants += 1;
    holder.waited = now.saturating_sub(holder.since);
    (holder.since, holder.grant) = (now, *grants);
    if let Some(esi) = holder.party.owning_esi() {
        holdings.entry(esi).or_default().insert(*grants, key.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const NOW: Duration = Duration::ZERO;

    fn esi(id: u64) -> Party {
        Party::Esi(EsiId(id))
    }

    #[test]
    fn a_token_passes_the_parked_and_the_console_is_next() {
        let (mut tokens, key) = (TokenTable::default(), "k".parse().unwrap());
        tokens.request(&key, esi(1), NOW);
        tokens.park(&key, EsiId(2), NOW);
        tokens.request(&key, esi(3), NOW);
        tokens.request(&key, Party::CONSOLE, NOW);
        assert_eq!(
            tokens.release(&key, NOW),
            HandOff { passed: vec![], granted: Some(Party::CONSOLE) }
        );
        assert_eq!(
            tokens.release(&key, NOW),
            HandOff { passed: vec![esi(2)], granted: Some(esi(3)) }
        );
        assert_eq!(tokens.release(&key, NOW), HandOff::default());
        assert_eq!(tokens.holder(&key), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        /// The model is a line of people for each key, whose first has the token.
        #[test]
        fn one_holder_for_each_token_and_grants_in_queue_order(
            steps in prop::collection::vec((0..4u8, "[a-c]", 1..7u64), 0..200),
        ) {
            let mut tokens = TokenTable::default();
            let mut lines: BTreeMap<Key, Vec<Party>> = BTreeMap::new();
            for (action, key, id) in steps {
                let (key, party): (Key, _) = (key.parse().unwrap(), esi(id));
                let waiting = lines.values().any(|line| line.iter().skip(1).any(|p| *p == party));
                let line = lines.entry(key.clone()).or_default();
                match action {
                    0 | 1 if !waiting && line.first() != Some(&party) => {
                        prop_assert_eq!(tokens.request(&key, party, NOW), line.is_empty());
                        line.push(party);
                    }
                    2 if !line.is_empty() => {
                        line.remove(0);
                        prop_assert_eq!(tokens.release(&key, NOW).granted, line.first().copied());
                    }
                    _ => {
                        tokens.cancel(party);
                        for line in lines.values_mut().filter(|line| line.first() != Some(&party)) {
                            line.retain(|p| *p != party);
                        }
                    }
                }
                for (key, line) in &lines {
                    let queue = tokens.queue(key).map(|w| w.party);
                    prop_assert_eq!(&tokens.holder(key).into_iter().chain(queue).collect::<Vec<_>>(), line);
                    let holds = tokens.held_by(EsiId(id)).any(|held| held == key);
                    prop_assert_eq!(holds, line.first() == Some(&party));
                }
            }
        }
    }
}
