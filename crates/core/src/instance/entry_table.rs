//! The entry table: which value lies where in the instance's memory.
//!
//! A value fills adjacent entries. One that needs no more than it has stays in place. Any other
//! frees its own entries, evicts while too few are free, compacts if the free ones are scattered,
//! and takes the first run that is long enough.

use super::entry_tree::{EntryTree, Id, Place};
use super::rearrangements::Rearrangements;
use super::replacement::{self, Resident};
use foldhash::HashMap;
use redistinto_protocol::activity::Entries;
use redistinto_protocol::console::{EntryTable, EntryView, Rearrangement};
use redistinto_protocol::event::Victim;
use redistinto_protocol::{Eviction, Key, Layout, Replacement, Value};
use std::ops::Range;

/// A memory of up to this many entries is drawn whole. Of a larger one, a part is.
const WHOLE: u64 = 64;
const PART: u64 = 8;

/// One value in memory. Its bytes have their own allocation, so a compaction copies none.
struct Slot {
    key: Key,
    value: Value,
    /// The number of the `SET` or `STORE` that last used it.
    used: u64,
}

impl Slot {
    fn bytes(&self) -> usize {
        self.value.as_bytes().len()
    }

    /// The victim is one of the values with the lowest rank. Atomic values come before longer ones.
    fn rank(&self, count: u64, replacement: Replacement) -> u64 {
        let rank = match replacement {
            Replacement::Circ => 0,
            Replacement::Lru => self.used,
            Replacement::Bsu => u64::from(u32::MAX) - self.bytes() as u64,
        };
        u64::from(count > 1) << 63 | rank
    }
}

/// Whether a value fits, and at what cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Free,
    ByEvicting,
    Never,
}

/// What a `SET` did to the other values.
#[derive(Default)]
pub struct Displaced {
    pub victims: Vec<(Victim, Value)>,
    pub compacted: bool,
}

pub struct Table {
    pub layout: Layout,
    slots: EntryTree<Slot>,
    by_key: HashMap<Key, Id>,
    /// How many values fill one entry.
    atomic: u64,
    replacement: Replacement,
    /// The entry just past the last victim.
    pointer: u64,
    /// How many `SET`s and `STORE`s there have been.
    uses: u64,
    rearrangements: Rearrangements,
}

impl Table {
    pub fn new(layout: Layout, replacement: Replacement) -> Self {
        let (slots, by_key) = (EntryTree::new(layout.entries), HashMap::default());
        let rearrangements = Rearrangements::default();
        Self { layout, slots, by_key, atomic: 0, replacement, pointer: 0, uses: 0, rearrangements }
    }

    pub fn free(&self) -> u64 {
        self.slots.free()
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.by_key.contains_key(key)
    }

    /// In memory order.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.slots.values_from(0).map(|place| &self.slots.value(place.id).key)
    }

    /// A read does not count as a use for LRU.
    pub fn get(&self, key: &Key) -> Option<Value> {
        Some(self.slots.value(*self.by_key.get(key)?).value.clone())
    }

    pub fn fit(&self, key: &Key, value: &Value) -> Fit {
        let needed = self.layout.entries_for(value.as_bytes().len());
        let own = self.by_key.get(key).map_or(0, |&id| self.slots.count(id));
        let obtainable = match self.layout.evicted {
            Eviction::Keep => self.layout.entries,
            Eviction::Drop => self.free() + own + self.atomic - u64::from(own == 1),
        };
        match needed {
            _ if needed <= self.free() + own => Fit::Free,
            _ if needed <= obtainable => Fit::ByEvicting,
            _ => Fit::Never,
        }
    }

    /// Writes a value whose [`fit`](Self::fit) is not `Never`.
    pub fn set(&mut self, key: &Key, value: &Value) -> Displaced {
        let count = self.layout.entries_for(value.as_bytes().len());
        let mut displaced = Displaced::default();
        self.uses += 1;
        let slot = Slot { key: key.clone(), value: value.clone(), used: self.uses };
        match self.by_key.get(key) {
            Some(&id) if count <= self.slots.count(id) => {
                self.atomic -= u64::from(self.slots.count(id) == 1);
                self.update(id, count, |old| *old = slot);
            }
            _ => {
                self.remove(key);
                let rearrangement = self.make_room(key, count, &mut displaced);
                let id = self.slots.insert(count, slot.rank(count, self.replacement), slot);
                self.by_key.insert(key.clone(), id);
                self.record(rearrangement);
            }
        }
        self.atomic += u64::from(count == 1);
        displaced
    }

    /// Counts a `STORE` as a use.
    pub fn touch(&mut self, key: &Key) {
        if let Some(&id) = self.by_key.get(key) {
            self.uses += 1;
            let used = self.uses;
            self.update(id, self.slots.count(id), |slot| slot.used = used);
        }
    }

    pub fn remove(&mut self, key: &Key) -> Option<Value> {
        let id = self.by_key.remove(key)?;
        self.atomic -= u64::from(self.slots.count(id) == 1);
        Some(self.slots.remove(id).value)
    }

    /// Slides every value down, in order, so that the free entries form one run at the end.
    pub fn compact(&mut self) {
        let moves = |hole| self.slots.values_from(hole).next().is_some();
        let rearrangement =
            self.slots.first_hole().is_some_and(moves).then(|| self.holes(None, &[], true));
        self.slots.compact();
        self.record(rearrangement);
    }

    /// Describes the table and its first `most` values.
    pub fn view(&self, most: usize) -> EntryTable {
        EntryTable {
            layout: self.layout,
            replacement: self.replacement,
            pointer: self.pointer,
            free: self.free(),
            free_runs: self.slots.holes(),
            in_memory: self.by_key.len(),
            values: self.slots.values_from(0).take(most).map(|it| self.describe(it)).collect(),
            evictions: self.rearrangements.evictions,
            compactions: self.rearrangements.compactions,
            rearrangements: self.rearrangements.latest.iter().cloned().collect(),
        }
    }

    pub fn position(&self, key: &Key) -> Option<u64> {
        Some(self.slots.first(*self.by_key.get(key)?))
    }

    /// The whole memory if it is small, and otherwise the part that has this entry.
    pub fn entries_around(&self, entry: u64) -> Entries {
        let (total, first) = (self.layout.entries, entry - entry % PART);
        self.entries(if total <= WHOLE { 0..total } else { first..total.min(first + PART) })
    }

    /// Describes these entries.
    pub fn entries(&self, shown: Range<u64>) -> Entries {
        let inside = self.slots.values_from(shown.start).take_while(|it| it.first < shown.end);
        let values = inside.map(|place| self.describe(place)).collect();
        Entries { shown, total: self.layout.entries, pointer: self.pointer, values }
    }

    pub fn pointer(&self) -> u64 {
        self.pointer
    }

    /// Returns the start of a record, if other values had to go or move.
    fn make_room(
        &mut self,
        key: &Key,
        count: u64,
        displaced: &mut Displaced,
    ) -> Option<Rearrangement> {
        while self.free() < count {
            displaced.victims.push(self.evict());
        }
        displaced.compacted = !self.slots.has_hole_of(count);
        let rearrangement = (displaced.compacted || !displaced.victims.is_empty())
            .then(|| self.holes(Some(key), &displaced.victims, displaced.compacted));
        if displaced.compacted {
            self.slots.compact();
        }
        rearrangement
    }

    /// Begins a record, of the entries around the first victim or else the first hole.
    fn holes(
        &self,
        key: Option<&Key>,
        victims: &[(Victim, Value)],
        compacted: bool,
    ) -> Rearrangement {
        let hole =
            victims.first().map(|(victim, _)| victim.first).or_else(|| self.slots.first_hole());
        let Entries { shown, values, .. } = self.entries_around(hole.unwrap_or(0));
        let is_shown = |it: &&Victim| it.first < shown.end && it.first + it.count > shown.start;
        Rearrangement {
            key: key.cloned(),
            evictions: victims.len(),
            compacted,
            victims: victims.iter().map(|(victim, _)| victim).filter(is_shown).cloned().collect(),
            shown,
            with_holes: values,
            after: Vec::new(),
        }
    }

    /// Completes that record.
    fn record(&mut self, rearrangement: Option<Rearrangement>) {
        if let Some(mut rearrangement) = rearrangement {
            rearrangement.after = self.entries(rearrangement.shown.clone()).values;
            self.rearrangements.push(rearrangement);
        }
    }

    /// The tree only draws up a shortlist: of the values with the lowest rank, the first in memory and
    /// the first at or after the pointer. The replacement algorithm then chooses from it.
    fn evict(&mut self) -> (Victim, Value) {
        let first_from = |entry| self.slots.lowest_ranked_from(entry).find(|it| it.first >= entry);
        let shortlist = [0, self.pointer].map(first_from).into_iter().flatten();
        let candidates: Vec<_> = shortlist.clone().map(|place| self.resident(place)).collect();
        let chosen = replacement::choose(self.replacement, &candidates, self.pointer);
        let place = chosen.and_then(|chosen| shortlist.clone().find(|it| it.first == chosen.first));
        let place = place.expect("a value that fits has victims");
        let slot = self.slots.value(place.id);
        let victim = Victim {
            key: slot.key.clone(),
            first: place.first,
            count: place.count,
            bytes: slot.bytes(),
            replacement: self.replacement,
            pointer: self.pointer,
            unused_for: self.uses - slot.used,
            kept: self.layout.evicted == Eviction::Keep,
        };
        self.pointer = place.end() % self.layout.entries;
        let value = self.remove(&victim.key).expect("every slot is in `by_key`");
        (victim, value)
    }

    /// Changes a slot in place, and keeps its rank in step.
    fn update(&mut self, id: Id, count: u64, change: impl FnOnce(&mut Slot)) {
        self.slots.update(id, count, |slot| {
            change(slot);
            slot.rank(count, self.replacement)
        });
    }

    fn describe(&self, Place { id, first, count }: Place) -> EntryView {
        let slot = self.slots.value(id);
        EntryView { key: slot.key.clone(), first, count, bytes: slot.bytes() }
    }

    fn resident(&self, place: Place) -> Resident {
        let slot = self.slots.value(place.id);
        Resident { first: place.first, bytes: slot.bytes(), last_used: slot.used }
    }
}
