//! Writing the keys' plain files in place.
//!
//! Opening and closing a file costs four times as much as writing a small value to it, so files
//! stay open for the next write. A person may remove, move or replace one meanwhile. Each of those
//! changes the folder's time stamp, and then every file is opened by its name again.

use foldhash::HashMap;
use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, Instant};

const MOST_OPEN: u64 = 256;
/// Two changes can get the same stamp, but not when they are this far apart.
const STAMP_STEP: Duration = Duration::from_millis(25);

pub struct KeyFiles {
    open: HashMap<String, File>,
    most_open: usize,
    /// The folder's time of change, and since when it has had it.
    stamp: Option<((i64, i64), Instant)>,
    /// Whether the next change to the folder is sure to show in its stamp.
    settled: bool,
}

impl Default for KeyFiles {
    fn default() -> Self {
        // The store needs descriptors too.
        let spare = getrlimit(Resource::Nofile).current.map_or(MOST_OPEN, |limit| limit / 4);
        let most_open = spare.min(MOST_OPEN) as usize;
        Self { open: HashMap::default(), most_open, stamp: None, settled: false }
    }
}

impl KeyFiles {
    /// To be called before each round of writes.
    pub fn check(&mut self, folder: &File, now: Instant) {
        let stamp = folder.metadata().ok().map(|folder| (folder.ctime(), folder.ctime_nsec()));
        // A file system that counts whole seconds never settles.
        let stamp = stamp.filter(|(_, nanoseconds)| *nanoseconds != 0);
        match self.stamp {
            Some((known, since)) if stamp == Some(known) => self.settled = now > since + STAMP_STEP,
            _ => {
                (self.stamp, self.settled) = (stamp.map(|stamp| (stamp, now)), false);
                self.close();
            }
        }
    }

    pub fn write(&mut self, folder: &File, name: &str, bytes: &[u8]) -> io::Result<()> {
        if let Some(file) = self.open.get(name) {
            return overwrite(file, bytes).inspect_err(|_| self.close());
        }
        // No link leads out of the folder, and no pipe blocks. Truncating on opening would make
        // ext4 flush the file when it is closed.
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let file = File::from(rustix::fs::openat(folder, name, flags, Mode::from_raw_mode(0o666))?);
        overwrite(&file, bytes)?;
        if self.settled && self.open.len() < self.most_open {
            self.open.insert(name.into(), file);
        }
        Ok(())
    }

    pub fn remove(&mut self, folder: &File, name: &str) -> io::Result<()> {
        self.open.remove(name);
        match rustix::fs::unlinkat(folder, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(other) => Err(other.into()),
        }
    }

    pub fn any_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn close(&mut self) {
        self.open.clear();
    }
}

fn overwrite(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    if file.seek(SeekFrom::End(0))? > bytes.len() as u64 {
        file.set_len(bytes.len() as u64)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    /// A folder whose file `k` is being kept open, and whose stamp a change will move.
    fn kept_open() -> (tempfile::TempDir, File, KeyFiles, Instant) {
        let (temp, mut files) = (tempfile::tempdir().unwrap(), KeyFiles::default());
        let (folder, start) = (File::open(temp.path()).unwrap(), Instant::now());
        files.write(&folder, "k", b"first").unwrap();
        files.check(&folder, start);
        files.write(&folder, "k", b"second").unwrap();
        assert!(!files.any_open(), "a change just now could have left the stamp as it was");
        let changed = folder.metadata().unwrap().modified().unwrap();
        while tempfile::tempfile().unwrap().metadata().unwrap().modified().unwrap() <= changed {}
        let later = start + 2 * STAMP_STEP;
        files.check(&folder, later);
        files.write(&folder, "k", b"third").unwrap();
        assert!(files.any_open());
        (temp, folder, files, later)
    }

    #[test]
    fn a_write_reaches_the_name_whatever_became_of_the_open_file() {
        let meddlings: [fn(&std::path::Path) -> io::Result<()>; 4] = [
            |at| fs::remove_file(at.join("k")),
            |at| fs::rename(at.join("k"), at.join("backup")),
            |at| fs::write(at.join("new"), "x").and(fs::rename(at.join("new"), at.join("k"))),
            |at| fs::write(at.join("k"), "made longer in place"),
        ];
        for meddle in meddlings {
            let (temp, folder, mut files, now) = kept_open();
            meddle(temp.path()).unwrap();
            files.check(&folder, now);
            files.write(&folder, "k", b"last").unwrap();
            assert_eq!(fs::read(temp.path().join("k")).unwrap(), b"last");
            assert!(fs::read(temp.path().join("backup")).ok().is_none_or(|old| old == b"third"));
        }
    }

    #[test]
    fn a_removed_key_gets_a_new_file() {
        let (temp, folder, mut files, _) = kept_open();
        files.remove(&folder, "k").unwrap();
        files.write(&folder, "k", b"again").unwrap();
        assert_eq!(fs::read(temp.path().join("k")).unwrap(), b"again");
    }

    #[test]
    fn only_so_many_files_stay_open() {
        let (temp, folder, mut files, _) = kept_open();
        files.most_open = 3;
        for name in ["a", "b", "c", "d"] {
            files.write(&folder, name, name.as_bytes()).unwrap();
            assert_eq!(fs::read(temp.path().join(name)).unwrap(), name.as_bytes());
        }
        assert_eq!(files.open.len(), 3);
    }
}
