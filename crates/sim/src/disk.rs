//! Disks that forget what was not synced, fill up, fail, and stop in the middle of a turn.

use crate::Path;
use fastrand::Rng;
use redistinto_core::instance::{Change, Disk};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Value};
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU8, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ailment {
    /// It says that it has no room, and takes no commit.
    Full = 1,
    /// It says that it has room, and then fails half of what it is asked.
    Flaky,
}

/// What the world has in store for one program's machine.
#[derive(Clone, Default)]
pub struct Hardware(Arc<State>);

#[derive(Default)]
struct State {
    /// The crash points until the fatal one, counting that. Zero is never, and below it is past.
    fuse: AtomicI64,
    ailment: AtomicU8,
}

impl Hardware {
    /// The program crashes after passing so many crash points.
    pub fn set_fuse(&self, points: Option<u32>) {
        self.0.fuse.store(points.map_or(0, |points| i64::from(points) + 1), Relaxed);
    }

    /// A point at which the program can crash. Says whether it is still alive.
    pub fn survives(&self) -> bool {
        match self.0.fuse.load(Relaxed) {
            1 => self.0.fuse.store(-1, Relaxed),
            left @ 2.. => self.0.fuse.store(left - 1, Relaxed),
            _ => {}
        }
        !self.has_crashed()
    }

    pub fn has_crashed(&self) -> bool {
        self.0.fuse.load(Relaxed) < 0
    }

    pub fn set_ailment(&self, ailment: Option<Ailment>) {
        self.0.ailment.store(ailment.map_or(0, |ailment| ailment as u8), Relaxed);
    }

    pub fn room(&self) -> io::Result<()> {
        if self.has(Ailment::Full) { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn has(&self, ailment: Ailment) -> bool {
        self.0.ailment.load(Relaxed) == ailment as u8
    }
}

/// Entries in the order of their writing, of which the first `synced` survive anything.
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

    /// Keeps any prefix of what was not synced, and says whether anything was lost.
    pub fn lose_power(&mut self, rng: &mut Rng) -> bool {
        let (had, kept) = (self.entries.len(), rng.usize(self.synced..=self.entries.len()));
        self.entries.truncate(kept);
        kept < had
    }
}

/// What a disk has seen, for the oracle and the counts.
#[derive(Clone)]
pub enum Notice {
    Synced(Key, Value),
    Filed(Key, Value),
    Removed(Key),
    SavedRoster(Roster),
    Took(Path),
}

/// An instance's disk.
#[derive(Clone)]
pub struct SimDisk {
    hardware: Hardware,
    rng: Rng,
    commits: Journal<BTreeMap<Key, Change>>,
    /// The sum of the commits.
    values: BTreeMap<Key, Value>,
    roster: Option<Roster>,
    pub notices: Vec<Notice>,
}

impl SimDisk {
    pub fn new(hardware: Hardware, rng: Rng) -> Self {
        Self {
            hardware,
            rng,
            commits: Journal::new(),
            values: BTreeMap::new(),
            roster: None,
            notices: Vec::new(),
        }
    }

    pub fn lose_power(&mut self) {
        if self.commits.lose_power(&mut self.rng) {
            self.notices.push(Notice::Took(Path::LostCommits));
            self.values.clear();
            self.commits.entries.iter().for_each(|commit| apply(&mut self.values, commit));
        }
    }

    pub fn sync(&mut self) {
        for (key, change) in self.commits.sync().iter().flatten() {
            self.notices
                .extend(change.value.clone().map(|value| Notice::Synced(key.clone(), value)));
        }
    }

    /// A step that may fail. After the crash every step does, so the rest of the turn is as if it
    /// had never run.
    fn step(&mut self) -> io::Result<()> {
        let fails = self.hardware.has(Ailment::Flaky) && self.rng.bool();
        if self.hardware.survives() && !fails { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
    }

    fn write(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        self.hardware.room()?;
        self.step()?;
        apply(&mut self.values, changes);
        self.commits.entries.push(changes.clone());
        let removed = changes.iter().filter(|(_, change)| change.value.is_none());
        self.notices.extend(removed.map(|(key, _)| Notice::Removed(key.clone())));
        self.step()?;
        if sync {
            self.sync();
        }
        Ok(())
    }
}

impl Disk for SimDisk {
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>> {
        self.step().map(|()| self.values.get(key).cloned())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()> {
        self.values.iter().for_each(|(key, value)| visit(key.clone(), value.clone()));
        self.step()
    }

    fn room(&mut self, _bytes: usize) -> io::Result<()> {
        self.hardware.room()
    }

    fn commit(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        let written = self.write(changes, sync);
        if written.is_err() && !self.hardware.has_crashed() {
            self.notices.push(Notice::Took(Path::FailedCommit));
        }
        written
    }

    fn write_file(&mut self, key: &Key, value: Option<&Value>) -> io::Result<()> {
        self.step()?;
        self.notices.extend(value.map(|value| Notice::Filed(key.clone(), value.clone())));
        Ok(())
    }

    fn roster(&mut self) -> io::Result<Option<Roster>> {
        Ok(self.roster.clone())
    }

    fn save_roster(&mut self, roster: &Roster) -> io::Result<()> {
        self.write(&BTreeMap::new(), true)?;
        self.roster = Some(roster.clone());
        self.notices.push(Notice::SavedRoster(roster.clone()));
        Ok(())
    }

    fn set_aside(&mut self, _key: &Key, _value: &Value) -> io::Result<()> {
        self.step().map(|()| self.notices.push(Notice::Took(Path::SetAside)))
    }
}

fn apply(values: &mut BTreeMap<Key, Value>, commit: &BTreeMap<Key, Change>) {
    for (key, change) in commit {
        match &change.value {
            Some(value) => values.insert(key.clone(), value.clone()),
            None => values.remove(key),
        };
    }
}
