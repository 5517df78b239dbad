//! A hash of the key files' metadata, by which a start knows that none has been touched since the stop.
//!
//! Any change to a file sets its *change time* (ctime), and no program can set that back. But the file
//! system's clock moves in steps, so a second change within one step can leave the time as it was. A
//! fingerprint is therefore kept only if every file is older than the step in which it was taken.

use redistinto_store::HIDDEN;
use rustix::fs::{AtFlags, FileType, Statx, StatxFlags, Timespec, Timestamps, UTIME_NOW};
use std::fs::File;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

/// Seconds and nanoseconds, on the file system's clock.
pub type Time = (i64, u32);

/// Of any number of plain files. Their order does not matter.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint {
    pub hash: u128,
    pub files: usize,
    pub last_change: Time,
}

impl Fingerprint {
    /// Of one file. `None` unless it is a plain file whose metadata can be read.
    pub fn of(folder: &File, name: &str) -> Option<Self> {
        let status = status(folder, name)?;
        let Statx { stx_ino, stx_size, stx_ctime: changed, stx_mtime: modified, .. } = status;
        let [a, b] = [changed, modified].map(|time| [time.tv_sec as u64, time.tv_nsec.into()]);
        let fields = [[stx_ino, stx_size], a, b].map(|pair| pair.map(u64::to_be_bytes));
        let hash =
            xxh3_128_with_seed(fields.as_flattened().as_flattened(), xxh3_64(name.as_bytes()));
        let is_plain = FileType::from_raw_mode(status.stx_mode.into()).is_file();
        is_plain.then_some(Self { hash, files: 1, last_change: (changed.tv_sec, changed.tv_nsec) })
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            hash: self.hash.wrapping_add(other.hash),
            files: self.files + other.files,
            last_change: self.last_change.max(other.last_change),
        }
    }
}

/// Reads the file system's clock, by touching the hidden folder.
pub fn now(folder: &File) -> Option<Time> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    rustix::fs::utimensat(folder, HIDDEN, &times, AtFlags::empty()).ok()?;
    status(folder, HIDDEN).map(|status| (status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec))
}

/// A network file system is made to ask its server, and not to answer from its cache.
fn status(folder: &File, name: &str) -> Option<Statx> {
    let times = StatxFlags::CTIME | StatxFlags::MTIME;
    let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::SIZE | times;
    let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::STATX_FORCE_SYNC;
    let status = rustix::fs::statx(folder, name, flags, wanted).ok()?;
    StatxFlags::from_bits_retain(status.stx_mask).contains(wanted).then_some(status)
}
