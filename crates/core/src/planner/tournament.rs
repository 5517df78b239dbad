//! A *kinetic tournament*: finds the highest of many scores that all change with time.
//!
//! The ESIs are the leaves of a binary tree, and each node above remembers the winner of its two
//! children. It also remembers the first tick at which any match below it might go the other way.
//! So when time passes, only the matches whose result has expired are played again.

use super::algorithm::{Aging, Ready};
use redistinto_protocol::{EsiId, Tick};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

#[derive(Clone, Copy, Default)]
struct Node {
    /// An index into `slots`.
    winner: Option<usize>,
    /// From this tick on, `winner` must be worked out again.
    expires: Tick,
}

pub struct Tournament {
    aging: Aging,
    /// The leaves. Their number is a power of two.
    slots: Vec<Option<Ready>>,
    vacant: Vec<usize>,
    slot_of: BTreeMap<EsiId, usize>,
    /// Node 1 is the root, and node n has the children 2n and 2n + 1. The second half are the leaves.
    nodes: Vec<Node>,
}

impl Tournament {
    pub fn new(aging: Aging) -> Self {
        let nodes = vec![Node::default(); 2];
        Self { aging, slots: vec![None], vacant: vec![0], slot_of: BTreeMap::new(), nodes }
    }

    pub fn len(&self) -> usize {
        self.slot_of.len()
    }

    pub fn insert(&mut self, esi: Ready) {
        let slot = self.vacant.pop().unwrap_or_else(|| self.grow());
        self.slot_of.insert(esi.esi, slot);
        self.set(slot, Some(esi));
    }

    pub fn remove(&mut self, esi: EsiId) {
        if let Some(slot) = self.slot_of.remove(&esi) {
            self.vacant.push(slot);
            self.set(slot, None);
        }
    }

    /// The `most` with the highest scores, best first. `now` must never go back.
    pub fn best(&mut self, now: Tick, most: usize) -> Vec<Ready> {
        self.replay(1, now);
        let contender = |node: usize| {
            let slot = self.nodes[node].winner?;
            Some((self.strength(slot, now), node, slot))
        };
        let (mut best, mut contenders) = (Vec::new(), BinaryHeap::from_iter(contender(1)));
        while best.len() < most
            && let Some((_, top, slot)) = contenders.pop()
        {
            best.push(*self.esi(slot));
            // The next best has lost only to those found so far, so add all whom this one beat.
            let mut node = self.slots.len() + slot;
            while node > top {
                contenders.extend(contender(node ^ 1));
                node /= 2;
            }
        }
        best
    }

    /// Doubles the leaves, and returns one of the new ones.
    fn grow(&mut self) -> usize {
        let before = self.slots.len();
        self.slots.resize(2 * before, None);
        self.nodes = vec![Node::default(); 4 * before];
        self.vacant.extend((before + 1..2 * before).rev());
        before
    }

    fn set(&mut self, slot: usize, esi: Option<Ready>) {
        self.slots[slot] = esi;
        let mut node = self.slots.len() + slot;
        while node > 0 {
            self.nodes[node].expires = 0;
            node /= 2;
        }
    }

    /// Plays again the matches at and below `node` that have expired.
    fn replay(&mut self, node: usize, now: Tick) -> Node {
        if self.nodes[node].expires > now {
            return self.nodes[node];
        }
        self.nodes[node] = match node.checked_sub(self.slots.len()) {
            Some(slot) => Node { winner: self.slots[slot].map(|_| slot), expires: Tick::MAX },
            None => {
                let [left, right] = [2 * node, 2 * node + 1].map(|child| self.replay(child, now));
                let (winner, lead_ends) = self.play(left.winner, right.winner, now);
                Node { winner, expires: lead_ends.min(left.expires).min(right.expires) }
            }
        };
        self.nodes[node]
    }

    /// The winner of one match, and when its lead may end.
    fn play(&self, left: Option<usize>, right: Option<usize>, now: Tick) -> (Option<usize>, Tick) {
        let Some((a, b)) = left.zip(right) else { return (left.or(right), Tick::MAX) };
        let (winner, loser) =
            if self.strength(a, now) > self.strength(b, now) { (a, b) } else { (b, a) };
        (Some(winner), (self.aging.lead_ends)(self.esi(winner), self.esi(loser), now))
    }

    fn strength(&self, slot: usize, now: Tick) -> (u128, Reverse<u64>) {
        let esi = self.esi(slot);
        ((self.aging.score)(esi, now), Reverse(esi.entered))
    }

    fn esi(&self, slot: usize) -> &Ready {
        self.slots[slot].as_ref().expect("emptying a slot expires every match that it won")
    }
}
