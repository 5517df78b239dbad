//! The entry table: which value lies where in the instance's one block of memory.
//!
//! A value fills adjacent entries. One that needs no more than it has stays in place. Any other
//! frees its own entries, evicts while too few are free, compacts if the free ones are scattered,
//! and takes the first run that is long enough.

mod free;
mod replacement;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use free::FreeRuns;
use memmap2::MmapMut;
use redistinto_protocol::console::{EntryTable, EntryView};
use redistinto_protocol::event::Victim;
use redistinto_protocol::{Eviction, Key, Layout, Replacement, Value};
use replacement::Victims;
use slab::Slab;
use std::collections::BTreeMap;
use std::{io, ops::Range};

/// One value in memory.
struct Slot {
    key: Key,
    first: u64,
    count: u64,
    bytes: usize,
    /// The number of the `SET` or `STORE` that last used it.
    used: u64,
}

/// What a `SET` would take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Free,
    ByEvicting,
    Never,
}

/// What a `SET` did to the other values.
#[derive(Default)]
pub struct Upheaval {
    pub victims: Vec<(Victim, Value)>,
    pub compacted: bool,
}

pub struct Table {
    pub layout: Layout,
    /// The system hands out its pages as they are first written, so unused entries cost nothing.
    memory: MmapMut,
    slots: Slab<Slot>,
    by_key: HashMap<Key, usize>,
    by_position: BTreeMap<u64, usize>,
    free: FreeRuns,
    victims: Victims,
    uses: u64,
}

impl Table {
    pub fn new(layout: Layout, algorithm: Replacement) -> io::Result<Self> {
        let bytes = usize::try_from(layout.entries.saturating_mul(layout.entry_size));
        let memory = MmapMut::map_anon(bytes.map_err(io::Error::other)?)?;
        let mut free = FreeRuns::default();
        free.give(0, layout.entries);
        let (slots, by_key, by_position) = Default::default();
        let victims = Victims::new(algorithm);
        Ok(Self { layout, memory, slots, by_key, by_position, free, victims, uses: 0 })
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

    /// Reading is no use: it leaves the recency alone.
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
    pub fn set(&mut self, key: &Key, value: &Value) -> Upheaval {
        let bytes = value.as_bytes().len();
        let count = self.layout.entries_for(bytes);
        let mut upheaval = Upheaval::default();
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
                let first = self.make_room(count, &mut upheaval);
                self.insert(Slot { key: key.clone(), first, count, bytes, used })
            }
        };
        let span = self.span(&self.slots[id]);
        self.memory[span].copy_from_slice(value.as_bytes());
        upheaval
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
            self.victims.remove(id, &slot);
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
        let mut next = 0;
        for &id in self.by_position.values() {
            if self.slots[id].first != next {
                let span = self.span(&self.slots[id]);
                self.memory.copy_within(span, (next * self.layout.entry_size) as usize);
                self.slots[id].first = next;
            }
            next += self.slots[id].count;
        }
        self.by_position =
            self.by_position.values().map(|&id| (self.slots[id].first, id)).collect();
        self.victims.relocate(|id| self.slots[id].first);
        self.free = FreeRuns::default();
        self.free.give(used, self.layout.entries - used);
    }

    /// Describes the table and its first `most` values.
    pub fn view(&self, most: usize) -> EntryTable {
        let view = |&id: &usize| {
            let Slot { ref key, first, count, bytes, .. } = self.slots[id];
            EntryView { key: key.clone(), first, count, bytes }
        };
        EntryTable {
            layout: self.layout,
            replacement: self.victims.algorithm,
            pointer: self.victims.pointer,
            free: self.free(),
            free_runs: self.free.runs(),
            in_memory: self.slots.len(),
            values: self.by_position.values().take(most).map(view).collect(),
        }
    }

    fn make_room(&mut self, count: u64, upheaval: &mut Upheaval) -> u64 {
        while self.free() < count {
            upheaval.victims.push(self.evict());
        }
        self.free.take_first_fit(count).unwrap_or_else(|| {
            upheaval.compacted = true;
            self.compact();
            self.free
                .take_first_fit(count)
                .expect("after a compaction the free entries are one run")
        })
    }

    fn evict(&mut self) -> (Victim, Value) {
        let slot = &self.slots[self.victims.choose().expect("a value that fits has victims")];
        let victim = Victim {
            key: slot.key.clone(),
            first: slot.first,
            count: slot.count,
            bytes: slot.bytes,
            replacement: self.victims.algorithm,
            pointer: self.victims.pointer,
            unused_for: self.uses - slot.used,
            kept: self.layout.evicted == Eviction::Keep,
        };
        let value = self.value(slot);
        self.victims.pointer = (victim.first + victim.count) % self.layout.entries;
        self.remove(&victim.key);
        (victim, value)
    }

    fn insert(&mut self, slot: Slot) -> usize {
        let id = self.slots.insert(slot);
        let slot = &self.slots[id];
        self.by_key.insert(slot.key.clone(), id);
        self.by_position.insert(slot.first, id);
        self.victims.insert(id, slot);
        id
    }

    /// Changes what a slot's rank as a victim depends on.
    fn update(&mut self, id: usize, change: impl FnOnce(&mut Slot)) {
        self.victims.remove(id, &self.slots[id]);
        change(&mut self.slots[id]);
        self.victims.insert(id, &self.slots[id]);
    }

    fn span(&self, slot: &Slot) -> Range<usize> {
        let start = (slot.first * self.layout.entry_size) as usize;
        start..start + slot.bytes
    }

    fn value(&self, slot: &Slot) -> Value {
        Value::from_bytes(&self.memory[self.span(slot)]).expect("entries hold what was set")
    }
}
