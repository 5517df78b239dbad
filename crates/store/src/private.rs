//! Creating files and folders that only their user can read.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

/// Opens a file for writing, and creates it if need be.
pub fn file(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)
}

/// Writes a whole file and syncs it. Its name is durable once the caller has synced its folder.
pub fn write(path: &Path, text: &str) -> io::Result<()> {
    let mut file = file(path)?;
    file.set_len(0)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

/// Creates a folder and its missing parents, so that they survive a loss of power.
pub fn folder(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    folder(parent)?;
    match DirBuilder::new().mode(0o700).create(&path) {
        Err(error) if !path.is_dir() => Err(error),
        _ => sync(parent),
    }
}

/// Makes a file's bytes durable, or the names in a folder.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
