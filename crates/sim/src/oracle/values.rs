//! What a key's value may be.
//!
//! No two writes have the same value. A key's writes are numbered from 1 in the order in which they
//! left the coordinator, and 0 stands for no value. A key's *floor* is the oldest write that a
//! read may still find. A read must also never find a write that was refused.
//! A delete is a write too, which a read finds as no value.

use redistinto_protocol::{Digest, Eviction, Key, Value};
use std::collections::BTreeMap;

type Version = usize;

/// What a read may find, as of when it began.
#[derive(Clone, Copy)]
pub struct Floor {
    version: Version,
    /// The floor instead, if a crash comes while the read waits for its instance.
    confirmed: Version,
    losses: u64,
}

/// A write that the coordinator has sent to an instance.
#[derive(Clone, Debug)]
pub struct Write {
    pub key: Key,
    version: Version,
    /// [`Values::losses`] when it was sent.
    losses: u64,
}

struct Written {
    /// `None` for a delete.
    value: Option<Value>,
    by_client: bool,
    refused: bool,
    confirmed: bool,
}

#[derive(Default)]
struct History {
    writes: Vec<Written>,
    /// The last write that was confirmed as durable. No crash takes the floor below it.
    confirmed: Version,
    floor: Version,
    /// The last write that a disk has synced, and the last that reached a key file.
    synced: Version,
    in_file: Version,
    /// The writes up to this one may have been dropped by an eviction.
    dropped: Version,
}

impl History {
    fn version(&self, value: &Value) -> Option<Version> {
        self.writes
            .iter()
            .position(|written| written.value.as_ref() == Some(value))
            .map(|at| at + 1)
    }

    fn with_digest(&self, digest: Digest) -> Version {
        let has_it = |written: &Written| written.value.as_ref().map(Value::digest) == Some(digest);
        self.writes.iter().position(has_it).expect("an update read an invented value") + 1
    }

    /// Whether the key may have no value after this write, because of an eviction or a delete.
    fn may_be_gone(&self, version: Version) -> bool {
        let deletes = |write: &Written| write.value.is_none() && !write.refused;
        version <= self.dropped || self.writes[version - 1..].iter().any(deletes)
    }

    fn confirm(&mut self, key: &Key, version: Version) {
        if !self.may_be_gone(version) {
            assert!(
                self.synced >= version,
                "write {version} of {key} was confirmed before it was synced"
            );
        }
        self.writes[..version].last_mut().into_iter().for_each(|write| write.confirmed = true);
        self.confirmed = self.confirmed.max(version);
        self.floor = self.floor.max(version);
    }
}

pub struct Values {
    evicted: Eviction,
    keys: BTreeMap<Key, History>,
    /// How many crashes so far may have lost values that were not stored.
    losses: u64,
}

impl Values {
    pub fn new(evicted: Eviction) -> Self {
        Self { evicted, keys: BTreeMap::new(), losses: 0 }
    }

    pub fn sent(&mut self, key: &Key, value: &Value, by_client: bool) -> Write {
        let history = self.of(key);
        assert!(history.version(value).is_none(), "the write of {value} to {key} was sent twice");
        history.writes.push(Written {
            value: Some(value.clone()),
            by_client,
            refused: false,
            confirmed: false,
        });
        Write { key: key.clone(), version: history.writes.len(), losses: self.losses }
    }

    pub fn sent_delete(&mut self, key: &Key) -> Write {
        let history = self.of(key);
        history.writes.push(Written {
            value: None,
            by_client: true,
            refused: false,
            confirmed: false,
        });
        Write { key: key.clone(), version: history.writes.len(), losses: self.losses }
    }

    /// A `SET` has succeeded: reads must find it, unless a crash since its sending may have lost it.
    pub fn set(&mut self, write: &Write) {
        if write.losses == self.losses {
            self.of(&write.key).floor = write.version;
        }
    }

    pub fn refused(&mut self, write: &Write) {
        self.of(&write.key).writes[write.version - 1].refused = true;
    }

    /// A client's write has succeeded, or the `STORE` after a `SET`. Only an update's file may be late.
    pub fn stored(&mut self, Write { key, version, .. }: &Write, is_update: bool) {
        let history = self.of(key);
        history.confirm(key, *version);
        let in_file = is_update || history.in_file >= *version || history.may_be_gone(*version);
        assert!(in_file, "write {version} of {key} was confirmed before its file was written");
    }

    /// A `STORE` with no `SET` of its own has succeeded, and confirms whichever value the key had.
    pub fn stored_as_found(&mut self, key: &Key) {
        let history = self.of(key);
        history.confirm(key, history.floor);
    }

    pub fn floor(&mut self, key: &Key) -> Floor {
        let History { floor: version, confirmed, .. } = *self.of(key);
        Floor { version, confirmed, losses: self.losses }
    }

    pub fn read(&mut self, key: &Key, floor: Floor, found: Option<&Value>) {
        let floor = if floor.losses == self.losses { floor.version } else { floor.confirmed };
        let history = self.of(key);
        let last = |history: &History| {
            history.writes[floor - 1].value.as_ref().map_or("deleted".into(), Value::to_string)
        };
        let Some(value) = found else {
            return assert!(
                history.may_be_gone(floor),
                "a value was lost: {key} was {}",
                last(history)
            );
        };
        let Some(version) = history.version(value) else {
            panic!("a value was invented: {key} is {value}")
        };
        assert!(
            version >= floor,
            "an old value came back: {key} is {value} after {}",
            last(history)
        );
        let Written { by_client, refused, .. } = history.writes[version - 1];
        assert!(!refused, "a refused write took effect: {key} is {value}");
        // No one sees a client's write before it is durable.
        if by_client {
            history.confirm(key, version);
        }
    }

    /// An update's write is confirmed. It must have read the last write before it that stands.
    pub fn built_on(&mut self, Write { key, version, .. }: &Write, read: Option<Digest>) {
        let history = self.of(key);
        let earlier = &history.writes[..version - 1];
        let last = earlier.iter().rposition(|write| write.confirmed).map_or(0, |at| at + 1);
        let is_sound = match read.map(|digest| history.with_digest(digest)) {
            Some(read) => read >= last && !history.writes[read - 1].refused,
            None => history.may_be_gone(last),
        };
        assert!(is_sound, "an update of {key} was built on a value that did not stand");
    }

    /// An update that wrote nothing is confirmed. What it read must be durable, even if an ESI set it.
    pub fn read_durably(&mut self, key: &Key, floor: Floor, read: Option<Digest>) {
        let history = self.of(key);
        let version = read.map(|digest| history.with_digest(digest));
        let value = version.and_then(|version| history.writes[version - 1].value.clone());
        self.read(key, floor, value.as_ref());
        version.into_iter().for_each(|version| self.of(key).confirm(key, version));
    }

    pub fn synced(&mut self, key: &Key, value: &Value) {
        let history = self.of(key);
        history.synced =
            history.synced.max(history.version(value).expect("a disk got an invented value"));
    }

    pub fn wrote_file(&mut self, key: &Key, value: &Value) {
        let history = self.of(key);
        let version = history.version(value).expect("a file got an invented value");
        history.in_file = history.in_file.max(version);
    }

    /// An instance has removed the key. A read may then find no value, but only under `drop` or
    /// after a delete.
    pub fn dropped(&mut self, key: &Key) {
        if self.evicted == Eviction::Drop {
            let history = self.of(key);
            history.dropped = history.writes.len();
        }
    }

    /// An instance's turn has failed before it sent its reports. It may have dropped values that
    /// were never on disk, and the oracle cannot know which.
    pub fn victims_went_unreported(&mut self) {
        if self.evicted == Eviction::Drop {
            self.unstored_may_be_lost();
        }
    }

    /// An instance has lost its memory, or the coordinator some records.
    pub fn unstored_may_be_lost(&mut self) {
        self.losses += 1;
        self.keys.values_mut().for_each(|history| history.floor = history.confirmed);
    }

    fn of(&mut self, key: &Key) -> &mut History {
        self.keys.entry(key.clone()).or_default()
    }
}
