//! All that the instance's machine remembers.

use crate::instance::disk::{Change, Disk};
use crate::instance::entry_table::Table;
use redistinto_protocol::activity::Served;
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Replacement, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Bound;

pub struct Instance<D> {
    pub(super) disk: D,
    pub(super) replacement: Replacement,
    /// Absent until the coordinator has given the sizes.
    pub(super) table: Option<Table>,
    /// Keys whose value is newer than the durable one and its file.
    pub(super) unsaved: BTreeSet<Key>,
    /// Changes for the next commit. After a failed one they stay, so that none is lost.
    pub(super) staged: BTreeMap<Key, Change>,
    pub(super) staged_bytes: usize,
    /// During a run of updates, the durable values whose files are still to be written.
    pub(super) late_files: Option<BTreeMap<Key, Value>>,
    /// How many staged bytes the disk has said it has room for, in this turn.
    pub(super) room_for: Option<usize>,
    /// Where the dump in progress goes on.
    pub(super) dump_from: Option<Bound<Key>>,
    /// A roster that the disk has not taken yet. It is saved before any later value is.
    pub(super) unsaved_roster: Option<Roster>,
    /// The requests that the commentary has yet to show, if there is a commentary.
    pub(super) served: Option<Vec<Served>>,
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
            late_files: None,
            room_for,
            dump_from,
            unsaved_roster,
            served: None,
        }
    }

    pub fn disk(&mut self) -> &mut D {
        &mut self.disk
    }

    /// What it knows of its cluster, unless it has never joined one.
    pub fn roster(&mut self) -> io::Result<Option<Roster>> {
        self.unsaved_roster.clone().map_or_else(|| self.disk.roster(), |roster| Ok(Some(roster)))
    }

    pub(super) fn table(&mut self) -> &mut Table {
        self.table.as_mut().expect("requests come after a join")
    }

    /// The key's value, wherever it is.
    pub(super) fn value(&mut self, key: &Key) -> io::Result<Option<Value>> {
        match self.table.as_ref().and_then(|table| table.get(key)) {
            Some(value) => Ok(Some(value)),
            None => self.value_on_disk(key),
        }
    }

    pub(super) fn value_on_disk(&mut self, key: &Key) -> io::Result<Option<Value>> {
        match self.staged.get(key) {
            Some(change) => Ok(change.value.clone()),
            None => self.disk.get(key),
        }
    }
}
