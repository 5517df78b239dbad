//! The embedded store: atomic commits, synced on request, and checked when it opens.

use crate::folder::{FORMAT, STORE, SYNCED, create_durably};
use crate::format::Format;
use crate::journals::Journals;
use crate::preallocation::{self, FRAMING_BYTES, Pace};
use crate::{Folder, OpenError};
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Holds the folder's identity and the number of synced commits. No owner's name starts with 0.
const SEAL: &[u8] = b"\0seal";
const MEMTABLE_BYTES: u64 = 8 << 20;
const CACHE_BYTES: u64 = 4 << 20;
/// With less free space than this, none is spent on speed.
const SPARE_BYTES: usize = 2 * MEMTABLE_BYTES as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Survives the death of the process, but perhaps not a loss of power.
    Written,
    /// Survives a loss of power, and so does every earlier commit.
    Synced,
}

pub struct Store {
    /// Absent after a failed commit, which fjall never recovers from, until it is opened again.
    open: Option<Open>,
    identity: u64,
    is_new: bool,
    commits: u64,
    /// Repeats `commits` after each sync. It may lag but never leads, so a store that holds fewer
    /// has lost something that it confirmed.
    witness: File,
    pace: Pace,
    folder: Folder,
}

struct Open {
    keyspace: Keyspace,
    database: Database,
    /// The journals as they were found, until the first commit.
    found: Option<Journals>,
}

impl Store {
    /// Opens `owner`'s store, or makes one with `new_identity` if the folder has none.
    pub fn open(folder: Folder, owner: &str, new_identity: u64) -> Result<Self, OpenError> {
        let path = folder.path().to_owned();
        let Some(format) = Format::read(&folder.hidden(FORMAT))? else {
            if folder.hidden(STORE).exists() && !folder.hidden(UNFINISHED).exists() {
                return Err(OpenError::Damaged(folder.hidden(FORMAT), "it is missing".into()));
            }
            let format = Format { owner: owner.into(), identity: new_identity };
            return Self::create(folder, &format).map_err(|cause| OpenError::Io(path, cause));
        };
        if format.owner != owner {
            let (owner, wanted) = (format.owner.escape_debug().to_string(), owner.into());
            return Err(OpenError::OtherOwner { folder: path, owner, wanted });
        }
        let witnessed = fs::read(folder.hidden(SYNCED)).ok().and_then(|b| b.try_into().ok());
        let (open, commits) =
            recover(&folder, format.identity, witnessed.map_or(0, u64::from_be_bytes))?;
        let witness = open_witness(&folder).map_err(|cause| OpenError::Io(path, cause))?;
        Ok(Self {
            open: Some(open),
            identity: format.identity,
            is_new: false,
            commits,
            witness,
            pace: Pace::default(),
            folder,
        })
    }

    /// The format file gets its name last, so a store is either whole or known to be unfinished.
    fn create(folder: Folder, format: &Format) -> io::Result<Self> {
        let hidden = std::path::absolute(folder.hidden(""))?;
        create_durably(&hidden)?;
        let mut unfinished = File::create(folder.hidden(UNFINISHED))?;
        unfinished.write_all(format.text().as_bytes())?;
        unfinished.sync_all()?;
        if folder.hidden(STORE).exists() {
            fs::remove_dir_all(folder.hidden(STORE))?;
        }
        let open = Some(Open::at(&folder.hidden(STORE)).map_err(plain)?);
        let witness = open_witness(&folder)?;
        let mut store = Self {
            open,
            identity: format.identity,
            is_new: true,
            commits: 0,
            witness,
            pace: Pace::default(),
            folder,
        };
        store.sync()?;
        fs::rename(store.folder.hidden(UNFINISHED), store.folder.hidden(FORMAT))?;
        File::open(hidden)?.sync_all()?;
        Ok(store)
    }

    pub fn identity(&self) -> u64 {
        self.identity
    }

    /// Whether [`open`](Self::open) made it.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    pub fn folder(&mut self) -> &mut Folder {
        &mut self.folder
    }

    pub fn into_folder(self) -> Folder {
        self.folder
    }

    /// For an owner that could not read the store through: puts back what opening it changed.
    pub fn refuse(mut self, cause: io::Error) -> OpenError {
        let found = self.open.take().and_then(|open| open.found);
        let restored = found.map_or(Ok(()), |journals| journals.restore());
        blame(&self.folder.hidden(STORE), restored.err().unwrap_or(cause))
    }

    /// Fails if a commit of `bytes` is bound to.
    pub fn room(&mut self, bytes: usize) -> io::Result<()> {
        self.folder.room(bytes)?;
        self.writable().map(drop)
    }

    pub fn get(&mut self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        Ok(self.opened()?.keyspace.get(name).map_err(plain)?.map(|bytes| bytes.to_vec()))
    }

    /// Visits the names that start with `prefix`, in byte order and without the prefix.
    pub fn scan(
        &mut self,
        prefix: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        for pair in self.opened()?.keyspace.prefix(prefix) {
            let (name, bytes) = pair.into_inner().map_err(plain)?;
            if *name != *SEAL {
                visit(&name[prefix.len()..], &bytes)?;
            }
        }
        Ok(())
    }

    /// Writes all of `changes` or none; `None` removes a name. No name may come twice. After an
    /// error it is unknown which of the two happened.
    pub fn commit<B: AsRef<[u8]>>(
        &mut self,
        changes: impl IntoIterator<Item = (Vec<u8>, Option<B>)>,
        durability: Durability,
    ) -> io::Result<()> {
        if self.writable()?.found.take().is_some() {
            self.renew_journal()?;
        }
        let seal = self.seal(self.commits + 1);
        let Open { keyspace, database, .. } = self.opened()?;
        let (mut batch, mut size) = (database.batch(), SEAL.len() + seal.len() + 2 * FRAMING_BYTES);
        for (name, bytes) in changes {
            size +=
                name.len() + bytes.as_ref().map_or(0, |bytes| bytes.as_ref().len()) + FRAMING_BYTES;
            match bytes {
                Some(bytes) => batch.insert(keyspace, name, bytes.as_ref()),
                None => batch.remove(keyspace, name),
            }
        }
        let mode = match durability {
            Durability::Written => PersistMode::Buffer,
            Durability::Synced => {
                batch.insert(keyspace, SEAL, seal);
                PersistMode::SyncData
            }
        };
        if let Err(error) = batch.durability(Some(mode)).commit() {
            self.open = None;
            return Err(plain(error));
        }
        if durability == Durability::Synced {
            self.commits += 1;
            // A witness that lags is still a true one.
            let _ = self.witness.write_all_at(&self.commits.to_be_bytes(), 0);
            if self.pace.is_due_after(size) && self.folder.room(SPARE_BYTES).is_ok() {
                // Without it the next syncs are only slower.
                let _ = preallocation::write_ahead(&self.folder.hidden(STORE));
            }
        }
        Ok(())
    }

    /// Makes every earlier commit durable.
    pub fn sync(&mut self) -> io::Result<()> {
        self.commit::<&[u8]>([], Durability::Synced)
    }

    fn seal(&self, commits: u64) -> [u8; 16] {
        (u128::from(self.identity) << 64 | u128::from(commits)).to_be_bytes()
    }

    /// Leaves the journal that was found for a new one, or else goes on with it.
    fn renew_journal(&mut self) -> io::Result<()> {
        if self.folder.room(SPARE_BYTES).is_err() {
            return Ok(());
        }
        let (path, seal) = (self.folder.hidden(STORE), self.seal(self.commits));
        let Open { keyspace, database, .. } = self.opened()?;
        let write_out = || database.persist(PersistMode::Buffer).map_err(plain);
        let touch = || keyspace.insert(SEAL, seal).map_err(plain).and_then(|()| write_out());
        if preallocation::renew_journal(&path, keyspace, touch, write_out).is_err() {
            self.open = None;
            self.opened()?.found = None;
        }
        Ok(())
    }

    /// A failure in the background, such as a full disk under a flush, has fjall refuse every later
    /// commit. Opening it again beforehand spares the next write that doubt.
    fn writable(&mut self) -> io::Result<&mut Open> {
        drop(self.open.take_if(|open| open.database.persist(PersistMode::Buffer).is_err()));
        self.opened()
    }

    fn opened(&mut self) -> io::Result<&mut Open> {
        let open = match self.open.take() {
            Some(open) => open,
            None => recover(&self.folder, self.identity, self.commits).map_err(io::Error::other)?.0,
        };
        Ok(self.open.insert(open))
    }
}

/// The format file's name while the store is being made.
const UNFINISHED: &str = "format.toml.new";

impl Open {
    fn at(path: &Path) -> fjall::Result<Self> {
        let database = Database::builder(path)
            .cache_size(CACHE_BYTES)
            .max_cached_files(Some(32))
            .max_journaling_size(64 << 20)
            .open()?;
        let options = || KeyspaceCreateOptions::default().max_memtable_size(MEMTABLE_BYTES);
        Ok(Self { keyspace: database.keyspace("state", options)?, database, found: None })
    }

    /// The identity and the number of synced commits.
    fn seal(&self) -> fjall::Result<Option<[u64; 2]>> {
        Ok(self.keyspace.get(SEAL)?.and_then(|seal| match seal.as_chunks() {
            (&[identity, commits], []) => Some([identity, commits].map(u64::from_be_bytes)),
            _ => None,
        }))
    }
}

/// Opens an existing store that must hold at least `confirmed` synced commits.
fn recover(folder: &Folder, identity: u64, confirmed: u64) -> Result<(Open, u64), OpenError> {
    let path = folder.hidden(STORE);
    let damaged = |cause: &str| OpenError::Damaged(path.clone(), cause.into());
    // Without one of these fjall would start a new store, or delete the tables as leftovers.
    for marker in ["version", "keyspaces/0/current", "keyspaces/1/current"] {
        if !path.join(marker).try_exists().map_err(|cause| blame(&path, cause))? {
            return Err(damaged(&format!("its file `{marker}` is missing")));
        }
    }
    let journals = Journals::copy(&path).map_err(|cause| OpenError::Io(path.clone(), cause))?;
    if journals.is_empty() {
        return Err(damaged("its journal is missing"));
    }
    let refusal = match Open::at(&path).and_then(|open| Ok((open.seal()?, open))) {
        Ok((Some([owner, _]), _)) if owner != identity => damaged("it is another folder's store"),
        Ok((Some([_, commits]), open)) if commits >= confirmed => {
            return Ok((Open { found: Some(journals), ..open }, commits));
        }
        Ok(_) => damaged("it lacks writes that it had confirmed"),
        Err(error) => blame(&path, plain(error)),
    };
    journals.restore().map_err(|cause| OpenError::Io(path.clone(), cause))?;
    Err(refusal)
}

fn blame(store: &Path, error: io::Error) -> OpenError {
    // If the system refused, that says nothing of the data.
    match error.raw_os_error().is_some() && error.kind() != io::ErrorKind::NotFound {
        true => OpenError::Io(store.into(), error),
        false => OpenError::Damaged(store.into(), error.to_string()),
    }
}

fn open_witness(folder: &Folder) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(folder.hidden(SYNCED))
}

fn plain(error: fjall::Error) -> io::Error {
    match error {
        fjall::Error::Io(error) | fjall::Error::Storage(fjall::LsmError::Io(error)) => error,
        fjall::Error::Poisoned => io::Error::other("an earlier write to the store failed"),
        other => io::Error::other(format!("{other:?}")),
    }
}

#[cfg(test)]
mod tests;
