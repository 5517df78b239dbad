//! A change's way to the disk: staged, committed, and then written to its file. A dump takes every
//! changed value that way.
//!
//! Writing a file costs more than a key's share of a commit. So in a run of updates only the first
//! waits for its file. The other files are *late*: each is written once, with its key's last value.

use super::state::Instance;
use crate::instance::disk::{Change, Disk};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Value};
use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;

/// A dump goes in slices of this many keys or bytes, so that requests are served in between.
const DUMP_KEYS: usize = 128;
const DUMP_BYTES: usize = 4 << 20;
/// Writing more at once would be a noticeable pause.
const LATE_FILES: usize = 256;

impl<D: Disk> Instance<D> {
    /// Starts a dump of every changed value. [`continue_dump`](Self::continue_dump) does the work.
    pub fn begin_dump(&mut self) {
        self.dump_from.get_or_insert(Bound::Unbounded);
    }

    pub fn is_dumping(&self) -> bool {
        self.dump_from.is_some()
    }

    /// Whether a dump would write anything.
    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty() || !self.staged.is_empty() || self.unsaved_roster.is_some()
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
            if let Err(no_room) = self.ask_room(disk_space(value.as_ref())) {
                return self.commit().and(Err(no_room));
            }
            self.stage(&key, value, true);
            from = Bound::Excluded(key);
            if self.staged_bytes - already > DUMP_BYTES {
                break;
            }
        }
        self.commit()?;
        self.dump_from = (!finished).then_some(from);
        Ok(())
    }

    /// Makes every changed value durable and writes its file, all at once.
    pub fn dump(&mut self) -> io::Result<()> {
        self.write_late_files();
        self.dump_from = Some(Bound::Unbounded);
        while self.is_dumping() {
            self.continue_dump()?;
        }
        Ok(())
    }

    /// Whether a run of updates is under way. While it is, the caller must soon call
    /// [`write_late_files`](Self::write_late_files).
    pub fn has_late_files(&self) -> bool {
        self.late_files.is_some()
    }

    /// The run ends if there are none.
    pub fn write_late_files(&mut self) {
        self.late_files.take_if(|late| late.is_empty());
        for (key, value) in self.late_files.as_mut().map(std::mem::take).into_iter().flatten() {
            // A file that cannot be written now is left to the next dump.
            let _ = self.write_file(&key, &mut Change { value: Some(value), durable: true });
        }
    }

    /// Writes the files that these committed changes still lack, unless they can be late.
    pub(super) fn write_files_soon(&mut self, committed: BTreeMap<Key, Change>) {
        for (key, mut change) in committed.into_iter().filter(|(_, change)| change.durable) {
            match (&mut self.late_files, &change.value) {
                (Some(late), Some(value)) => _ = late.insert(key, value.clone()),
                _ => _ = self.write_file(&key, &mut change),
            }
        }
        if self.late_files.as_ref().is_some_and(|late| late.len() >= LATE_FILES) {
            self.write_late_files();
        }
    }

    /// The coordinator forgets a key as soon as it hears that it is gone. So it must not hear that
    /// while a crash could still bring the value back.
    pub(super) fn has_removals(&self) -> bool {
        self.staged.values().any(|change| change.value.is_none())
    }

    /// Asks the disk for room to stage `bytes` more. One question covers a whole turn of small values.
    pub(super) fn ask_room(&mut self, bytes: usize) -> io::Result<()> {
        let needed = self.staged_bytes + bytes;
        if self.room_for.is_none_or(|room| room < needed) {
            let plenty = 2 * needed + (1 << 20);
            let granted = self.disk.room(plenty).map(|()| plenty);
            self.room_for = Some(granted.or_else(|_| self.disk.room(needed).map(|()| needed))?);
        }
        Ok(())
    }

    pub(super) fn stage(&mut self, key: &Key, value: Option<Value>, mut durable: bool) {
        durable |= self.staged.get(key).is_some_and(|earlier| earlier.durable);
        // This change takes over the duty of writing the file.
        durable |= self.late_files.as_mut().is_some_and(|late| late.remove(key).is_some());
        if durable {
            self.unsaved.remove(key);
        }
        self.staged_bytes += disk_space(value.as_ref());
        self.staged.insert(key.clone(), Change { value, durable });
    }

    pub(super) fn keep_roster(&mut self, roster: &Roster) {
        self.unsaved_roster = Some(roster.clone());
        // Ignore the error: a full disk can still serve reads, and the next commit tries again.
        let _ = self.disk.room(0).and_then(|()| self.save_roster());
    }

    fn save_roster(&mut self) -> io::Result<()> {
        self.unsaved_roster.iter().try_for_each(|roster| self.disk.save_roster(roster))?;
        self.unsaved_roster = None;
        Ok(())
    }

    /// Commits what is staged, and then writes the files.
    pub(super) fn commit(&mut self) -> io::Result<()> {
        let mut result = Ok(());
        for (key, mut change) in self.commit_store()? {
            result = result.and(self.write_file(&key, &mut change));
        }
        result
    }

    /// Commits what is staged, and returns it for its files to be written.
    pub(super) fn commit_store(&mut self) -> io::Result<BTreeMap<Key, Change>> {
        self.save_roster()?;
        if !self.staged.is_empty() {
            let sync = self.staged.values().any(|change| change.durable);
            self.disk.commit(&self.staged, sync)?;
        }
        self.staged_bytes = 0;
        Ok(std::mem::take(&mut self.staged))
    }

    /// Writes a committed change's file, if it needs one and does not have it yet.
    pub(super) fn write_file(&mut self, key: &Key, change: &mut Change) -> io::Result<()> {
        if change.durable {
            let written = self.disk.write_file(key, change.value.as_ref());
            written.inspect_err(|_| _ = self.unsaved.insert(key.clone()))?;
            change.durable = false;
        }
        Ok(())
    }
}

/// Disk space for a value: once in the store, and once in whole blocks of its file.
pub(super) fn disk_space(value: Option<&Value>) -> usize {
    2 * value.map_or(0, |value| value.as_bytes().len()) + 4096
}
