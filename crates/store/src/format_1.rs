//! Migration from format 1, whose store was a fjall database. Nothing else uses fjall.
//!
//! Opening a fjall database changes it, so the records are read from a copy. Until the new format
//! file is in place, the folder is still a whole one of format 1. After that, the old store is set
//! aside, and a start that finds this half done finishes it.

use crate::error::damage;
use crate::format::Format;
use crate::layout::{FORMAT, HIDDEN, OLD_STORE, OLD_SYNCED, OLD_UNFINISHED, RETIRED, VERSION};
use crate::records::{SUMMARY, Transaction};
use crate::{Folder, OpenError, creation, private};
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// No store has had this many syncs, so a larger count is garbage.
const PLAUSIBLE_COMMITS: u64 = 1 << 40;

/// Deletes the empty store of a first start that crashed before it had a format file.
pub fn remove_unfinished(folder: &Folder) -> io::Result<()> {
    if folder.hidden(OLD_UNFINISHED).exists() {
        if folder.hidden(OLD_STORE).exists() {
            fs::remove_dir_all(folder.hidden(OLD_STORE))?;
        }
        fs::remove_file(folder.hidden(OLD_UNFINISHED))?;
    }
    Ok(())
}

/// Gives the folder a database of the current format, with the same records and identity.
pub fn migrate(folder: &mut Folder, old: &Format) -> Result<(), OpenError> {
    let store = folder.hidden(OLD_STORE);
    tracing::info!("migrating {:?} from format 1 to format {}", folder.path(), VERSION);
    let synced = fs::read(folder.hidden(OLD_SYNCED)).ok().and_then(|bytes| bytes.try_into().ok());
    let synced = synced.map(u64::from_be_bytes).filter(|&commits| commits < PLAUSIBLE_COMMITS);
    let new = Format { version: VERSION, ..old.clone() };
    let fill = |records: &mut Transaction, scratch: &Path| {
        let (_database, keyspace) = open_copy(&store, &scratch.join(OLD_STORE), synced.is_some())?;
        check_summary(&keyspace, old.identity, synced.unwrap_or(0))?;
        for pair in keyspace.iter() {
            let (name, bytes) = pair.into_inner().map_err(to_io)?;
            if *name != *SUMMARY {
                records.set(&name, Some(&bytes)).map_err(io::Error::other)?;
            }
        }
        Ok(())
    };
    creation::create(folder, &new, fill).map_err(|error| OpenError::classify(&store, error))
}

/// Sets aside the store that a migration has replaced, if it is still there, as a folder that opens.
pub fn retire(folder: &mut Folder, format: &Format) -> io::Result<()> {
    let retired = folder.hidden(RETIRED);
    if !folder.hidden(OLD_STORE).exists() && !retired.exists() {
        return Ok(());
    }
    private::folder(&retired)?;
    private::write(&retired.join(FORMAT), &Format { version: 1, ..format.clone() }.text())?;
    for name in [OLD_SYNCED, OLD_STORE].into_iter().filter(|name| folder.hidden(name).exists()) {
        fs::rename(folder.hidden(name), retired.join(name))?;
    }
    private::sync(&retired)?;
    if let Err(error) = forget_clean_stop(&retired.join(OLD_STORE)) {
        tracing::warn!("the store of format 1 is set aside as it is, and may not open: {error}");
    }
    let aside = folder.aside(HIDDEN)?;
    fs::rename(retired, &aside)?;
    if let Some(aside) = folder.finish_aside() {
        private::sync(&aside)?;
        tracing::info!("the store of format 1 is now in {aside:?}; delete it when you like");
    }
    Ok(())
}

/// The key files stay behind. An instance that found its record of a clean stop and no files would
/// take every key for removed; without that record, it writes the files again.
fn forget_clean_stop(store: &Path) -> io::Result<()> {
    let (database, keyspace) = open(store).map_err(to_io)?;
    if keyspace.contains_key("clean").map_err(to_io)? {
        keyspace.remove("clean").map_err(to_io)?;
        database.persist(PersistMode::SyncAll).map_err(to_io)?;
    }
    Ok(())
}

/// Copies `store` to `copy` and opens that. `may_cut` allows dropping a torn end of the journal,
/// which is safe only if the caller can tell whether a confirmed commit went with it.
fn open_copy(store: &Path, copy: &Path, may_cut: bool) -> io::Result<(Database, Keyspace)> {
    // Without one of these fjall would start a new store, or delete the tables as leftovers.
    for marker in ["version", "keyspaces/0/current", "keyspaces/1/current"] {
        if !store.join(marker).try_exists()? {
            return Err(damage(format!("its file `{marker}` is missing")));
        }
    }
    // A server of the earlier release holds this lock if `store` is a hard-linked copy of its own.
    let lock = File::open(store.join("lock"))?;
    lock.try_lock()?;
    let journal = newest_journal(store)?;
    copy_folder(store, copy)?;
    let is_torn =
        |opened: &fjall::Result<_>| matches!(opened, Err(fjall::Error::JournalRecovery(_)));
    let opened = open(copy);
    if !(may_cut && is_torn(&opened)) {
        return opened.map_err(to_io);
    }
    // fjall drops a commit that is cut short, but refuses one with a torn page in its middle. So
    // find the longest start of the journal that it accepts, by binary search.
    let open_cut = |length| {
        copy_file(&store.join(&journal), &copy.join(&journal), length).map(|()| open(copy))
    };
    let (mut accepted, mut refused) = (0, fs::metadata(store.join(&journal))?.len());
    while refused - accepted > 1 {
        let middle = accepted.midpoint(refused);
        if is_torn(&open_cut(middle)?) { refused = middle } else { accepted = middle }
    }
    open_cut(accepted)?.map_err(to_io)
}

/// With no worker threads, fjall neither flushes nor compacts.
fn open(store: &Path) -> fjall::Result<(Database, Keyspace)> {
    let builder = Database::builder(store).cache_size(1 << 20).max_cached_files(Some(32));
    let database = builder.worker_threads_unchecked(0).open()?;
    let keyspace = database.keyspace("state", KeyspaceCreateOptions::default)?;
    Ok((database, keyspace))
}

/// The summary of format 1 is the folder's identity and the number of synced commits.
fn check_summary(keyspace: &Keyspace, identity: u64, synced: u64) -> io::Result<()> {
    let summary = keyspace.get(SUMMARY).map_err(to_io)?;
    match summary.as_deref().unwrap_or_default().as_chunks() {
        (&[owner, _], []) if u64::from_be_bytes(owner) != identity => {
            Err(damage("it is another folder's store"))
        }
        (&[_, commits], []) if u64::from_be_bytes(commits) >= synced => Ok(()),
        _ => Err(damage("it lacks writes that it had confirmed")),
    }
}

/// Journals are named `0.jnl`, `1.jnl` and so on.
fn newest_journal(store: &Path) -> io::Result<PathBuf> {
    let entries = fs::read_dir(store)?.collect::<io::Result<Vec<_>>>()?;
    let numbers = entries
        .iter()
        .filter_map(|entry| entry.file_name().to_str()?.strip_suffix(".jnl")?.parse::<u64>().ok());
    let newest = numbers.max().ok_or_else(|| damage("its journal is missing"))?;
    Ok(format!("{newest}.jnl").into())
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    private::folder(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        match fs::metadata(&from)? {
            folder if folder.is_dir() => copy_folder(&from, &to)?,
            file => copy_file(&from, &to, file.len())?,
        }
    }
    Ok(())
}

/// Copies the first `length` bytes. A journal ends in a hole of up to 64 MiB, which stays a hole.
fn copy_file(from: &Path, to: &Path, length: u64) -> io::Result<()> {
    let data = end_of_data(from).unwrap_or(length).min(length);
    let mut copy = private::file(to)?;
    copy.set_len(0)?;
    io::copy(&mut File::open(from)?.take(data), &mut copy)?;
    copy.set_len(length)
}

fn end_of_data(path: &Path) -> io::Result<u64> {
    use rustix::fs::{SeekFrom, seek};
    let (file, mut end) = (File::open(path)?, 0);
    loop {
        match seek(&file, SeekFrom::Data(end)) {
            Ok(data) => end = seek(&file, SeekFrom::Hole(data))?,
            Err(rustix::io::Errno::NXIO) => return Ok(end),
            Err(other) => return Err(other.into()),
        }
    }
}

fn to_io(error: fjall::Error) -> io::Error {
    match error {
        // Invalid input is a seek to before the start of a file that has been cut short.
        fjall::Error::Io(error) | fjall::Error::Storage(fjall::LsmError::Io(error))
            if error.kind() != io::ErrorKind::InvalidInput =>
        {
            error
        }
        other => damage(format!("{other:?}")),
    }
}
