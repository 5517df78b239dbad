//! [`Record`]s in the store. Numbers are big-endian.
//!
//! | Name | Bytes |
//! |---|---|
//! | `i` + instance number (4) | folder identity (8), then the name. Then a zero byte if it is forgotten, or that and a generation (8) if it is awaited. |
//! | `cluster` | the identity (8) and the generation (8) |
//! | `stamp` | which copy of the folder wrote these records: see [`Folder::stamp`] |
//! | `k` + key | instance number (4) |
//! | `o` + instance number (4) + key | nothing: that instance has an old copy |
//! | `fence` | the ceiling of fencing numbers (8) |
//! | `s` + a session's secret (16) | its lease in microseconds (8), then its label |
//! | `t` + fencing number (8) | nothing: that grant was taken from a live session |
//! | `g` + fencing number (8) | a grant without a connection: its secret (16), request id (16) and ttl in microseconds (8), then its key, a space and its label |
//! | `restore` | the start of a backup's checksum (8), then 1 if its restore has finished and otherwise 0 |
//! | `leases` | a lease in microseconds (8), while clients whose sessions are not on record may hold tokens |

use redistinto_core::coordinator::{DetachedGrant, InstanceId, Record, Restore, Saved, Standing};
use redistinto_protocol::{BackupId, ClusterId, Fence, FolderId, Generation, Label, Secret};
use redistinto_store::{Durability, Folder, Leadership, OpenError, Store};
use std::{io, path::Path, str::FromStr, time::Duration};

const OWNER: &str = "the coordinator";
const STAMP: &[u8] = b"stamp";

pub struct Ledger(Store);

impl Ledger {
    /// A `fresh` start sets the old state and the files `also` aside. `lease` is the present `lease_s`.
    pub fn open(
        path: &Path,
        fresh: bool,
        also: &[String],
        lease: Duration,
    ) -> Result<(Self, Saved), OpenError> {
        let identity = redistinto_net::random() as u64;
        let (mut carried, mut folder, mut was_copy) = (Vec::new(), None, false);
        if fresh {
            match Store::open(Folder::lock(path)?, OWNER, identity) {
                Ok(store) if store.is_new() => return Self(store).resumed(None, false, lease),
                Ok(store) => {
                    let mut old = Self(store);
                    (carried, was_copy) = (old.outlasting_fresh(), old.is_copy().unwrap_or(true));
                    folder = Some(old.0.into_folder());
                }
                Err(error) => tracing::debug!("the old state is unreadable: {error}"),
            }
        }
        let mut folder = folder.map_or_else(|| Folder::lock(path), Ok)?;
        if fresh && let Some(aside) = folder.start_fresh(OWNER, also)? {
            tracing::info!("starting fresh; the old state is now in {aside:?}");
        }
        Self(Store::open(folder, OWNER, identity)?).resumed(
            fresh.then_some(carried),
            was_copy,
            lease,
        )
    }

    /// All but the directory of keys. A fresh start is the way out of a damaged store, so this takes
    /// what can be read.
    fn outlasting_fresh(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        for prefix in [&b"cluster"[..], b"fence", b"g", b"i", b"leases", b"restore", b"s", b"t"] {
            let _ = self.0.scan(prefix, |rest, bytes| {
                records.extend(decode(&[prefix, rest].concat(), bytes));
                Ok(())
            });
        }
        records
    }

    fn is_copy(&mut self) -> io::Result<bool> {
        let stamp = self.0.folder().stamp()?;
        Ok(self.0.get(STAMP)?.is_some_and(|recorded| recorded != stamp))
    }

    /// For a store in etcd. Its reading fails too if the term ends meanwhile.
    pub fn elected(store: Store) -> Result<(Self, Saved), OpenError> {
        let mut ledger = Self(store);
        match ledger.load() {
            Ok(saved) => Ok((ledger, saved)),
            Err(cause) => Err(ledger.0.refuse(cause)),
        }
    }

    pub fn leadership(&self) -> Leadership {
        self.0.leadership()
    }

    /// Reads everything before it writes anything, so that a damaged store is left as it was.
    fn resumed(
        mut self,
        carried: Option<Vec<Record>>,
        was_copy: bool,
        lease: Duration,
    ) -> Result<(Self, Saved), OpenError> {
        let resume = || -> io::Result<Saved> {
            let (mut saved, mut records) = match carried {
                Some(carried) => Saved::after_fresh(carried),
                None => (self.load()?, Vec::new()),
            };
            if was_copy || self.is_copy()? {
                tracing::info!(
                    "this folder is a copy, perhaps an old one; every instance is awaited"
                );
                records.extend(saved.doubt(lease));
            }
            let stamp = (STAMP.into(), Some(self.0.folder().stamp()?));
            // The sync also covers what a killed process had written but not synced.
            self.0.commit(records.into_iter().map(encode).chain([stamp]), Durability::Synced)?;
            Ok(saved)
        };
        match resume() {
            Ok(saved) => Ok((self, saved)),
            Err(cause) => Err(self.0.refuse(cause)),
        }
    }

    fn load(&mut self) -> io::Result<Saved> {
        // In byte order the instances come before the old copies that name them.
        let (mut saved, mut homes) = (Saved::default(), Vec::new());
        self.0.scan(b"", |name, bytes| {
            if name == STAMP {
                return Ok(());
            }
            match decode(name, bytes) {
                Some(Record::Home(key, Some(instance))) => homes.push((key, instance)),
                Some(record) => saved.apply(record).map_err(io::Error::other)?,
                None => return Err(io::Error::other("it holds bytes that are no record")),
            }
            Ok(())
        })?;
        saved.load_homes(homes).map_err(io::Error::other)?;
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
        // In order, because a failover may leave only a prefix of them in etcd.
        self.0.commit(records.into_iter().map(encode), durability)
    }
}

fn encode(record: Record) -> (Vec<u8>, Option<Vec<u8>>) {
    match record {
        Record::Instance(id, name, folder, standing) => {
            let standing = match standing {
                Standing::Recorded => Vec::new(),
                Standing::Forgotten => vec![0],
                Standing::Awaited(as_of) => [&[0][..], &as_of.0.to_be_bytes()].concat(),
            };
            let bytes = [&folder.0.to_be_bytes(), name.as_str().as_bytes(), &standing].concat();
            ([&b"i"[..], &id.0.to_be_bytes()].concat(), Some(bytes))
        }
        Record::Cluster(cluster, generation) => {
            (b"cluster".into(), Some([cluster.0, generation.0].map(u64::to_be_bytes).concat()))
        }
        Record::Home(key, id) => {
            ([b"k", key.as_str().as_bytes()].concat(), id.map(|id| id.0.to_be_bytes().into()))
        }
        Record::OldCopy(id, key, old) => {
            ([&b"o"[..], &id.0.to_be_bytes(), key.as_str().as_bytes()].concat(), old.then(Vec::new))
        }
        Record::FenceCeiling(fence) => (b"fence".into(), Some(fence.0.to_be_bytes().into())),
        Record::Session(secret, session) => {
            let bytes = session.map(|(label, lease)| {
                [&(lease.as_micros() as u64).to_be_bytes(), label.as_str().as_bytes()].concat()
            });
            ([&b"s"[..], &secret.0.to_be_bytes()].concat(), bytes)
        }
        Record::Taken(fence, taken) => {
            ([&b"t"[..], &fence.0.to_be_bytes()].concat(), taken.then(Vec::new))
        }
        Record::Detached(fence, grant) => {
            let bytes = grant.map(|grant| {
                let secrets = [grant.secret.0, grant.request_id.0].map(u128::to_be_bytes);
                let ttl = (grant.ttl.as_micros() as u64).to_be_bytes();
                let texts = [grant.key.as_str(), grant.label.as_str()].join(" ");
                [secrets.as_flattened(), &ttl, texts.as_bytes()].concat()
            });
            ([&b"g"[..], &fence.0.to_be_bytes()].concat(), bytes)
        }
        Record::Restore(restore) => {
            let bytes = restore.map(|Restore { backup, finished }| {
                [&backup.0.to_be_bytes()[..], &[finished.into()]].concat()
            });
            (b"restore".into(), bytes)
        }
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
    let secret = |bytes: &[u8]| Some(Secret(u128::from_be_bytes(bytes.try_into().ok()?)));
    Some(match name {
        b"fence" => Record::FenceCeiling(Fence(number(bytes)?)),
        b"leases" => Record::Leases(Some(Duration::from_micros(number(bytes)?))),
        b"restore" => {
            let (finished, backup) = bytes.split_last()?;
            let (backup, finished) = (BackupId(number(backup)?), *finished == 1);
            Record::Restore(Some(Restore { backup, finished }))
        }
        b"cluster" => {
            let (cluster, generation) = bytes.split_at_checked(8)?;
            Record::Cluster(ClusterId(number(cluster)?), Generation(number(generation)?))
        }
        [b'i', instance @ ..] => {
            let (folder, rest) = bytes.split_at_checked(8)?;
            let mut parts = rest.splitn(2, |byte| *byte == 0);
            let name = text(parts.next()?)?;
            let standing = match parts.next() {
                None => Standing::Recorded,
                Some([]) => Standing::Forgotten,
                Some(as_of) => Standing::Awaited(Generation(number(as_of)?)),
            };
            Record::Instance(id(instance)?, name, FolderId(number(folder)?), standing)
        }
        [b's', its @ ..] => {
            let (lease, label) = bytes.split_at_checked(8)?;
            let session =
                (Label::new(str::from_utf8(label).ok()?), Duration::from_micros(number(lease)?));
            Record::Session(secret(its)?, Some(session))
        }
        [b'g', fence @ ..] => {
            let (numbers, texts) = bytes.split_at_checked(40)?;
            let (key, label) = str::from_utf8(texts).ok()?.split_once(' ')?;
            let grant = DetachedGrant {
                key: key.parse().ok()?,
                label: Label::new(label),
                secret: secret(&numbers[..16])?,
                request_id: secret(&numbers[16..32])?,
                ttl: Duration::from_micros(number(&numbers[32..])?),
            };
            Record::Detached(Fence(number(fence)?), Some(grant.into()))
        }
        [b't', fence @ ..] => Record::Taken(Fence(number(fence)?), true),
        [b'k', key @ ..] => Record::Home(text(key)?, Some(id(bytes)?)),
        [b'o', rest @ ..] => {
            let (instance, key) = rest.split_at_checked(4)?;
            Record::OldCopy(id(instance)?, text(key)?, true)
        }
        _ => return None,
    })
}
