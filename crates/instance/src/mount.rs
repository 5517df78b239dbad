//! The real disk: the store, and one plain file for each key.
//!
//! The store is the durable record. A key's file is written in place after its commit and is not
//! synced, because replacing and syncing a file costs ten times the commit. So a crash can tear a
//! file, and [`recovery`](crate::recovery) then rewrites it from the store. On etcd the files are
//! [only copies](crate::copies).
//!
//! | Name in the store | Bytes |
//! |---|---|
//! | `k` + key | the value |
//! | `u` + key | nothing: the key's file is one that the user wrote |
//! | `cluster` | [the roster](roster) |
//! | `started` | nothing: the folder's first start has finished |
//! | `clean` | present after a clean stop: [how the files are named](FileNames::to_byte) |
//! | `fingerprint` | after a clean stop: [a hash of the files' metadata](crate::fingerprint) |

use crate::copies::Copies;
use crate::file_names::FileNames;
use crate::key_files::{self, OpenFile};
use crate::roster;
use foldhash::{HashMap, HashSet};
use redistinto_core::instance::{Change, Disk};
use redistinto_protocol::messages::instance::Roster;
use redistinto_protocol::{Digest, Key, Value};
use redistinto_store::{Durability, Store};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;

pub const CLEAN: &[u8] = b"clean";
pub const STARTED: &[u8] = b"started";
const KEYS: &[u8] = b"k";
const USER_FILES: &[u8] = b"u";
/// How many files stay open after a write.
const RECENT_FILES: usize = 128;

pub struct Mount {
    pub store: Store,
    pub names: FileNames,
    /// What the instance last wrote to each file that is behind the store; `None` if it wrote no
    /// such file. Every other file should hold its key's committed value.
    last_written: HashMap<Key, Option<Digest>>,
    /// Keys whose file the user wrote. That file is set aside when the key is next written.
    user_files: HashSet<Key>,
    /// Keys that have left `user_files`. The next commit removes their `u` records.
    former_user_files: Vec<Key>,
    /// The files that were written last, and what they hold. That saves the next write a read of the store.
    recent: HashMap<Key, (Digest, Option<OpenFile>)>,
    /// On etcd this takes the place of the four above.
    copies: Option<Copies>,
}

impl Mount {
    pub fn new(store: Store, names: FileNames) -> Self {
        let (last_written, user_files, former_user_files, recent) = Default::default();
        let copies = store.is_in_etcd().then(Copies::default);
        Self { store, names, last_written, user_files, former_user_files, recent, copies }
    }

    /// Writes one of the copies that a new term still lacks. Returns false if there is none.
    pub fn write_missing_copy(&mut self) -> bool {
        let missing = self.copies.as_mut().and_then(|copies| copies.missing.as_mut()?.pop());
        // Only the read can fail, which ends the term, and the server learns that by itself.
        missing.is_some_and(|key| {
            self.get(&key).and_then(|value| self.write_file(&key, value.as_ref())).is_ok()
        })
    }

    /// Reads which files the user wrote. To be called before any file is written.
    pub fn load_user_files(&mut self) -> io::Result<()> {
        self.store.scan(USER_FILES, |key, _| {
            self.user_files.insert(parse_key(key)?);
            Ok(())
        })
    }

    /// Commits, without syncing, the values of files that the user wrote or removed.
    pub fn import(&mut self, files: &[(&Key, Option<Value>)]) -> io::Result<()> {
        let records = files.iter().flat_map(|(key, value)| {
            let bytes = value.as_ref().map(Value::as_bytes);
            [(record(KEYS, key), bytes), (record(USER_FILES, key), bytes.map(|_| &[][..]))]
        });
        self.store.commit(records, Durability::Written)
    }

    /// Sets aside whatever has the name of the key's file, and writes the file from the store.
    pub fn restore_file(&mut self, key: &Key) -> io::Result<()> {
        self.last_written.insert(key.clone(), None);
        let value = self.get(key)?;
        self.write_file(key, value.as_ref())
    }

    /// Records that the files hold every value, so that the next start trusts them over the store.
    pub fn mark_clean(&mut self) -> io::Result<()> {
        self.store.folder().sync_files()?;
        let former = self.former_user_files.drain(..).map(|key| (record(USER_FILES, &key), None));
        let clean = (CLEAN.into(), Some([self.names.to_byte()]));
        self.store.commit(former.chain([clean]), Durability::Synced)
    }

    fn last_written(&mut self, key: &Key) -> io::Result<Option<Digest>> {
        match (self.last_written.get(key), self.recent.get(key)) {
            (Some(digest), _) => Ok(*digest),
            (None, Some((digest, _))) => Ok(Some(*digest)),
            (None, None) if self.user_files.contains(key) => Ok(None),
            (None, None) => Ok(self.get(key)?.as_ref().map(Value::digest)),
        }
    }
}

impl Disk for Mount {
    fn get(&mut self, key: &Key) -> io::Result<Option<Value>> {
        self.store.get(&record(KEYS, key))?.map(|bytes| valid(Value::from_bytes(bytes))).transpose()
    }

    fn prefetch(&mut self, keys: &mut dyn Iterator<Item = &Key>) {
        self.store.prefetch(keys.map(|key| record(KEYS, key)));
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Key, Value)) -> io::Result<()> {
        let unlisted = self.copies.as_mut().filter(|copies| copies.missing.is_none());
        let mut missing = unlisted.map(|copies| copies.missing.insert(Vec::new()));
        self.store.scan(KEYS, |key, value| {
            let key = parse_key(key)?;
            missing.iter_mut().for_each(|missing| missing.push(key.clone()));
            visit(key, valid(Value::from_bytes(value))?);
            Ok(())
        })
    }

    fn room(&mut self, bytes: usize) -> io::Result<()> {
        self.store.room(bytes)
    }

    fn commit(&mut self, changes: &BTreeMap<Key, Change>, sync: bool) -> io::Result<()> {
        let are_copies = self.copies.is_some();
        // After the commit, the store no longer says what these keys' files should hold.
        for key in changes.keys().filter(|_| !are_copies) {
            let digest = self.last_written(key)?;
            self.last_written.insert(key.clone(), digest);
        }
        let changes = changes
            .iter()
            .map(|(key, change)| (record(KEYS, key), change.value.as_ref().map(Value::as_bytes)));
        let former = self.former_user_files.drain(..).map(|key| (record(USER_FILES, &key), None));
        let durability = if sync { Durability::Synced } else { Durability::Written };
        self.store.commit(changes.chain(former), durability)
    }

    fn write_file(&mut self, key: &Key, value: Option<&Value>) -> io::Result<()> {
        if let Some(copies) = &mut self.copies {
            copies.write(self.store.folder(), &self.names.name(key), value);
            return Ok(());
        }
        let last_written = self.last_written(key)?;
        let mut kept = self.recent.remove(key).and_then(|(_, file)| file);
        let name = self.names.name(key);
        key_files::write(self.store.folder(), &name, last_written, value, &mut kept)?;
        if self.recent.len() == RECENT_FILES {
            self.recent.clear();
        }
        self.recent.extend(value.map(|value| (key.clone(), (value.digest(), kept))));
        self.last_written.remove(key);
        self.former_user_files.extend(self.user_files.take(key));
        Ok(())
    }

    fn roster(&mut self) -> io::Result<Option<Roster>> {
        self.store.get(roster::NAME)?.map(|bytes| valid(roster::decode(&bytes))).transpose()
    }

    fn save_roster(&mut self, roster: &Roster) -> io::Result<()> {
        let change = (roster::NAME.into(), Some(roster::encode(roster)));
        self.store.commit([change], Durability::Synced)
    }

    fn set_aside(&mut self, key: &Key, value: &Value) -> io::Result<()> {
        let (file, path) =
            key_files::copy_aside(self.store.folder(), &self.names.name(key), value)?;
        file.sync_all()?;
        tracing::info!("{key} has moved to another instance; the old copy is now {path:?}");
        path.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
    }
}

fn record(prefix: &[u8], key: &Key) -> Vec<u8> {
    [prefix, key.as_str().as_bytes()].concat()
}

fn parse_key(bytes: &[u8]) -> io::Result<Key> {
    valid(str::from_utf8(bytes).ok().and_then(|key| key.parse().ok()))
}

fn valid<T>(parsed: Option<T>) -> io::Result<T> {
    parsed.ok_or_else(|| io::Error::other("the store holds bytes that are no key or value"))
}
