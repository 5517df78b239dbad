//! The instance's state machine.
//!
//! It works in *turns*: all the requests that have arrived are applied to memory, their changes go
//! to disk in one commit with at most one sync, and only then are they answered. That is group
//! commit, and it is also why no reader sees a client's write before it is durable.

use crate::table::{Fit, Table};
use crate::{Change, Disk};
use redistinto_protocol::messages::instance::{KEYS_PER_MESSAGE, Report, Request, Written};
use redistinto_protocol::{
    Digest, Eviction, Failure, FailureKind, Key, Layout, Replacement, Value,
};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;

/// A dump goes in slices of this many keys or bytes, so that requests are served in between.
const DUMP_KEYS: usize = 128;
const DUMP_BYTES: usize = 4 << 20;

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
}

impl<D: Disk> Instance<D> {
    pub fn new(disk: D, replacement: Replacement) -> Self {
        let (table, unsaved, staged, staged_bytes, room_for, dump_from) = Default::default();
        Self { disk, replacement, table, unsaved, staged, staged_bytes, room_for, dump_from }
    }

    pub fn disk(&mut self) -> &mut D {
        &mut self.disk
    }

    /// Takes the coordinator's sizes, and returns the offer of all its keys.
    pub fn join(&mut self, layout: Layout) -> io::Result<Vec<Report>> {
        if self.has_removals() {
            self.commit().map_err(|trouble| trouble.error)?;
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
        Ok(offers.chain([done]).collect())
    }

    /// Runs one turn, after a [`join`](Self::join). An error means that an old copy or a dropped
    /// value could not be removed, so the instance must leave and join again.
    pub fn turn(&mut self, requests: &[Request]) -> io::Result<Vec<Report>> {
        self.room_for = None;
        let mut reports = Vec::with_capacity(requests.len());
        // The reports that stand only if their key's change reaches the disk.
        let mut awaiting: Vec<(usize, &Key)> = Vec::new();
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
                Request::Joined => continue,
            };
            let in_flight = |key: &&Key| self.staged.get(key).is_some_and(|change| change.durable);
            awaiting.extend(about.filter(in_flight).map(|key| (reports.len(), key)));
            reports.push(report);
        }
        if (changed || !awaiting.is_empty())
            && let Err(trouble) = self.commit()
        {
            if self.has_removals() {
                return Err(trouble.error);
            }
            for (at, _) in awaiting.into_iter().filter(|(_, key)| trouble.touches(key)) {
                trouble.spoil(&mut reports[at]);
            }
        }
        Ok(reports)
    }

    /// Starts a dump of every changed value. [`continue_dump`](Self::continue_dump) does the work.
    pub fn begin_dump(&mut self) {
        self.dump_from.get_or_insert(Bound::Unbounded);
    }

    pub fn is_dumping(&self) -> bool {
        self.dump_from.is_some()
    }

    /// Whether a dump would write anything.
    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty() || !self.staged.is_empty()
    }

    /// Does one slice of the dump. An error ends the dump and loses nothing.
    pub fn continue_dump(&mut self) -> io::Result<()> {
        let Some(mut from) = self.dump_from.take() else { return Ok(()) };
        self.room_for = None;
        let (mut finished, already) = (false, self.staged_bytes);
        for _ in 0..DUMP_KEYS {
            let Some(key) = self.unsaved.range((from.clone(), Bound::Unbounded)).next().cloned()
            else {
                finished = true;
                break;
            };
            let value = self.value(&key)?;
            if let Err(no_room) = self.ask_room(size(value.as_ref())) {
                return self.commit().map_err(|trouble| trouble.error).and(Err(no_room));
            }
            self.stage(&key, value, true);
            from = Bound::Excluded(key);
            if self.staged_bytes - already > DUMP_BYTES {
                break;
            }
        }
        self.commit().map_err(|trouble| trouble.error)?;
        self.dump_from = (!finished).then_some(from);
        Ok(())
    }

    /// Makes every changed value durable and writes its file, all at once.
    pub fn dump(&mut self) -> io::Result<()> {
        self.dump_from = Some(Bound::Unbounded);
        while self.is_dumping() {
            self.continue_dump()?;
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
        self.commit().map_err(|trouble| trouble.error)
    }

    /// Removes from the disk a key that is no longer in memory. The removal is durable, or the old
    /// value could return after a crash.
    fn discard(&mut self, key: &Key) {
        self.unsaved.remove(key);
        if !matches!(self.value_on_disk(key), Ok(None)) {
            self.stage(key, None, true);
        }
    }

    /// The coordinator forgets a key as soon as it hears that it is gone. So it must not hear that
    /// while a crash could still bring the value back.
    fn has_removals(&self) -> bool {
        self.staged.values().any(|change| change.value.is_none())
    }

    fn undisturbed(&mut self, result: Result<(), Failure>) -> Written {
        Written { result, victims: Vec::new(), compacted: false, free: self.table().free() }
    }

    /// Asks the disk for room to stage `bytes` more. One question covers a whole turn of small values.
    fn ask_room(&mut self, bytes: usize) -> io::Result<()> {
        let needed = self.staged_bytes + bytes;
        if self.room_for.is_none_or(|room| room < needed) {
            let plenty = 2 * needed + (1 << 20);
            let granted = self.disk.room(plenty).map(|()| plenty);
            self.room_for = Some(granted.or_else(|_| self.disk.room(needed).map(|()| needed))?);
        }
        Ok(())
    }

    fn stage(&mut self, key: &Key, value: Option<Value>, mut durable: bool) {
        durable |= self.staged.get(key).is_some_and(|earlier| earlier.durable);
        if durable {
            self.unsaved.remove(key);
        }
        self.staged_bytes += size(value.as_ref());
        self.staged.insert(key.clone(), Change { value, durable });
    }

    /// Commits what is staged, and then writes the files.
    fn commit(&mut self) -> Result<(), Trouble> {
        if self.staged.is_empty() {
            return Ok(());
        }
        let sync = self.staged.values().any(|change| change.durable);
        self.disk.commit(&self.staged, sync).map_err(|error| Trouble { error, files: None })?;
        self.staged_bytes = 0;
        let (mut failed, mut last_error) = (BTreeSet::new(), None);
        for (key, change) in std::mem::take(&mut self.staged) {
            if change.durable
                && let Err(error) = self.disk.write_file(&key, change.value.as_ref())
            {
                self.unsaved.insert(key.clone());
                failed.insert(key);
                last_error = Some(error);
            }
        }
        last_error.map_or(Ok(()), |error| Err(Trouble { error, files: Some(failed) }))
    }
}

/// A commit that went wrong after the disk had said it had room.
struct Trouble {
    error: io::Error,
    /// The keys whose files could not be written, if the commit itself worked.
    files: Option<BTreeSet<Key>>,
}

impl Trouble {
    fn touches(&self, key: &Key) -> bool {
        self.files.as_ref().is_none_or(|files| files.contains(key))
    }

    fn spoil(&self, report: &mut Report) {
        let cause = format!("the instance's disk failed during the write ({})", self.error);
        match report {
            Report::Written(Written { result: result @ Ok(()), .. }) => {
                *result = Err(FailureKind::OutcomeUnknown.because(cause));
            }
            Report::Value(value) if self.files.is_none() => {
                *value = Err(FailureKind::StorageFailed.because(cause));
            }
            _ => {}
        }
    }
}

fn refused(error: io::Error) -> Failure {
    FailureKind::StorageFailed.because(format!("the instance's disk refused ({error})"))
}

/// Disk space for a value: once in the store, and once in whole blocks of its file.
fn size(value: Option<&Value>) -> usize {
    2 * value.map_or(0, |value| value.as_bytes().len()) + 4096
}

#[cfg(test)]
mod tests;
