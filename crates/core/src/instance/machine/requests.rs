//! Answering the coordinator: the offer of keys at a join, and then one turn after another.

use super::saving::disk_space;
use super::state::Instance;
use crate::instance::disk::Disk;
use crate::instance::entry_table::{Fit, Table};
use redistinto_protocol::messages::instance::{KEYS_PER_MESSAGE, Report, Request, Written};
use redistinto_protocol::{Cause, Digest, Eviction, Failure, FailureKind, Key, Layout, Value};
use std::collections::BTreeMap;
use std::io;

impl<D: Disk> Instance<D> {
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
        let mut table = self.table.take().unwrap_or_else(|| Table::new(layout, self.replacement));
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

    /// Runs one turn, after a [`join`](Self::join). An error means that an old copy, or a dropped
    /// or deleted value, could not be removed, so the instance must leave and join again.
    pub fn turn(&mut self, requests: &[Request], mut answer: impl FnMut(Report)) -> io::Result<()> {
        self.room_for = None;
        self.prefetch(requests);
        // Each report comes with the key that must be committed before it is sent, if any.
        let mut reports = Vec::with_capacity(requests.len());
        let mut changed = false;
        for request in requests {
            let before = self.before_request();
            let (report, about) = match request {
                Request::Set { key, value, durable } => {
                    let written = self.set(key, value, *durable);
                    changed |= !written.victims.is_empty();
                    (Report::Written(written), Some(key).filter(|_| *durable))
                }
                Request::Store { key, expected } => {
                    let result = self.store(key, *expected);
                    (Report::Written(self.without_evictions(result)), Some(key))
                }
                Request::Update { key, read, value } => {
                    let written = self.update(key, *read, value.as_ref());
                    changed |= !written.victims.is_empty();
                    (Report::Written(written), Some(key))
                }
                Request::Delete(key) => {
                    let result = self.delete(key);
                    (Report::Written(self.without_evictions(result)), Some(key))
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
            let served =
                before.and_then(|it| self.after_request(request, &report, it)).map(Box::new);
            let in_flight = |key: &&Key| self.staged.get(*key).is_some_and(|change| change.durable);
            let awaits_file = match request {
                Request::Update { .. } => self.late_files.is_none(),
                _ => matches!(report, Report::Written(_)),
            };
            reports.push((report, about.filter(in_flight), awaits_file, served));
        }
        let needed = changed || reports.iter().any(|(_, awaited, ..)| awaited.is_some());
        let committed = if needed { self.commit_store() } else { Ok(BTreeMap::new()) };
        let mut committed = match committed {
            Err(error) if self.has_removals() => return Err(error),
            committed => committed,
        };
        // A file that cannot be written now is left to the next dump.
        for (key, change) in committed.iter_mut().flatten().filter(|(_, c)| c.value.is_none()) {
            let _ = self.write_file(key, change);
        }
        // Each report is sent as soon as its own key's file is written, or at once if that may be late.
        for (mut report, awaited, awaits_file, served) in reports {
            match (&mut committed, awaited) {
                (Err(error), Some(_)) => retract(&mut report, error),
                (Ok(changes), Some(key)) if awaits_file => {
                    if let Some(Err(error)) = changes.get_mut(key).map(|c| self.write_file(key, c))
                    {
                        retract(&mut report, &error);
                    }
                }
                _ => {}
            }
            if let Some(served) = served {
                self.keep_served(*served, &report);
            }
            answer(report);
        }
        if requests.iter().any(|request| matches!(request, Request::Update { .. })) {
            self.late_files.get_or_insert_default();
        }
        self.write_files_soon(committed.unwrap_or_default());
        Ok(())
    }

    fn prefetch(&mut self, requests: &[Request]) {
        let is_in_memory = |key| self.table.as_ref().is_some_and(|table| table.contains(key));
        self.disk.prefetch(&mut requests.iter().filter_map(|request| match request {
            Request::Read(key) if !is_in_memory(key) => Some(key),
            _ => None,
        }));
    }

    fn set(&mut self, key: &Key, value: &Value, durable: bool) -> Written {
        if let Err(failure) = self.check_set(key, value, durable) {
            return self.without_evictions(Err(failure));
        }
        let displaced = self.table().set(key, value);
        let mut victims = Vec::new();
        for (victim, value) in displaced.victims {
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
        Written { victims, compacted: displaced.compacted, ..self.without_evictions(Ok(())) }
    }

    /// Everything that can refuse a `SET` is asked before anything changes.
    fn check_set(&mut self, key: &Key, value: &Value, durable: bool) -> Result<(), Failure> {
        let layout @ Layout { entries, entry_size, evicted } = self.table().layout;
        match self.table().fit(key, value) {
            Fit::Free if !durable => Ok(()),
            Fit::Free | Fit::ByEvicting => self.ask_room(disk_space(Some(value))).map_err(refused),
            Fit::Never => {
                let needed = layout.entries_for(value.as_bytes().len());
                Err(FailureKind::NoSpace.because(match evicted {
                    Eviction::Drop if needed <= entries => {
                        Cause::TooFewVictims { needed, entry_size }
                    }
                    _ => Cause::LargerThanMemory { needed, entry_size, entries },
                }))
            }
        }
    }

    fn store(&mut self, key: &Key, expected: Option<Digest>) -> Result<(), Failure> {
        let value = self.value(key).map_err(refused)?;
        if expected.is_some() && expected != value.as_ref().map(Value::digest) {
            return Err(FailureKind::ValueLost.because(Cause::SetLost(key.clone())));
        }
        if value.is_some() {
            self.ask_room(disk_space(value.as_ref())).map_err(refused)?;
            self.table().touch(key);
            self.stage(key, value, true);
        }
        Ok(())
    }

    fn update(&mut self, key: &Key, read: Option<Digest>, value: Option<&Value>) -> Written {
        let result = match (self.value(key), value) {
            (Err(error), _) => Err(refused(error)),
            (Ok(found), _) if found.as_ref().map(Value::digest) != read => {
                Err(FailureKind::ValueLost.because(Cause::Changed(key.clone())))
            }
            (Ok(_), Some(value)) => return self.set(key, value, true),
            (Ok(_), None) if self.unsaved.contains(key) => self.store(key, None),
            (Ok(_), None) => Ok(()),
        };
        self.without_evictions(result)
    }

    fn delete(&mut self, key: &Key) -> Result<(), Failure> {
        self.ask_room(disk_space(None)).map_err(refused)?;
        self.table().remove(key);
        self.discard(key);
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

    fn without_evictions(&mut self, result: Result<(), Failure>) -> Written {
        Written { result, victims: Vec::new(), compacted: false, free: self.table().free() }
    }
}

/// Changes a report that counted on a write which has failed, although the disk had room.
fn retract(report: &mut Report, error: &io::Error) {
    let cause = Cause::InstanceDiskFailed(error.to_string());
    match report {
        Report::Written(Written { result: result @ Ok(()), .. }) => {
            *result = Err(FailureKind::OutcomeUnknown.because(cause));
        }
        Report::Value(value) => *value = Err(FailureKind::StorageFailed.because(cause)),
        _ => {}
    }
}

fn refused(error: io::Error) -> Failure {
    FailureKind::StorageFailed.because(Cause::InstanceDiskRefused(error.to_string()))
}
