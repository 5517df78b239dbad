//! A log in the coordinator's folder: private, appended to in whole lines, and bounded by rotation.
//!
//! The folder may hold a user's own files. One that has a log's name and is no log is set aside.

use redistinto_store::Folder;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// At this size the log takes the second name, replacing the one before it.
const ROTATE_BYTES: u64 = 1 << 30;
/// The log checks for this much free space at a time, so that it leaves space for the store.
const STRETCH_BYTES: usize = 1 << 20;
const PRIVATE: u32 = 0o600;

/// One kind of log.
#[derive(Clone, Copy)]
pub struct Format {
    /// The names of the current file and of the previous one.
    pub files: [&'static str; 2],
    /// Each line starts with a time, between these two texts.
    pub around_time: [&'static str; 2],
}

pub struct LogFile {
    format: Format,
    file: File,
    size: u64,
    /// Bytes that may be written before free space is checked again.
    allowance: usize,
    failing: bool,
}

impl LogFile {
    pub fn open(folder: &mut Folder, format: Format) -> io::Result<Self> {
        let file = format.open(folder)?;
        let size = file.metadata()?.len();
        Ok(Self { format, file, size, allowance: 0, failing: false })
    }

    /// Writes all of `lines` or none, and returns whether it did. The first of a run of failures is logged.
    pub fn write(&mut self, folder: &mut Folder, lines: &[u8]) -> bool {
        let result = self.append(folder, lines);
        if let Err(error) = &result
            && !self.failing
        {
            tracing::warn!("cannot write {:?}: {error}", folder.path().join(self.format.files[0]));
        }
        self.failing = result.is_err();
        !self.failing
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }

    fn append(&mut self, folder: &mut Folder, lines: &[u8]) -> io::Result<()> {
        if self.size >= ROTATE_BYTES {
            self.format.rotate(folder)?;
            (self.file, self.size) = (self.format.open(folder)?, 0);
        }
        if self.allowance < lines.len() {
            folder.room(lines.len() + STRETCH_BYTES)?;
            self.allowance = lines.len() + STRETCH_BYTES;
        }
        if let Err(error) = self.file.write_all(lines) {
            // Remove any partial line, or the next line would be joined to it.
            self.allowance = 0;
            if self.file.metadata()?.len() > self.size {
                self.file.set_len(self.size)?;
            }
            return Err(error);
        }
        self.allowance -= lines.len();
        self.size += lines.len() as u64;
        Ok(())
    }
}

impl Format {
    fn open(self, folder: &mut Folder) -> io::Result<File> {
        self.set_aside_unless_log(folder, self.files[0])?;
        let path = folder.path().join(self.files[0]);
        let file = File::options().append(true).create(true).mode(PRIVATE).open(path)?;
        // An older log may be readable by others. Ignore the error: some file systems have no modes.
        let _ = file.set_permissions(Permissions::from_mode(PRIVATE));
        Ok(file)
    }

    fn rotate(self, folder: &mut Folder) -> io::Result<()> {
        self.files.iter().try_for_each(|name| self.set_aside_unless_log(folder, name))?;
        let [current, previous] = self.files.map(|name| folder.path().join(name));
        match fs::rename(current, previous) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            renamed => renamed,
        }
    }

    fn set_aside_unless_log(self, folder: &mut Folder, name: &str) -> io::Result<()> {
        if !self.is_log(&folder.path().join(name)).unwrap_or(false)
            && let Some(aside) = folder.set_aside(name)?
        {
            tracing::warn!("{name:?} was no log of the coordinator's; it is now {aside:?}");
        }
        Ok(())
    }

    /// Whether this is a plain file that is empty or starts as this kind of log does.
    fn is_log(self, path: &Path) -> io::Result<bool> {
        if !path.symlink_metadata()?.is_file() {
            return Ok(false);
        }
        let mut start = Vec::new();
        File::open(path)?.take(64).read_to_end(&mut start)?;
        let (start, [before, after]) = (String::from_utf8_lossy(&start), self.around_time);
        let time = start.strip_prefix(before).and_then(|rest| rest.split_once(after));
        Ok(start.is_empty()
            || time.is_some_and(|(time, _)| time.parse::<jiff::Timestamp>().is_ok()))
    }
}
