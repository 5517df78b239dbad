//! Which instance has each key, and which may have an old copy of one.

use super::record::{InstanceId, Record};
use redistinto_protocol::Key;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

/// Where a key lives. It is kept to eight bytes, since there is one for each key.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    pub instance: InstanceId,
    /// An ESI found the instance away, so the next `SET` may place the key anew.
    pub movable: bool,
    /// The record of it may not survive a loss of power yet.
    pub unsynced: bool,
    /// The instance has offered the key during its present join.
    offered: bool,
    pub evidence: Evidence,
}

/// How the coordinator knows that a key is at its home, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// Only from the record that it started with. If that is old, the instance may not have the key.
    Record,
    /// The instance has offered it.
    Offer,
    /// A write has been sent there, so no other copy is newer.
    Write,
}

/// Each method that changes it appends the change to `records`, for the caller to save.
#[derive(Default)]
pub struct Directory {
    homes: BTreeMap<Key, Home>,
    old_copies: BTreeSet<(InstanceId, Key)>,
    /// How many keys each instance has.
    counts: Vec<usize>,
}

impl Directory {
    pub fn home(&self, key: &Key) -> Option<Home> {
        self.homes.get(key).copied()
    }

    pub fn home_mut(&mut self, key: &Key) -> Option<&mut Home> {
        self.homes.get_mut(key)
    }

    /// The keys that start with `prefix` and come after `after`, in order.
    pub fn keys<'a>(&'a self, prefix: &'a str, after: &str) -> impl Iterator<Item = &'a Key> {
        let from = if after < prefix { Bound::Included(prefix) } else { Bound::Excluded(after) };
        let keys = self.homes.range::<str, _>((from, Bound::Unbounded)).map(|(key, _)| key);
        keys.take_while(move |key| key.as_str().starts_with(prefix))
    }

    /// How many keys all the instances have.
    pub fn total(&self) -> usize {
        self.homes.len()
    }

    pub fn count(&self, instance: InstanceId) -> usize {
        self.counts.get(instance.index()).copied().unwrap_or(0)
    }

    pub fn old_copies(&self, instance: InstanceId) -> impl Iterator<Item = &Key> {
        self.old_copies.iter().filter(move |copy| copy.0 == instance).map(|copy| &copy.1)
    }

    pub fn set_home(&mut self, key: &Key, instance: Option<InstanceId>, records: &mut Vec<Record>) {
        self.rehome(key.clone(), instance, Evidence::Offer);
        records.push(Record::Home(key.clone(), instance));
    }

    pub fn set_old_copy(
        &mut self,
        at: InstanceId,
        key: &Key,
        old: bool,
        records: &mut Vec<Record>,
    ) {
        let record = Record::OldCopy(at, key.clone(), old);
        self.replay(record.clone());
        records.push(record);
    }

    /// An instance starts to offer its keys.
    pub fn begin_offer(&mut self, instance: InstanceId) {
        let own = self.homes.values_mut().filter(|home| home.instance == instance);
        own.for_each(|home| home.offered = false);
    }

    /// Records that `instance` has `key`, unless its copy is an old one. If the key is at another
    /// instance and this copy is `newer_than` what is known of that one's, the key moves here, and the
    /// other instance is returned.
    pub fn offer(
        &mut self,
        instance: InstanceId,
        key: Key,
        newer_than: impl Fn(Home, bool) -> bool,
        records: &mut Vec<Record>,
    ) -> Option<InstanceId> {
        let is_old_copy = self.old_copies.contains(&(instance, key.clone()));
        match self.homes.get_mut(&key) {
            Some(home) if home.instance == instance => {
                (home.offered, home.evidence) = (true, home.evidence.max(Evidence::Offer));
                // A crash came between the records of a move, so the key never left.
                if is_old_copy {
                    self.set_old_copy(instance, &key, false, records);
                }
            }
            Some(&mut home) if newer_than(home, is_old_copy) => {
                self.set_old_copy(home.instance, &key, true, records);
                self.set_old_copy(instance, &key, false, records);
                self.set_home(&key, Some(instance), records);
                return Some(home.instance);
            }
            Some(_) => self.set_old_copy(instance, &key, true, records),
            None if is_old_copy => {}
            None => self.set_home(&key, Some(instance), records),
        }
        None
    }

    /// The instance has offered all its keys. Forgets those that it no longer has, and returns how
    /// many they were. The rest may no longer move, since the instance is back.
    pub fn end_offer(&mut self, instance: InstanceId, records: &mut Vec<Record>) -> usize {
        let mut missing = Vec::new();
        for (key, home) in self.homes.iter_mut().filter(|(_, home)| home.instance == instance) {
            // The caller syncs before the instance is used.
            (home.movable, home.unsynced) = (false, false);
            missing.extend((!home.offered).then(|| key.clone()));
        }
        missing.iter().for_each(|key| self.set_home(key, None, records));
        missing.len()
    }

    /// Applies a record that is already on disk.
    pub fn replay(&mut self, record: Record) {
        match record {
            Record::Home(key, instance) => self.rehome(key, instance, Evidence::Record),
            Record::OldCopy(instance, key, true) => _ = self.old_copies.insert((instance, key)),
            Record::OldCopy(instance, key, false) => _ = self.old_copies.remove(&(instance, key)),
            _ => {}
        }
    }

    /// Fills a directory that has no keys yet, from records that are already on disk.
    pub fn load_homes(&mut self, homes: Vec<(Key, InstanceId)>) {
        let homes = homes.into_iter().map(|(key, at)| (key, self.new_home(at, Evidence::Record)));
        self.homes = homes.collect();
    }

    fn rehome(&mut self, key: Key, instance: Option<InstanceId>, evidence: Evidence) {
        let old = match instance.map(|instance| self.new_home(instance, evidence)) {
            None => self.homes.remove(&key),
            Some(home) => self.homes.insert(key, home),
        };
        if let Some(old) = old {
            self.counts[old.instance.index()] -= 1;
        }
    }

    /// Counts one more key at the instance.
    fn new_home(&mut self, instance: InstanceId, evidence: Evidence) -> Home {
        self.counts.resize(self.counts.len().max(instance.index() + 1), 0);
        self.counts[instance.index()] += 1;
        let unsynced = evidence != Evidence::Record;
        Home { instance, movable: false, unsynced, offered: true, evidence }
    }
}
