//! The instance's state machine.
//!
//! It works in *turns*: all the requests that have arrived are applied to memory, their changes go
//! to disk in one commit with at most one sync, and only then are they answered. That is group
//! commit, and it is also why no reader sees a client's write before it is durable.

mod saving;

use crate::table::{Fit, Table};
use crate::{Change, Disk};
use redistinto_protocol::messages::instance::{KEYS_PER_MESSAGE, Report, Request, Roster, Written};
use redistinto_protocol::{
    Digest, Eviction, Failure, FailureKind, Key, Layout, Replacement, Value,
};
use saving::size;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;

pub struct Instance<D> {
    disk: D,
    replacement: Replacement,
    /// Absent until the coordinator has given the sizes.
    table: Option<Table>,
    /// Keys whose value is newer than the durable one and its file.
    unsaved: BTreeSet<Key>,
    /// Changes for the next commit. After a failed one they stay, so that none is lost.
    staged: BTreeMap<Key, Change>,
    staged_bytes: usize,
    /// How many staged bytes the disk has said it has room for, in this turn.
    room_for: Option<usize>,
    /// Where the dump in progress goes on.
    dump_from: Option<Bound<Key>>,
    /// A roster that the disk has not taken yet. It is saved before any later value is.
    unsaved_roster: Option<Roster>,
}

impl<D: Disk> Instance<D> {
    pub fn new(disk: D, replacement: Replacement) -> Self {
        let (table, unsaved, staged, staged_bytes, room_for, dump_from, unsaved_roster) =
            Default::default();
        Self {
            disk,
            replacement,
            table,
            unsaved,
            staged,
            staged_bytes,
            room_for,
            dump_from,
            unsaved_roster,
        }
    }

    pub fn disk(&mut self) -> &mut D {
        &mut self.disk
    }

    /// What it knows of its cluster, unless it has never joined one.
    pub fn roster(&mut self) -> io::Result<Option<Roster>> {
        self.unsaved_roster.clone().map_or_else(|| self.disk.roster(), |roster| Ok(Some(roster)))
    }

    /// Takes the coordinator's sizes, and returns its roster and the offer of all its keys.
    pub fn join(&mut self, layout: Layout) -> io::Result<Vec<Report>> {
        if self.has_removals() {
            self.commit()?;
        }
        let sizes = |layout: Layout| (layout.entries, layout.entry_size);
        let mut reloading = false;
        match &mut self.table {
            Some(table) if sizes(table.layout) == sizes(layout) => table.layout = layout,
            _ => {
                self.dump()?;
                self.table = None;
                reloading = true;
            }
        }
        let mut table =
            self.table.take().map_or_else(|| Table::new(layout, self.replacement), Ok)?;
        let mut keys = Vec::new();
        let scanned = self.disk.scan(&mut |key, value| {
            if reloading && table.fit(&key, &value) == Fit::Free {
                table.set(&key, &value);
            } else if !table.contains(&key) && !self.staged.contains_key(&key) {
                keys.push(key);
            }
        });
        let staged = self.staged.iter().filter(|(_, change)| change.value.is_some());
        keys.extend(table.keys().chain(staged.map(|(key, _)| key)).cloned());
        let done = Report::Done { free: table.free() };
        self.table = (scanned.is_ok() || !reloading).then_some(table);
        scanned?;
        let offers = keys.chunks(KEYS_PER_MESSAGE).map(|keys| Report::Offer(keys.into()));
        Ok(self.roster()?.map(Report::Roster).into_iter().chain(offers).chain([done]).collect())
    }

    /// Runs one turn, after a [`join`](Self::join). An error means that an old copy or a dropped
    /// value could not be removed, so the instance must leave and join again.
    pub fn turn(&mut self, requests: &[Request], mut answer: impl FnMut(Report)) -> io::Result<()> {
        self.room_for = None;
        // Each with the key whose change must reach the disk for it to stand.
        let mut reports = Vec::with_capacity(requests.len());
        let mut changed = false;
        for request in requests {
            let (report, about) = match request {
                Request::Set { key, value, durable } => {
                    let written = self.set(key, value, *durable);
                    changed |= !written.victims.is_empty();
                    (Report::Written(written), Some(key).filter(|_| *durable))
                }
                Request::Store { key, expected } => {
                    let result = self.store(key, *expected);
                    (Report::Written(self.undisturbed(result)), Some(key))
                }
                Request::Read(key) => (Report::Value(self.value(key).map_err(refused)), Some(key)),
                Request::Entries { most } => (Report::Entries(self.table().view(*most)), None),
                Request::Compact => {
                    self.table().compact();
                    (Report::Done { free: self.table().free() }, None)
                }
                Request::SetAside(keys) => {
                    self.set_aside(keys)?;
                    (Report::Done { free: self.table().free() }, None)
                }
                Request::Roster(roster) => {
                    self.keep_roster(roster);
                    (Report::Done { free: self.table().free() }, None)
                }
                Request::Joined(roster) => {
                    self.keep_roster(roster);
                    continue;
                }
            };
            let in_flight = |key: &&Key| self.staged.get(key).is_some_and(|change| change.durable);
            reports.push((report, about.filter(in_flight)));
        }
        let needed = changed || reports.iter().any(|(_, awaited)| awaited.is_some());
        let committed = if needed { self.commit_store() } else { Ok(BTreeMap::new()) };
        let mut committed = match committed {
            Err(error) if self.has_removals() => return Err(error),
            committed => committed,
        };
        // A file that cannot be written now is left to the next dump.
        for (key, change) in committed.iter_mut().flatten().filter(|(_, c)| c.value.is_none()) {
            let _ = self.write_file(key, change);
        }
        // Each report goes as soon as its own file is there, so the others' files delay no one.
        for (mut report, awaited) in reports {
            match (&mut committed, awaited) {
                (Err(error), Some(_)) => spoil(&mut report, error),
                (Ok(changes), Some(key)) if matches!(report, Report::Written(_)) => {
                    if let Some(Err(error)) = changes.get_mut(key).map(|c| self.write_file(key, c))
                    {
                        spoil(&mut report, &error);
                    }
                }
                _ => {}
            }
            answer(report);
        }
        for (key, change) in committed.iter_mut().flatten() {
            let _ = self.write_file(key, change);
        }
        Ok(())
    }

    fn table(&mut self) -> &mut Table {
        self.table.as_mut().expect("requests come after a join")
    }

    /// The key's value, wherever it is.
    fn value(&mut self, key: &Key) -> io::Result<Option<Value>> {
        match self.table.as_ref().and_then(|table| table.get(key)) {
            Some(value) => Ok(Some(value)),
            None => self.value_on_disk(key),
        }
    }

    fn value_on_disk(&mut self, key: &Key) -> io::Result<Option<Value>> {
        match self.staged.get(key) {
            Some(change) => Ok(change.value.clone()),
            None => self.disk.get(key),
        }
    }

    fn set(&mut self, key: &Key, value: &Value, durable: bool) -> Written {
        if let Err(failure) = self.check_set(key, value, durable) {
            return self.undisturbed(Err(failure));
        }
        let upheaval = self.table().set(key, value);
        let mut victims = Vec::new();
        for (victim, value) in upheaval.victims {
            if !victim.kept {
                self.discard(&victim.key);
            } else if self.unsaved.contains(&victim.key) {
                self.stage(&victim.key, Some(value), false);
            }
            victims.push(victim);
        }
        if durable {
            self.stage(key, Some(value.clone()), true);
        } else {
            self.unsaved.insert(key.clone());
        }
        Written { victims, compacted: upheaval.compacted, ..self.undisturbed(Ok(())) }
    }

    /// Everything that can refuse a `SET` is asked before anything changes.
    fn check_set(&mut self, key: &Key, value: &Value, durable: bool) -> Result<(), Failure> {
        let layout @ Layout { entries, entry_size, evicted } = self.table().layout;
        match self.table().fit(key, value) {
            Fit::Free if !durable => Ok(()),
            Fit::Free | Fit::ByEvicting => self.ask_room(size(Some(value))).map_err(refused),
            Fit::Never => {
                let needed = layout.entries_for(value.as_bytes().len());
                let why = match evicted {
                    Eviction::Drop if needed <= entries => {
                        "evicting every atomic value would not free that many".into()
                    }
                    _ => format!("the instance has {entries}"),
                };
                let cause =
                    format!("the value needs {needed} entries of {entry_size} bytes, and {why}");
                Err(FailureKind::NoSpace.because(cause))
            }
        }
    }

    fn store(&mut self, key: &Key, expected: Option<Digest>) -> Result<(), Failure> {
        let value = self.value(key).map_err(refused)?;
        if expected.is_some() && expected != value.as_ref().map(Value::digest) {
            let cause = format!("the instance restarted and no longer has the last SET of {key}");
            return Err(FailureKind::ValueLost.because(cause));
        }
        if value.is_some() {
            self.ask_room(size(value.as_ref())).map_err(refused)?;
            self.table().touch(key);
            self.stage(key, value, true);
        }
        Ok(())
    }

    fn set_aside(&mut self, keys: &[Key]) -> io::Result<()> {
        for key in keys {
            if let Some(value) = self.value(key)? {
                self.disk.set_aside(key, &value)?;
                self.table().remove(key);
                self.discard(key);
            }
        }
        self.commit()
    }

    /// Removes from the disk a key that is no longer in memory. The removal is durable, or the old
    /// value could return after a crash.
    fn discard(&mut self, key: &Key) {
        self.unsaved.remove(key);
        if !matches!(self.value_on_disk(key), Ok(None)) {
            self.stage(key, None, true);
        }
    }

    fn undisturbed(&mut self, result: Result<(), Failure>) -> Written {
        Written { result, victims: Vec::new(), compacted: false, free: self.table().free() }
    }
}

/// Withdraws a report that rested on a write which failed after the disk had said it had room.
fn spoil(report: &mut Report, error: &io::Error) {
    let cause = format!("the instance's disk failed during the write ({error})");
    match report {
        Report::Written(Written { result: result @ Ok(()), .. }) => {
            *result = Err(FailureKind::OutcomeUnknown.because(cause));
        }
        Report::Value(value) => *value = Err(FailureKind::StorageFailed.because(cause)),
        _ => {}
    }
}

fn refused(error: io::Error) -> Failure {
    FailureKind::StorageFailed.because(format!("the instance's disk refused ({error})"))
}

#[cfg(test)]
mod tests;
