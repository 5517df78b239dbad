//! Comparing a folder's key files with its store.

use crate::file_names::FileNames;
use crate::key_files;
use crate::mount::Mount;
use redistinto_core::instance::Disk;
use redistinto_protocol::{Digest, Key};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;

/// A file that is not cached costs a wait for the disk, so many are read at once.
const READERS: usize = 32;
const FILES_PER_READER: usize = 256;

#[derive(Default)]
pub struct Comparison {
    /// In the order of their keys.
    pub differences: Vec<Difference>,
    pub stored_keys: usize,
    /// Names in the folder that are not the file name of any key.
    pub other_names: Vec<OsString>,
    /// Shortened names that belong to no key in the store.
    pub unknown_shortened: BTreeSet<String>,
}

/// A key whose file does not hold what the store has.
pub struct Difference {
    pub key: Key,
    pub is_stored: bool,
    /// `None` if there is no file, and an error if it is not a valid value.
    pub file: io::Result<Option<Digest>>,
}

impl Difference {
    /// False if the key has no value and its name is taken by something that cannot be one, such as
    /// a folder. That can be left alone.
    pub fn is_conflict(&self) -> bool {
        self.is_stored || self.file.is_ok()
    }
}

pub fn compare(mount: &mut Mount) -> io::Result<Comparison> {
    let (mut found, mut files) = (Comparison::default(), Vec::new());
    let (names, mut shortened) = (mount.names, BTreeSet::new());
    let unread = |key| Difference { key, is_stored: false, file: Ok(None) };
    for (name, _) in key_files::list(mount.store.folder().path())? {
        match name.to_str().map(|name| (name, names.key(name))) {
            Some((_, Some(key))) => files.push(unread(key)),
            Some((name, None)) if FileNames::is_shortened(name) => {
                _ = shortened.insert(name.into())
            }
            _ => found.other_names.push(name),
        }
    }
    if !shortened.is_empty() {
        mount.scan(&mut |key, _| {
            if shortened.remove(&names.name(&key)) {
                files.push(unread(key));
            }
        })?;
    }
    found.unknown_shortened = shortened;
    let share = files.len().div_ceil(READERS).max(FILES_PER_READER);
    let folder = mount.store.folder().handle();
    std::thread::scope(|readers| {
        for files in files.chunks_mut(share) {
            readers.spawn(move || {
                for Difference { key, file, .. } in files {
                    let value = key_files::read(folder, &names.name(key));
                    *file = value.map(|value| value.map(|value| value.digest()));
                }
            });
        }
    });
    // In the store's order, so that one pass over both finds every difference.
    files.sort_unstable_by(|a, b| a.key.cmp(&b.key));
    let mut files = files.into_iter().peekable();
    mount.scan(&mut |key, value| {
        found.stored_keys += 1;
        found.differences.extend(std::iter::from_fn(|| files.next_if(|next| next.key < key)));
        let file = files.next_if(|next| next.key == key).map_or(Ok(None), |next| next.file);
        if !matches!(file, Ok(Some(digest)) if digest == value.digest()) {
            found.differences.push(Difference { key, is_stored: true, file });
        }
    })?;
    found.differences.extend(files);
    Ok(found)
}
