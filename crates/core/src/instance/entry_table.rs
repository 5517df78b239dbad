//! The entry table: which value lies where in the instance's one block of memory.
//!
//! A value fills adjacent entries. One that needs no more than it has stays in place. Any other
//! frees its own entries, evicts while too few are free, compacts if the free ones are scattered,
//! and takes the first run that is long enough.

use super::compaction::compact;
use super::free_list::FreeList;
use super::replacement::{self, Resident};
use super::victim_index::VictimIndex;
use foldhash::HashMap;
use redistinto_protocol::activity::Entries;
use redistinto_protocol::console::{EntryTable, EntryView};
use redistinto_protocol::event::Victim;
use redistinto_protocol::{Eviction, Key, Layout, Replacement, Value};
use slab::Slab;
use std::collections::BTreeMap;
use std::{io, ops::Range};

/// One value in memory.
struct Slot {
    key: Key,
    first: u64,
    /// How many entries it fills.
    count: u64,
    bytes: usize,
    /// The number of the `SET` or `STORE` that last used it.
    used: u64,
}

impl Slot {
    fn view(&self) -> EntryView {
        EntryView { key: self.key.clone(), first: self.first, count: self.count, bytes: self.bytes }
    }

    fn resident(&self) -> Resident {
        Resident { first: self.first, bytes: self.bytes, last_used: self.used }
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
    /// The system hands out its pages as they are first written, so unused entries cost nothing.
    memory: Vec<u8>,
    slots: Slab<Slot>,
    by_key: HashMap<Key, usize>,
    by_position: BTreeMap<u64, usize>,
    free: FreeList,
    replacement: Replacement,
    /// The entry just past the last victim.
    pointer: u64,
    victims: VictimIndex,
    /// How many `SET`s and `STORE`s there have been.
    uses: u64,
}

impl Table {
    pub fn new(layout: Layout, replacement: Replacement) -> io::Result<Self> {
        let bytes = usize::try_from(layout.entries.saturating_mul(layout.entry_size));
        let memory = bytes.ok().and_then(|bytes| bytemuck::try_zeroed_vec(bytes).ok());
        let memory = memory.ok_or(io::ErrorKind::OutOfMemory)?;
        let mut free = FreeList::default();
        free.give(0, layout.entries);
        let (slots, by_key, by_position) = Default::default();
        let victims = VictimIndex::new(replacement);
        Ok(Self {
            layout,
            memory,
            slots,
            by_key,
            by_position,
            free,
            replacement,
            pointer: 0,
            victims,
            uses: 0,
        })
    }

    pub fn free(&self) -> u64 {
        self.free.total()
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.by_key.contains_key(key)
    }

    /// In memory order.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.by_position.values().map(|&id| &self.slots[id].key)
    }

    /// A read does not count as a use for LRU.
    pub fn get(&self, key: &Key) -> Option<Value> {
        Some(self.value(&self.slots[*self.by_key.get(key)?]))
    }

    pub fn fit(&self, key: &Key, value: &Value) -> Fit {
        let needed = self.layout.entries_for(value.as_bytes().len());
        let own = self.by_key.get(key).map_or(0, |&id| self.slots[id].count);
        let obtainable = match self.layout.evicted {
            Eviction::Keep => self.layout.entries,
            Eviction::Drop => self.free() + own + self.victims.atomic() - u64::from(own == 1),
        };
        match needed {
            _ if needed <= self.free() + own => Fit::Free,
            _ if needed <= obtainable => Fit::ByEvicting,
            _ => Fit::Never,
        }
    }

    /// Writes a value whose [`fit`](Self::fit) is not `Never`.
    pub fn set(&mut self, key: &Key, value: &Value) -> Displaced {
        let bytes = value.as_bytes().len();
        let count = self.layout.entries_for(bytes);
        let mut displaced = Displaced::default();
        self.uses += 1;
        let used = self.uses;
        let id = match self.by_key.get(key) {
            Some(&id) if count <= self.slots[id].count => {
                let Slot { first, count: had, .. } = self.slots[id];
                self.free.give(first + count, had - count);
                self.update(id, |slot| (slot.count, slot.bytes, slot.used) = (count, bytes, used));
                id
            }
            _ => {
                self.remove(key);
                let first = self.make_room(count, &mut displaced);
                self.insert(Slot { key: key.clone(), first, count, bytes, used })
            }
        };
        let span = self.span(&self.slots[id]);
        self.memory[span].copy_from_slice(value.as_bytes());
        displaced
    }

    /// Counts a `STORE` as a use.
    pub fn touch(&mut self, key: &Key) {
        if let Some(&id) = self.by_key.get(key) {
            self.uses += 1;
            let used = self.uses;
            self.update(id, |slot| slot.used = used);
        }
    }

    pub fn remove(&mut self, key: &Key) {
        if let Some(id) = self.by_key.remove(key) {
            let slot = self.slots.remove(id);
            self.by_position.remove(&slot.first);
            self.victims.remove(id, &slot.resident(), slot.count);
            self.free.give(slot.first, slot.count);
        }
    }

    /// Slides every value down, in order, so that the free entries form one run at the end.
    pub fn compact(&mut self) {
        let used = self.layout.entries - self.free();
        let last = self.by_position.values().next_back().map(|&id| &self.slots[id]);
        if last.is_none_or(|last| last.first + last.count == used) {
            return;
        }
        let slots = self.by_position.values().map(|&id| &self.slots[id]);
        let places = compact(slots.map(|slot| slot.first..slot.first + slot.count));
        for (&id, place) in self.by_position.values().zip(places) {
            if self.slots[id].first != place.start {
                let span = self.span(&self.slots[id]);
                self.memory.copy_within(span, (place.start * self.layout.entry_size) as usize);
                self.slots[id].first = place.start;
            }
        }
        self.by_position =
            self.by_position.values().map(|&id| (self.slots[id].first, id)).collect();
        self.victims.relocate(|id| self.slots[id].first);
        self.free = FreeList::default();
        self.free.give(used, self.layout.entries - used);
    }

    /// Describes the table and its first `most` values.
    pub fn view(&self, most: usize) -> EntryTable {
        EntryTable {
            layout: self.layout,
            replacement: self.replacement,
            pointer: self.pointer,
            free: self.free(),
            free_runs: self.free.runs(),
            in_memory: self.slots.len(),
            values: self.by_position.values().take(most).map(|&id| self.slots[id].view()).collect(),
        }
    }

    pub fn position(&self, key: &Key) -> Option<u64> {
        Some(self.slots[*self.by_key.get(key)?].first)
    }

    /// Describes these entries.
    pub fn entries(&self, shown: Range<u64>) -> Entries {
        let backwards = self.by_position.range(..shown.end).rev().map(|(_, &id)| &self.slots[id]);
        let inside = backwards.take_while(|slot| slot.first + slot.count > shown.start);
        let mut values: Vec<_> = inside.map(Slot::view).collect();
        values.reverse();
        Entries { shown, total: self.layout.entries, pointer: self.pointer, values }
    }

    pub fn pointer(&self) -> u64 {
        self.pointer
    }

    fn make_room(&mut self, count: u64, displaced: &mut Displaced) -> u64 {
        while self.free() < count {
            displaced.victims.push(self.evict());
        }
        self.free.take_first_fit(count).unwrap_or_else(|| {
            displaced.compacted = true;
            self.compact();
            self.free
                .take_first_fit(count)
                .expect("after a compaction the free entries are one run")
        })
    }

    fn evict(&mut self) -> (Victim, Value) {
        let shortlist = self.victims.shortlist(self.pointer);
        let candidates: Vec<_> = shortlist.iter().map(|&id| self.slots[id].resident()).collect();
        let chosen = replacement::choose(self.replacement, &candidates, self.pointer);
        let slot =
            &self.slots[self.by_position[&chosen.expect("a value that fits has victims").first]];
        let victim = Victim {
            key: slot.key.clone(),
            first: slot.first,
            count: slot.count,
            bytes: slot.bytes,
            replacement: self.replacement,
            pointer: self.pointer,
            unused_for: self.uses - slot.used,
            kept: self.layout.evicted == Eviction::Keep,
        };
        let value = self.value(slot);
        self.pointer = (victim.first + victim.count) % self.layout.entries;
        self.remove(&victim.key);
        (victim, value)
    }

    fn insert(&mut self, slot: Slot) -> usize {
        let id = self.slots.insert(slot);
        let slot = &self.slots[id];
        self.by_key.insert(slot.key.clone(), id);
        self.by_position.insert(slot.first, id);
        self.victims.insert(id, &slot.resident(), slot.count);
        id
    }

    /// Changes a slot, and keeps the victim index in step.
    fn update(&mut self, id: usize, change: impl FnOnce(&mut Slot)) {
        let slot = &mut self.slots[id];
        self.victims.remove(id, &slot.resident(), slot.count);
        change(slot);
        self.victims.insert(id, &slot.resident(), slot.count);
    }

    fn span(&self, slot: &Slot) -> Range<usize> {
        let start = (slot.first * self.layout.entry_size) as usize;
        start..start + slot.bytes
    }

    fn value(&self, slot: &Slot) -> Value {
        Value::from_bytes(&self.memory[self.span(slot)]).expect("entries hold what was set")
    }
}
