//! Keeping room ready in fjall's journal, so that a sync has only data to write.
//!
//! A sync that also has a new block or a new length to record costs a commit of the file system's
//! own journal, which halves the rate of single writes. fjall makes each journal a sparse file, and
//! appends to one that it has reopened.

use crate::journals;
use fjall::Keyspace;
use rustix::fs::{SeekFrom, seek};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

/// fjall starts a new journal at the first flush that finds the present one this long.
const JOURNAL_BYTES: u64 = 64 << 20;
/// How far blocks are written ahead at one time.
const STRETCH_BYTES: usize = 256 << 10;
/// A commit of this size takes longer than its allocation, and is not worth writing twice.
const LARGE_BYTES: usize = 32 << 10;
/// More than fjall adds to a commit, or to one change in it.
pub const FRAMING_BYTES: usize = 32;

/// Has fjall leave a reopened journal for a new one, by making it look full: a hole up to its
/// usual length, and behind the hole a `touch`, which must commit something that changes nothing.
///
/// Recovery stops at the hole, so a crash at any point loses only touches. For the same reason,
/// after an error the database must be opened again before anything else is committed.
pub fn renew_journal(
    store: &Path,
    keyspace: &Keyspace,
    touch: impl Fn() -> io::Result<()>,
    check_health: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    let old = newest_journal(store)?;
    old.set_len(old.metadata()?.len().max(JOURNAL_BYTES))?;
    touch()?;
    keyspace.rotate_memtable().map_err(io::Error::other)?;
    // fjall has no event for this, and its own wait outlasts a failed flush.
    while keyspace.sealed_memtable_count() > 0 {
        check_health()?;
        std::thread::sleep(Duration::from_millis(1));
    }
    let length = old.metadata()?.len();
    touch()?;
    match old.metadata()?.len() == length {
        true => Ok(()),
        false => Err(io::Error::other("the old journal is still in use")),
    }
}

/// Counts synced commits, and says when they have used up what was written ahead.
#[derive(Default)]
pub struct Pace {
    bytes: usize,
}

impl Pace {
    /// `bytes` may be too many, which only has the next stretch come early.
    pub fn is_due_after(&mut self, bytes: usize) -> bool {
        self.bytes += if bytes < LARGE_BYTES { bytes } else { 0 };
        let due = self.bytes >= STRETCH_BYTES;
        self.bytes %= STRETCH_BYTES;
        due
    }
}

/// Gives blocks to the start of the journal's hole. It writes back what it reads there, so the
/// journal's bytes stay the same even on a file system that is wrong about its holes. No commit may
/// run meanwhile.
pub fn write_ahead(store: &Path) -> io::Result<()> {
    let journal = newest_journal(store)?;
    let hole = seek(&journal, SeekFrom::Hole(0))?;
    let mut stretch = vec![0; STRETCH_BYTES];
    let length = journal.read_at(&mut stretch, hole)?;
    journal.write_all_at(&stretch[..length], hole)
}

fn newest_journal(store: &Path) -> io::Result<File> {
    let newest = journals::paths(store)?.pop().ok_or(io::ErrorKind::NotFound)?;
    File::options().read(true).write(true).open(newest)
}
