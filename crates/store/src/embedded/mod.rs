//! The embedded store: atomic commits, synced on request, and checked when it opens.
//!
//! Any error closes the database. The next call opens it again with every check of a start, so
//! nothing is read or confirmed until the store is known to be whole and on the disk.

use crate::database::{Database, WAL_BYTES};
use crate::format::Format;
use crate::layout::{DB, FORMAT, OLD_STORE, VERSION};
use crate::synced_count::SyncedCount;
use crate::{Folder, OpenError, creation, format_1, records};
use std::io;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// Survives the death of the process, but perhaps not a loss of power.
    Written,
    /// Survives a loss of power, and so does every earlier commit.
    Synced,
}

pub struct Embedded {
    /// Absent after an error, until it has been opened again.
    database: Option<Database>,
    /// The error that was logged last, so that a lasting one is logged once.
    logged: String,
    /// The damage that reopening found. It is not tried again, since each try reads the whole store.
    damage: Option<String>,
    identity: u64,
    is_new: bool,
    /// How many commits have succeeded, synced or not.
    commits: u64,
    synced_count: SyncedCount,
    /// Last, so that it stays locked until the database is closed.
    folder: Folder,
}

impl Embedded {
    /// Opens `owner`'s store, or makes one with `new_identity` if the folder has none. A store of an
    /// earlier format is migrated.
    pub fn open(mut folder: Folder, owner: &str, new_identity: u64) -> Result<Self, OpenError> {
        let (path, db) = (folder.path().to_owned(), folder.hidden(DB));
        let failed = |cause| OpenError::Io(path.clone(), cause);
        let found = Format::read(&folder.hidden(FORMAT))?;
        let is_new = found.is_none();
        let format = match found {
            Some(format) => format,
            None => create(&mut folder, owner, new_identity)?,
        };
        format.check_owner(&path, owner)?;
        if format.version == 1 {
            format_1::migrate(&mut folder, &format)?;
        }
        let identity = format.identity;
        let database = Database::open(&db, identity, SyncedCount::read(&db, identity))
            .map_err(|cause| OpenError::classify(&db, cause))?;
        creation::remove_scratch(&folder).map_err(failed)?;
        format_1::retire(&mut folder, &format).map_err(failed)?;
        Ok(Self {
            commits: database.summary.commits,
            database: Some(database),
            logged: String::new(),
            damage: None,
            identity,
            is_new,
            synced_count: SyncedCount::open(&db, identity).map_err(failed)?,
            folder,
        })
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

    /// Closes the store, and turns an error in loading its records into an [`OpenError`].
    pub fn refuse(self, cause: io::Error) -> OpenError {
        OpenError::classify(&self.folder.hidden(DB), cause)
    }

    /// Fails if the disk would refuse a commit of this many bytes.
    pub fn room(&mut self, bytes: usize) -> io::Result<()> {
        self.folder.room(bytes)?;
        // A checkpoint takes room too, so ask again after one.
        if self.prepare_to_write()? { self.folder.room(bytes) } else { Ok(()) }
    }

    pub fn get(&mut self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        self.with_database(|database, _| records::get(&database.connection, name))
    }

    /// Visits the names that start with `prefix`, in byte order and without the prefix.
    pub fn scan(
        &mut self,
        prefix: &[u8],
        mut visit: impl FnMut(&[u8], &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut visited = Ok(());
        self.with_database(|database, _| {
            records::scan(&database.connection, prefix, |record| {
                let Some(name) = record.name.strip_prefix(prefix) else { return false };
                visited = visit(name, record.bytes);
                visited.is_ok()
            })
        })?;
        visited
    }

    /// Writes all of `changes` or none; `None` removes a name. After an error it is unknown which of
    /// the two happened.
    pub fn commit<B: AsRef<[u8]>>(
        &mut self,
        changes: impl IntoIterator<Item = (Vec<u8>, Option<B>)>,
        durability: Durability,
    ) -> io::Result<()> {
        let mut changes = changes.into_iter().peekable();
        if changes.peek().is_some() {
            self.prepare_to_write()?;
            self.with_database(|database, _| database.write(changes))?;
        }
        self.commits = self.with_database(|database, _| {
            if durability == Durability::Synced {
                database.wal.sync_data()?;
            }
            Ok(database.summary.commits)
        })?;
        if durability == Durability::Synced
            && let Err(error) = self.synced_count.write(self.commits)
        {
            // The commit stands: it is synced, and the file `synced` is allowed to lag.
            self.log(format!("cannot write its file `synced`: {error}"));
        }
        Ok(())
    }

    fn prepare_to_write(&mut self) -> io::Result<bool> {
        self.with_database(|database, folder| {
            database.prepare_to_write(|| folder.room(2 * WAL_BYTES).is_ok())
        })
    }

    /// Runs `work`, after opening the database again if an error had closed it.
    fn with_database<T>(
        &mut self,
        work: impl FnOnce(&mut Database, &Folder) -> io::Result<T>,
    ) -> io::Result<T> {
        let result = match &mut self.database {
            Some(database) => work(database, &self.folder),
            None => self.reopen().and_then(|open| work(self.database.insert(open), &self.folder)),
        };
        if let Err(error) = &result {
            if let Some(database) = self.database.take() {
                database.abandon();
            }
            self.log(error.to_string());
        }
        result
    }

    fn reopen(&mut self) -> io::Result<Database> {
        if let Some(damage) = &self.damage {
            return Err(io::Error::other(damage.clone()));
        }
        let db = self.folder.hidden(DB);
        let opened = Database::open(&db, self.identity, self.commits);
        let database = opened.map_err(|cause| match OpenError::classify(&db, cause) {
            OpenError::Io(_, cause) => cause,
            damaged @ OpenError::Damaged(..) => {
                io::Error::other(self.damage.insert(damaged.to_string()).clone())
            }
            other => io::Error::other(other),
        })?;
        tracing::info!("the store in {:?} has been checked, and is whole", self.folder.path());
        self.logged.clear();
        Ok(database)
    }

    fn log(&mut self, error: String) {
        if error != self.logged {
            tracing::error!("the store in {:?} failed: {error}", self.folder.path());
            self.logged = error;
        }
    }
}

/// Makes an empty store in a folder that has no format file.
fn create(folder: &mut Folder, owner: &str, identity: u64) -> Result<Format, OpenError> {
    let path = folder.path().to_owned();
    let failed = |cause| OpenError::Io(path.clone(), cause);
    format_1::remove_unfinished(folder).map_err(failed)?;
    let has_database = folder.hidden(DB).exists() && !creation::was_interrupted(folder);
    if has_database || folder.hidden(OLD_STORE).exists() {
        return Err(OpenError::Damaged(folder.hidden(FORMAT), "it is missing".into()));
    }
    let format = Format { version: VERSION, owner: owner.into(), identity };
    creation::create(folder, &format, |_, _| Ok(())).map_err(failed)?;
    Ok(format)
}

#[cfg(test)]
mod tests;
