//! Opening a mount folder, and making its files and its store agree.
//!
//! After a clean stop the files count: whatever differs is a person's doing, and the store takes it
//! over. After a crash the store counts: a file may be torn, so it is set aside and written again.

use crate::file_names::FileNames;
use crate::mount::{CLEAN, Mount};
use crate::{Change, Disk};
use redistinto_protocol::limits::VALUE_BYTES;
use redistinto_protocol::text::count;
use redistinto_protocol::{InstanceName, Key, Value};
use redistinto_store::{Durability, Folder, HIDDEN, OpenError, Store};
use rustix::fs::{Mode, OFlags};
use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::DirEntryExt;
use std::path::Path;

/// A file that is not cached costs a wait for the disk, so many are read at once.
const READERS: usize = 32;
const FILES_PER_READER: usize = 256;

pub fn open(path: &Path, name: &InstanceName, fresh: bool) -> Result<Mount, OpenError> {
    let failed = |cause| OpenError::Io(path.into(), cause);
    let mut folder = Folder::lock(path)?;
    if fresh {
        // Either encoding may have named them.
        let any = [true, false].map(|ignores_case| FileNames { ignores_case });
        let mut files = plain_files(path).map_err(failed)?.0;
        files.retain(|file| any.iter().any(|names| names.key(file).is_some()));
        if let Some(aside) = folder.start_fresh(&files)? {
            tracing::info!("starting fresh; the old state is now in {aside:?}");
        }
    }
    let store = Store::open(folder, &format!("instance {name}"), redistinto_host::random() as u64)?;
    let names = FileNames { ignores_case: path.join(HIDDEN.to_uppercase()).exists() };
    let mut mount = Mount { store, names, obstructed: HashSet::new() };
    match reconcile(&mut mount, path) {
        Ok(()) => Ok(mount),
        Err(cause) => Err(mount.store.refuse(cause)),
    }
}

/// Records a clean stop, after the last dump.
pub fn close(mount: &mut Mount) -> io::Result<()> {
    mount.mark_clean()
}

fn reconcile(mount: &mut Mount, path: &Path) -> io::Result<()> {
    if mount.store.is_new() {
        // Files that were there first count, even if a crash interrupts taking them over.
        if plain_files(path)? == Default::default() {
            return Ok(());
        }
        mount.mark_clean()?;
    }
    // Files named under the other encoding would look removed, so they cannot count.
    let clean = mount.store.get(CLEAN)? == Some(vec![u8::from(mount.names.ignores_case)]);
    let (differing, mut keys) = differences(mount, path)?;
    let mut to_mend = Vec::new();
    for key in &differing {
        let name = mount.names.name(key);
        let stored = mount.get(key)?;
        let on_file = match read_file(mount.store.folder().handle(), &name) {
            Ok(value) => Some(value),
            Err(cause) => {
                tracing::warn!("skipped the file {name:?}: {cause}");
                mount.obstructed.insert(key.clone());
                None
            }
        };
        match on_file {
            Some(value) if clean => {
                keys = keys + usize::from(value.is_some()) - usize::from(stored.is_some());
                let change = Change { value, durable: true };
                mount.commit(&BTreeMap::from([(key.clone(), change)]), false)?;
            }
            None if stored.is_none() => {}
            _ => to_mend.push(key),
        }
    }
    // The files stop counting before any is touched, or a crash could make one look removed.
    mount.store.commit([(CLEAN.into(), None::<&[u8]>)], Durability::Synced)?;
    for key in to_mend {
        if let Some(aside) = mount.store.folder().set_aside(&mount.names.name(key))? {
            tracing::warn!("the file of {key} differed from the store; it is now {aside:?}");
        }
        let stored = mount.get(key)?;
        mount.write_file(key, stored.as_ref())?;
    }
    let hint = if keys > 0 { ". To start with no keys instead, use `--fresh`" } else { "" };
    let (keys, changed) = (count(keys, "key", "keys"), count(differing.len(), "file", "files"));
    let how =
        if clean { "a clean stop, so the files count" } else { "a crash, so the store counts" };
    tracing::info!("recovered {keys} from {path:?} after {how}; {changed} differed{hint}");
    Ok(())
}

/// The keys whose file is not what the store has, in order, and how many keys the store has.
fn differences(mount: &mut Mount, path: &Path) -> io::Result<(Vec<Key>, usize)> {
    let (files, others) = plain_files(path)?;
    let mut on_file = Vec::with_capacity(files.len());
    for name in files.into_iter().chain(others) {
        match mount.names.key(&name) {
            Some(key) => on_file.push((key, None)),
            None => tracing::warn!("skipped the file {name:?}: its name can be no key's"),
        }
    }
    let (names, folder) = (mount.names, mount.store.folder().handle());
    let share = on_file.len().div_ceil(READERS).max(FILES_PER_READER);
    std::thread::scope(|readers| {
        for files in on_file.chunks_mut(share) {
            readers.spawn(move || {
                for (key, digest) in files {
                    *digest =
                        read_file(folder, &names.name(key)).ok().flatten().map(|v| v.digest());
                }
            });
        }
    });
    // In the store's order, so that one pass over both finds every difference.
    on_file.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let mut on_file = on_file.into_iter().peekable();
    let (mut differing, mut keys) = (Vec::new(), 0);
    mount.scan(&mut |key, value| {
        keys += 1;
        differing.extend(std::iter::from_fn(|| on_file.next_if(|file| file.0 < key)).map(|f| f.0));
        if on_file.next_if(|file| file.0 == key).and_then(|file| file.1) != Some(value.digest()) {
            differing.push(key);
        }
    })?;
    differing.extend(on_file.map(|file| file.0));
    Ok((differing, keys))
}

/// The names of the folder's plain files, and of whatever else is in it. The files come in the order
/// of their inodes, which is near to their order on the disk.
fn plain_files(path: &Path) -> io::Result<(Vec<String>, Vec<String>)> {
    let (mut files, mut others) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        match entry.file_name().into_string() {
            Ok(name) if name == HIDDEN => {}
            Ok(name) if entry.file_type()?.is_file() => files.push((entry.ino(), name)),
            Ok(name) => others.push(name),
            Err(name) => tracing::warn!("skipped the file {name:?}: its name is not UTF-8"),
        }
    }
    files.sort_unstable_by_key(|file| file.0);
    Ok((files.into_iter().map(|file| file.1).collect(), others))
}

/// `None` if there is no such file, and an error if what is there can be no value.
fn read_file(folder: &File, name: &str) -> io::Result<Option<Value>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = match rustix::fs::openat(folder, name, flags, Mode::empty()) {
        Err(rustix::io::Errno::NOENT) => return Ok(None),
        Err(rustix::io::Errno::LOOP) => return Err(io::Error::other("it is a link")),
        opened => File::from(opened?),
    };
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if metadata.len() > VALUE_BYTES as u64 {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    let mut bytes = vec![0; metadata.len() as usize];
    (&file).read_exact(&mut bytes)?;
    Value::from_bytes(bytes).map(Some).ok_or_else(|| io::Error::other("it is not UTF-8 text"))
}
