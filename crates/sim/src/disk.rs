//! Disks that forget what was not synced, fill up, fail, and stop in the middle of a turn.

use crate::coverage::CodePath;
use crate::etcd::Entry;
use crate::injector::FaultInjector;
use crate::plan::DiskFault;
use fastrand::Rng;
use redistinto_core::cluster::MemoryDisk;
use redistinto_core::instance::{Change, Disk};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Value};
use std::collections::BTreeMap;
use std::io;

/// Entries in the order of their writing, of which the first `synced` survive a power loss.
#[derive(Clone)]
pub struct Journal<T> {
    pub entries: Vec<T>,
    synced: usize,
}

impl<T> Journal<T> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), synced: 0 }
    }

    /// Returns the entries that became durable.
    pub fn sync(&mut self) -> &[T] {
        &self.entries[std::mem::replace(&mut self.synced, self.entries.len())..]
    }

    /// Goes back to an earlier length, as a restored backup does.
    pub fn roll_back(&mut self, length: usize) {
        self.entries.truncate(length);
        self.synced = length;
    }

    /// Keeps a random prefix of what was not synced, and returns whether anything was lost.
    pub fn lose_power(&mut self, rng: &mut Rng) -> bool {
        let (had, kept) = (self.entries.len(), rng.usize(self.synced..=self.entries.len()));
        self.entries.truncate(kept);
        kept < had
    }
}

/// What a disk has done, for the oracle and the coverage counts.
#[derive(Clone)]
pub enum DiskEvent {
    Synced(Key, Value),
    WroteFile(Key, Value),
    Removed(Key),
    SavedRoster(Roster),
    Covered(CodePath),
}

/// An instance's disk: the cluster's memory disk, with faults.
#[derive(Clone)]
pub struct FaultyDisk {
    injector: FaultInjector,
    rng: Rng,
    commits: Journal<BTreeMap<Key, Change>>,
    /// What a read finds: all the commits, synced or not, and the roster.
    contents: MemoryDisk,
    pub events: Vec<DiskEvent>,
    /// On etcd the contents are only the leader's view, and what it writes collects here to be committed.
    pub for_etcd: Option<Vec<Entry>>,
}

impl FaultyDisk {
    pub fn new(injector: FaultInjector, rng: Rng) -> Self {
        Self {
            injector,
            rng,
            commits: Journal::new(),
            contents: MemoryDisk::default(),
            events: Vec::new(),
            for_etcd: None,
        }
    }

    /// Becomes a view of what etcd has stored.
    pub fn load(&mut self, stored: Vec<Entry>) {
        (self.contents, self.events, self.for_etcd) =
            (MemoryDisk::default(), Vec::new(), Some(Vec::new()));
        for entry in stored {
            match entry {
                Entry::Value(key, Some(value)) => _ = self.contents.values.insert(key, value),
                Entry::Value(key, None) => _ = self.contents.values.remove(&key),
                Entry::Roster(roster) => {
                    self.contents.save_roster(&roster).expect("a disk in memory never fails");
                }
                Entry::Record(_) => unreachable!("an instance writes none"),
            }
        }
    }

    pub fn lose_power(&mut self) {
        if self.commits.lose_power(&mut self.rng) {
            self.events.push(DiskEvent::Covered(CodePath::LostCommits));
            self.contents.values.clear();
            for commit in &self.commits.entries {
                self.contents.commit(commit, false).expect("a disk in memory never fails");
            }
        }
    }

    pub fn sync(&mut self) {
        for (key, change) in self.commits.sync().iter().flatten() {
            self.events
                .extend(change.value.clone().map(|value| DiskEvent::Synced(key.clone(), value)));
        }
    }

    /// A step that may fail, and a crash point. After the crash every step fails, so the rest of
    /// the turn has no effect.
    fn step(&mut self) -> io::Result<()> {
        let fails = self.injector.has(DiskFault::Flaky) && self.rng.bool();
        if self.injector.survives() && !fails { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
    }

    fn write(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        self.injector.room()?;
        self.step()?;
        self.contents.commit(changes, sync)?;
        let entry =
            |(key, change): (&Key, &Change)| Entry::Value(key.clone(), change.value.clone());
        match &mut self.for_etcd {
            Some(entries) => entries.extend(changes.iter().map(entry)),
            None => self.commits.entries.push(changes.clone()),
        }
        let removed = changes.iter().filter(|(_, change)| change.value.is_none());
        self.events.extend(removed.map(|(key, _)| DiskEvent::Removed(key.clone())));
        self.step()?;
        if sync {
            self.sync();
        }
        Ok(())
    }
}

impl Disk for FaultyDisk {
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>> {
        self.step().and_then(|()| self.contents.get(key))
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()> {
        self.contents.scan(visit)?;
        self.step()
    }

    fn room(&mut self, _bytes: usize) -> io::Result<()> {
        self.injector.room()
    }

    fn commit(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        let written = self.write(changes, sync);
        if written.is_err() && !self.injector.has_crashed() {
            self.events.push(DiskEvent::Covered(CodePath::FailedCommit));
        }
        written
    }

    fn write_file(&mut self, key: &Key, value: Option<&Value>) -> io::Result<()> {
        self.step()?;
        self.events.extend(value.map(|value| DiskEvent::WroteFile(key.clone(), value.clone())));
        Ok(())
    }

    fn roster(&mut self) -> io::Result<Option<Roster>> {
        self.contents.roster()
    }

    fn save_roster(&mut self, roster: &Roster) -> io::Result<()> {
        self.write(&BTreeMap::new(), true)?;
        self.contents.save_roster(roster)?;
        self.for_etcd.iter_mut().for_each(|entries| entries.push(Entry::Roster(roster.clone())));
        self.events.push(DiskEvent::SavedRoster(roster.clone()));
        Ok(())
    }

    fn set_aside(&mut self, _key: &Key, _value: &Value) -> io::Result<()> {
        self.step().map(|()| self.events.push(DiskEvent::Covered(CodePath::SetAside)))
    }
}
