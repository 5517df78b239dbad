//! All that an instance asks of its disk, so that a simulation can stand in for one.

use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Key, Value};
use std::{collections::BTreeMap, io};

/// A value on its way to disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// `None` removes the key.
    pub value: Option<Value>,
    /// Whether it must survive a loss of power and appear in the key's file. An evicted value that
    /// has had no `STORE` needs neither yet.
    pub durable: bool,
}

pub trait Disk {
    /// The committed value.
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>>;

    /// Says which values are about to be read, so that a distant disk can fetch them together.
    fn prefetch(&mut self, _keys: &mut dyn Iterator<Item = &Key>) {}

    /// Visits every committed value, in the byte order of the keys.
    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()>;

    /// Fails if the disk would refuse a commit of this many bytes. It writes nothing.
    fn room(&mut self, bytes: usize) -> io::Result<()>;

    /// Writes the changes; after an error it is unknown which of them were written. With `sync`,
    /// this and every earlier commit survive a loss of power.
    fn commit(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()>;

    /// Writes or removes a key's plain file.
    fn write_file(&mut self, key: &Key, value: Option<&Value>) -> io::Result<()>;

    /// The roster that was last saved.
    fn roster(&mut self) -> io::Result<Option<Roster>>;

    /// Keeps the roster, durably.
    fn save_roster(&mut self, roster: &Roster) -> io::Result<()>;

    /// Durably keeps a copy of a value that is about to be removed.
    fn set_aside(&mut self, key: &Key, value: &Value) -> io::Result<()>;
}
