//! The central-server algorithm for mutual exclusion, once for each key.
//!
//! Each key has one token and one FIFO queue. A free token is granted at once; otherwise the
//! requester joins the tail of the queue. A released token goes straight to the head of the queue,
//! so no one can slip in between and no one starves. This table is the only record of who holds
//! what; a free token has no row.
//!
//! It leaves out *when* a holder must let go (leases, longest holds, writes in flight): that is the
//! caller's business, and always ends in [`Tokens::release`].

use foldhash::HashMap;
use redistinto_protocol::{ConnId, EsiId, Key, RequestId};
use std::collections::BTreeMap;
use std::time::Duration;

/// Whoever can hold or await a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    Esi(EsiId),
    /// The console, perhaps keeping the token of an ESI that aborted.
    Console {
        left_by: Option<EsiId>,
    },
    /// One request of a lock client.
    Client(ConnId, RequestId),
    /// Whichever client may have held the token before the coordinator restarted.
    EarlierClient,
}

impl Party {
    pub const CONSOLE: Self = Self::Console { left_by: None };

    /// The ESI whose end, or `kill`, releases a token that this party holds.
    fn heir_of(self) -> Option<EsiId> {
        match self {
            Self::Esi(esi) | Self::Console { left_by: Some(esi) } => Some(esi),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiter {
    pub party: Party,
    pub since: Duration,
    /// A parked waiter waits for the token to come by, but does not want it.
    pub parked: bool,
}

#[derive(Debug)]
pub struct Token {
    pub holder: Party,
    pub since: Duration,
    /// When it was granted, among all grants.
    turn: u64,
    /// By turn. A map, so that a waiter can leave from the middle without a search.
    queue: BTreeMap<u64, Waiter>,
}

impl Token {
    /// First come first.
    pub fn queue(&self) -> impl ExactSizeIterator<Item = &Waiter> {
        self.queue.values()
    }

    pub fn head(&self) -> Option<&Waiter> {
        self.queue.values().next()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requested {
    Granted,
    AlreadyHeld,
    Queued,
}

/// Where a released token went.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct HandOff {
    /// The parked waiters that it passed, in order.
    pub passed: Vec<Party>,
    /// The new holder, unless the token is free.
    pub granted: Option<Party>,
}

/// The console's turn in any queue: before everyone else's.
const FIRST: u64 = 0;

#[derive(Debug, Default)]
pub struct Tokens {
    tokens: HashMap<Key, Token>,
    /// Where each waiter stands. Only the console can be in several queues, and it is always first.
    places: HashMap<Party, (Key, u64)>,
    /// Each ESI's tokens by the turn of their grant, including those that it left to the console.
    holdings: BTreeMap<EsiId, BTreeMap<u64, Key>>,
    turns: u64,
}

impl Tokens {
    /// Grants a free token, or queues the request.
    pub fn request(&mut self, key: &Key, party: Party, now: Duration) -> Requested {
        match self.holder(key) {
            None => {
                self.grant(key, party, BTreeMap::new(), now);
                Requested::Granted
            }
            Some(holder) if holder == party => Requested::AlreadyHeld,
            Some(_) => {
                self.enqueue(key, Waiter { party, since: now, parked: false });
                Requested::Queued
            }
        }
    }

    /// Takes the token from its holder and hands it to the first in the queue who wants it.
    pub fn release(&mut self, key: &Key, now: Duration) -> HandOff {
        let mut hand_off = HandOff::default();
        let Some(Token { holder, turn, mut queue, .. }) = self.tokens.remove(key) else {
            return hand_off;
        };
        if let Some(esi) = holder.heir_of()
            && let Some(held) = self.holdings.get_mut(&esi)
        {
            held.remove(&turn);
            if held.is_empty() {
                self.holdings.remove(&esi);
            }
        }
        while let Some((_, waiter)) = queue.pop_first() {
            self.places.remove(&waiter.party);
            if waiter.parked {
                hand_off.passed.push(waiter.party);
            } else {
                self.grant(key, waiter.party, queue, now);
                hand_off.granted = Some(waiter.party);
                break;
            }
        }
        hand_off
    }

    /// Takes a waiter out of its queue, and says which queue that was.
    pub fn cancel(&mut self, party: Party) -> Option<Key> {
        let (key, turn) = self.places.remove(&party)?;
        self.tokens.get_mut(&key)?.queue.remove(&turn);
        Some(key)
    }

    /// Puts an ESI at the tail of a held token's queue, without wanting the token.
    pub fn park(&mut self, key: &Key, esi: EsiId, now: Duration) {
        self.enqueue(key, Waiter { party: Party::Esi(esi), since: now, parked: true });
    }

    /// Passes an aborted ESI's tokens to the console. No one is woken.
    pub fn leave_to_console(&mut self, esi: EsiId) {
        for key in self.holdings.get(&esi).into_iter().flat_map(BTreeMap::values) {
            if let Some(token) = self.tokens.get_mut(key) {
                token.holder = Party::Console { left_by: Some(esi) };
            }
        }
    }

    /// Takes the console out of every queue, and returns the tokens that it holds, oldest first.
    pub fn withdraw_console(&mut self) -> Vec<Key> {
        let mut held = BTreeMap::new();
        for (key, token) in &mut self.tokens {
            token.queue.remove(&FIRST);
            if matches!(token.holder, Party::Console { .. }) {
                held.insert(token.turn, key.clone());
            }
        }
        held.into_values().collect()
    }

    pub fn get(&self, key: &Key) -> Option<&Token> {
        self.tokens.get(key)
    }

    pub fn holder(&self, key: &Key) -> Option<Party> {
        self.get(key).map(|token| token.holder)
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
        self.tokens.keys()
    }

    fn grant(&mut self, key: &Key, holder: Party, queue: BTreeMap<u64, Waiter>, now: Duration) {
        self.turns += 1;
        if let Some(esi) = holder.heir_of() {
            self.holdings.entry(esi).or_default().insert(self.turns, key.clone());
        }
        self.tokens.insert(key.clone(), Token { holder, since: now, turn: self.turns, queue });
    }

    fn enqueue(&mut self, key: &Key, waiter: Waiter) {
        let turn = if waiter.party == Party::CONSOLE {
            FIRST
        } else {
            self.turns += 1;
            let earlier = self.places.insert(waiter.party, (key.clone(), self.turns));
            assert!(earlier.is_none(), "{:?} waits in two queues", waiter.party);
            self.turns
        };
        self.tokens.get_mut(key).expect("only a held token has a queue").queue.insert(turn, waiter);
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
        let (mut tokens, key) = (Tokens::default(), "k".parse().unwrap());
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
            let mut tokens = Tokens::default();
            let mut lines: BTreeMap<Key, Vec<Party>> = BTreeMap::new();
            for (action, key, id) in steps {
                let (key, party): (Key, _) = (key.parse().unwrap(), esi(id));
                let waiting = lines.values().any(|line| line.iter().skip(1).any(|p| *p == party));
                let line = lines.entry(key.clone()).or_default();
                match action {
                    0 | 1 if !waiting => {
                        let want = match line.first() {
                            None => Requested::Granted,
                            Some(first) if *first == party => Requested::AlreadyHeld,
                            Some(_) => Requested::Queued,
                        };
                        prop_assert_eq!(tokens.request(&key, party, NOW), want);
                        line.extend((want != Requested::AlreadyHeld).then_some(party));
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
                    let queue = tokens.get(key).into_iter().flat_map(Token::queue).map(|w| w.party);
                    prop_assert_eq!(&tokens.holder(key).into_iter().chain(queue).collect::<Vec<_>>(), line);
                    let holds = tokens.held_by(EsiId(id)).any(|held| held == key);
                    prop_assert_eq!(holds, line.first() == Some(&party));
                }
            }
        }
    }
}
