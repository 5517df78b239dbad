//! The file `synced`, which repeats the store's count of commits after each sync.
//!
//! SQLite drops the end of its log from the first frame that it cannot read. That is right for a
//! write torn by a crash, and a silent loss if the frame had been confirmed. This count tells the two
//! apart. The file itself is not synced, so its count may be too low, but is never too high.

use crate::private;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const FILE: &str = "synced";

pub struct SyncedCount {
    file: File,
    identity: u64,
}

impl SyncedCount {
    /// How many commits the database in the folder `db` must hold. A missing or garbled file is no
    /// evidence against the database, and gives 0.
    pub fn read(db: &Path, identity: u64) -> u64 {
        let path = db.join(FILE);
        let bytes = fs::read(&path).unwrap_or_default();
        let commits = bytes.first_chunk().map(|count| u64::from_be_bytes(*count));
        let commits = commits.filter(|&commits| bytes.starts_with(&encode(identity, commits)));
        if commits.is_none() && !bytes.is_empty() {
            tracing::warn!("ignored {path:?}, which is garbled; it will be written again");
        }
        commits.unwrap_or(0)
    }

    pub fn open(db: &Path, identity: u64) -> io::Result<Self> {
        Ok(Self { file: private::file(&db.join(FILE))?, identity })
    }

    pub fn write(&self, commits: u64) -> io::Result<()> {
        self.file.write_all_at(&encode(self.identity, commits), 0)
    }
}

/// The count, and a checksum that also ties it to this folder.
fn encode(identity: u64, commits: u64) -> [u8; 16] {
    let checksum = xxh3_64_with_seed(&commits.to_be_bytes(), identity);
    (u128::from(commits) << 64 | u128::from(checksum)).to_be_bytes()
}
