//! The key files of an instance on etcd, which are only copies and are never read back.
//!
//! A standby's folder is empty, since whatever an earlier term left there goes stale. An active
//! instance writes a key's file with its value, and the files of all other keys while it is idle.
//! A copy that cannot be written fails nothing.

use crate::file_names::FileNames;
use crate::key_files;
use redistinto_protocol::{Key, Value};
use redistinto_store::{Folder, HIDDEN};
use std::{fs, io};

/// A folder in the hidden one. It says that the key files here are copies, and not someone's own.
const MARKER: &str = "copies";

#[derive(Default)]
pub struct Copies {
    /// The keys whose files are still to be written. Unknown until the store has been scanned.
    pub missing: Option<Vec<Key>>,
    failing: bool,
}

impl Copies {
    pub fn write(&mut self, folder: &Folder, name: &str, value: Option<&Value>) {
        let written = key_files::replace(folder.handle(), name, value);
        if let (Err(error), false) = (&written, self.failing) {
            tracing::warn!(
                "cannot write the copy {name:?}, but its value is safe in etcd: {error}"
            );
        }
        self.failing = written.is_err();
    }
}

/// Removes the copies of an earlier term. Files that were there before the first are set aside.
pub fn clear(folder: &mut Folder) -> io::Result<()> {
    let marker = folder.path().join(HIDDEN).join(MARKER);
    let are_copies = marker.exists();
    for name in key_file_names(folder.path())? {
        if are_copies {
            fs::remove_file(folder.path().join(name))?;
        } else if let Some(aside) = folder.set_aside(&name)? {
            tracing::warn!("on etcd no file is read, so {name:?} is now {aside:?}");
        }
    }
    fs::create_dir_all(marker)
}

/// The plain files in a folder that are named as some key's would be.
pub fn key_file_names(path: &std::path::Path) -> io::Result<Vec<String>> {
    Ok(key_files::list(path)?
        .filter_map(|(name, is_file)| name.into_string().ok().filter(|_| is_file))
        .filter(|name| {
            FileNames::is_shortened(name) || FileNames::all().any(|names| names.key(name).is_some())
        })
        .collect())
}
