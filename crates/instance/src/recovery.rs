//! Opening and closing a mount folder, so that its files and its store agree.
//!
//! A clean stop first undoes whatever was done to the files while the instance ran. So at the next
//! start, every difference is an edit made while it was stopped: the files are trusted, and the
//! store imports them. After a crash the store is trusted: a file that differs may be torn, so it is
//! set aside and written again.
//!
//! A clean stop also records the files' [fingerprint](crate::fingerprint). If that still holds at the
//! next start, no file differs, and none need be read.

use crate::comparison::{Comparison, Difference, Fingerprinting, compare};
use crate::file_names::FileNames;
use crate::mount::{CLEAN, Mount, STARTED};
use crate::{copies, key_files};
use redistinto_core::instance::Disk;
use redistinto_protocol::InstanceName;
use redistinto_protocol::text::count;
use redistinto_store::{Durability, Etcd, Folder, OpenError, Seat, Store};
use std::io;
use std::path::Path;

/// The name in the store of the fingerprint's hash. It counts only beside [`CLEAN`].
const FINGERPRINT: &[u8] = b"fingerprint";

/// Files imported in one commit. Each may be 1 MiB.
const IMPORT_BATCH: usize = 64;

/// How the folder was last left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LastRun {
    /// No start has ever got as far as importing a file.
    Never,
    CleanStop,
    /// Some keys' files had other names then, so they would now look removed.
    OtherNames,
    Crash,
}

pub fn open(path: &Path, name: &InstanceName, fresh: bool) -> Result<Mount, OpenError> {
    let failed = |cause| OpenError::Io(path.into(), cause);
    let mut folder = Folder::lock(path)?;
    if fresh {
        let files = copies::key_file_names(path).map_err(failed)?;
        if let Some(aside) = folder.start_fresh(&format!("instance {name}"), &files)? {
            tracing::info!("starting fresh; the old state is now in {aside:?}");
        }
    }
    let store = Store::open(folder, &format!("instance {name}"), redistinto_net::random() as u64)?;
    let mut mount = Mount::new(store, FileNames::probe(path).map_err(failed)?);
    match reconcile(&mut mount, path) {
        Ok(()) => Ok(mount),
        Err(cause) => Err(mount.store.refuse(cause)),
    }
}

/// Stands by until this instance is elected. On etcd there is nothing to reconcile.
pub async fn elect(path: &Path, name: &InstanceName, etcd: &Etcd) -> Result<Mount, OpenError> {
    let failed = |cause| OpenError::Io(path.into(), cause);
    let mut folder = Folder::lock_without_store(path)?;
    copies::clear(&mut folder).map_err(failed)?;
    let names = FileNames::probe(path).map_err(failed)?;
    Ok(Mount::new(Store::elect(folder, etcd, Seat::Instance(name)).await?, names))
}

/// Records a clean stop. To be called after the last dump.
pub fn close(mount: &mut Mount) -> io::Result<()> {
    if mount.store.is_in_etcd() {
        return Ok(());
    }
    let conflicts = |mount: &mut Mount| -> io::Result<(Vec<Difference>, Option<u128>)> {
        let Comparison { differences, fingerprint, .. } = compare(mount, Fingerprinting::Take)?;
        Ok((differences.into_iter().filter(Difference::is_conflict).collect(), fingerprint))
    };
    let (changed, fingerprint) = conflicts(mount)?;
    if !changed.is_empty() {
        let files = count(changed.len(), "file", "files");
        tracing::warn!("undoing the changes made to {files} while the instance ran");
        changed.iter().try_for_each(|difference| mount.restore_file(&difference.key))?;
        if let Some(Difference { key, .. }) = conflicts(mount)?.0.first() {
            tracing::warn!("the file of {key} still differs, so the next start will use the store");
            return mount.store.sync();
        }
    }
    let fingerprint = (FINGERPRINT.into(), fingerprint.map(u128::to_be_bytes));
    mount.store.commit([fingerprint], Durability::Written)?;
    mount.mark_clean()
}

fn reconcile(mount: &mut Mount, path: &Path) -> io::Result<()> {
    let stopped_with = mount.store.get(CLEAN)?;
    let old_names = stopped_with.and_then(|bytes| FileNames::from_byte(*bytes.first()?));
    let fingerprinting = match mount.store.get(FINGERPRINT)?.map(TryInto::try_into) {
        Some(Ok(hash)) if old_names == Some(mount.names) => {
            Fingerprinting::Trust(u128::from_be_bytes(hash))
        }
        _ => Fingerprinting::None,
    };
    let Comparison { differences, stored_keys: mut keys, other_names, unknown_shortened, .. } =
        compare(mount, fingerprinting)?;
    for name in other_names {
        tracing::warn!("skipped the file {name:?}: its name can be no key's");
    }
    for Difference { key, file, .. } in &differences {
        if let Err(cause) = file {
            tracing::warn!("skipped the file {:?}: {cause}", mount.names.name(key));
        }
    }
    let renamed = old_names.map_or(Ok(Vec::new()), |old| renamed_files(mount, old))?;
    let last_run = match old_names {
        Some(_) if renamed.is_empty() => LastRun::CleanStop,
        Some(_) => LastRun::OtherNames,
        // Format 1 has no `started` record, so a store with keys has started too.
        None if keys == 0 && mount.store.get(STARTED)?.is_none() => LastRun::Never,
        None => LastRun::Crash,
    };

    let trust_files = matches!(last_run, LastRun::Never | LastRun::CleanStop);
    let (edits, to_restore): (Vec<_>, Vec<_>) = (differences.iter())
        .filter(|difference| difference.is_conflict())
        .partition(|difference| trust_files && difference.file.is_ok());
    if !edits.is_empty() {
        keys = import(mount, &edits, keys)?;
    }
    // Delete the clean-stop record before touching a file, or a crash could make one look removed.
    let records = [(CLEAN, None), (FINGERPRINT, None), (STARTED, Some([]))];
    mount.store.commit(records.map(|(name, bytes)| (name.into(), bytes)), Durability::Synced)?;
    mount.load_user_files()?;
    for name in unknown_shortened {
        if let Some(aside) = mount.store.folder().set_aside(&name)? {
            tracing::warn!(
                "no stored key has the shortened name {name:?}; its file is now {aside:?}"
            );
        }
    }
    for name in renamed {
        if let Some(aside) = mount.store.folder().set_aside(&name)? {
            tracing::info!("the file {name:?} needs another name here; it is now {aside:?}");
        }
    }
    to_restore.iter().try_for_each(|difference| mount.restore_file(&difference.key))?;

    let how = match last_run {
        LastRun::Never if differences.is_empty() => return Ok(()),
        LastRun::Never => "at its first start, so the files count",
        LastRun::CleanStop => "after a clean stop, so the files count",
        LastRun::OtherNames => "after a change of file names, so the store counts",
        LastRun::Crash => "after a crash, so the store counts",
    };
    let hint = if keys > 0 { ". To start with no keys instead, use `--fresh`" } else { "" };
    let (keys, changed) = (count(keys, "key", "keys"), count(differences.len(), "file", "files"));
    tracing::info!("recovered {keys} from {path:?} {how}; {changed} differed{hint}");
    Ok(())
}

/// The old names of the files whose keys need other names now.
fn renamed_files(mount: &mut Mount, old: FileNames) -> io::Result<Vec<String>> {
    let (new, mut renamed) = (mount.names, Vec::new());
    if old != new {
        mount.scan(&mut |key, _| {
            renamed.extend(Some(old.name(&key)).filter(|name| *name != new.name(&key)));
        })?;
    }
    Ok(renamed)
}

/// Makes the store follow the edited files, and returns its new number of keys.
fn import(mount: &mut Mount, edits: &[&Difference], mut keys: usize) -> io::Result<usize> {
    for Difference { key, .. } in edits.iter().filter(|edit| edit.is_stored) {
        let Some(old) = mount.get(key)? else { continue };
        let (_, aside) = key_files::copy_aside(mount.store.folder(), &mount.names.name(key), &old)?;
        tracing::info!("the file of {key} was changed or removed; its old value is now {aside:?}");
    }
    // Otherwise removing an added file again, after a crash here, would make the fingerprint hold.
    mount.store.commit([(FINGERPRINT.into(), None::<&[u8]>)], Durability::Written)?;
    // This syncs those copies. At a first start it also makes the next start import the files
    // again, should a crash interrupt this import.
    mount.mark_clean()?;
    for batch in edits.chunks(IMPORT_BATCH) {
        let mut files = Vec::new();
        for Difference { key, is_stored, .. } in batch {
            // Skip a file that became unreadable after the comparison.
            let name = mount.names.name(key);
            let Ok(value) = key_files::read(mount.store.folder().handle(), &name) else { continue };
            keys = keys + usize::from(value.is_some()) - usize::from(*is_stored);
            files.push((key, value));
        }
        mount.import(&files)?;
    }
    Ok(keys)
}
