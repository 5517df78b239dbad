//! A folder that this process alone uses.

use crate::format::Format;
use crate::layout::{DB, FORMAT, HIDDEN, OLD_STORE, OLD_SYNCED, OLD_UNFINISHED, RETIRED};
use crate::{OpenError, private};
use rustix::fs::{Access, AtFlags};
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// Free space that a write must leave, for the store's own bookkeeping.
const RESERVE_BYTES: u64 = 64 << 10;

/// A descriptor of the folder, for checking that its disk has room.
pub struct Probe(File);

impl Probe {
    /// Fails if the disk would refuse `bytes` more. A write that fails half-way leaves its outcome
    /// in doubt; asking first lets a full or read-only disk be a clean refusal.
    pub fn room(&self, bytes: usize) -> io::Result<()> {
        self.writable()?;
        let disk = rustix::fs::fstatvfs(&self.0)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize);
        let no_space = disk.f_blocks > 0 && free < bytes as u64 + RESERVE_BYTES;
        let no_inodes = disk.f_files > 0 && disk.f_favail < 8;
        if no_space || no_inodes { Err(rustix::io::Errno::NOSPC.into()) } else { Ok(()) }
    }

    fn writable(&self) -> io::Result<()> {
        Ok(rustix::fs::accessat(&self.0, ".", Access::WRITE_OK, AtFlags::empty())?)
    }
}

pub struct Folder {
    path: PathBuf,
    /// The lock is on the folder itself, and ends with the process.
    handle: Probe,
    aside: Option<PathBuf>,
}

impl Folder {
    /// Creates the folder if need be, and locks it.
    pub fn lock(path: &Path) -> Result<Self, OpenError> {
        let failed = |cause| OpenError::Io(path.into(), cause);
        private::folder(path).map_err(failed)?;
        let handle = File::open(path).map_err(failed)?;
        match handle.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err(OpenError::InUse(path.into())),
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
        }
        let folder = Self { path: path.into(), handle: Probe(handle), aside: None };
        folder.handle.writable().map_err(failed)?;
        Ok(folder)
    }

    /// Like [`lock`](Self::lock), for a server whose store is in etcd.
    pub fn lock_without_store(path: &Path) -> Result<Self, OpenError> {
        let folder = Self::lock(path)?;
        if folder.hidden(FORMAT).exists() {
            return Err(OpenError::Embedded(path.into()));
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For calls that work relative to the folder.
    pub fn handle(&self) -> &File {
        &self.handle.0
    }

    pub(crate) fn hidden(&self, name: &str) -> PathBuf {
        self.path.join(HIDDEN).join(name)
    }

    /// Bytes that stay the same while the folder is used or renamed, and differ in any copy of it:
    /// the format file's inode and time of change, which no copying tool can set.
    pub fn stamp(&self) -> io::Result<Vec<u8>> {
        use std::os::unix::fs::MetadataExt;
        let file = fs::metadata(self.hidden(FORMAT))?;
        Ok([file.ino() as i64, file.ctime(), file.ctime_nsec()].map(i64::to_be_bytes).concat())
    }

    /// See [`Probe::room`].
    pub fn room(&self, bytes: usize) -> io::Result<()> {
        self.handle.room(bytes)
    }

    /// For a caller that checks for room and cannot borrow the folder.
    pub fn probe(&self) -> io::Result<Probe> {
        self.handle.0.try_clone().map(Probe)
    }

    /// The same folder, for another thread. It stays locked until both are dropped.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self { path: self.path.clone(), handle: self.probe()?, aside: None })
    }

    /// An unused path under `set-aside/` that ends in `name`.
    pub fn aside(&mut self, name: &str) -> io::Result<PathBuf> {
        let free = |aside: &&PathBuf| aside.join(name).symlink_metadata().is_err();
        if let Some(aside) = self.aside.as_ref().filter(free) {
            return Ok(aside.join(name));
        }
        let time = jiff::Timestamp::now().strftime("%Y-%m-%dT%H-%M-%S%.6fZ");
        let aside = self.hidden("set-aside").join(time.to_string());
        private::folder(&aside)?;
        Ok(self.aside.insert(aside).join(name))
    }

    /// Moves one of the folder's files out of the way, if it is there, and says where to.
    pub fn set_aside(&mut self, name: &str) -> io::Result<Option<PathBuf>> {
        let path = self.path.join(name);
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let aside = self.aside(name)?;
        private::folder(aside.parent().unwrap_or(&aside))?;
        fs::rename(path, &aside)?;
        Ok(Some(aside))
    }

    /// Returns the folder under `set-aside/` that is being filled. Whatever is set aside next gets
    /// another.
    pub(crate) fn finish_aside(&mut self) -> Option<PathBuf> {
        self.aside.take()
    }

    /// Moves `owner`'s store and the files `also` out of the way, in the shape of a folder that can be
    /// used again as it is. Returns that folder, unless there was nothing to move. A folder of another
    /// owner or of a newer format is refused.
    pub fn start_fresh(
        &mut self,
        owner: &str,
        also: &[String],
    ) -> Result<Option<PathBuf>, OpenError> {
        match Format::read(&self.hidden(FORMAT)) {
            Ok(Some(format)) => format.check_owner(&self.path, owner)?,
            Ok(None) | Err(OpenError::Damaged(..)) => {}
            Err(refusal) => return Err(refusal),
        }
        let hidden = |name| format!("{HIDDEN}/{name}");
        let stores = [OLD_STORE, OLD_SYNCED, RETIRED, OLD_UNFINISHED, DB].map(hidden).into_iter();
        // The store goes first and the format last, so a folder left half-way is refused as damaged.
        for name in stores.chain(also.iter().cloned()).chain([hidden(FORMAT)]) {
            self.set_aside(&name).map_err(|cause| OpenError::Io(self.path.clone(), cause))?;
        }
        Ok(self.finish_aside())
    }

    /// Makes every file in the folder durable, with one call however many there are.
    pub fn sync_files(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(self.handle())?;
        #[cfg(not(target_os = "linux"))]
        rustix::fs::sync();
        self.handle().sync_all()
    }
}
