//! The real disk: the embedded store, and one plain file for each key.
//!
//! The store is the durable record. A key's file is written in place after its commit and is not
//! synced, because replacing and syncing a file costs ten times the commit. So a crash can tear a
//! file, and [`recovery`](crate::recovery) then mends it from the store.
//!
//! | Name in the store | Bytes |
//! |---|---|
//! | `k` + key | the value |
//! | `clean` | present after a clean stop: 1 if capitals are encoded in file names, else 0 |

use crate::file_names::FileNames;
use crate::key_files;
use crate::{Change, Disk};
use redistinto_protocol::{Key, Value};
use redistinto_store::{Durability, Store};
use rustix::io::Errno;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, Write};

pub const CLEAN: &[u8] = b"clean";
const KEYS: &[u8] = b"k";
const OBSTACLES: [Errno; 4] = [Errno::LOOP, Errno::ISDIR, Errno::NXIO, Errno::ACCESS];

pub struct Mount {
    pub store: Store,
    pub names: FileNames,
    /// Keys whose file name is taken by something that could be no value. It is set aside before
    /// the key's first write.
    pub obstructed: HashSet<Key>,
}

impl Mount {
    /// Records that the files hold every value, so that they count at the next start.
    pub fn mark_clean(&mut self) -> io::Result<()> {
        self.store.folder().sync_files()?;
        let encoding = [u8::from(self.names.ignores_case)];
        self.store.commit([(CLEAN.into(), Some(encoding))], Durability::Synced)
    }
}

impl Disk for Mount {
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>> {
        self.store.get(&stored_name(key))?.map(|bytes| valid(Value::from_bytes(bytes))).transpose()
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()> {
        self.store.scan(KEYS, |key, value| {
            let key = str::from_utf8(key).ok().and_then(|key| key.parse().ok());
            visit(valid(key)?, valid(Value::from_bytes(value))?);
            Ok(())
        })
    }

    fn room(&mut self, bytes: usize) -> io::Result<()> {
        self.store.room(bytes)
    }

    fn commit(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        let changes = changes
            .iter()
            .map(|(key, change)| (stored_name(key), change.value.as_ref().map(Value::as_bytes)));
        self.store.commit(changes, if sync { Durability::Synced } else { Durability::Written })
    }

    fn write_file(&mut self, key: &Key, value: Option<&Value>) -> io::Result<()> {
        let (name, folder) = (self.names.name(key), self.store.folder());
        if self.obstructed.contains(key) {
            folder.set_aside(&name)?;
            self.obstructed.remove(key);
        }
        let write = |folder: &File| match value {
            Some(value) => key_files::write(folder, &name, value.as_bytes()),
            None => key_files::remove(folder, &name),
        };
        match write(folder.handle()) {
            // Someone has put a link, a folder, a pipe or a read-only file in its place.
            Err(error)
                if Errno::from_io_error(&error).is_some_and(|errno| OBSTACLES.contains(&errno)) =>
            {
                let aside = folder.set_aside(&name)?.ok_or(error)?;
                tracing::warn!("the file of {key} could not be written; it is now {aside:?}");
                write(folder.handle())
            }
            written => written,
        }
    }

    fn set_aside(&mut self, key: &Key, value: &Value) -> io::Result<()> {
        let path = self.store.folder().aside(&self.names.name(key))?;
        let mut file = File::create_new(&path)?;
        file.write_all(value.as_bytes())?;
        file.sync_all()?;
        tracing::info!("{key} has moved to another instance; the old copy is now {path:?}");
        path.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
    }
}

fn stored_name(key: &Key) -> Vec<u8> {
    [KEYS, key.as_str().as_bytes()].concat()
}

fn valid<T>(parsed: Option<T>) -> io::Result<T> {
    parsed.ok_or_else(|| io::Error::other("the store holds bytes that are no key or value"))
}
