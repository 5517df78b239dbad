//! The one interface to a server's durable record, wherever that is kept.

use crate::embedded::{Durability, Embedded};
use crate::etcd::{Etcd, Leadership, Records, Seat};
use crate::{Folder, OpenError};
use std::io;

pub struct Store(Backend);

enum Backend {
    Embedded(Embedded),
    /// The folder holds only the owner's plain files.
    Etcd(Records, Folder),
}

impl Store {
    /// Opens `owner`'s store in the folder, or makes one with `new_identity` if there is none. A
    /// store of an earlier format is migrated.
    pub fn open(folder: Folder, owner: &str, new_identity: u64) -> Result<Self, OpenError> {
        Embedded::open(folder, owner, new_identity).map(|store| Self(Backend::Embedded(store)))
    }

    /// Opens a store in etcd, which means standing by until this server is elected. Dropping the
    /// store resigns. Any error from it ends the term: see [`Leadership::is_over`].
    pub async fn elect(folder: Folder, etcd: &Etcd, seat: Seat<'_>) -> Result<Self, OpenError> {
        Ok(Self(Backend::Etcd(Records::elect(etcd, seat).await?, folder)))
    }

    /// The right to answer for this store. The embedded one gives it for ever.
    pub fn leadership(&self) -> Leadership {
        match &self.0 {
            Backend::Embedded(_) => Leadership::permanent(),
            Backend::Etcd(records, _) => records.leadership().clone(),
        }
    }

    pub fn is_in_etcd(&self) -> bool {
        matches!(self.0, Backend::Etcd(..))
    }

    pub fn identity(&self) -> u64 {
        match &self.0 {
            Backend::Embedded(store) => store.identity(),
            Backend::Etcd(records, _) => records.identity(),
        }
    }

    /// Whether [`open`](Self::open) made it.
    pub fn is_new(&self) -> bool {
        matches!(&self.0, Backend::Embedded(store) if store.is_new())
    }

    pub fn folder(&mut self) -> &mut Folder {
        match &mut self.0 {
            Backend::Embedded(store) => store.folder(),
            Backend::Etcd(_, folder) => folder,
        }
    }

    pub fn into_folder(self) -> Folder {
        match self.0 {
            Backend::Embedded(store) => store.into_folder(),
            Backend::Etcd(_, folder) => folder,
        }
    }

    /// The error for an owner that could not read the store through.
    pub fn refuse(self, cause: io::Error) -> OpenError {
        match self.0 {
            Backend::Embedded(store) => store.refuse(cause),
            Backend::Etcd(records, _) => records.refuse(cause),
        }
    }

    /// Fails if the disk would refuse a commit of `bytes`. etcd cannot be asked beforehand.
    pub fn room(&mut self, bytes: usize) -> io::Result<()> {
        match &mut self.0 {
            Backend::Embedded(store) => store.room(bytes),
            Backend::Etcd(..) => Ok(()),
        }
    }

    pub fn get(&mut self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        match &mut self.0 {
            Backend::Embedded(store) => store.get(name),
            Backend::Etcd(records, _) => records.get(name),
        }
    }

    /// Says which names are about to be read. From etcd, many are then fetched in one call.
    pub fn prefetch(&mut self, names: impl Iterator<Item = Vec<u8>>) {
        if let Backend::Etcd(records, _) = &mut self.0 {
            records.prefetch(names);
        }
    }

    /// Visits the names that start with `prefix`, in byte order and without the prefix.
    pub fn scan(
        &mut self,
        prefix: &[u8],
        visit: impl FnMut(&[u8], &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        match &mut self.0 {
            Backend::Embedded(store) => store.scan(prefix, visit),
            Backend::Etcd(records, _) => records.scan(prefix, visit),
        }
    }

    /// Writes `changes` in order; `None` removes a name. An error or a crash leaves all of them or
    /// none in the embedded store, and any prefix of them in etcd. There, every commit is synced.
    pub fn commit<B: AsRef<[u8]>>(
        &mut self,
        changes: impl IntoIterator<Item = (Vec<u8>, Option<B>)>,
        durability: Durability,
    ) -> io::Result<()> {
        match &mut self.0 {
            Backend::Embedded(store) => store.commit(changes, durability),
            Backend::Etcd(records, _) => records.commit(changes),
        }
    }

    /// Makes every earlier commit durable.
    pub fn sync(&mut self) -> io::Result<()> {
        self.commit::<&[u8]>([], Durability::Synced)
    }
}
