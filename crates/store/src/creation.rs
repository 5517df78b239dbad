//! Giving a folder its database, so that a crash at any point leaves the job either done or undone.
//!
//! The database and the format file are made in a scratch folder and then renamed into place. The
//! format file goes last, and that rename is the moment at which the new database counts.

use crate::database::Database;
use crate::format::Format;
use crate::layout::{DB, FORMAT, HIDDEN};
use crate::records::Transaction;
use crate::{Folder, private};
use std::path::Path;
use std::{fs, io};

const SCRATCH: &str = "unfinished";

/// Whether a crash may have come between the two renames.
pub fn was_interrupted(folder: &Folder) -> bool {
    folder.hidden(SCRATCH).join(FORMAT).exists()
}

/// `fill` sets the first records, and may keep files of its own in the scratch folder that it is given.
pub fn create(
    folder: &mut Folder,
    format: &Format,
    fill: impl FnOnce(&mut Transaction, &Path) -> io::Result<()>,
) -> io::Result<()> {
    // A database may be here after a crash, or if a format 1 backup was unpacked over the folder.
    if let Some(aside) = folder.set_aside(&format!("{HIDDEN}/{DB}"))? {
        tracing::warn!("found a database that {FORMAT} does not describe; it is now {aside:?}");
        folder.finish_aside();
    }
    remove_scratch(folder)?;
    let scratch = folder.hidden(SCRATCH);
    let build = || {
        private::folder(&scratch.join(DB))?;
        Database::create(&scratch.join(DB), format.identity, |records| fill(records, &scratch))?;
        private::write(&scratch.join(FORMAT), &format.text())?;
        private::sync(&scratch)
    };
    if let Err(error) = build() {
        // Report the first error. The next start removes whatever this cannot.
        let _ = remove_scratch(folder);
        return Err(error);
    }
    for name in [DB, FORMAT] {
        fs::rename(scratch.join(name), folder.hidden(name))?;
        private::sync(&folder.hidden(""))?;
    }
    remove_scratch(folder)
}

pub fn remove_scratch(folder: &Folder) -> io::Result<()> {
    match fs::remove_dir_all(folder.hidden(SCRATCH)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
