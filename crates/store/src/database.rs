//! One connection to SQLite: its settings, and the syncs and checkpoints of its write-ahead log (WAL).
//!
//! `synchronous = FULL` is `NORMAL` plus a sync of the WAL after each commit. This module makes that
//! sync itself, for the commits that ask for one. The bundled SQLite would call `fsync`, which also
//! records the file's time and so commits the file system's journal; `fdatasync` writes only data.
//!
//! Checkpoints are explicit too, because SQLite ignores the errors of its automatic ones.

use crate::error::damage;
use crate::private;
use crate::records::{self, Summary, Transaction};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::hooks::Wal;
use rusqlite::{Connection, OpenFlags};
use rustix::fs::{Access, FallocateFlags};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

pub const FILE: &str = "store.sqlite";

/// The WAL is copied into the database and reused from its start once it has this many pages.
const CHECKPOINT_PAGES: i64 = 1000;
/// Disk space kept for the WAL: those pages, and one more commit of ordinary size.
pub const WAL_BYTES: usize = 4608 << 10;
const WAL_HEADER_BYTES: u64 = 32;
/// A page with its header.
const FRAME_BYTES: u64 = 24 + 4096;
const ZEROED_BYTES: usize = 256 << 10;
/// SQLite opens no file whose path is longer: 512 bytes, less room for the suffix `-journal`.
const PATH_BYTES: usize = 504;

/// With an exclusive lock SQLite needs no shared memory, and takes no locks for a transaction.
const SETTINGS: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = NORMAL;
    PRAGMA checkpoint_fullfsync = ON;
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA temp_store = MEMORY;";

pub struct Database {
    pub connection: Connection,
    pub summary: Summary,
    pub wal: File,
    /// Known from the first write on.
    wal_pages: Option<i64>,
    /// SQLite sets it at each commit.
    pages_at_commit: Arc<AtomicI32>,
    /// How much of the WAL's file has been written to at least once.
    wal_written: u64,
    folder: PathBuf,
}

impl Database {
    /// Makes a database in the folder `db`, with the records that `fill` sets, and syncs it. After an
    /// error or a crash the file is useless, since it is written with no journal.
    pub fn create(
        db: &Path,
        identity: u64,
        fill: impl FnOnce(&mut Transaction) -> io::Result<()>,
    ) -> io::Result<()> {
        // SQLite gives the WAL the permissions of this file.
        private::file(&db.join(FILE))?;
        let connection = connect(&fs::canonicalize(db.join(FILE))?)?;
        let settings = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;
                        PRAGMA journal_mode = OFF; PRAGMA page_size = 4096;";
        connection
            .execute_batch(&[settings, records::SCHEMA].concat())
            .map_err(io::Error::other)?;
        let summary = Summary { identity, commits: 0, checksums: 0 };
        let mut transaction = Transaction::begin(&connection, summary).map_err(io::Error::other)?;
        fill(&mut transaction)?;
        transaction.commit().map_err(io::Error::other)?;
        connection.execute_batch("PRAGMA journal_mode = WAL").map_err(io::Error::other)?;
        connection.close().map_err(|(_, error)| io::Error::other(error))?;
        private::sync(&db.join(FILE))?;
        private::sync(db)
    }

    /// Opens the database in the folder `db`, which must be whole and hold at least `commits`. All
    /// that it holds is then durable. No byte in the folder changes before the first write.
    pub fn open(db: &Path, identity: u64, commits: u64) -> io::Result<Self> {
        let path = fs::canonicalize(db.join(FILE))?;
        // SQLite would fall back to reading only.
        rustix::fs::access(&path, Access::READ_OK | Access::WRITE_OK)?;
        // SQLite would take this for a new database, and delete the WAL.
        if fs::metadata(&path)?.len() == 0 {
            return Err(damage("its database is empty"));
        }
        let mut wal = path.clone().into_os_string();
        wal.push("-wal");
        let mut connection = connect(&path)?;
        // Closing must keep a WAL that was found here, and remove one that SQLite now creates.
        keep_wal_on_close(&connection, fs::exists(&wal)?)?;
        // This reads the schema, and so takes the lock and recovers the WAL.
        connection.execute_batch(SETTINGS).map_err(io::Error::other)?;
        let wal = File::options().read(true).write(true).open(wal)?;
        rewrite(&wal)?;
        let summary = records::verify(&connection)?;
        if summary.identity != identity {
            return Err(damage("it is another folder's store"));
        }
        if summary.commits < commits {
            return Err(damage("it lacks writes that it had confirmed"));
        }
        let wal_written = wal.metadata()?.len();
        let pages_at_commit = Arc::new(AtomicI32::new(0));
        let noted = pages_at_commit.clone();
        let note = move |_: &mut Wal, pages| {
            noted.store(pages, Relaxed);
            Ok(())
        };
        connection.wal_hook(Some(note)).map_err(io::Error::other)?;
        let (wal_pages, folder) = (None, db.into());
        Ok(Self { connection, summary, wal, wal_pages, pages_at_commit, wal_written, folder })
    }

    /// Does what must come before a write, so that a failure here leaves no write in doubt. Returns
    /// whether that took a checkpoint.
    pub fn prepare_to_write(&mut self, has_room_for_wal: impl Fn() -> bool) -> io::Result<bool> {
        if self.wal_pages.is_none() {
            // This lets small commits go on when the disk fills up. They work without it, so ignore
            // the error of a file system that cannot reserve space.
            if has_room_for_wal() {
                let _ =
                    rustix::fs::fallocate(&self.wal, FallocateFlags::empty(), 0, WAL_BYTES as _);
            }
            private::sync(&self.folder)?;
            keep_wal_on_close(&self.connection, false)?;
            self.wal_pages = Some(self.checkpoint("PRAGMA wal_checkpoint(NOOP)")?);
        }
        let is_due = self.wal_pages >= Some(CHECKPOINT_PAGES);
        if is_due {
            self.checkpoint("PRAGMA wal_checkpoint(RESTART)")?;
            // The old frames count until the next commit, so nothing may be zeroed from now on.
            (self.wal_pages, self.wal_written) = (Some(0), u64::MAX);
        }
        self.zero_ahead();
        Ok(is_due)
    }

    /// The first sync of a block also writes the file system's own records, which nearly doubles its
    /// time. So a stretch past the WAL's last frame is zeroed, and one sync pays for sixty commits.
    fn zero_ahead(&mut self) {
        let end = WAL_HEADER_BYTES + FRAME_BYTES * self.wal_pages.unwrap_or(0) as u64;
        // A server that commits only a few times would gain nothing.
        if self.wal_pages > Some(16) && end + FRAME_BYTES > self.wal_written {
            // Ignore the error: this only saves time, and the commit reports a full disk itself.
            let _ = self.wal.write_all_at(&vec![0; ZEROED_BYTES], end);
            self.wal_written = end + ZEROED_BYTES as u64;
        }
    }

    /// Commits to the WAL, with no sync.
    pub fn write<B: AsRef<[u8]>>(
        &mut self,
        changes: impl Iterator<Item = (Vec<u8>, Option<B>)>,
    ) -> io::Result<()> {
        let transact = || {
            let mut transaction = Transaction::begin(&self.connection, self.summary)?;
            for (name, bytes) in changes {
                transaction.set(&name, bytes.as_ref().map(B::as_ref))?;
            }
            transaction.commit()
        };
        self.summary = transact().map_err(io::Error::other)?;
        self.wal_pages = Some(self.pages_at_commit.load(Relaxed).into());
        Ok(())
    }

    /// Closes it after an error, with no checkpoint: the WAL may no longer read as it was written.
    pub fn abandon(self) {
        // Ignore the error: setting this option fails only if SQLite does not have it.
        let _ = keep_wal_on_close(&self.connection, true);
    }

    /// Returns the number of pages in the WAL. The mode `NOOP` does nothing else.
    fn checkpoint(&self, pragma: &str) -> io::Result<i64> {
        let run = || self.connection.prepare_cached(pragma)?.query_row([], |row| row.get(1));
        run().map_err(io::Error::other)
    }
}

/// `path` must be absolute, or SQLite would read a leading `file:` as a URI.
fn connect(path: &Path) -> io::Result<Connection> {
    if path.as_os_str().len() > PATH_BYTES {
        return Err(rustix::io::Errno::NAMETOOLONG.into());
    }
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).map_err(io::Error::other)?;
    connection.busy_timeout(std::time::Duration::ZERO).map_err(io::Error::other)?;
    Ok(connection)
}

/// Otherwise closing copies the WAL into the database, and deletes it.
fn keep_wal_on_close(connection: &Connection, keep: bool) -> io::Result<()> {
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep).map_err(io::Error::other)?;
    Ok(())
}

/// Writes a file's own bytes over it, and syncs them.
///
/// After a failed sync, Linux keeps the unwritten pages in its cache but never tries them again, so
/// the file reads well and later syncs succeed. A loss of power would then leave a gap in the WAL,
/// and lose every commit after it. The failure may have been an earlier process's.
fn rewrite(file: &File) -> io::Result<()> {
    let (mut chunk, mut at) = ([0; 16 << 10], 0);
    loop {
        let length = file.read_at(&mut chunk, at)?;
        if length == 0 {
            return file.sync_data();
        }
        file.write_all_at(&chunk[..length], at)?;
        at += length as u64;
    }
}
