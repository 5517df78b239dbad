//! [`Record`]s in the embedded store. Numbers are big-endian.
//!
//! | Name | Bytes |
//! |---|---|
//! | `i` + instance number (4) | folder identity (8), then the name |
//! | `k` + key | instance number (4) |
//! | `o` + instance number (4) + key | nothing: that instance has an old copy |
//! | `fence` | the ceiling of fencing numbers (8) |
//! | `leases` | the lease in microseconds (8), present while a client may hold a token |

use crate::{InstanceId, Record, Saved};
use redistinto_protocol::{Fence, FolderId};
use redistinto_store::{Durability, Folder, OpenError, Store};
use std::collections::BTreeMap;
use std::{io, path::Path, str::FromStr, time::Duration};

const OWNER: &str = "the coordinator";

pub struct Ledger(Store);

impl Ledger {
    /// A `fresh` start sets the old state and the files `also` aside.
    pub fn open(path: &Path, fresh: bool, also: &[String]) -> Result<(Self, Saved), OpenError> {
        let identity = redistinto_host::random() as u64;
        let (mut carried, mut folder) = (Vec::new(), None);
        if fresh {
            // Clients of the previous life know nothing of `--fresh`: their leases still run, and
            // their fencing numbers still count.
            match Store::open(Folder::lock(path)?, OWNER, identity) {
                Ok(store) if store.is_new() => return Ok((Self(store), Saved::default())),
                Ok(mut store) => {
                    for name in [&b"fence"[..], b"leases"] {
                        let bytes = store.get(name).ok().flatten();
                        carried.extend(bytes.and_then(|bytes| decode(name, &bytes)));
                    }
                    folder = Some(store.into_folder());
                }
                Err(error) => tracing::debug!("the old state is unreadable: {error}"),
            }
        }
        let mut folder = folder.map_or_else(|| Folder::lock(path), Ok)?;
        if fresh && let Some(aside) = folder.start_fresh(OWNER, also)? {
            tracing::info!("starting fresh; the old state is now in {aside:?}");
        }
        let mut ledger = Self(Store::open(folder, OWNER, identity)?);
        match ledger.resume(carried) {
            Ok(saved) => Ok((ledger, saved)),
            Err(cause) => Err(ledger.0.refuse(cause)),
        }
    }

    /// Reads everything before it writes anything, so that a damaged store is left as it was.
    fn resume(&mut self, carried: Vec<Record>) -> io::Result<Saved> {
        let mut saved = self.load()?;
        for record in &carried {
            saved.apply(record.clone()).map_err(io::Error::other)?;
        }
        // The sync also covers what a killed process had written but not synced.
        if !self.0.is_new() || !carried.is_empty() {
            self.write(carried, Durability::Synced)?;
        }
        Ok(saved)
    }

    fn load(&mut self) -> io::Result<Saved> {
        // In byte order the instances come before the keys that name them.
        let mut saved = Saved::default();
        self.0.scan(b"", |name, bytes| {
            let record = decode(name, bytes).ok_or("it holds bytes that are no record");
            record.and_then(|record| saved.apply(record)).map_err(io::Error::other)
        })?;
        Ok(saved)
    }

    pub fn folder(&mut self) -> &mut Folder {
        self.0.folder()
    }

    pub fn write(
        &mut self,
        records: impl IntoIterator<Item = Record>,
        durability: Durability,
    ) -> io::Result<()> {
        // The last record under a name is the one that counts.
        let changes: BTreeMap<_, _> = records.into_iter().map(encode).collect();
        self.0.commit(changes, durability)
    }
}

fn encode(record: Record) -> (Vec<u8>, Option<Vec<u8>>) {
    match record {
        Record::Instance(id, name, folder) => (
            [&b"i"[..], &id.0.to_be_bytes()].concat(),
            Some([&folder.0.to_be_bytes(), name.as_str().as_bytes()].concat()),
        ),
        Record::Home(key, id) => {
            ([b"k", key.as_str().as_bytes()].concat(), id.map(|id| id.0.to_be_bytes().into()))
        }
        Record::OldCopy(id, key, old) => {
            ([&b"o"[..], &id.0.to_be_bytes(), key.as_str().as_bytes()].concat(), old.then(Vec::new))
        }
        Record::FenceCeiling(fence) => (b"fence".into(), Some(fence.0.to_be_bytes().into())),
        Record::Leases(lease) => {
            (b"leases".into(), lease.map(|lease| (lease.as_micros() as u64).to_be_bytes().into()))
        }
    }
}

fn decode(name: &[u8], bytes: &[u8]) -> Option<Record> {
    fn text<T: FromStr>(bytes: &[u8]) -> Option<T> {
        str::from_utf8(bytes).ok()?.parse().ok()
    }
    let id = |bytes: &[u8]| Some(InstanceId(u32::from_be_bytes(bytes.try_into().ok()?)));
    let number = |bytes: &[u8]| Some(u64::from_be_bytes(bytes.try_into().ok()?));
    Some(match name {
        b"fence" => Record::FenceCeiling(Fence(number(bytes)?)),
        b"leases" => Record::Leases(Some(Duration::from_micros(number(bytes)?))),
        [b'i', instance @ ..] => {
            let (folder, name) = bytes.split_at_checked(8)?;
            Record::Instance(id(instance)?, text(name)?, FolderId(number(folder)?))
        }
        [b'k', key @ ..] => Record::Home(text(key)?, Some(id(bytes)?)),
        [b'o', rest @ ..] => {
            let (instance, key) = rest.split_at_checked(4)?;
            Record::OldCopy(id(instance)?, text(key)?, true)
        }
        _ => return None,
    })
}
