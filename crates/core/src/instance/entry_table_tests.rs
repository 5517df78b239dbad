//! The table against the rules restated as plain scans.

use super::entry_table::{Displaced, Fit, Table};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redistinto_protocol::{Eviction, Key, Layout, Replacement, Value};
use strum::VariantArray;

struct Item {
    key: Key,
    value: Value,
    first: u64,
    count: u64,
    used: usize,
}

struct Model {
    layout: Layout,
    algorithm: Replacement,
    /// In memory order.
    items: Vec<Item>,
    pointer: u64,
}

impl Model {
    fn free(&self) -> u64 {
        self.layout.entries - self.items.iter().map(|item| item.count).sum::<u64>()
    }

    fn first_fit(&self, count: u64) -> Option<u64> {
        let clear =
            |at| self.items.iter().all(|i| i.first >= at + count || i.first + i.count <= at);
        (0..=self.layout.entries - count).find(|&at| clear(at))
    }

    fn holes(&self) -> usize {
        let ends = [0].into_iter().chain(self.items.iter().map(|item| item.first + item.count));
        let starts = self.items.iter().map(|item| item.first).chain([self.layout.entries]);
        ends.zip(starts).filter(|(end, start)| end < start).count()
    }

    fn compact(&mut self) {
        self.items.iter_mut().fold(0, |next, item| {
            item.first = next;
            next + item.count
        });
    }

    fn evict(&mut self) -> Key {
        let order = |item: &Item| {
            let rank = match self.algorithm {
                Replacement::Circ => 0,
                Replacement::Lru => item.used as i64,
                Replacement::Bsu => -(item.value.as_bytes().len() as i64),
            };
            (item.count > 1, rank, item.first < self.pointer, item.first)
        };
        let at = (0..self.items.len()).min_by_key(|&at| order(&self.items[at])).unwrap();
        let victim = self.items.remove(at);
        self.pointer = (victim.first + victim.count) % self.layout.entries;
        victim.key
    }

    /// The victims and whether it compacted, or `None` for no space.
    fn set(&mut self, key: Key, value: Value, used: usize) -> Option<(Vec<Key>, bool)> {
        let count = self.layout.entries_for(value.as_bytes().len());
        let stays =
            |i: &&Item| i.key != key && i.count > 1 && self.layout.evicted == Eviction::Drop;
        if count + self.items.iter().filter(stays).map(|i| i.count).sum::<u64>()
            > self.layout.entries
        {
            return None;
        }
        let own = self.items.iter().find(|i| i.key == key && i.count >= count).map(|i| i.first);
        self.items.retain(|item| item.key != key);
        let mut victims = Vec::new();
        while self.free() < count {
            victims.push(self.evict());
        }
        let compacted = self.first_fit(count).is_none();
        if compacted {
            self.compact();
        }
        let first = own.or(self.first_fit(count)).unwrap();
        self.items.push(Item { key, value, first, count, used });
        self.items.sort_by_key(|item| item.first);
        Some((victims, compacted))
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn it_follows_the_rules_and_never_overlaps_or_changes_a_value(
        entries in prop_oneof![1..14u64, 14..60u64],
        algorithm in prop::sample::select(Replacement::VARIANTS),
        evicted in prop::sample::select(Eviction::VARIANTS),
        steps in prop::collection::vec(("[a-j]|[a-z][01]", prop::option::weighted(0.85, "[a-zñ]{0,3}|[a-z]{0,14}")), 0..100),
    ) {
        let layout = Layout { entries, entry_size: 4, evicted };
        let mut table = Table::new(layout, algorithm);
        let mut model = Model { layout, algorithm, items: Vec::new(), pointer: 0 };
        for (time, (key, value)) in steps.into_iter().enumerate() {
            let key: Key = key.parse().unwrap();
            if let Some(value) = value.map(|value| value.parse::<Value>().unwrap()) {
                let got = (table.fit(&key, &value) != Fit::Never).then(|| {
                    let Displaced { victims, compacted } = table.set(&key, &value);
                    (victims.into_iter().map(|(victim, _)| victim.key).collect(), compacted)
                });
                prop_assert_eq!(got, model.set(key, value, time));
            } else if time % 3 == 0 {
                table.remove(&key);
                model.items.retain(|item| item.key != key);
            } else if time % 7 == 0 {
                table.compact();
                model.compact();
            } else {
                table.touch(&key);
                model.items.iter_mut().filter(|item| item.key == key).for_each(|item| item.used = time);
            }
            let view = table.view(usize::MAX);
            prop_assert!(view.values.windows(2).all(|pair| pair[0].first + pair[0].count <= pair[1].first));
            prop_assert_eq!((view.free, view.pointer, view.free_runs), (model.free(), model.pointer, model.holes()));
            prop_assert!(view.values.iter().all(|v| table.position(&v.key) == Some(v.first)));
            let from = time as u64 % entries;
            let shown = view.values.iter().filter(|v| v.first < from + 3 && v.first + v.count > from);
            prop_assert_eq!(table.entries(from..from + 3).values, shown.cloned().collect::<Vec<_>>());
            let got: Vec<_> = view.values.iter().map(|v| (&v.key, v.first, v.count, table.get(&v.key))).collect();
            let want: Vec<_> = model.items.iter().map(|i| (&i.key, i.first, i.count, Some(i.value.clone()))).collect();
            prop_assert_eq!(got, want);
        }
    }
}
